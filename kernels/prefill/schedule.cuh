// The order in which blocks that stay on their multiprocessors take tiles of queries.
#ifndef KERNELS_PREFILL_SCHEDULE_CUH
#define KERNELS_PREFILL_SCHEDULE_CUH

#include "kernels/prefill/rows.cuh"

// Heads are taken in sections whose keys fit the L2 cache, and each section longest tile first.
template <int kRows>
DEVICE QueryTile tile_at(const prefill_params &p, const prefill_schedule &schedule, int index,
                         int height = kRows) {
  const int section = fast_divide(index, schedule.section_tiles);
  const int first_head = section * schedule.heads.value;
  const int within = index - section * schedule.section_tiles.value;
  const fast_divisor heads =
      section == schedule.last_section ? schedule.last_heads : schedule.heads;
  const int rank = fast_divide(within, heads);
  return QueryTile::find<kRows>(p, first_head + within - rank * heads.value, rank, height);
}

DEVICE uint32_t claim_tile(const prefill_schedule &schedule) {
  if (gridDim.x == schedule.tiles) return schedule.tiles;
  uint32_t claimed;
  asm volatile("atom.global.add.u32 %0, [%1], 1;" : "=r"(claimed) : "l"(schedule.counter));
  return gridDim.x + claimed;
}

#endif
