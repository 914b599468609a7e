/* What the plan of paged_mma passes to its kernel. */
#ifndef KERNELS_PAGED_PREFILL_MMA_PARAMS_H
#define KERNELS_PAGED_PREFILL_MMA_PARAMS_H

#include "kernels/decode/params.h"
#include "kernels/paged_prefill/tile_slots.h"

typedef struct {
  /* Its queries and results are [a sequence's first token, tokens after that, head], and its
   * `row_tiles` are all the slots of a KV head. */
  decode_params decode;
  tensor_view tree_mask; /* likewise; 0 for none */
  slot_search search;
} paged_mma_params;

/* How many keys a warp takes at a time: more than in decode, as long chunks are bound by
 * arithmetic, but few enough that two warps share a stage where there are few rows. */
PLAN_AND_KERNEL int paged_mma_warp_keys(int keys) { return keys > 32 ? keys / 2 : 16; }

#endif
