/* The attention problems. docs/ops.md defines what they compute.
 *
 * Any stride but the innermost may be anything, so tensors can be views of a fused projection.
 * The `host_` arrays mirror device tensors, for baselines and plans that need them. */
#ifndef HR_ATTENTION_H
#define HR_ATTENTION_H

#include <stddef.h>

#include "hr_tensor.h"

typedef struct {
  float scale;
  float softcap;          /* 0: none */
  int32_t window;         /* keys, the query's own included; 0: none */
  bool causal;            /* aligned bottom-right */
  hr_tensor sinks;        /* f32 [q_heads], optional */
  hr_tensor alibi_slopes; /* f32 [q_heads], optional */
} hr_attention_options;

/* op "prefill" */
typedef struct {
  size_t size;
  int32_t batch;
  int32_t max_q_len;
  int32_t max_kv_len;
  hr_tensor q;            /* [total_q, q_heads, head_dim] */
  hr_tensor k;            /* [total_kv, kv_heads, head_dim] */
  hr_tensor v;            /* [total_kv, kv_heads, v_dim] */
  hr_tensor cu_seqlens_q; /* i32 [batch + 1] */
  hr_tensor cu_seqlens_k; /* i32 [batch + 1] */
  hr_tensor out;          /* [total_q, q_heads, v_dim] */
  hr_tensor lse;          /* f32 [total_q, q_heads] */
  const int32_t *host_cu_seqlens_q;
  const int32_t *host_cu_seqlens_k;
  hr_attention_options options;
} hr_prefill_problem;

/* ops "decode" and "mla_decode". For MLA, v_cache is the first v_dim channels of k_cache. */
typedef struct {
  size_t size;
  int32_t max_kv_len;
  int32_t splits; /* 0: the plan's choice */
  float k_scale;  /* 1 unless the cache is fp8 */
  float v_scale;
  hr_tensor q;          /* [batch, q_len, q_heads, head_dim] */
  hr_tensor k_cache;    /* [pages, page_size, kv_heads, head_dim] */
  hr_tensor v_cache;    /* [pages, page_size, kv_heads, v_dim] */
  hr_tensor page_table; /* i32 [batch, max_pages]; unused entries hold garbage */
  hr_tensor kv_lens;    /* i32 [batch], the new tokens included; 0 is an empty slot */
  hr_tensor out;        /* [batch, q_len, q_heads, v_dim] */
  hr_tensor lse;        /* f32 [batch, q_len, q_heads] */
  const int32_t *host_kv_lens;
  hr_attention_options options; /* always causal */
} hr_decode_problem;

#endif
