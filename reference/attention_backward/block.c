#include "reference/attention_backward/block.h"

#include <math.h>
#include <stdlib.h>

#include "reference/element.h"

static double *take(double **next, int count) {
  *next += count;
  return *next - count;
}

bool backward_block_open(backward_block *self, const backward_batch *batch, gradient_kind kind,
                         int count) {
  const int head_dim = batch->forward.head_dim;
  const int v_dim = batch->forward.v_dim;
  const int queries = kind == GRADIENT_Q ? count : 1;
  const int keys = kind == GRADIENT_K ? count : 1;
  const int sums = kind == GRADIENT_K ? 2 * count : count;
  const size_t rows = 2 * (size_t)queries + keys + (size_t)GRADIENT_SUM_ROWS * count;
  *self = (backward_block){.count = count,
                           .queries = calloc(queries, sizeof *self->queries),
                           .keys = calloc(keys, sizeof *self->keys),
                           .sums = calloc(sums, sizeof *self->sums),
                           .storage = calloc(rows * (head_dim + v_dim), sizeof(double))};
  if (!self->queries || !self->keys || !self->sums || !self->storage) {
    backward_block_close(self);
    return false;
  }
  double *next = self->storage;
  for (int n = 0; n < queries; n++) {
    self->queries[n].q = take(&next, head_dim);
    self->queries[n].dout = take(&next, v_dim);
    self->queries[n].out = take(&next, v_dim);
  }
  for (int n = 0; n < keys; n++) {
    self->keys[n].k = take(&next, head_dim);
    self->keys[n].v = take(&next, v_dim);
  }
  for (int n = 0; n < sums; n++) {
    const int width = kind == GRADIENT_SINK ? 1 : n < count ? head_dim : v_dim;
    self->sums[n] = gradient_sum_start(take(&next, GRADIENT_SUM_ROWS * width), width);
  }
  return true;
}

void backward_block_close(backward_block *self) {
  free(self->queries);
  free(self->keys);
  free(self->sums);
  free(self->storage);
}

/* Returns the row's norm. */
static double load(const hr_tensor *tensor, int64_t offset, double *row) {
  element_load_row(tensor, offset, row);
  return gradient_norm(row, (int)tensor->shape[2]);
}

void backward_load_query(const backward_batch *batch, attention_place place,
                         backward_query *query) {
  const attention_batch *of = &batch->forward;
  const hr_tensor *slopes = &of->options.alibi_slopes;
  query->visible = attention_visible(of, place);
  query->position = attention_position(of, place);
  query->slope = hr_present(slopes) ? element_get(slopes, place.head * slopes->stride[0]) : 0;
  query->lse = element_get(&of->lse, attention_query_offset(of, &of->lse, place));
  query->q_norm = load(&of->q, attention_query_offset(of, &of->q, place), query->q);
  query->out_norm = load(&of->out, attention_query_offset(of, &of->out, place), query->out);
  query->dout_norm =
      load(&batch->dout, attention_query_offset(of, &batch->dout, place), query->dout);
  double delta = 0;
  double squares = 0;
#pragma omp simd reduction(+ : delta, squares)
  for (int c = 0; c < of->v_dim; c++) {
    const double term = query->dout[c] * query->out[c];
    delta += term;
    squares += term * term;
  }
  query->delta = delta;
  query->delta_squares = squares;
}

void backward_load_key(const backward_batch *batch, int32_t sequence, int64_t index,
                       int32_t kv_head, backward_key *key) {
  const attention_batch *of = &batch->forward;
  key->index = index;
  key->k_norm = load(&of->k, attention_key_offset(of, &of->k, sequence, index, kv_head), key->k);
  key->v_norm = load(&of->v, attention_key_offset(of, &of->v, sequence, index, kv_head), key->v);
}
