#include "harness/cases/ops/op.h"

#include <string.h>

#include "harness/base/random.h"

int op_find_axis(const op *self, const char *name) {
  for (int i = 0; self->axes[i]; i++) {
    if (strcmp(self->axes[i]->name, name) == 0) return i;
  }
  return -1;
}

bool op_describe(workload *load) { return workload_start(load) && load->spec.op->describe(load); }

bool op_make_inputs(workload *load) {
  const op *of = load->spec.op;
  diagnostic unused;
  return workload_allocate(load, &unused) && of->generate(load) &&
         (!of->forward || of->forward(load));
}

int64_t op_roll(op_dice *dice, int64_t low, int64_t high) {
  return low + random_below(dice->seed, dice->drawn++, high - low + 1);
}

int64_t op_roll_length(op_dice *dice, int64_t low, int64_t high) {
  int64_t length = op_roll(dice, low, high);
  const int64_t kind = op_roll(dice, 0, 3);
  if (kind == 0) length %= 17;
  if (kind == 1) {
    const int64_t tile = 16 << op_roll(dice, 0, 3);
    length = (length + tile / 2) / tile * tile + op_roll(dice, -1, 1);
  }
  return length < low || length > high ? op_roll(dice, low, high) : length;
}

bool op_check_size(const char *what, double elements, diagnostic *error) {
  return elements <= 0x1p44 ||
         bad_input(error, "%s would have %.3g elements; the limit is 2^44", what, elements);
}

bool op_check_divides(const test_case *self, int groups, int heads, diagnostic *error) {
  if (case_get(self, heads) % case_get(self, groups) == 0) return true;
  return bad_input(error, "%s=%ld is not a multiple of %s=%ld", self->op->axes[heads]->name,
                   case_get(self, heads), self->op->axes[groups]->name, case_get(self, groups));
}
