#include "harness/cases/ops/ssm_backward/rows.h"

#include <math.h>
#include <stdlib.h>

#include "reference/dtype.h"
#include "reference/ssm_backward/bounds.h"
#include "reference/ssm_tolerance.h"

enum { TOTALS = TENSOR_DDT_BIAS + 1 - TENSOR_DA };

/* One sequence's terms of a head's dA, dD and ddt_bias. */
typedef struct {
  double values[TOTALS], bounds[TOTALS];
  double dd_terms;
} head_totals;

typedef struct {
  const gradient_rows *rows;
  ssm_both_problems problems;
  int32_t heads, groups;
  head_totals *totals; /* [sequence, head] */
} walk;

/* dB or dC of one group of one sequence, over the heads so far. */
typedef struct {
  double *values;  /* [tokens, state_dim] */
  double *squares; /* [tokens]: of the heads' bounds */
  double *peaks;   /* [tokens]: the largest squared norm that the sum has had */
} group_sum;

static double square(double value) { return value * value; }

static bool is_wanted(const walk *self, int64_t sequence, int32_t head) {
  return !self->rows->wanted || self->rows->wanted[sequence * self->heads + head];
}

static void visit(const walk *self, gradient_row row, verdict *part) {
  if (self->rows->load->tensors[row.tensor_index].spec.rank)
    self->rows->visit(&row, part, self->rows->data);
}

static const double *row_of(const double *matrix, int64_t row, int64_t width) {
  return matrix ? matrix + row * width : NULL;
}

static void visit_head(const walk *self, const ssm_token *token, const ssm_gradients *gradients,
                       const ssm_bounds *bounds, verdict *part) {
  const int32_t sequence = token->sequence;
  const int32_t head = token->head;
  const int head_dim = token->at.head_dim;
  for (int32_t t = 0; t < token->count; t++) {
    const ssm_token_bounds *at = &bounds->tokens[t];
    const gradient_row rows[] = {
        {TENSOR_DX, sequence, head, t, row_of(gradients->dx, t, head_dim), at->dx},
        {TENSOR_DZ, sequence, head, t, row_of(gradients->dz, t, head_dim), at->dz},
        {TENSOR_DDT, sequence, head, t, row_of(gradients->ddt, t, 1), at->ddt}};
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) visit(self, rows[i], part);
  }
  for (int p = 0; p < head_dim; p++) {
    const double *values = row_of(gradients->dinitial_state, p, token->at.state_dim);
    visit(
        self,
        (gradient_row){TENSOR_DINITIAL_STATE, sequence, head, p, values, bounds->dinitial_state[p]},
        part);
  }
  self->totals[(int64_t)sequence * self->heads + head] =
      (head_totals){{gradients->da, gradients->dd, gradients->ddt_bias},
                    {bounds->da, bounds->dd, bounds->ddt_bias},
                    bounds->dd_terms};
}

/* A head's term may be rounded by itself. So may the sum of a run of heads, such as a rank's. */
static void add_term(const group_sum *self, const ssm_token *token, int32_t t, const double *terms,
                     double bound) {
  const int64_t width = token->at.state_dim;
  double term = 0;
  double sum = 0;
  for (int64_t i = t * width; terms && i < (t + 1) * width; i++) {
    self->values[i] += terms[i];
    term += square(terms[i]);
    sum += square(self->values[i]);
  }
  self->squares[t] += square(ssm_bounds_tolerance(
      bound, dtype_judged_as(token->problem->forward->b.dtype), width, sqrt(term)));
  self->peaks[t] = fmax(self->peaks[t], sum);
}

/* `sums` are dB's and dC's, or NULL. */
static bool add_head(const walk *self, int32_t sequence, int32_t head, const group_sum *sums,
                     verdict *part) {
  const bool exact = self->rows->exact;
  ssm_token token;
  ssm_gradients gradients = {0};
  ssm_bounds bounds = {0};
  const bool computed = ssm_token_start(&token, &self->problems.backward, sequence, head) &&
                        (!exact || ssm_gradients_compute(&gradients, &token)) &&
                        ssm_bounds_compute(&bounds, &token, exact ? &gradients : NULL);
  if (computed) visit_head(self, &token, &gradients, &bounds, part);
  for (int32_t t = 0; computed && sums && t < token.count; t++) {
    add_term(&sums[0], &token, t, gradients.db, bounds.tokens[t].db);
    add_term(&sums[1], &token, t, gradients.dc, bounds.tokens[t].dc);
  }
  ssm_bounds_free(&bounds);
  ssm_gradients_free(&gradients);
  ssm_token_free(&token);
  return computed;
}

static bool visit_group(int64_t index, verdict *part, void *data) {
  const walk *self = data;
  const hr_ssm_problem *forward = &self->problems.forward;
  const int32_t sequence = (int32_t)(index / self->groups);
  const int32_t group = (int32_t)(index % self->groups);
  const int32_t first = group * (self->heads / self->groups);
  const int32_t end = first + self->heads / self->groups;
  const int64_t tokens =
      ssm_first_token(forward, sequence + 1) - ssm_first_token(forward, sequence);
  const int64_t width = self->rows->exact ? forward->b.shape[2] : 0;
  bool whole = true;
  for (int32_t head = first; head < end; head++) whole &= is_wanted(self, sequence, head);

  double *memory = calloc(whole ? 2 * tokens * (width + 2) + 1 : 1, sizeof *memory);
  group_sum sums[2] = {0};
  for (int i = 0; memory && whole && i < 2; i++) {
    double *own = memory + i * tokens * (width + 2);
    sums[i] = (group_sum){own + 2 * tokens, own, own + tokens};
  }
  bool ok = memory != NULL;
  for (int32_t head = first; ok && head < end; head++) {
    ok = !is_wanted(self, sequence, head) ||
         add_head(self, sequence, head, whole ? sums : NULL, part);
  }
  const double u = dtype_rounding_unit(dtype_judged_as(forward->b.dtype));
  for (int64_t i = 0; ok && whole && i < 2 * tokens; i++) {
    const group_sum *sum = &sums[i % 2];
    const int32_t t = (int32_t)(i / 2);
    visit(self,
          (gradient_row){i % 2 ? TENSOR_DC : TENSOR_DB, sequence, group, t,
                         row_of(self->rows->exact ? sum->values : NULL, t, width),
                         sqrt(sum->squares[t] + square(2 * u) * sum->peaks[t])},
          part);
  }
  free(memory);
  return ok;
}

/* Without a gate, dD has only the errors of a long float32 sum, in any order. */
static void visit_totals(const walk *self, int32_t head, verdict *answer) {
  const hr_ssm_problem *forward = &self->problems.forward;
  head_totals sum = {0};
  for (int64_t sequence = 0; sequence < forward->batch; sequence++) {
    if (!is_wanted(self, sequence, head)) return;
    const head_totals *own = &self->totals[sequence * self->heads + head];
    for (int i = 0; i < TOTALS; i++) {
      sum.values[i] += own->values[i];
      sum.bounds[i] = hypot(sum.bounds[i], own->bounds[i]);
    }
    sum.dd_terms += own->dd_terms;
  }
  const int dd = TENSOR_DD - TENSOR_DA;
  const double additions = (double)(forward->x.shape[0] + forward->x.shape[2]);
  sum.bounds[dd] += SSM_EPS * (sum.dd_terms + sqrt(additions) * fabs(sum.values[dd]));
  for (int i = 0; i < TOTALS; i++)
    visit(self, (gradient_row){TENSOR_DA + i, -1, head, 0, &sum.values[i], sum.bounds[i]}, answer);
}

double gradient_rows_flops(const workload *load, bool exact) {
  const double p = load->spec.values[HEAD_DIM];
  const double n = load->spec.values[STATE_DIM];
  return 600 * (p + n) + (exact ? 40 * p * n + 12 * (p * p + n * n) : 0);
}

bool gradient_rows_visit(const gradient_rows *self, verdict *answer) {
  walk state = {.rows = self,
                .heads = (int32_t)case_get(&self->load->spec, HEADS),
                .groups = (int32_t)case_get(&self->load->spec, GROUPS)};
  ssm_backward_host_problem(self->load, &state.problems);
  const int64_t batch = state.problems.forward.batch;
  state.totals = calloc(batch * state.heads + 1, sizeof *state.totals);
  const double flops = gradient_rows_flops(self->load, self->exact) * state.heads / state.groups *
                       (state.problems.forward.max_seq_len + 1);
  const bool ok =
      state.totals && verdict_run_tasks(answer, batch * state.groups, flops, visit_group, &state);
  for (int32_t head = 0; ok && head < state.heads; head++) visit_totals(&state, head, answer);
  free(state.totals);
  return ok;
}

static int64_t offset_in(const hr_tensor *tensor, const gradient_row *row, const workload *load) {
  const int64_t *stride = tensor->stride;
  if (row->sequence < 0) return row->head * stride[0];
  if (row->tensor_index == TENSOR_DINITIAL_STATE)
    return row->sequence * stride[0] + row->head * stride[1] + row->index * stride[2];
  const int64_t token = ssm_sequences_of(load)->ends[row->sequence] + row->index;
  return token * stride[0] + row->head * stride[1];
}

verdict_row gradient_row_place(const gradient_row *row, const workload *load) {
  const workload_tensor *tensor = &load->tensors[row->tensor_index];
  const hr_tensor *view = &tensor->view;
  return (verdict_row){.tensor_index = row->tensor_index,
                       .offset = offset_in(view, row, load),
                       .expected_offset = offset_in(&tensor->expected, row, load),
                       .length = view->rank > 2 ? view->shape[view->rank - 1] : 1,
                       .reference = row->values};
}
