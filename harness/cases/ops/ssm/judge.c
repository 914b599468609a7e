/* A token's output needs every token before it, so a unit is one head of one sequence. */
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/cases/ops/coverage.h"
#include "harness/cases/ops/ssm/ssm.h"
#include "reference/ssm_unrolled.h"

enum { SAMPLED_SEQUENCES = 1, SAMPLED_HEADS = 2 };

/* Unrolled rows may read each token of a head this often; by then the recurrence is as quick. */
enum { UNROLLED_READS = 32 };

/* A head's rows lie too far apart for the processor to fetch them ahead by itself. */
enum { PREFETCHED_TOKENS = 8 };

typedef struct {
  const workload *load;
  hr_ssm_problem problem;
  const judge_request *request;
  verdict *answer;
  const int64_t *units; /* that are being judged */
} judge;

typedef struct {
  const judge *judge;
  int32_t sequence, head;
  int32_t tokens;
  verdict *part;
} head_judge;

static head_judge head_of(const judge *self, int64_t unit) {
  const int64_t heads = self->problem.x.shape[1];
  const int32_t sequence = (int32_t)(unit / heads);
  const int64_t tokens =
      ssm_first_token(&self->problem, sequence + 1) - ssm_first_token(&self->problem, sequence);
  return (head_judge){self, sequence, (int32_t)(unit % heads), (int32_t)tokens, NULL};
}

static verdict_row row_at(const head_judge *self, const ssm_row *row) {
  const hr_ssm_problem *problem = &self->judge->problem;
  const int tensor_index = row->of_state ? TENSOR_FINAL_STATE : TENSOR_OUT;
  const workload_tensor *tensor = &self->judge->load->tensors[tensor_index];
  return (verdict_row){
      .tensor_index = tensor_index,
      .offset = ssm_row_offset(problem, &tensor->view, self->sequence, self->head, row),
      .expected_offset =
          ssm_row_offset(problem, &tensor->expected, self->sequence, self->head, row),
      .length = tensor->view.shape[tensor->view.rank - 1],
      .reference = row->values,
      .tolerance = row->tolerance,
  };
}

static void compare_row(const ssm_row *row, void *data) {
  const head_judge *self = data;
  const verdict_row compared = row_at(self, row);
  if (verdict_compare(self->part, self->judge->load, &compared)) {
    TEXT_APPEND(self->part->worst, "sequence %d, head %d, %s %d", self->sequence, self->head,
                row->of_state ? "row" : "token", row->index);
  }
}

static bool judge_head(int64_t index, verdict *part, void *data) {
  const judge *self = data;
  head_judge at = head_of(self, self->units[index]);
  at.part = part;
  return ssm_reference(&self->problem, at.sequence, at.head, compare_row, &at);
}

static int64_t rows_of(int64_t unit, void *data) {
  const judge *self = data;
  return head_of(self, unit).tokens + self->problem.x.shape[2];
}

static double flops_of(int64_t unit, void *data) {
  const judge *self = data;
  const double head_dim = (double)self->problem.x.shape[2];
  const double state_dim = (double)self->problem.b.shape[2];
  return (head_of(self, unit).tokens + 1) * (8 * head_dim + 4 * state_dim + 200) * state_dim;
}

static bool in_sample(int64_t unit, void *data) {
  const judge *self = data;
  const head_judge at = head_of(self, unit);
  return verdict_samples(workload_seed(self->load, TENSOR_CU_SEQLENS), at.sequence,
                         self->problem.batch, SAMPLED_SEQUENCES) &&
         verdict_samples(workload_seed(self->load, TENSOR_OUT), at.head, self->problem.x.shape[1],
                         SAMPLED_HEADS);
}

static double distance_from_witness(const head_judge *self, const ssm_row *row) {
  const judge *of = self->judge;
  const verdict_row compared = row_at(self, row);
  const verdict_difference found =
      verdict_differ(of->answer, of->load, of->request->witness, &compared);
  return found.distance / ssm_least_tolerance(&of->problem, row->of_state, found.norm);
}

/* Where a row's terms cancel, two right kernels differ by more than its own size suggests. Most
 * heads have such rows, so each is settled by itself. */
static double dispute_of(int64_t unit, void *data) {
  const judge *self = data;
  const double allowed = self->request->tolerance_factor;
  verdict unrolled = {.of_file = self->answer->of_file};
  head_judge at = head_of(self, unit);
  at.part = &unrolled;
  ssm_head scratch = ssm_head_create(&self->problem);
  const bool scan = self->problem.host_cu_seqlens != NULL;
  int64_t reads_left = scan && scratch.state ? (int64_t)UNROLLED_READS * at.tokens : 0;
  double worst = 0;
  for (int32_t i = 0; i < at.tokens + scratch.head_dim; i++) {
    ssm_row row = {.of_state = i >= at.tokens, .index = i < at.tokens ? i : i - at.tokens};
    if (i + PREFETCHED_TOKENS < at.tokens) {
      const verdict_row ahead = row_at(&at, &(ssm_row){.index = i + PREFETCHED_TOKENS});
      verdict_prefetch(self->answer, self->load, self->request->witness, &ahead);
    }
    const double distance = distance_from_witness(&at, &row);
    if (distance > allowed && reads_left > 0 && unrolled.error_over_tolerance <= allowed) {
      reads_left -= ssm_unrolled_row(&self->problem, at.sequence, at.head, &scratch, &row);
      compare_row(&row, &at);
    } else {
      worst = fmax(worst, distance);
    }
  }
  free(scratch.state);
  return unrolled.undefined_rows ? INFINITY : fmax(worst, unrolled.error_over_tolerance);
}

static bool judge_units(const int64_t *units, int64_t count, void *data) {
  judge *self = data;
  self->units = units;
  return verdict_run_tasks(self->answer, count, flops_of(units[0], self), judge_head, self);
}

bool ssm_judge(const workload *self, const judge_request *request, verdict *answer) {
  judge state = {self, ssm_host_problem(self), request, answer, NULL};
  const hr_ssm_problem *problem = &state.problem;
  const coverage_units units = {
      .count = problem->batch * problem->x.shape[1],
      .comparison_nanoseconds = 200 * (double)(problem->max_seq_len + problem->x.shape[2]),
      .data = &state,
      .rows = rows_of,
      .flops = flops_of,
      .in_sample = in_sample,
      .dispute = dispute_of,
      .judge = judge_units};
  return coverage_judge(&units, request, answer);
}
