// The warps of prefill_tcgen05 that write the output, while the others start on the next tile.
#ifndef KERNELS_PREFILL_TCGEN05_OUTPUT_CUH
#define KERNELS_PREFILL_TCGEN05_OUTPUT_CUH

#include "kernels/prefill/tcgen05/buffers.cuh"

template <class T>
struct OutputWarp {
  const prefill_params &p;
  const int lane_row;  // the first of its 32 rows in each half
  Half<T> halves[2] = {{0, tensor_base()}, {1, tensor_base()}};
  TileQueue queue;

  // They are read as an accumulator, in which a quad holds a row, so that stores fill whole
  // sectors.
  DEVICE void write_16_rows(const Half<T> &half, const QueryTile &tile, int first,
                            bool saw_keys) const {
    float factor[2];
    uint64_t target[2];
    int channels[2];
#pragma unroll
    for (int i = 0; i < 2; i++) {
      const int own = first + lane_id() / 4 + 8 * i, row = half.index * kHalfRows + own;
      factor[i] = saw_keys ? half.factor(own) : 0;
      target[i] = view_at(p.out, tile.token + row, tile.head, 0);
      channels[i] = row < tile.rows ? p.v_dim : 0;
    }
#pragma unroll 1
    for (int channel = 0; channel < p.v_dim; channel += 32) {
      float out[4][4];
      if (saw_keys) {
        half.out().from_row(first).template slice<32>(channel).load_accumulator(out);
        scale_rows(out, factor);
      } else {
        clear(out);
      }
#pragma unroll
      for (int i = 0; i < 2; i++)
        store_row<T>(out, i, target[i] + 2 * channel, channels[i] - channel);
    }
  }

  DEVICE void write_half(Half<T> &half, const QueryTile &tile) const {
    const bool saw_keys = half.keys_seen(tile, p.options).count() > 0;
    if (saw_keys) {
      half.out_ring.wait_until_full();
      fence_after_barrier();
    }
    const int end = min(lane_row + 32, tile.rows - half.index * kHalfRows);
#pragma unroll 1
    for (int first = lane_row; first < end; first += 16) write_16_rows(half, tile, first, saw_keys);
    if (saw_keys) {
      fence_before_barrier();
      half.out_ring.release();
    }
  }

  DEVICE void run() {
    for (QueryTile tile; (tile = queue.template take<true>()).rows > 0;) {
      write_half(halves[0], tile);
      write_half(halves[1], tile);
    }
  }
};

#endif
