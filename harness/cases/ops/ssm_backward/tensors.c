#include "harness/cases/ops/ssm_backward/ssm_backward.h"
#include "harness/cases/tensor/view.h"

static hr_tensor_spec shaped_like(const workload *self, int input, const char *name, int index,
                                  hr_tensor_role role) {
  hr_tensor_spec spec = self->tensors[input].spec;
  spec.name = name;
  spec.index = index;
  spec.role = role;
  return spec;
}

/* They are the gradient of one projection. Ranks that share a group each give a term of dB and dC;
 * the others' sums have one term. */
static void declare_projection(workload *self) {
  static const char *const names[] = {"dz", "dx", "dB", "dC", "ddt"};
  hr_tensor_spec specs[TENSOR_DT + 1];
  for (int input = TENSOR_Z; input <= TENSOR_DT; input++) {
    specs[input] = shaped_like(self, input, names[input], TENSOR_DZ + input, HR_TENSOR_OUT);
    specs[input].summed = true;
  }
  const int first = case_get(&self->spec, HAS_Z) ? TENSOR_Z : TENSOR_X;
  workload_add_projection(self, &specs[first], TENSOR_DT + 1 - first);
}

static void declare_gradient(workload *self, int input, const char *name, int index) {
  const hr_tensor_spec spec = shaped_like(self, input, name, index, HR_TENSOR_OUT);
  if (spec.rank) workload_add(self, &spec);
}

/* Five multiply-adds for each element of the state: S again, R, dx, dB and dC. Each tensor counts
 * once. */
static void count_work(workload *self) {
  self->flops =
      10 * (double)view_element_count(&self->tensors[TENSOR_X].view) * self->spec.values[STATE_DIM];
  for (const workload_tensor *tensor = self->tensors; tensor < self->tensors + self->tensor_count;
       tensor++) {
    if (!tensor->spec.rank) continue;
    self->bytes += (double)view_element_count(&tensor->view) * hr_dtype_bytes(tensor->view.dtype);
  }
}

void ssm_backward_declare(workload *self, ssm_form form) {
  ssm_declare_inputs(self, form);
  const hr_tensor_spec dout = shaped_like(self, TENSOR_X, "dout", TENSOR_DOUT, HR_TENSOR_IN);
  workload_add(self, &dout);
  if (case_get(&self->spec, HAS_DFINAL_STATE))
    ssm_declare_state(self, "dfinal_state", TENSOR_DFINAL_STATE);
  declare_projection(self);
  declare_gradient(self, TENSOR_A, "dA", TENSOR_DA);
  declare_gradient(self, TENSOR_D, "dD", TENSOR_DD);
  declare_gradient(self, TENSOR_DT_BIAS, "ddt_bias", TENSOR_DDT_BIAS);
  declare_gradient(self, TENSOR_INITIAL_STATE, "dinitial_state", TENSOR_DINITIAL_STATE);
  count_work(self);
}

/* For when they lie at `place`. */
static ssm_both_problems problems_of(const workload *self, const hr_tensor *views,
                                     const ssm_both_problems *place) {
  return (ssm_both_problems){.backward = {.size = sizeof place->backward,
                                          .forward = &place->forward,
                                          .dout = views[TENSOR_DOUT],
                                          .dfinal_state = views[TENSOR_DFINAL_STATE],
                                          .dx = views[TENSOR_DX],
                                          .dz = views[TENSOR_DZ],
                                          .ddt = views[TENSOR_DDT],
                                          .db = views[TENSOR_DB],
                                          .dc = views[TENSOR_DC],
                                          .da = views[TENSOR_DA],
                                          .dd = views[TENSOR_DD],
                                          .ddt_bias = views[TENSOR_DDT_BIAS],
                                          .dinitial_state = views[TENSOR_DINITIAL_STATE]},
                             .forward = ssm_problem_of(self, views)};
}

void ssm_backward_bind(const workload *self, const hr_tensor *views, op_problem *problem) {
  const ssm_both_problems bound = problems_of(self, views, (const ssm_both_problems *)problem);
  OP_STORE_PROBLEM(problem, bound);
}

void ssm_backward_host_problem(const workload *self, ssm_both_problems *problems) {
  hr_tensor views[SSM_BACKWARD_TENSOR_COUNT];
  workload_views(self, NULL, views);
  *problems = problems_of(self, views, problems);
}
