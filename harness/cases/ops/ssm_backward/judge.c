/* There are three kinds of unit, numbered in this order: a head of a sequence has its dx, dz, ddt
 * and dinitial_state; a group of a sequence has dB and dC; and a head has dA, dD and ddt_bias. */
#include <cblas.h>
#include <math.h>
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/cases/ops/coverage.h"
#include "harness/cases/ops/ssm_backward/rows.h"
#include "reference/dtype.h"
#include "reference/ssm_backward/bounds.h"

enum { SAMPLED_SEQUENCES = 1, SAMPLED_HEADS = 2 };

/* A sum over heads or sequences that costs more than this is computed only if it is disputed. */
static const double MOST_SAMPLED_FLOPS = 1e10;

typedef struct {
  const workload *load;
  const judge_request *request;
  verdict *answer;
  int64_t batch, heads, groups;
  hr_dtype dtype;   /* whose rounding the 16-bit gradients are allowed */
  double *disputes; /* for each unit */
} judge;

/* The heads of sequences whose terms a unit sums. */
typedef struct {
  int64_t sequence, sequences, head, heads;
} span;

static int64_t first_group_unit(const judge *self) { return self->batch * self->heads; }
static int64_t first_total_unit(const judge *self) {
  return self->batch * (self->heads + self->groups);
}

static span span_of(const judge *self, int64_t unit) {
  if (unit < first_group_unit(self)) return (span){unit / self->heads, 1, unit % self->heads, 1};
  if (unit >= first_total_unit(self))
    return (span){0, self->batch, unit - first_total_unit(self), 1};
  const int64_t group = unit - first_group_unit(self);
  const int64_t heads = self->heads / self->groups;
  return (span){group / self->groups, 1, group % self->groups * heads, heads};
}

static bool is_of_group(const gradient_row *row) {
  return row->tensor_index == TENSOR_DB || row->tensor_index == TENSOR_DC;
}

static int64_t unit_of(const judge *self, const gradient_row *row) {
  if (row->sequence < 0) return first_total_unit(self) + row->head;
  if (is_of_group(row)) return first_group_unit(self) + row->sequence * self->groups + row->head;
  return row->sequence * self->heads + row->head;
}

static int64_t tokens_of(const judge *self, span of) {
  const int32_t *ends = ssm_sequences_of(self->load)->ends;
  return ends[of.sequence + of.sequences] - ends[of.sequence];
}

static int64_t rows_of(int64_t unit, void *data) {
  const judge *self = data;
  const test_case *spec = &self->load->spec;
  const int64_t tokens = tokens_of(self, span_of(self, unit));
  if (unit >= first_total_unit(self))
    return 1 + case_get(spec, HAS_D) + case_get(spec, HAS_DT_BIAS);
  if (unit >= first_group_unit(self)) return 2 * tokens;
  return (2 + case_get(spec, HAS_Z)) * tokens +
         case_get(spec, HAS_INITIAL_STATE) * case_get(spec, HEAD_DIM);
}

static double flops_of(int64_t unit, void *data) {
  const judge *self = data;
  const span of = span_of(self, unit);
  return (double)((tokens_of(self, of) + of.sequences) * of.heads) *
         gradient_rows_flops(self->load, true);
}

static bool in_sample(int64_t unit, void *data) {
  const judge *self = data;
  const span of = span_of(self, unit);
  return (unit < first_group_unit(self) || flops_of(unit, data) < MOST_SAMPLED_FLOPS) &&
         verdict_samples(workload_seed(self->load, TENSOR_CU_SEQLENS), of.sequence, self->batch,
                         SAMPLED_SEQUENCES) &&
         verdict_samples(workload_seed(self->load, TENSOR_DOUT), of.head, self->heads,
                         SAMPLED_HEADS);
}

static double tolerance_of(const judge *self, const gradient_row *row, int64_t length,
                           double norm) {
  const bool wide = self->load->tensors[row->tensor_index].view.dtype == HR_F32;
  return ssm_bounds_tolerance(row->bound, wide ? HR_F32 : self->dtype, length, norm);
}

static void compare_row(const gradient_row *row, verdict *part, void *data) {
  const judge *self = data;
  verdict_row compared = gradient_row_place(row, self->load);
  compared.tolerance =
      tolerance_of(self, row, compared.length, cblas_dnrm2((int)compared.length, row->values, 1));
  if (!verdict_compare(part, self->load, &compared)) return;
  if (row->sequence < 0) {
    TEXT_APPEND(part->worst, "head %d", row->head);
    return;
  }
  TEXT_APPEND(part->worst, "sequence %d, %s %d, %s %d", row->sequence,
              is_of_group(row) ? "group" : "head", row->head,
              row->tensor_index == TENSOR_DINITIAL_STATE ? "row" : "token", row->index);
}

static bool judge_units(const int64_t *units, int64_t count, void *data) {
  judge *self = data;
  bool *wanted = calloc(self->batch * self->heads + 1, sizeof *wanted);
  if (!wanted) return false;
  for (int64_t i = 0; i < count; i++) {
    const span of = span_of(self, units[i]);
    for (int64_t sequence = of.sequence; sequence < of.sequence + of.sequences; sequence++)
      memset(wanted + sequence * self->heads + of.head, true, of.heads);
  }
  const bool ok = gradient_rows_visit(&(gradient_rows){self->load, wanted, true, compare_row, self},
                                      self->answer);
  free(wanted);
  return ok;
}

static void dispute_row(const gradient_row *row, verdict *part, void *data) {
  const judge *self = data;
  const verdict_row placed = gradient_row_place(row, self->load);
  const verdict_difference found =
      verdict_differ(part, self->load, self->request->witness, &placed);
  const double dispute = found.distance / tolerance_of(self, row, placed.length, found.norm);
  double *worst = &self->disputes[unit_of(self, row)];
  *worst = isnan(dispute) ? INFINITY : fmax(*worst, dispute);
}

static double dispute_of(int64_t unit, void *data) { return ((const judge *)data)->disputes[unit]; }

bool ssm_backward_judge(const workload *self, const judge_request *request, verdict *answer) {
  const test_case *spec = &self->spec;
  judge state = {.load = self,
                 .request = request,
                 .answer = answer,
                 .batch = case_get(spec, BATCH),
                 .heads = case_get(spec, HEADS),
                 .groups = case_get(spec, GROUPS),
                 .dtype = dtype_judged_as(workload_host_view(self, TENSOR_X).dtype)};
  const coverage_units units = {.count = first_total_unit(&state) + state.heads,
                                .comparison_nanoseconds = 1,
                                .data = &state,
                                .rows = rows_of,
                                .flops = flops_of,
                                .in_sample = in_sample,
                                .dispute = dispute_of,
                                .judge = judge_units};
  /* The three kinds share their bounds, so one pass finds the disputes of all. */
  state.disputes = calloc(units.count, sizeof *state.disputes);
  const gradient_rows compared = {self, NULL, false, dispute_row, &state};
  const bool ok = state.disputes && (!request->sample || gradient_rows_visit(&compared, answer)) &&
                  coverage_judge(&units, request, answer);
  free(state.disputes);
  return ok;
}
