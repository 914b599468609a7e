// A warp's 16 columns of the state, which stay in its registers for a whole sequence.
//
// It is kept transposed, as an accumulator with a row for each column. Once rounded, that is laid
// out both as an A operand and, for the untransposed state, as two B operands. So one product feeds
// the next with no shuffle, and no warp waits for another.
#ifndef KERNELS_DELTA_STATE_CUH
#define KERNELS_DELTA_STATE_CUH

#include "kernels/common/tile.cuh"
#include "kernels/delta/chunk.cuh"

using ChunkCursor = TileCursor<DELTA_CHUNK>;

// 16 x 16 values. Unless said otherwise, a row is one of the warp's columns, and a column a token.
using Block = float[2][4];

// c += a b^T, where both are A operands.
template <class T>
DEVICE void multiply_transposed(Block &c, const uint32_t (&a)[4], const uint32_t (&b)[4]) {
  T::mma(c[0], a, b[0], b[2]);
  T::mma(c[1], a, b[1], b[3]);
}

DEVICE void scale_columns(float (&c)[4], const float *factors) {
  const float2 pair = reinterpret_cast<const float2 *>(factors)[lane_id() % 4];
  c[0] *= pair.x, c[1] *= pair.y, c[2] *= pair.x, c[3] *= pair.y;
}

DEVICE void scale_tokens(Block &c, const float (&factors)[DELTA_CHUNK]) {
  scale_columns(c[0], factors);
  scale_columns(c[1], factors + 8);
}

template <class T, int kWidth>
struct DeltaState {
  static constexpr int kBlocks = kWidth / 8;
  float values[kBlocks][4] = {};
  float unit = 1;  // of `values`: a power of two

  // Calls `visit(value, address)` for those of `rows` rows and `columns` columns at `corner`.
  template <class Visit>
  DEVICE void for_each(uint64_t corner, int64_t stride, int rows, int columns, Visit visit) {
    uint64_t address = corner + lane_id() % 4 * 2 * stride + lane_id() / 4 * 4;
#pragma unroll
    for (int n = 0; n < kBlocks; n++, address += 8 * stride) {
      if (8 * n >= rows) break;
      visit(values[n][0], address);
      visit(values[n][1], address + stride);
      if (columns <= 8) continue;
      visit(values[n][2], address + 32);
      visit(values[n][3], address + stride + 32);
    }
  }

  // The state and the updates can leave f16's range while v and the output are inside it. So this
  // raises the unit until the state's columns and `v` have norms under 2^13, and converts `v`.
  DEVICE void fit(Block &v) {
    if constexpr (!kIsBf16<T>) {
      float squares[4] = {}, v_squares = 0;
#pragma unroll
      for (int i = 0; i < 4 * kBlocks; i++) {
        squares[i % 4] = fmaf(values[i / 4][i % 4], values[i / 4][i % 4], squares[i % 4]);
      }
#pragma unroll
      for (int i = 0; i < 8; i++) v_squares = fmaf(v[i / 4][i % 4], v[i / 4][i % 4], v_squares);
      const float sum = (squares[0] + squares[1]) + (squares[2] + squares[3]);
      const float largest = fminf(lanes_max<32>(fmaf(sum, unit * unit, v_squares)), 0x1p120f);
      const int exponent = max((__float_as_int(largest) >> 23) - 127 - 22, 0) / 2;
      const float fitted = __int_as_float((127 + exponent) << 23);
      const float inverse = __int_as_float((127 - exponent) << 23);
      if (fitted != unit) scale_rows(values, {unit * inverse, unit * inverse});
      unit = fitted;
      scale_rows(v, {inverse, inverse});
    }
  }

  // The state's products with the chunk's keys, and with its queries. `out` has a row for each
  // token.
  DEVICE void read(uint32_t keys, uint32_t queries, Block &recalled, Block &out) const {
    uint32_t state[kBlocks / 2][4], k[4], q[4];
    to_operands<T>(state, values);
    const ChunkCursor cursor = ChunkCursor::rows_first(keys);
    clear(recalled);
    clear(out);
#pragma unroll
    for (int n = 0; n < kBlocks; n += 2) {
      load_matrices<false>(k, cursor.at(0, n));
      load_matrices<false>(q, cursor.at(0, n) + (queries - keys));
      multiply_transposed<T>(recalled, state[n / 2], k);
      multiply_transposed<T>(out, q, state[n / 2]);
    }
  }

  DEVICE void decay(const float *channel_decays) {
#pragma unroll
    for (int n = 0; n < kBlocks; n++) scale_columns(values[n], channel_decays + 8 * n);
  }

  // Adds each token's key times its update.
  DEVICE void write(uint32_t keys, const uint32_t (&updates)[4], const ChunkRecord &record) {
    const ChunkCursor cursor = ChunkCursor::rows_first(keys);
    const uint32_t *units = reinterpret_cast<const uint32_t *>(record.key_unit) + lane_id() % 4;
    const uint32_t own_units[2] = {units[0], units[4]};
#pragma unroll
    for (int n = 0; n < kBlocks; n += 2) {
      uint32_t k[4];
      load_matrices<true>(k, cursor.at(0, n));
#pragma unroll
      for (int i = 0; i < (kIsBf16<T> ? 0 : 4); i++) {
        asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(k[i]) : "r"(own_units[i % 2]));
      }
      T::mma(values[n], updates, k[0], k[1]);
      T::mma(values[n + 1], updates, k[2], k[3]);
    }
  }
};

#endif
