/* The scan's patterns, with gradients to go with them; docs/mamba-backward.md says what each
 * exposes. dout shrinks with the head dim, so that ddt, a sum over the whole state, fits f16. */
#include <math.h>

#include "harness/cases/ops/ssm_backward/ssm_backward.h"

/* Everything is positive, so dA, dD and ddt_bias are far larger than their errors. The scan's own
 * x would take ddt past f16's range. */
static void fill_flat(const workload *self) {
  const double dout = 4 / self->spec.values[HEAD_DIM];
  const double dstate = 64 * dout / self->spec.values[STATE_DIM];
  workload_fill(self, TENSOR_X, INITIALIZE_NORMAL, 1, 0.25);
  workload_fill(self, TENSOR_Z, INITIALIZE_UNIFORM, 1, 1);
  workload_fill(self, TENSOR_INITIAL_STATE, INITIALIZE_NORMAL, 4, 1);
  workload_fill(self, TENSOR_DOUT, INITIALIZE_NORMAL, dout, dout / 4);
  workload_fill(self, TENSOR_DFINAL_STATE, INITIALIZE_NORMAL, dstate, dstate / 4);
}

bool ssm_backward_generate(const workload *self) {
  if (!ssm_generate(self)) return false;
  if (case_get(&self->spec, INPUTS) == INPUTS_FLAT) {
    fill_flat(self);
    return true;
  }
  const double dout = 0.5 / sqrt(self->spec.values[HEAD_DIM]);
  workload_fill(self, TENSOR_DOUT, INITIALIZE_NORMAL, 0, dout);
  workload_fill(self, TENSOR_DFINAL_STATE, INITIALIZE_NORMAL, 0, 2 * dout);
  return true;
}
