#include "harness/cases/ops/verdict.h"

#include <pthread.h>
#include <string.h>

#include "harness/base/parallel.h"
#include "harness/base/random.h"
#include "harness/base/text.h"
#include "reference/dtype.h"
#include "reference/element.h"

enum { PIECE = 256, CACHE_LINE = 64, FLOPS_PER_NANOSECOND = 10 };

typedef struct {
  hr_dtype dtype;
  const char *first; /* NULL where the tensor is absent */
} stored_row;

static stored_row output_row(const workload *load, const verdict_row *row) {
  const workload_tensor *tensor = &load->tensors[row->tensor_index];
  const hr_dtype dtype = tensor->view.dtype;
  const uintptr_t start = (uintptr_t)load->buffers[tensor->buffer].host + tensor->view.data;
  return (stored_row){dtype, (const char *)start + row->offset * hr_dtype_bytes(dtype)};
}

static stored_row judged_row(const verdict *self, const workload *load, const verdict_row *row) {
  const hr_tensor *file = &load->tensors[row->tensor_index].expected;
  if (!self->of_file)
    return load->tensors[row->tensor_index].omitted ? (stored_row){0} : output_row(load, row);
  return (stored_row){file->dtype,
                      hr_present(file) ? element_at(file, row->expected_offset) : NULL};
}

static double value_at(stored_row row, int64_t index) {
  return element_load(row.dtype, row.first + index * hr_dtype_bytes(row.dtype));
}

/* Returns how many it loaded. */
static int load_piece(stored_row row, int64_t first, int64_t length, double *values) {
  const int count = length - first < PIECE ? (int)(length - first) : PIECE;
  element_load_many(row.dtype, row.first + first * hr_dtype_bytes(row.dtype), count, values);
  return count;
}

typedef struct {
  double of_difference, of_second;
} squares;

ELEMENT_VECTORIZED static squares add_squares(squares sums, const double *a, const double *b,
                                              int count) {
  double of_difference = sums.of_difference;
  double of_second = sums.of_second;
#pragma omp simd reduction(+ : of_difference, of_second)
  for (int i = 0; i < count; i++) {
    of_difference += (a[i] - b[i]) * (a[i] - b[i]);
    of_second += b[i] * b[i];
  }
  return (squares){of_difference, of_second};
}

static double distance(double a, double b) {
  if (a == b) return 0;
  return isfinite(a) && isfinite(b) ? fabs(a - b) : INFINITY;
}

static double error_over_tolerance(stored_row judged, const verdict_row *row) {
  double values[PIECE];
  squares sums = {0};
  for (int64_t first = 0; first < row->length; first += PIECE) {
    const int count = load_piece(judged, first, row->length, values);
    sums = add_squares(sums, values, row->reference + first, count);
  }
  if (isnan(sums.of_difference)) { /* which matching infinities also give */
    sums.of_difference = 0;
    for (int64_t i = 0; i < row->length; i++)
      sums.of_difference += pow(distance(value_at(judged, i), row->reference[i]), 2);
  }
  if (sums.of_difference == 0) return 0;
  const double ratio = sqrt(sums.of_difference) / row->tolerance;
  return isnan(ratio) ? INFINITY : ratio;
}

static void name_worst_channel(verdict *self, const char *name, stored_row judged,
                               const verdict_row *row) {
  int64_t worst = 0;
  double largest = 0;
  for (int64_t i = 0; i < row->length; i++) {
    const double error = distance(value_at(judged, i), row->reference[i]);
    if (error > largest) worst = i;
    largest = fmax(largest, error);
  }
  const double expected = self->of_file ? value_at(judged, worst) : row->reference[worst];
  const double actual = self->of_file ? row->reference[worst] : value_at(judged, worst);
  TEXT_SET(self->worst, "%s: expected %.6g, actual %.6g at ", name, expected,
           isnan(actual) ? NAN : actual);
  if (row->length > 1) TEXT_APPEND(self->worst, "channel %ld of ", worst);
  TEXT_APPEND(self->worst, "the worst row: ");
}

static bool has_nan(const verdict_row *row) {
  for (int64_t i = 0; i < row->length; i++) {
    if (isnan(row->reference[i])) return true;
  }
  return false;
}

/* Whether a right answer may round to an infinity, as a gradient does under too large a loss scale.
 */
static bool overflows(const verdict_row *row, hr_dtype dtype) {
  if (!dtype_is_floating(dtype) || dtype_format_of(dtype).saturates) return false;
  for (int64_t i = 0; i < row->length; i++) {
    const double size = fabs(row->reference[i]);
    if (isfinite(size) && size + row->tolerance > dtype_largest(dtype)) return true;
  }
  return false;
}

bool verdict_compare(verdict *self, const workload *load, const verdict_row *row) {
  const stored_row judged = judged_row(self, load, row);
  if (!judged.first) return false;
  const double ratio = error_over_tolerance(judged, row);
  if (!isfinite(row->tolerance) || (isinf(ratio) && has_nan(row))) {
    self->undefined_rows++;
    return false;
  }
  if (isinf(ratio) && overflows(row, judged.dtype)) {
    self->undefined_rows++;
    self->undefined_cause = "they are too large for the output's dtype";
    return false;
  }
  if (ratio <= self->error_over_tolerance) return false;
  self->error_over_tolerance = ratio;
  name_worst_channel(self, tensor_result_name(&load->tensors[row->tensor_index].spec), judged, row);
  return true;
}

bool verdict_is_wrong(const verdict *self, double factor) {
  const double ratio = self->error_over_tolerance;
  return !(ratio <= factor) && (isfinite(ratio) || self->undefined_rows == 0);
}

void verdict_append_undefined(const verdict *self, char *text, size_t size) {
  static const char usual[] =
      "their inputs hold an infinity or a NaN, as unfilled ones do, or are too large for float32 "
      "to settle them";
  text_append(text, size, "the reference gives no answer for %ld of the rows: %s",
              self->undefined_rows, self->undefined_cause ?: usual);
}

verdict_difference verdict_differ(const verdict *self, const workload *load,
                                  const workload *witness, const verdict_row *row) {
  const stored_row judged = judged_row(self, load, row);
  if (!judged.first) return (verdict_difference){0};
  const stored_row other = witness ? output_row(witness, row) : judged;
  double values[2][PIECE];
  squares sums = {0};
  for (int64_t first = 0; first < row->length; first += PIECE) {
    load_piece(judged, first, row->length, values[0]);
    const int count = load_piece(other, first, row->length, values[1]);
    sums = add_squares(sums, values[0], values[1], count);
  }
  if (isfinite(sums.of_difference))
    return (verdict_difference){sqrt(sums.of_difference), sqrt(sums.of_second)};
  /* Two kernels agree on the lse of a row that has no keys. */
  if (row->length == 1 && value_at(judged, 0) == -INFINITY && value_at(other, 0) == -INFINITY)
    return (verdict_difference){0};
  /* An infinity may be right, so it must not come before a NaN, which never is. */
  for (int64_t i = 0; i < row->length; i++) {
    if (isnan(value_at(judged, i))) return (verdict_difference){INFINITY, 0};
  }
  return (verdict_difference){1e10, 0};
}

void verdict_prefetch(const verdict *self, const workload *load, const workload *witness,
                      const verdict_row *row) {
  const stored_row rows[] = {judged_row(self, load, row),
                             output_row(witness ? witness : load, row)};
  for (int i = 0; i < COUNT_OF(rows) && rows[i].first; i++) {
    for (int64_t at = 0; at < row->length * hr_dtype_bytes(rows[i].dtype); at += CACHE_LINE)
      __builtin_prefetch(rows[i].first + at);
  }
}

typedef struct {
  verdict_task *task;
  void *data;
  bool of_file;
  pthread_mutex_t lock; /* over the rest */
  verdict *answer;
  int64_t worst_index;
  bool ok;
} task_list;

static void run_range(int64_t first, int64_t end, void *data) {
  task_list *self = data;
  verdict part = {.of_file = self->of_file};
  bool ok = true;
  for (int64_t index = first; ok && index < end; index++) ok = self->task(index, &part, self->data);

  pthread_mutex_lock(&self->lock);
  const double worst = self->answer->error_over_tolerance;
  if (part.error_over_tolerance > worst ||
      (part.error_over_tolerance == worst && first < self->worst_index)) {
    self->answer->error_over_tolerance = part.error_over_tolerance;
    memcpy(self->answer->worst, part.worst, sizeof part.worst);
    self->worst_index = first;
  }
  self->answer->undefined_rows += part.undefined_rows;
  if (part.undefined_cause) self->answer->undefined_cause = part.undefined_cause;
  self->ok &= ok;
  pthread_mutex_unlock(&self->lock);
}

bool verdict_run_tasks(verdict *self, int64_t count, double flops, verdict_task *task, void *data) {
  task_list list = {task, data, self->of_file, PTHREAD_MUTEX_INITIALIZER, self, -1, true};
  parallel_for(count, flops / FLOPS_PER_NANOSECOND, run_range, &list);
  return list.ok;
}

bool verdict_samples(uint64_t seed, int64_t index, int64_t count, int64_t wanted) {
  return index == 0 || index == count - 1 || random_below(seed, (uint64_t)index, count) < wanted;
}
