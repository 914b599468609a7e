// Fills a tile from rows that lie anywhere in global memory, with a warpgroup.
//
// Each thread works out the address of one row. Eight neighbours then copy each row together, so
// that the reads are whole sectors. A row whose address is 0 becomes zeros.
#ifndef KERNELS_PAGED_PREFILL_ROW_LOADER_CUH
#define KERNELS_PAGED_PREFILL_ROW_LOADER_CUH

#include "kernels/common/mma.cuh"
#include "kernels/common/tile.cuh"
#include "kernels/common/tma.cuh"

constexpr int kPassRows = kWarpgroupThreads / 8;

// The row whose address this thread supplies. It is one that its own warp copies.
DEVICE int own_row() { return lane_id() / 4 * kPassRows + threadIdx.x / 32 * 4 + lane_id() % 4; }

// The address of the row that this thread copies in a pass.
DEVICE uint64_t row_in_pass(uint64_t own_address, int pass) {
  return __shfl_sync(kAllLanes, own_address, 4 * pass + lane_id() / 8);
}

// Starts the copies. Every thread arrives at `full`, which its copies hold open until they land.
template <int kRows, int kChannels>
DEVICE void copy_rows(uint32_t tile, uint64_t own_address, int channels, Mbarrier full) {
  const RowCopier<kRows> copier(tile, recomputed(threadIdx.x));
#pragma unroll 2
  for (int pass = 0; pass < kRows / kPassRows; pass++) {
    const uint64_t source = row_in_pass(own_address, pass);
    copier.template copy<2 * kChannels>(pass * kPassRows, source, 2 * channels, source != 0);
  }
  asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(full.address) : "memory");
  full.arrive();
}

// Converts two e4m3 values, exactly.
template <class T>
DEVICE uint32_t widen(uint16_t two) {
  uint32_t pair;
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(pair) : "h"(two));
  if constexpr (T::kName[0] == 'f') return pair;
  float low, high;
  asm("{.reg .b16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h;}"
      : "=f"(low), "=f"(high)
      : "r"(pair));
  return T::pack(low, high);
}

// As copy_rows, for rows of e4m3. A product cannot mix it with 16 bits, so it passes through
// registers, several passes at a time to keep loads in flight.
template <class T, int kRows, int kChannels>
DEVICE void widen_rows(uint32_t tile, uint64_t own_address, int channels, Mbarrier full) {
  constexpr int kPanels = kChannels / 64, kPasses = kRows / kPassRows;
  constexpr int kAtOnce = kPasses % 2 ? 1 : 8 / kPanels;
  static_assert(kChannels % 64 == 0 && kPasses % kAtOnce == 0);
  const RowCopier<kRows> copier(tile, recomputed(threadIdx.x));
  const int first_channel = copier.offset / 2;
#pragma unroll 1
  for (int pass = 0; pass < kPasses; pass += kAtOnce) {
    uint2 bytes[kAtOnce][kPanels];
#pragma unroll
    for (int i = 0; i < kAtOnce; i++) {
      const uint64_t source = row_in_pass(own_address, pass + i);
#pragma unroll
      for (int panel = 0; panel < kPanels; panel++) {
        const int channel = first_channel + 64 * panel;
        bytes[i][panel] =
            source && channel < channels ? load_global<uint2>(source + channel) : uint2{};
      }
    }
#pragma unroll
    for (int i = 0; i < kAtOnce * kPanels; i++) {
      const uint2 eight = bytes[i / kPanels][i % kPanels];
      shared_at<uint4>(copier.cursor.at((pass + i / kPanels) * kPassRows, i % kPanels * 8)) = {
          widen<T>(eight.x), widen<T>(eight.x >> 16), widen<T>(eight.y), widen<T>(eight.y >> 16)};
    }
  }
  fence_for_async_units();
  full.arrive();
}

#endif
