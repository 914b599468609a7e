/* The problem of op "sparse_mla". docs/sparse-mla.md defines what it computes. */
#ifndef HR_SPARSE_ATTENTION_H
#define HR_SPARSE_ATTENTION_H

#include "hr_attention.h"

/* A slot of the packed cache: e4m3 channels, an f32 scale for each group of them, and then the
 * rotary channels in bf16. */
enum {
  HR_PACKED_E4M3_CHANNELS = 512,
  HR_PACKED_GROUP_CHANNELS = 128,
  HR_PACKED_CHANNELS = 576,
  HR_PACKED_SCALES_OFFSET = 512, /* these three in bytes */
  HR_PACKED_ROTARY_OFFSET = 528,
  HR_PACKED_BYTES = 656,
};

typedef struct {
  size_t size;
  int32_t splits;     /* 0: the plan's choice */
  float k_scale;      /* of keys and values; 1 unless the cache is e4m3 */
  hr_tensor q;        /* [tokens, q_heads, head_dim] */
  hr_tensor kv_cache; /* [pages, page_size, head_dim]; packed, u8 [pages, page_size, 656] */
  hr_tensor indices;  /* i32 [tokens, topk]: page * page_size + slot, or -1 anywhere for none */
  hr_tensor out;      /* [tokens, q_heads, v_dim]; a value is the start of its key */
  hr_tensor lse;      /* f32 [tokens, q_heads] */
  hr_attention_options options; /* only the scale, the softcap and sinks */
} hr_sparse_mla_problem;

#endif
