/* The forward pass in float64: it makes out and lse, or judges those of a replay file. */
#include <math.h>

#include "harness/base/text.h"
#include "harness/cases/ops/attention_backward/backward.h"
#include "reference/attention.h"
#include "reference/element.h"

enum { BLOCK_ROWS = 256 };

/* A task is a block of one KV head's rows in one sequence, which go query by query. */
typedef struct {
  const workload *load;
  attention_batch batch;
  attention_visitor *visit; /* its data is a forward_task */
  int32_t group;
  int64_t blocks; /* that the longest sequence has for each KV head */
} forward_pass;

typedef struct {
  const forward_pass *pass;
  verdict *part;
} forward_task;

static void store_row(const attention_row *row, void *data) {
  const attention_batch *batch = &((const forward_task *)data)->pass->batch;
  const int64_t offset = attention_query_offset(batch, &batch->out, row->place);
  for (int c = 0; c < batch->v_dim; c++)
    element_store(batch->out.dtype, element_at(&batch->out, offset + c), row->out[c]);
  element_store(HR_F32,
                element_at(&batch->lse, attention_query_offset(batch, &batch->lse, row->place)),
                row->lse);
}

static void compare(const forward_task *self, attention_place at, verdict_row row) {
  const workload *load = self->pass->load;
  row.expected_offset =
      attention_query_offset(&self->pass->batch, &load->tensors[row.tensor_index].expected, at);
  if (!verdict_compare(self->part, load, &row)) return;
  TEXT_APPEND(self->part->worst, "sequence %d, query %d, head %d", at.sequence, at.query, at.head);
}

static void compare_row(const attention_row *row, void *data) {
  const forward_task *self = data;
  /* No gradient reads a query that sees nothing, whose lse FlashAttention stores as +inf. */
  if (row->lse == -INFINITY) return;
  compare(self, row->place,
          (verdict_row){.tensor_index = TENSOR_OUT,
                        .length = self->pass->batch.v_dim,
                        .reference = row->out,
                        .tolerance = row->tolerance.out});
  compare(self, row->place,
          (verdict_row){.tensor_index = TENSOR_LSE,
                        .length = 1,
                        .reference = &row->lse,
                        .tolerance = row->tolerance.lse});
}

static bool compute_block(int64_t index, verdict *part, void *data) {
  const forward_pass *self = data;
  const int32_t kv_head = (int32_t)(index % self->batch.kv_heads);
  const int64_t first = index / self->batch.kv_heads % self->blocks * BLOCK_ROWS;
  const int32_t sequence = (int32_t)(index / self->batch.kv_heads / self->blocks);
  const int64_t rows = (int64_t)attention_q_len(&self->batch, sequence) * self->group;
  attention_place places[BLOCK_ROWS];
  int count = 0;
  for (int64_t row = first; row < rows && count < BLOCK_ROWS; row++) {
    places[count++] = (attention_place){sequence, (int32_t)(row / self->group),
                                        kv_head * self->group + (int32_t)(row % self->group)};
  }
  return count == 0 ||
         attention_reference(&self->batch, places, count, self->visit, &(forward_task){self, part});
}

static bool visit_rows(const workload *self, attention_visitor *visit, verdict *answer) {
  forward_pass pass = {.load = self, .batch = packed_host_batch(self), .visit = visit};
  pass.group = pass.batch.q_heads / pass.batch.kv_heads;
  pass.blocks = (case_get(&self->spec, Q_LEN) * pass.group + BLOCK_ROWS - 1) / BLOCK_ROWS;
  const int64_t tasks = pass.blocks * pass.batch.kv_heads * pass.batch.sequences;
  return tasks == 0 ||
         verdict_run_tasks(answer, tasks, self->flops / (double)tasks, compute_block, &pass);
}

bool prefill_backward_run_forward(const workload *self) {
  return visit_rows(self, store_row, &(verdict){0});
}

bool prefill_backward_judge_forward(const workload *self, verdict *answer) {
  return visit_rows(self, compare_row, answer);
}
