// What the steps of attention and of its backward pass share: where rows lie, and their logits.
#pragma once

#include "reference/cublas/attention_params.h"
#include "reference/cublas/octet.cuh"

struct Unit {
  int sequence, kv_head;
  int q_start, q_len;
  int kv_start, kv_len;  // both leave out the hidden keys
};

INLINE Unit unit_of(const attention_layout &layout, uint32_t index) {
  const int64_t flat = layout.first_unit + index;
  Unit unit = {int(flat / layout.kv_heads), int(flat % layout.kv_heads), 0, layout.q_len, 0, 0};
  if (layout.cu_seqlens_q) {
    const int *q = global<int>(layout.cu_seqlens_q) + unit.sequence;
    unit.q_start = q[0], unit.q_len = q[1] - q[0];
  }
  if (layout.cu_seqlens_k) {
    const int *k = global<int>(layout.cu_seqlens_k) + unit.sequence;
    unit.kv_start = k[0], unit.kv_len = k[1] - k[0];
  } else {
    unit.kv_len = layout.topk ? layout.topk : global<int>(layout.kv_lens)[unit.sequence];
  }
  const int hidden = attention_hidden_keys(unit.q_len, unit.kv_len, &layout);
  unit.kv_start += hidden, unit.kv_len -= hidden;
  return unit;
}

INLINE const int *table_of(const attention_layout &layout, const Unit &unit) {
  return global<int>(layout.page_table) + unit.sequence * layout.page_table_stride;
}

// These two are 0 for a row of padding.
INLINE hr_address query_row(const attention_layout &layout, const attention_view &view,
                            const Unit &unit, uint32_t row) {
  const int head = unit.kv_head * layout.group + take(row, layout.group);
  if (int(row) >= unit.q_len) return 0;
  return view.data + unit.sequence * view.outer + (unit.q_start + row) * view.token +
         head * view.head;
}

INLINE hr_address key_row(const attention_layout &layout, const attention_view &view,
                          const Unit &unit, uint32_t row) {
  if (int(row) >= unit.kv_len) return 0;
  uint32_t token = unit.kv_start + row;
  int page = 0;
  if (!layout.cu_seqlens_k) {
    const int *table = table_of(layout, unit);
    if (layout.topk && int(token = table[token]) < 0) return 0;
    page = layout.topk ? token / layout.page_size : table[token / layout.page_size];
    token %= layout.page_size;
  }
  return view.data + page * view.outer + token * view.token + unit.kv_head * view.head;
}

template <typename Combine>
INLINE float block_reduce(float value, float *partials, Combine combine) {
#pragma unroll
  for (int lanes = 16; lanes; lanes /= 2)
    value = combine(value, __shfl_xor_sync(~0U, value, lanes));
  if (threadIdx.x % 32 == 0) partials[threadIdx.x / 32] = value;
  __syncthreads();
  value = partials[0];
#pragma unroll 1
  for (uint32_t warp = 1; warp < blockDim.x / 32; warp++) value = combine(value, partials[warp]);
  return value;
}

struct Row {
  hr_address scores;
  int position, first, last;  // counted from the tile's first key; `first` to `last` are visible
  float slope;
  const int *slots;     // in sparse MLA, where a -1 hides its key; else null
  const uint8_t *tree;  // where a 0 hides its key, from `first_draft` on; or null
  int first_draft;
};

// `start` is the index of the row's first score.
INLINE Row row_of(const attention_softmax_params &p, const Unit &unit, uint32_t packed_row,
                  int head, uint64_t start) {
  Row row = {p.scores + 4 * start};
  row.position = packed_row / p.layout.group + unit.kv_len - unit.q_len - p.first_key;
  row.first =
      p.layout.window && row.position >= p.layout.window ? row.position - p.layout.window + 1 : 0;
  if (p.layout.chunk) row.first = row.position - (row.position + p.first_key) % p.layout.chunk;
  if (p.layout.tree_mask) {
    row.tree = global<uint8_t>(p.layout.tree_mask) +
               (unit.q_start + packed_row / p.layout.group) * p.layout.tree_stride;
    row.first_draft = unit.kv_len - unit.q_len - p.first_key;
  }
  row.last = p.causal ? row.position : unit.kv_len - 1 - p.first_key;
  row.slope = p.alibi_slopes ? global<float>(p.alibi_slopes)[head] : 0;
  row.slots = p.layout.topk ? table_of(p.layout, unit) + p.first_key : nullptr;
  return row;
}

INLINE Octet logits(const attention_softmax_params &p, const Row &row, int key) {
  Octet values = load32(row.scores + 4 * uint64_t(key));
  EACH_OF_EIGHT(i) { values.at[i] *= p.scale; }
  if (p.softcap) {
    const float inverse = 1 / p.softcap;
    EACH_OF_EIGHT(i) { values.at[i] = p.softcap * tanhf(values.at[i] * inverse); }
  }
  if (p.alibi_slopes) {
    EACH_OF_EIGHT(i) { values.at[i] -= row.slope * abs(row.position - key - i); }
  }
  EACH_OF_EIGHT(i) {
    if (key + i < row.first || key + i > row.last || (row.slots && row.slots[key + i] < 0))
      values.at[i] = -INFINITY;
  }
  if (!row.tree) return values;
  EACH_OF_EIGHT(i) {
    const int draft = key + i - row.first_draft;
    if (draft >= 0 && key + i <= row.last && !row.tree[draft]) values.at[i] = -INFINITY;
  }
  return values;
}
