/* The forward op's inputs, dout, and then out and lse as float64 gives them. */
#include <math.h>

#include "harness/cases/ops/attention_backward/backward.h"
#include "harness/cases/tensor/view.h"
#include "reference/attention.h"
#include "reference/element.h"

enum { BLOCK_ROWS = 256 };

/* The exponential of this overflows float32. */
static const double OFFSET = 100;

/* Odd heads get the opposite of `value`, if `alternate`. */
static void set_first_channel(const hr_tensor *tensor, double value, bool alternate) {
  for (int64_t row = 0, rows = view_row_count(tensor); row < rows; row++) {
    const bool opposite = alternate && row % tensor->shape[1] % 2;
    element_store(tensor->dtype, element_at(tensor, view_row_offset(tensor, row)),
                  opposite ? -value : value);
  }
}

/* Moves all of a head's logits far down, or up, which without a softcap leaves its weights alone.
 */
static void offset_logits(const attention_batch *batch) {
  const double offset = batch->options.softcap ? fmin(batch->options.softcap, OFFSET) : OFFSET;
  const double factor = sqrt(offset / batch->options.scale);
  set_first_channel(&batch->q, -factor, true);
  set_first_channel(&batch->k, factor, false);
}

bool prefill_backward_generate(const workload *self) {
  const attention_batch batch = packed_host_batch(self);
  const int64_t pattern = case_get(&self->spec, INPUTS);
  if (!attention_generate(self, &batch)) return false;
  if (pattern == INPUTS_OFFSET) offset_logits(&batch);
  /* The values of `flat` are large, and ds has to fit in f16. */
  const bool flat = pattern == INPUTS_FLAT;
  workload_fill(self, TENSOR_DOUT, INITIALIZE_NORMAL, flat ? 0x1p-6 : 0, flat ? 0x1p-8 : 1);
  return true;
}

/* A task is a block of one KV head's rows in one sequence, which go query by query. */
typedef struct {
  attention_batch batch;
  int32_t group;
  int64_t blocks; /* that the longest sequence has for each KV head */
} forward_pass;

static void store_row(const attention_row *row, void *data) {
  const attention_batch *batch = data;
  const int64_t offset = attention_query_offset(batch, &batch->out, row->place);
  for (int c = 0; c < batch->v_dim; c++)
    element_store(batch->out.dtype, element_at(&batch->out, offset + c), row->out[c]);
  element_store(HR_F32,
                element_at(&batch->lse, attention_query_offset(batch, &batch->lse, row->place)),
                row->lse);
}

static bool compute_block(int64_t index, verdict *unused, void *data) {
  (void)unused;
  forward_pass *self = data;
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
  return count == 0 || attention_reference(&self->batch, places, count, store_row, &self->batch);
}

bool prefill_backward_run_forward(const workload *self) {
  forward_pass pass = {.batch = packed_host_batch(self)};
  pass.group = pass.batch.q_heads / pass.batch.kv_heads;
  pass.blocks = (case_get(&self->spec, Q_LEN) * pass.group + BLOCK_ROWS - 1) / BLOCK_ROWS;
  const int64_t tasks = pass.blocks * pass.batch.kv_heads * pass.batch.sequences;
  return tasks == 0 ||
         verdict_run_tasks(&(verdict){0}, tasks, self->flops / (double)tasks, compute_block, &pass);
}
