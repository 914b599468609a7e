/* What the prefill plans pass to their kernels, and how much shared memory those use. */
#ifndef KERNELS_PREFILL_PARAMS_H
#define KERNELS_PREFILL_PARAMS_H

#include "kernels/common/params.h"

typedef struct {
  tensor_view q, k, v, out, lse; /* [token, head] */
  uint64_t cu_seqlens_q, cu_seqlens_k;
  score_options options;
  fast_divisor tiles; /* of queries, in the longest sequence */
  fast_divisor q_heads;
  fast_divisor group; /* query heads to a KV head */
  int32_t head_dim, v_dim;
} prefill_params;

/* K, V, then either Q or, where slices hold Q in registers, their partial scores. */
PLAN_AND_KERNEL int prefill_mma_shared_bytes(int head_dim, int v_dim, int rows, int keys,
                                             int slices, int q_in_registers) {
  return tile_bytes(keys, 2 * head_dim) + tile_bytes(keys, 2 * v_dim) +
         (q_in_registers ? 0 : tile_bytes(rows, 2 * head_dim)) +
         (slices > 1 ? slices * rows * keys * 4 : 0);
}

/* The order in which persistent blocks take tiles. A head here is one of one sequence. */
typedef struct {
  uint64_t counter; /* of the tiles claimed after each block's first */
  uint32_t tiles;
  fast_divisor section_tiles, heads, last_heads; /* the last section may have fewer */
  int32_t last_section;
} prefill_schedule;

#endif
