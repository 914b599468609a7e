/* What the plan of paged_wgmma passes to its kernel. */
#ifndef KERNELS_PAGED_PREFILL_WGMMA_PARAMS_H
#define KERNELS_PAGED_PREFILL_WGMMA_PARAMS_H

#include "kernels/paged_prefill/tile_slots.h"
#include "kernels/wgmma_attention/params.h"

typedef struct {
  consumer_params consumers; /* all the query heads of a KV head share a tile */
  tensor_view q;             /* [token, head] */
  tensor_view k, v;          /* [page, slot, head] */
  tensor_view page_table;
  slot_search search;
  uint64_t kv_lens;
  uint64_t counter;             /* of the pieces claimed after each block's first */
  uint32_t pieces;              /* one for each KV head, tile slot and split, fastest first */
  fast_divisor kv_heads, slots; /* tile_slots.cuh explains slots */
  fast_divisor page_size;
  int32_t splits, split_keys;
  int32_t head_dim;
  int32_t e4m3;
  int32_t box_rows; /* of a TMA load, a power of two; 0 where TMA cannot read the cache */
} paged_wgmma_params;

#endif
