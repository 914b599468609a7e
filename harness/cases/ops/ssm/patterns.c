/* The four patterns of inputs. Each sets the step sizes d and the rates A so that some part of a
 * scan dominates its output; docs/mamba.md says which. All stay inside f16's range, the state too.
 */
#include <math.h>

#include "harness/cases/ops/ssm/ssm.h"
#include "reference/element.h"

enum { TILE = 16, LONGEST_SWEEP = 8192 };

/* An `edges` step at which exp(d) overflows float32, as a careless softplus would have it do. */
static const double HUGE_STEP = 96;

typedef struct {
  const workload *load;
  hr_ssm_problem problem;
  int pattern;
  initializer noise; /* for each token and head */
  initializer biases;
} generator;

typedef struct {
  int64_t token; /* its row */
  int64_t position, length;
  int32_t head;
} token_place;

static double softplus(double value) { return log1p(exp(value)); }
static double inverse_softplus(double value) { return log(expm1(value)); }

/* Impulses on both sides of each tile's edge and at the sequence's ends, and next to nothing
 * between them. Every third head has a huge one in every fourth tile. */
static double edge_step(token_place at, double noise) {
  const bool at_edge = (at.position + 1) % TILE <= 1 || at.position == at.length - 1;
  if (at.position % (4 * TILE) == TILE && at.head % 3 == 0) return HUGE_STEP;
  return at_edge ? exp(noise / 4) / 2 : exp(2 * noise - 14);
}

static double step_at(const generator *self, token_place at) {
  const double noise =
      initializer_value(&self->noise, at.token * self->problem.x.shape[1] + at.head);
  switch (self->pattern) {
    case INPUTS_EDGES: return edge_step(at, noise);
    case INPUTS_SWEEP: return exp(noise / 2) / 32;
    case INPUTS_FLAT: return exp(noise / 8) / 128;
    default: return softplus(noise + initializer_value(&self->biases, at.head));
  }
}

/* The state remembers 1 / (d |A|) tokens: under `sweep`, most of the longest sequence, and
 * under `flat`, 512 to 1,024. */
static void fill_rates(const generator *self) {
  const double heads = (double)self->problem.x.shape[1];
  const double longest = fmin(fmax(self->problem.max_seq_len, TILE), LONGEST_SWEEP);
  switch (self->pattern) {
    case INPUTS_EDGES: workload_fill(self->load, TENSOR_A, INITIALIZE_UNIFORM, -0.25, 0.125); break;
    case INPUTS_SWEEP:
      workload_fill(self->load, TENSOR_A, INITIALIZE_UNIFORM, -48 / longest, 16 / longest);
      break;
    case INPUTS_FLAT:
      workload_fill(self->load, TENSOR_A, INITIALIZE_UNIFORM, -0.1875, 0.0625);
      break;
    default: workload_fill(self->load, TENSOR_A, INITIALIZE_MAMBA_A, 0, fmin(1, 16 / heads));
  }
}

static void scale_x(const generator *self, token_place at, double factor) {
  const hr_tensor *x = &self->problem.x;
  const int64_t row = at.token * x->stride[0] + at.head * x->stride[1];
  for (int64_t p = 0; p < x->shape[2]; p++) {
    element_store(x->dtype, element_at(x, row + p), factor * element_get(x, row + p));
  }
}

/* Without softplus the small bias is left to add to the step, which must stay positive. */
static void store_step(const generator *self, token_place at) {
  const hr_ssm_problem *problem = &self->problem;
  const double step = step_at(self, at);
  const double bias = hr_present(&problem->dt_bias) ? element_get(&problem->dt_bias, at.head) : 0;
  const hr_tensor *dt = &problem->dt;
  element_store(dt->dtype, element_at(dt, at.token * dt->stride[0] + at.head * dt->stride[1]),
                problem->dt_softplus ? inverse_softplus(step) - bias : step);
  if (step == HUGE_STEP) scale_x(self, at, 1 / HUGE_STEP);
}

static void fill_steps(const generator *self) {
  const hr_ssm_problem *problem = &self->problem;
  if (problem->dt_softplus) {
    workload_fill(self->load, TENSOR_DT_BIAS, INITIALIZE_MAMBA_DT, 0, 0);
  } else {
    workload_fill(self->load, TENSOR_DT_BIAS, INITIALIZE_UNIFORM, 0.002, 0.001);
  }
  for (int32_t sequence = 0; sequence < problem->batch; sequence++) {
    const int64_t first = ssm_first_token(problem, sequence);
    const int64_t length = ssm_first_token(problem, sequence + 1) - first;
    for (int64_t position = 0; position < length; position++) {
      for (int32_t head = 0; head < problem->x.shape[1]; head++) {
        store_step(self, (token_place){first + position, position, length, head});
      }
    }
  }
}

/* Nothing cancels, and the state climbs towards 16,384. */
static void fill_flat(const workload *self) {
  const double c = 1 / (4 * self->spec.values[STATE_DIM]);
  workload_fill(self, TENSOR_X, INITIALIZE_NORMAL, 2048, 512);
  workload_fill(self, TENSOR_Z, INITIALIZE_UNIFORM, 0, 2);
  workload_fill(self, TENSOR_B, INITIALIZE_NORMAL, 1, 0.25);
  workload_fill(self, TENSOR_C, INITIALIZE_NORMAL, c, c / 4);
  workload_fill(self, TENSOR_INITIAL_STATE, INITIALIZE_NORMAL, 8192, 2048);
}

static void fill_normal(const workload *self) {
  const int inputs[] = {TENSOR_X, TENSOR_Z, TENSOR_B, TENSOR_C, TENSOR_INITIAL_STATE};
  for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++) {
    workload_fill(self, inputs[i], INITIALIZE_NORMAL, 0, 1);
  }
}

bool ssm_generate(const workload *self) {
  const generator state = {
      .load = self,
      .problem = ssm_host_problem(self),
      .pattern = (int)case_get(&self->spec, INPUTS),
      .noise = {INITIALIZE_NORMAL, workload_seed(self, TENSOR_DT), 0, 1},
      .biases = {INITIALIZE_MAMBA_DT, workload_seed(self, TENSOR_DT_BIAS), 0, 0},
  };
  (state.pattern == INPUTS_FLAT ? fill_flat : fill_normal)(self);
  workload_fill(self, TENSOR_D, INITIALIZE_UNIFORM, 1, 0.5);
  fill_rates(&state);
  fill_steps(&state);
  return true;
}
