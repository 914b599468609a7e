// One warp's part of attention with mma.sync: kTiles x 16 queries against kKeys keys at a time.
//
// A wide head does not fit one warp's registers, so kSlices warps share the queries and take turns
// at the channels, 16 each. They add up their partial scores, and each keeps its own output.
//
// An fp8 cache stays as bytes in shared memory. ldmatrix then hands a lane four neighbouring
// channels, of which the even and the odd make an operand each. Q is loaded in that order, and the
// output is put back in order at the end.
#ifndef KERNELS_COMMON_WARP_ATTENTION_CUH
#define KERNELS_COMMON_WARP_ATTENTION_CUH

#include "kernels/common/softmax.cuh"
#include "kernels/common/tile.cuh"

template <class T, int kHeadDim, int kVDim, int kTiles, int kKeys, int kSlices, bool kFp8 = false>
struct WarpAttention {
  static constexpr int kQSteps = kHeadDim / 16 / kSlices;
  static constexpr int kVSteps = kVDim / 16 / kSlices;
  static constexpr int kStepChunks = kFp8 ? 1 : 2;
  using Scores = float[kTiles][kKeys / 8][4];

  const int slice;
  const fp8_format fp8;
  uint32_t q[kTiles][kQSteps][4];  // unused where Q stays in shared memory
  float out[kTiles][kVSteps * 2][4];
  OnlineSoftmax softmax[kTiles];

  DEVICE explicit WarpAttention(int slice, fp8_format fp8 = {})
      : slice(kSlices > 1 ? slice : 0), fp8(fp8) {
#pragma unroll
    for (int m = 0; m < kTiles; m++) clear(out[m]);
  }

  // Loads one of this lane's rows, of `channels` channels, from global memory.
  DEVICE void load_query(int m, int row, uint64_t source, int channels) {
    const int own = slice * 16 + lane_id() % 4 * (kFp8 ? 4 : 2);
#pragma unroll
    for (int step = 0; step < kQSteps; step++) {
      const int channel = step * 16 * kSlices;
      const uint64_t at = source + 2 * own + 2 * channel;
      if constexpr (kFp8) {
        const uint2 four = channel < channels - own ? load_global<uint2>(at) : uint2{};
        q[m][step][row] = __byte_perm(four.x, four.y, 0x5410);
        q[m][step][row + 2] = __byte_perm(four.x, four.y, 0x7632);
      } else {
        q[m][step][row] = channel < channels - own ? load_global<uint32_t>(at) : 0;
        q[m][step][row + 2] = channel + 8 < channels - own ? load_global<uint32_t>(at + 16) : 0;
      }
    }
  }

  // s = Q K^T, for the keys from row `first` of the tile. With kQRows, Q is the warp's rows of a
  // tile that high, at `q_rows`; else it is in registers.
  template <int kTileRows, int kQRows = 0>
  DEVICE void score(Scores &s, uint32_t k_tile, int first, uint32_t q_rows = 0) {
    const auto keys = cursor<kTileRows, false>(k_tile, first);
    const auto queries = TileCursor<kQRows>::rows_first(q_rows, 0, 2 * slice);
#pragma unroll
    for (int m = 0; m < kTiles; m++) clear(s[m]);
#pragma unroll
    for (int step = 0; step < kQSteps; step++) {
      if constexpr (kQRows > 0) {
#pragma unroll
        for (int m = 0; m < kTiles; m++) {
          load_matrices<false>(q[m][step], queries.at(16 * m, 2 * step * kSlices));
        }
      }
#pragma unroll
      for (int j = 0; j < kKeys / 16; j++) {
        uint32_t b[4];
        load_operands<false>(b, keys.at(16 * j, step * kSlices * kStepChunks));
#pragma unroll
        for (int m = 0; m < kTiles; m++) {
          T::mma(s[m][2 * j], q[m][step], b[0], b[1]);
          T::mma(s[m][2 * j + 1], q[m][step], b[2], b[3]);
        }
      }
    }
  }

  // Gives every slice of warp group `group` the same total. `exchange` holds a Scores for each
  // thread of the block, and a barrier must pass before the next call.
  DEVICE void add_slices(Scores &s, uint32_t exchange, int group) const {
    if constexpr (kSlices > 1) {
      constexpr int kBlocks = kKeys / 8, kWarpBytes = 32 * sizeof(Scores);
      const uint32_t first = exchange + group * kSlices * kWarpBytes + lane_id() * 16;
#pragma unroll
      for (int i = 0; i < kTiles * kBlocks; i++) {
        const float(&c)[4] = s[i / kBlocks][i % kBlocks];
        shared_at<float4>(first + slice * kWarpBytes + i * 512) = {c[0], c[1], c[2], c[3]};
      }
      sync_slices(group);
#pragma unroll
      for (int i = 0; i < kTiles * kBlocks; i++) {
        float(&c)[4] = s[i / kBlocks][i % kBlocks];
#pragma unroll
        for (int other = 0; other < kSlices; other++) {
          const float4 part = shared_at<float4>(first + other * kWarpBytes + i * 512);
          const float values[4] = {part.x, part.y, part.z, part.w};
#pragma unroll
          for (int e = 0; e < 4; e++) c[e] = other ? c[e] + values[e] : values[e];
        }
      }
    }
  }

  DEVICE void sync_slices(int group) const {
    if constexpr (kSlices > 1) barrier_sync(1 + group, 32 * kSlices);
  }

  // out = out * rescale + softmax weights * V, for the values from row `first` of the tile.
  template <int kTileRows>
  DEVICE void accumulate(Scores &s, float multiplier, uint32_t v_tile, int first) {
    float rescale[kTiles][2];
#pragma unroll
    for (int m = 0; m < kTiles; m++) {
      softmax[m].template raise_to<kLazySlack>(s[m], multiplier, rescale[m]);
    }
    // These branches come first, so that ptxas can mix the exponentials with the products.
#pragma unroll
    for (int m = 0; m < kTiles; m++) rescale_if_raised(out[m], rescale[m]);
    uint32_t weights[kTiles][kKeys / 16][4];
#pragma unroll
    for (int m = 0; m < kTiles; m++) {
      softmax[m].weigh(s[m], multiplier);
      to_operands<T>(weights[m], s[m]);
    }
    const auto values = cursor<kTileRows, true>(v_tile, first);
#pragma unroll
    for (int j = 0; j < kKeys / 16; j++) {
#pragma unroll
      for (int step = 0; step < kVSteps; step++) {
        uint32_t b[4];
        load_operands<true>(b, values.at(16 * j, step * kSlices * kStepChunks));
#pragma unroll
        for (int m = 0; m < kTiles; m++) {
          T::mma(out[m][2 * step], weights[m][j], b[0], b[1]);
          T::mma(out[m][2 * step + 1], weights[m][j], b[2], b[3]);
        }
      }
    }
  }

  // With fp8, lane q has summed channels 4q to 4q + 3 of each 16. Restores the usual layout.
  DEVICE void order_channels() {
    if constexpr (kFp8) {
      static_assert(kTiles == 1, "only the paged kernels read fp8");
#pragma unroll
      for (int i = 0; i < kVSteps * 2; i++) {
        float *even = out[0][i / 2 * 2] + i % 2 * 2, *odd = out[0][i / 2 * 2 + 1] + i % 2 * 2;
        const float own[4] = {even[0], odd[0], even[1], odd[1]};
#pragma unroll
        for (int e = 0; e < 4; e++) {
          const int holder = e / 2 * 2 + lane_id() % 4 / 2;
          const float low = __shfl_sync(kAllLanes, own[e % 2], holder, 4);
          const float high = __shfl_sync(kAllLanes, own[2 + e % 2], holder, 4);
          (e / 2 ? odd : even)[e % 2] = lane_id() % 2 ? high : low;
        }
      }
    }
  }

 private:
  template <int kTileRows, bool kValues>
  DEVICE TileCursor<kTileRows> cursor(uint32_t tile, int first) const {
    using Cursor = TileCursor<kTileRows>;
    tile += first * 128;
    if (kFp8) return Cursor(tile, lane_id() % 16, slice);
    return kValues ? Cursor::rows_first(tile, 0, 2 * slice)
                   : Cursor::columns_first(tile, 0, 2 * slice);
  }

  // Two B operands, from 16 keys by 16 channels.
  template <bool kValues>
  DEVICE void load_operands(uint32_t (&b)[4], uint32_t address) const {
    if constexpr (kFp8) {
      uint32_t bytes[2];
      load_matrices<kValues>(bytes, address);
#pragma unroll
      for (int half = 0; half < 2; half++) {
        b[kValues ? half : 2 * half] = from_fp8<T>(bytes[half] << 8, fp8);
        b[kValues ? half + 2 : 2 * half + 1] = from_fp8<T>(bytes[half], fp8);
      }
    } else {
      load_matrices<kValues>(b, address);
    }
  }
};

#endif
