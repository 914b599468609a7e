/* The problem of op "paged_prefill": prefill over decode's cache. docs/ops.md defines what it
 * computes, and hr_attention.h says what strides and `host_` arrays may be. */
#ifndef HR_PAGED_PREFILL_H
#define HR_PAGED_PREFILL_H

#include "hr_attention.h"

/* A window, a chunk and a tree mask exclude one another, and each needs `options.causal`. */
typedef struct {
  size_t size;
  int32_t batch;
  int32_t max_q_len;
  int32_t max_kv_len;
  int32_t splits; /* 0: the plan's choice */
  int32_t chunk;  /* a query sees only keys of its own chunk of this many; 0: none */
  float k_scale;  /* 1 unless the cache is fp8 */
  float v_scale;
  hr_tensor q;            /* [total_q, q_heads, head_dim] */
  hr_tensor cu_seqlens_q; /* i32 [batch + 1] */
  hr_tensor k_cache;      /* [pages, page_size, kv_heads, head_dim] */
  hr_tensor v_cache;      /* [pages, page_size, kv_heads, v_dim] */
  hr_tensor page_table;   /* i32 [batch, max_pages]; unused entries hold garbage */
  hr_tensor kv_lens;      /* i32 [batch], the new tokens included */
  hr_tensor tree_mask;    /* u8 [total_q, max_q_len], optional: which new tokens each one sees */
  hr_tensor out;          /* [total_q, q_heads, v_dim] */
  hr_tensor lse;          /* f32 [total_q, q_heads] */
  const int32_t *host_cu_seqlens_q;
  const int32_t *host_kv_lens;
  hr_attention_options options;
} hr_paged_prefill_problem;

#endif
