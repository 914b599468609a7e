#include "harness/run/launch/launch_judge.h"

#include <math.h>

#include "reference/element.h"

/* A long double holds every 64-bit integer exactly. */
static long double value_at(const safetensors_entry *entry, int64_t index) {
  const safetensors_type *type = entry->type;
  const char *element = (const char *)entry->data + index * type->bytes;
  uint64_t bits = 0;
  memcpy(&bits, element, type->bytes);
  const int unused_bits = 64 - 8 * type->bytes;
  if (type->kind == 'u') return bits;
  if (type->kind == 'i') return (int64_t)(bits << unused_bits) >> unused_bits;
  return element_load(type->hr_dtype, element);
}

static double error_over_tolerance(const launch_expectation *expected, int64_t index) {
  const long double got = value_at(expected->actual, index);
  const long double want = value_at(expected->wanted, index);
  if (got == want) return 0;
  if (expected->actual->type->kind != 'f' || !isfinite(got - want)) return INFINITY;
  return (double)(fabsl(got - want) / (expected->atol + expected->rtol * fabsl(want)));
}

void launch_judge(const launch_file *file, result *row) {
  double worst = 0;
  for (int n = 0; n < file->expectation_count; n++) {
    const launch_expectation *expected = &file->expectations[n];
    for (int64_t i = 0; i < expected->actual->count; i++) {
      const double ratio = error_over_tolerance(expected, i);
      if (ratio <= worst) continue;
      worst = ratio;
      if (ratio <= 1) continue;
      outcome_set(&row->outcome, STATUS_WRONG, FAULT_NONE,
                  "%s[%ld]: expected %.19Lg, actual %.19Lg", expected->actual->name, i,
                  value_at(expected->wanted, i), value_at(expected->actual, i));
    }
  }
  row->error_over_tolerance = file->expectation_count && isfinite(worst) ? worst : NAN;
}

static long double reordering_tolerance(const safetensors_entry *tensor) {
  const safetensors_type *type = tensor->type;
  if (type->kind != 'f') return 0;
  const int bits = dtype_format_of(type->hr_dtype).fraction_bits;
  long double largest = 0;
  for (int64_t i = 0; i < tensor->count; i++) {
    if (isfinite(value_at(tensor, i))) largest = fmaxl(largest, fabsl(value_at(tensor, i)));
  }
  return largest * exp2l(-bits / 2.0L);
}

void launch_judge_against(const launch_file *file, const launch_file *first,
                          result_outcome *outcome) {
  for (int n = 0; n < file->tensors.count; n++) {
    const safetensors_entry *now = &file->tensors.entries[n];
    const safetensors_entry *before = safetensors_find(&first->tensors, now->name);
    if (!before || before->type != now->type || before->count != now->count) {
      outcome_set(outcome, STATUS_UNCHECKED, FAULT_NONE, "the tensor file changed while it ran");
      return;
    }
    if (!now->count || memcmp(now->data, before->data, safetensors_bytes(now)) == 0) continue;
    const long double tolerance = reordering_tolerance(before);
    for (int64_t i = 0; i < now->count; i++) {
      const long double got = value_at(now, i);
      const long double want = value_at(before, i);
      if (got == want || (isnan(got) && isnan(want)) || fabsl(got - want) <= tolerance) continue;
      outcome_set(outcome, STATUS_WRONG, FAULT_NONE,
                  "%s[%ld] depends on the order of blocks or warps: it is %.19Lg, and under the "
                  "first schedule %.19Lg. If it may, give \"expect\" for what may not",
                  now->name, i, got, want);
      return;
    }
  }
}
