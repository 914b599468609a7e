/* What plans and kernels share of the numbering of tiles, which tile_slots.cuh explains. */
#ifndef KERNELS_PAGED_PREFILL_TILE_SLOTS_H
#define KERNELS_PAGED_PREFILL_TILE_SLOTS_H

#include "kernels/common/params.h"

typedef struct {
  uint64_t cu_seqlens_q;
  int32_t batch;
  int32_t step; /* the largest power of 32 below `batch`, or 0 */
} slot_search;

PLAN_AND_KERNEL slot_search slot_search_of(uint64_t cu_seqlens_q, int32_t batch) {
  int64_t step = 1;
  while (step < batch) step *= 32;
  const slot_search search = {cu_seqlens_q, batch, (int32_t)(step / 32)};
  return search;
}

/* The first slot of the sequence whose first row, among a KV head's, is `row`. */
PLAN_AND_KERNEL int64_t first_slot(int64_t sequence, uint32_t row, uint32_t tile_rows) {
  return row / tile_rows + sequence;
}

#endif
