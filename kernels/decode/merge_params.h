/* What a plan passes to the merge of splits. */
#ifndef KERNELS_DECODE_MERGE_PARAMS_H
#define KERNELS_DECODE_MERGE_PARAMS_H

#include "kernels/common/params.h"

typedef struct {
  tensor_view out, lse;
  uint64_t partial_out; /* f32 [sequence, token, head, split, v_dim] */
  uint64_t partial_lse; /* f32 [sequence, token, head, split] */
  fast_divisor slabs, q_heads, q_len;
  uint32_t warps; /* one for each slab of each row */
  int32_t splits, v_dim, bf16;
} merge_params;

enum { MERGE_WARPS = 4, MERGE_SLAB_CHANNELS = 128 };

#endif
