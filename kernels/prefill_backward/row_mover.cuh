// Moves a tile of a sequence's rows between global and shared memory, 16 bytes a thread at a time.
#ifndef KERNELS_PREFILL_BACKWARD_ROW_MOVER_CUH
#define KERNELS_PREFILL_BACKWARD_ROW_MOVER_CUH

#include "kernels/common/params.h"
#include "kernels/common/tile.cuh"

template <int kThreads, int kRows>
struct RowMover {
  static constexpr int kStep = kThreads / 8;
  static_assert(kRows % kStep == 0);
  const unsigned thread = recomputed(threadIdx.x);
  const int row, token, head;  // this thread's first

  // The sequence starts at token `start`, and the tile at its row `first`. Negative rows load as
  // zeros, and are not stored.
  DEVICE RowMover(int start, int first, int head)
      : row(first + thread / 8), token(start + row), head(head) {}

  template <int kDim>
  DEVICE void load(uint32_t tile, const tensor_view &view, int channels) const {
    const RowCopier<kRows> copier(tile, thread);
    uint64_t source = view_at(view, token, head, 0);
#pragma unroll
    for (int down = 0; down < kRows; down += kStep, source += kStep * view.stride[0]) {
      copier.template copy<2 * kDim>(down, source, 2 * channels, row >= -down);
    }
  }

  template <int kDim>
  DEVICE void store(uint32_t tile, const tensor_view &view, int channels) const {
    const RowCopier<kRows> copier(tile, thread);
    uint64_t target = view_at(view, token, head, 0) + copier.offset;
#pragma unroll
    for (int down = 0; down < kRows; down += kStep, target += kStep * view.stride[0]) {
#pragma unroll
      for (int byte = 0; byte < 2 * kDim; byte += 128) {
        if (row >= -down && copier.offset + byte < 2 * channels) {
          store_global<uint4>(target + byte, shared_at<uint4>(copier.cursor.at(down, byte / 16)));
        }
      }
    }
  }
};

#endif
