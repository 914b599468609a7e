/* What the decode and MLA plans pass to their kernels, and how much shared memory those use. */
#ifndef KERNELS_DECODE_PARAMS_H
#define KERNELS_DECODE_PARAMS_H

#include "kernels/decode/merge_params.h"

/* A KV head's rows are its group of query heads for the first token, then for the next. */
typedef struct {
  tensor_view q, out, lse;              /* [sequence, token, head] */
  tensor_view partial_out, partial_lse; /* likewise, for the merge */
  tensor_view k, v;                     /* [page, slot, head] */
  tensor_view page_table, kv_lens;
  score_options options;
  fp8_format fp8;
  fast_divisor row_tiles, kv_heads, splits; /* the grid, fastest first */
  fast_divisor group, page_size;
  int32_t q_len, head_dim, v_dim;
  int32_t block_rows;
  int32_t split_keys; /* the last split takes all that remain */
  int32_t stages;
  int32_t narrow;   /* fp8 rows are aligned to 8 bytes only */
  int32_t box_rows; /* of one TMA load */
  float v_scale;
  int32_t even_kv_len; /* of every sequence, where there is no kv_lens */
  int32_t shares; /* of balanced.cuh, which then take the place of splits and sequences; or 0 */
  int32_t sequences;
  uint64_t cuts; /* a merge_cut for each share */
} decode_params;

enum { DECODE_LOADER_WARPS = 4, DECODE_MAX_WARPS = 8, DECODE_MAX_STAGES = 6 };

/* In the time that a block takes for one tile of keys: what a sequence costs besides its tiles,
 * what cutting sequences costs, and the least work that is worth a partial result. */
enum { BALANCED_GAP = 1, BALANCED_CUT = 1, BALANCED_LEAST_SHARE = 3 };

/* A stage is a tile of K, then one of V unless `v_dim` is 0. */
PLAN_AND_KERNEL int decode_stage_bytes(int keys, int head_dim, int v_dim, int element_bytes) {
  return tile_bytes(keys, head_dim * element_bytes) + tile_bytes(keys, v_dim * element_bytes);
}

/* How many keys of a stage a warp takes at a time. */
PLAN_AND_KERNEL int decode_warp_keys(int keys, int slices) {
  return keys * slices / DECODE_LOADER_WARPS;
}

/* The slices' partial scores, which lie after the stages. */
PLAN_AND_KERNEL int decode_exchange_bytes(int warp_keys, int slices, int warps) {
  return slices > 1 ? warps * 16 * warp_keys * 4 : 0;
}

/* One warp's output, peaks and sums, which overwrite the stages at the end. */
PLAN_AND_KERNEL int decode_handover_bytes(int v_dim, int slices) {
  return 16 * v_dim / slices * 4 + 512;
}

#endif
