#include "reference/attention_batch.h"

#include "reference/element.h"
#include "reference/packed_cache.h"

static attention_batch with_sizes(attention_batch batch) {
  batch.q_heads = (int32_t)batch.q.shape[batch.q.rank - 2];
  batch.kv_heads = (int32_t)batch.k.shape[batch.k.rank - 2];
  batch.head_dim = (int32_t)batch.q.shape[batch.q.rank - 1];
  batch.v_dim = (int32_t)batch.v.shape[batch.v.rank - 1];
  return batch;
}

attention_batch attention_batch_of_prefill(const hr_prefill_problem *problem) {
  return with_sizes((attention_batch){
      .sequences = problem->batch,
      .q = problem->q,
      .k = problem->k,
      .v = problem->v,
      .out = problem->out,
      .lse = problem->lse,
      .k_scale = 1,
      .v_scale = 1,
      .options = problem->options,
      .cu_seqlens_q = problem->host_cu_seqlens_q,
      .cu_seqlens_k = problem->host_cu_seqlens_k,
  });
}

attention_batch attention_batch_of_decode(const hr_decode_problem *problem) {
  return with_sizes((attention_batch){
      .sequences = (int32_t)problem->q.shape[0],
      .q = problem->q,
      .k = problem->k_cache,
      .v = problem->v_cache,
      .out = problem->out,
      .lse = problem->lse,
      .k_scale = problem->k_scale,
      .v_scale = problem->v_scale,
      .options = problem->options,
      .kv_lens = problem->host_kv_lens,
      .page_table = problem->page_table,
  });
}

attention_batch attention_batch_of_paged_prefill(const hr_paged_prefill_problem *problem) {
  return with_sizes((attention_batch){
      .sequences = problem->batch,
      .q = problem->q,
      .k = problem->k_cache,
      .v = problem->v_cache,
      .out = problem->out,
      .lse = problem->lse,
      .k_scale = problem->k_scale,
      .v_scale = problem->v_scale,
      .options = problem->options,
      .cu_seqlens_q = problem->host_cu_seqlens_q,
      .kv_lens = problem->host_kv_lens,
      .page_table = problem->page_table,
      .chunk = problem->chunk,
      .tree_mask = problem->tree_mask,
  });
}

int32_t attention_q_len(const attention_batch *batch, int32_t sequence) {
  if (!batch->cu_seqlens_q) return (int32_t)batch->q.shape[1];
  return batch->cu_seqlens_q[sequence + 1] - batch->cu_seqlens_q[sequence];
}

int32_t attention_kv_len(const attention_batch *batch, int32_t sequence) {
  if (batch->kv_lens) return batch->kv_lens[sequence];
  return batch->cu_seqlens_k[sequence + 1] - batch->cu_seqlens_k[sequence];
}

int64_t attention_position(const attention_batch *batch, attention_place place) {
  return (int64_t)place.query + attention_kv_len(batch, place.sequence) -
         attention_q_len(batch, place.sequence);
}

attention_range attention_visible(const attention_batch *batch, attention_place place) {
  const int64_t position = attention_position(batch, place);
  const int64_t window = batch->options.window;
  attention_range range = {0, attention_kv_len(batch, place.sequence)};
  if (hr_present(&batch->tree_mask)) return range;
  if (batch->options.causal) range.end = position < 0 ? 0 : position + 1;
  if (window && position >= window) range.begin = position - window + 1;
  if (batch->chunk) range.begin = position - position % batch->chunk;
  return range;
}

bool attention_tree_hides(const attention_batch *batch, attention_place place, int64_t key) {
  const int64_t draft = key - (attention_position(batch, place) - place.query);
  const int64_t row = batch->cu_seqlens_q[place.sequence] + place.query;
  const hr_tensor *mask = &batch->tree_mask;
  return draft >= 0 && !*(const uint8_t *)element_at(mask, row * mask->stride[0] + draft);
}

int64_t attention_query_offset(const attention_batch *batch, const hr_tensor *tensor,
                               attention_place place) {
  const int64_t *stride = tensor->stride;
  if (!batch->cu_seqlens_q) {
    return place.sequence * stride[0] + place.query * stride[1] + place.head * stride[2];
  }
  return (batch->cu_seqlens_q[place.sequence] + place.query) * stride[0] + place.head * stride[1];
}

int64_t attention_key_offset(const attention_batch *batch, const hr_tensor *tensor,
                             int32_t sequence, int64_t key, int32_t kv_head) {
  const int64_t *stride = tensor->stride;
  if (!batch->kv_lens)
    return (batch->cu_seqlens_k[sequence] + key) * stride[0] + kv_head * stride[1];
  const int64_t page_size = tensor->shape[1];
  const int32_t *pages = element_at(&batch->page_table, sequence * batch->page_table.stride[0]);
  if (batch->lists_slots) return attention_slot_offset(tensor, pages[key]);
  return pages[key / page_size] * stride[0] + key % page_size * stride[1] + kv_head * stride[2];
}

int64_t attention_slot_offset(const hr_tensor *cache, int64_t slot) {
  return slot / cache->shape[1] * cache->stride[0] + slot % cache->shape[1] * cache->stride[1];
}

void attention_load_key(const hr_tensor *tensor, int64_t offset, double *row) {
  if (tensor->dtype == HR_U8) {
    packed_load(element_at(tensor, offset), (int)tensor->shape[tensor->rank - 1], row);
  } else {
    element_load_row(tensor, offset, row);
  }
}
