// The shared memory of Hopper's MLA kernels, and the barriers that hand it round.
//
// It holds only 128 keys, so a tile's buffer is freed and refilled in three parts: the channels of
// each consumer's half of the value, and the rotary channels, which only the scores read.
#ifndef KERNELS_MLA_BUFFERS_CUH
#define KERNELS_MLA_BUFFERS_CUH

#include "kernels/common/tile.cuh"
#include "kernels/common/tma.cuh"
#include "kernels/decode/rows.cuh"
#include "kernels/mla/params.h"

static_assert(ROWS == 64 && KEYS <= 64 && WARPS == 12 && HEAD_DIM == 576 && V_DIM == 512);

enum Part { kLeft, kRight, kRotary, kParts };  // in the order of their channels

constexpr int kConsumerThreads = 2 * kWarpgroupThreads;
constexpr int kPanels = HEAD_DIM / 64, kPanelBytes = KEYS * 128;
constexpr int kHalfChannels = V_DIM / 2, kHalfPanels = kHalfChannels / 64;
constexpr int kTileBytes = kPanels * kPanelBytes;
constexpr int kQBytes = tile_bytes(ROWS, 2 * HEAD_DIM);
constexpr int kMailboxOffset = kQBytes + STAGES * kTileBytes;
constexpr int kBarriersOffset = kMailboxOffset + MLA_WGMMA_MAILBOX_BYTES;
constexpr int kNoteOffset = kBarriersOffset + MLA_WGMMA_BARRIER_BYTES;
constexpr int kTileBarriers = STAGES * (kPanels + kParts);
static_assert(8 * (kTileBarriers + 2) <= MLA_WGMMA_BARRIER_BYTES);

// `tile` counts all the tiles that the block has loaded.
DEVICE uint32_t buffer_of(unsigned tile, int part) {
  return shared_base() + kQBytes + tile % STAGES * kTileBytes + part * kHalfPanels * kPanelBytes;
}

DEVICE Mbarrier nth_barrier(int index) { return {shared_base() + kBarriersOffset + 8 * index}; }

DEVICE Mbarrier panel_full(unsigned tile, int part, int panel = 0) {
  return nth_barrier(STAGES * (part * kHalfPanels + panel) + tile % STAGES);
}

DEVICE Mbarrier part_empty(unsigned tile, int part) {
  return nth_barrier(STAGES * (kPanels + part) + tile % STAGES);
}

DEVICE void wait_until_empty(unsigned tile, int part) {
  part_empty(tile, part).wait(tile / STAGES - 1);
}

DEVICE Mbarrier queries_full() { return nth_barrier(kTileBarriers); }
DEVICE Mbarrier queries_empty() { return nth_barrier(kTileBarriers + 1); }

// The whole block calls this. Each count is of the arrivals that fill a buffer.
DEVICE void init_barriers(int for_a_panel, int for_the_queries) {
  if (threadIdx.x < kTileBarriers) {
    nth_barrier(threadIdx.x).init(threadIdx.x < STAGES * kPanels ? for_a_panel : 4);
  } else if (threadIdx.x == kTileBarriers) {
    queries_full().init(for_the_queries);
    queries_empty().init(kConsumerThreads / 32);
  }
  fence_for_async_units();
  __syncthreads();
}

// Whole warps, `threads` in all, fill the first `rows` rows of Q. Each warp arrives once.
DEVICE void load_queries(const DecodeBlock &block, int rows, int thread, int threads) {
#pragma unroll 1
  for (; thread < 8 * rows; thread += threads) {
    const RowCopier<ROWS> copier(shared_base(), thread);
    copier.copy<2 * HEAD_DIM>(0, block.at(block.p.q, copier.row), 2 * block.p.head_dim,
                              copier.row < block.rows);
  }
  copy_commit();
  copy_wait<0>();
  fence_for_async_units();
  queries_full().warp_arrive();
}

#endif
