/* What the plan of paged_wgmma passes to its kernel. */
#ifndef KERNELS_PAGED_PREFILL_WGMMA_PARAMS_H
#define KERNELS_PAGED_PREFILL_WGMMA_PARAMS_H

#include "kernels/wgmma_attention/params.h"

typedef struct {
  consumer_params consumers; /* all the query heads of a KV head share a tile */
  tensor_view q;             /* [token, head] */
  tensor_view k, v;          /* [page, slot, head] */
  tensor_view page_table;
  uint64_t cu_seqlens_q, kv_lens;
  uint64_t counter;             /* of the pieces claimed after each block's first */
  uint32_t pieces;              /* one for each KV head, tile slot and split, fastest first */
  fast_divisor kv_heads, slots; /* tile_slots.cuh explains slots */
  fast_divisor page_size;
  int32_t batch;
  int32_t search_step; /* the largest power of 32 below `batch`, or 0 */
  int32_t splits, split_keys;
  int32_t head_dim;
  int32_t e4m3;
  int32_t box_rows; /* of a TMA load, a power of two; 0 where TMA cannot read the cache */
} paged_wgmma_params;

/* The first slot of the sequence whose first row, among a KV head's, is `row`. */
PLAN_AND_KERNEL int64_t first_slot(int64_t sequence, uint32_t row, uint32_t tile_rows) {
  return row / tile_rows + sequence;
}

#endif
