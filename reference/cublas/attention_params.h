/* What the attention baseline's host code and kernels share.
 *
 * A unit is one KV head of one sequence. Its query heads are packed into the rows of one matrix,
 * as row = query * group + head, and the units of a pass are padded to the same size. */
#ifndef REFERENCE_CUBLAS_ATTENTION_PARAMS_H
#define REFERENCE_CUBLAS_ATTENTION_PARAMS_H

#include "kernels/api/hr_tensor.h"

/* A caller's tensor, with strides in bytes. */
typedef struct {
  hr_address data;
  int64_t outer; /* of a batch entry or a page; 0 in prefill */
  int64_t token;
  int64_t head;
  hr_dtype dtype;
  int32_t width;
} attention_view;

typedef struct {
  hr_address cu_seqlens_q, cu_seqlens_k; /* 0 where q_len, or kv_lens, gives the lengths */
  hr_address tree_mask;
  int64_t tree_stride;
  hr_address kv_lens, page_table;
  int64_t page_table_stride;
  int32_t topk; /* in sparse MLA, where a token is a sequence and its table lists slots; else 0 */
  int64_t first_unit;
  int32_t page_size, q_len; /* in decode */
  int32_t kv_heads, group, window, chunk;
  hr_dtype dtype;
} attention_layout;

/* For packing q, k or v, and for unpacking the output. */
typedef struct {
  attention_layout layout;
  attention_view view;
  hr_address packed;      /* [unit, rows, 8 * octets] */
  hr_address row_factors; /* f32 [unit, rows] */
  uint32_t rows, octets;
  uint32_t count; /* of octets, in all */
  bool queries;
} attention_copy_params;

typedef struct {
  attention_layout layout;
  attention_view lse;
  hr_address scores, probabilities; /* [unit, tile_rows, keys] */
  hr_address row_factors;
  hr_address sinks, alibi_slopes;
  uint32_t rows, first_row, tile_rows;
  int32_t first_key, keys;
  float scale, softcap, v_scale;
  bool causal;
} attention_softmax_params;

#ifdef __CUDACC__
#define ATTENTION_SHARED static __device__ inline
#else
#define ATTENTION_SHARED static inline
#endif

/* The keys at a sequence's start that its window or its chunks hide from every query. */
ATTENTION_SHARED int32_t attention_hidden_keys(int32_t q_len, int32_t kv_len,
                                               const attention_layout *layout) {
  const int32_t old = kv_len - q_len;
  if (layout->chunk && old > 0) return old - old % layout->chunk;
  return layout->window && old >= layout->window ? old - layout->window + 1 : 0;
}

#endif
