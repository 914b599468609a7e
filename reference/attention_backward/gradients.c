/* A block of rows is held in float64, and the rows of the other side pass by one at a time. So
 * memory does not grow with the length, and the block shares the work of widening each. */
#include "reference/attention_backward/gradients.h"

#include <math.h>
#include <stdlib.h>

#include "reference/attention_backward/block.h"
#include "reference/element.h"

ELEMENT_VECTORIZED static double dot(const double *a, const double *b, int count) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int c = 0; c < count; c++) sum += a[c] * b[c];
  return sum;
}

static backward_pair pair_of(const attention_batch *batch, const backward_query *i,
                             const backward_key *j) {
  const double softcap = batch->options.softcap;
  backward_pair pair = {.logit = batch->options.scale * dot(i->q, j->k, batch->head_dim),
                        .bias = i->slope * (double)llabs(i->position - j->index)};
  if (softcap != 0) {
    pair.capped = tanh(pair.logit / softcap);
    pair.logit = softcap * pair.capped;
  }
  pair.p = exp(pair.logit - pair.bias - i->lse);
  pair.dp = dot(i->dout, j->v, batch->v_dim);
  pair.ds = pair.p * (pair.dp - i->delta) * (1 - pair.capped * pair.capped);
  return pair;
}

static bool sees(const backward_query *i, int64_t key) {
  return key >= i->visible.begin && key < i->visible.end;
}

static void find_dq(const backward_batch *batch, backward_block *block, attention_place place) {
  const attention_batch *forward = &batch->forward;
  backward_key *j = &block->keys[0];
  for (int64_t key = block->others.begin; key < block->others.end; key++) {
    j->index = -1;
    for (int n = 0; n < block->count; n++) {
      const backward_query *i = &block->queries[n];
      if (!sees(i, key)) continue;
      if (j->index != key) backward_load_key(batch, place.sequence, key, block->kv_head, j);
      const backward_pair pair = pair_of(forward, i, j);
      gradient_sum *dq = &block->sums[n];
      gradient_add(dq->values, forward->options.scale * pair.ds, j->k, forward->head_dim);
      tolerance_add_ds(dq, batch, i, j, &pair, j->k, j->k_norm);
    }
  }
}

static void add_head_to_dk_and_dv(const backward_batch *batch, backward_block *block,
                                  attention_place place) {
  const attention_batch *forward = &batch->forward;
  backward_query *i = &block->queries[0];
  for (place.query = (int32_t)block->others.begin; place.query < block->others.end; place.query++) {
    backward_load_query(batch, place, i);
    for (int n = 0; n < block->count; n++) {
      const backward_key *j = &block->keys[n];
      if (!sees(i, j->index)) continue;
      const backward_pair pair = pair_of(forward, i, j);
      gradient_sum *dk = &block->sums[n];
      gradient_sum *dv = &block->sums[block->count + n];
      gradient_add(dk->values, forward->options.scale * pair.ds, i->q, forward->head_dim);
      gradient_add(dv->values, pair.p, i->dout, forward->v_dim);
      tolerance_add_ds(dk, batch, i, j, &pair, i->q, i->q_norm);
      tolerance_add_p(dv, batch, i, j, &pair);
    }
  }
}

static void find_dsink(const backward_batch *batch, backward_block *block, int32_t head) {
  const attention_batch *forward = &batch->forward;
  const hr_tensor *sinks = &forward->options.sinks;
  const double sink = element_get(sinks, head * sinks->stride[0]);
  backward_query *i = &block->queries[0];
  attention_place place = {.head = head};
  for (; sink != -INFINITY && place.sequence < forward->sequences; place.sequence++) {
    for (place.query = 0; place.query < attention_q_len(forward, place.sequence); place.query++) {
      backward_load_query(batch, place, i);
      const double p = exp(sink - i->lse);
      block->sums->values[0] -= p * i->delta;
      tolerance_add_sink(block->sums, batch, i, sink, p);
    }
  }
}

static void widen(attention_range *range, attention_range more) {
  if (more.begin == more.end) return;
  if (range->begin == range->end || more.begin < range->begin) range->begin = more.begin;
  if (more.end > range->end) range->end = more.end;
}

static gradient_row row_of(gradient_kind kind, attention_place place, const gradient_sum *sum,
                           hr_dtype dtype) {
  return (gradient_row){kind, place, sum->values, tolerance_of(sum, dtype)};
}

bool backward_reference_queries(const backward_batch *batch, const attention_place *places,
                                int count, gradient_visitor *visit, void *data) {
  backward_block block;
  if (!backward_block_open(&block, batch, GRADIENT_Q, count)) return false;
  block.kv_head = places->head / (batch->forward.q_heads / batch->forward.kv_heads);
  for (int n = 0; n < count; n++) {
    backward_load_query(batch, places[n], &block.queries[n]);
    widen(&block.others, block.queries[n].visible);
  }
  find_dq(batch, &block, *places);
  for (int n = 0; n < count; n++) {
    const gradient_row dq = row_of(GRADIENT_Q, places[n], &block.sums[n], batch->dtype);
    visit(&dq, data);
  }
  backward_block_close(&block);
  return true;
}

bool backward_reference_keys(const backward_batch *batch, const attention_place *places, int count,
                             gradient_visitor *visit, void *data) {
  backward_block block;
  if (!backward_block_open(&block, batch, GRADIENT_K, count)) return false;
  for (int n = 0; n < count; n++) {
    backward_load_key(batch, places->sequence, places[n].query, places->head, &block.keys[n]);
    widen(&block.others, backward_queries_of(&batch->forward, places[n]));
  }
  const int32_t group = batch->forward.q_heads / batch->forward.kv_heads;
  for (int32_t head = places->head * group; head < (places->head + 1) * group; head++) {
    add_head_to_dk_and_dv(batch, &block, (attention_place){places->sequence, 0, head});
    for (int n = 0; n < 2 * count; n++) tolerance_end_head(&block.sums[n], batch, head);
  }
  for (int n = 0; n < count; n++) {
    const gradient_row dk = row_of(GRADIENT_K, places[n], &block.sums[n], batch->dtype);
    const gradient_row dv = row_of(GRADIENT_V, places[n], &block.sums[count + n], batch->dtype);
    visit(&dk, data);
    visit(&dv, data);
  }
  backward_block_close(&block);
  return true;
}

bool backward_reference_sink(const backward_batch *batch, int32_t head, gradient_visitor *visit,
                             void *data) {
  backward_block block;
  if (!backward_block_open(&block, batch, GRADIENT_SINK, 1)) return false;
  find_dsink(batch, &block, head);
  const gradient_row row = row_of(GRADIENT_SINK, (attention_place){0, 0, head}, block.sums, HR_F32);
  visit(&row, data);
  backward_block_close(&block);
  return true;
}

attention_range backward_queries_of(const attention_batch *batch, attention_place key) {
  const int64_t q_len = attention_q_len(batch, key.sequence);
  const int64_t own = key.query - attention_position(batch, (attention_place){key.sequence, 0, 0});
  attention_range range = {0, q_len};
  if (batch->options.causal && own > 0) range.begin = own;
  if (batch->options.window && own + batch->options.window < q_len)
    range.end = own + batch->options.window;
  return range.end > range.begin ? range : (attention_range){0, 0};
}
