/* What a plan passes to the merge of splits. */
#ifndef KERNELS_DECODE_MERGE_PARAMS_H
#define KERNELS_DECODE_MERGE_PARAMS_H

#include "kernels/common/params.h"

/* The sequence that a share of balanced.cuh ends inside. */
typedef struct {
  int32_t sequence;
  int32_t pieces; /* 0 where the share ends between sequences */
  int32_t piece;  /* the share's own */
  int32_t first_slot;
} merge_cut;

/* A cut sequence's pieces take consecutive slots from this one. It ends no later than the share in
 * which the next starts, so their slots never meet. */
PLAN_AND_KERNEL int merge_first_slot(int share) { return 2 * share; }

typedef struct {
  tensor_view out, lse;
  uint64_t partial_out; /* f32 [sequence, token, head, split, v_dim] */
  uint64_t partial_lse; /* f32 [sequence, token, head, split] */
  /* 0, or a merge_cut for each share. The partial results then have one sequence, with all the
   * slots for its splits. */
  uint64_t cuts;
  fast_divisor slabs, q_heads, q_len;
  uint32_t slab_count; /* of all the rows; without cuts, each has a warp */
  int32_t splits, v_dim, bf16;
} merge_params;

enum { MERGE_WARPS = 4, MERGE_WARPS_A_SHARE = 64, MERGE_SLAB_CHANNELS = 128 };

#endif
