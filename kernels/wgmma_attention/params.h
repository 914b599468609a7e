/* What the Hopper prefill plans, dense and paged, pass to the consumers that their kernels share.
 */
#ifndef KERNELS_WGMMA_ATTENTION_PARAMS_H
#define KERNELS_WGMMA_ATTENTION_PARAMS_H

#include "kernels/common/params.h"

typedef struct {
  tensor_view out, lse;  /* [token, head]; if `partial`, the f32 results that a merge reads */
  tensor_view tree_mask; /* [token]; paged only, and 0 for none */
  score_options options;
  fast_divisor pack; /* query heads that share a tile */
  int32_t v_dim;
  float v_scale;
  int32_t partial;
  /* Dense only: the two uses of a cluster, which exclude each other. */
  int32_t paired; /* two blocks take different rows, and share the loads of K and V */
  int32_t team;   /* this many blocks take the same rows, and add up their results; 1 for none */
} consumer_params;

/* Q, the stages of K and V, then barriers and the descriptions of two tiles. */
PLAN_AND_KERNEL int wgmma_attention_shared_bytes(int head_dim, int v_dim, int rows, int keys,
                                                 int stages) {
  return tile_bytes(rows + stages * keys, 2 * head_dim) + tile_bytes(stages * keys, 2 * v_dim) +
         256;
}

#endif
