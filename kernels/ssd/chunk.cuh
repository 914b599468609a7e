// The arithmetic of one chunk. With d the step size and L the running sum of d * A in the chunk:
//
//   W[t,s] = (C_t . B_s) exp(L_t - L_s) d_s, for s <= t
//   y_t    = sum over s of W[t,s] x_s + exp(L_t) S C_t
//   S      = exp(L_last) S + sum over s of exp(L_last - L_s) d_s x_s B_s^T
//
// W, S and the weighted x are rounded to T for the tensor cores. Any of them can leave f16's range
// while the inputs and y are well inside it, so in f16 each is first divided by a power of two.
#ifndef KERNELS_SSD_CHUNK_CUH
#define KERNELS_SSD_CHUNK_CUH

#include "kernels/common/tile.cuh"
#include "kernels/ssd/elementwise.cuh"

using ChunkCursor = TileCursor<SCAN_CHUNK>;

// A power of two, and its reciprocal.
struct Unit {
  float size = 1, inverse = 1;

  // For f16, the unit in which the largest of kLanes lanes' values is just under 2^15.
  template <class T, int kLanes, int kCount>
  static DEVICE Unit fit(const float (&values)[kCount][4]) {
    if constexpr (kIsBf16<T>) {
      return {};
    } else {
      float peaks[4] = {0x1p-24f};  // a smaller unit could take the state past float32's range
#pragma unroll
      for (int i = 0; i < 4 * kCount; i++) {
        peaks[i % 4] = fmaxf(peaks[i % 4], fabsf(values[i / 4][i % 4]));
      }
      const float peak = fmaxf(fmaxf(peaks[0], peaks[1]), fmaxf(peaks[2], peaks[3]));
      const int size = (__float_as_int(lanes_max<kLanes>(peak)) & 0x7f800000) - (14 << 23);
      return {__int_as_float(size), __int_as_float(0x7f000000 - size)};
    }
  }
};

// What follows from a chunk's dt. It lies in shared memory.
struct alignas(16) Decays {
  // L in base 2, as the sum of two floats. After one large step, a single float would have no
  // digits left for the differences between the small steps that follow.
  float2 level[SCAN_CHUNK];
  float step[SCAN_CHUNK];
  float into_state[SCAN_CHUNK];  // exp(L_last - L_s) d_s
  float whole;                   // exp(L_last)

  // One warp calls it, with a token in each lane. Past the sequence's end, d is 0.
  DEVICE void set(float d, float a) {
    const int lane = lane_id();
    double sum = fmaxf(d * a * kLog2E, -1024);  // the decay is 0 long before, and sums stay finite
#pragma unroll
    for (int distance = 1; distance < SCAN_CHUNK; distance *= 2) {
      const double before = __shfl_up_sync(kAllLanes, sum, distance);
      if (lane >= distance) sum += before;
    }
    const double last = __shfl_sync(kAllLanes, sum, SCAN_CHUNK - 1);
    const float high = sum;
    level[lane] = {high, float(sum - high)};
    step[lane] = d;
    into_state[lane] = d * fast_exp2(last - sum);
    if (lane == SCAN_CHUNK - 1) whole = fast_exp2(high);
  }

  // exp(L_t - L_s) d_s
  DEVICE float between(int s, int t) const {
    return fast_exp2((level[t].x - level[s].x) + (level[t].y - level[s].y)) * step[s];
  }
};

// W in shared memory, as each lane's A operands. Its 16 x 16 block (m, k) is number m + k, and
// block (0, 1) is zero.
struct Weights {
  static constexpr int kBlocks = 3;
  uint4 operands[kBlocks][32];
  float units[kBlocks][16];  // of each row

  // One warp computes one block.
  template <class T, int kStateDim>
  DEVICE void set(int block, uint32_t b_tile, uint32_t c_tile, const Decays &decays) {
    const int first_t = block > 0 ? 16 : 0, first_s = block > 1 ? 16 : 0;
    const ChunkCursor b_cursor = ChunkCursor::columns_first(b_tile, first_s);
    const ChunkCursor c_cursor = ChunkCursor::rows_first(c_tile, first_t);
    float products[2][4];
    clear(products);
#pragma unroll
    for (int n = 0; n < kStateDim / 8; n += 2) {
      uint32_t c[4], b[4];
      load_matrices<false>(c, c_cursor.at(0, n));
      load_matrices<false>(b, b_cursor.at(0, n));
      T::mma(products[0], c, b[0], b[1]);
      T::mma(products[1], c, b[2], b[3]);
    }
    float w[2][1][4];  // this lane's part of two rows
#pragma unroll
    for (int i = 0; i < 8; i++) {
      const int half = i / 4, column = i % 4;
      const int t = first_t + 8 * half + lane_id() / 4;
      const int s = first_s + column / 2 * 8 + lane_id() % 4 * 2 + column % 2;
      const float weight = products[column / 2][2 * half + column % 2] * decays.between(s, t);
      w[half][0][column] = s <= t ? weight : 0;
    }
    uint32_t a[4];
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const Unit unit = Unit::fit<T, 4>(w[half]);
      const float *row = w[half][0];
      a[half] = T::pack(row[0] * unit.inverse, row[1] * unit.inverse);
      a[half + 2] = T::pack(row[2] * unit.inverse, row[3] * unit.inverse);
      if (!kIsBf16<T> && lane_id() % 4 == 0) units[block][8 * half + lane_id() / 4] = unit.size;
    }
    operands[block][lane_id()] = {a[0], a[1], a[2], a[3]};
  }

  // y += W x, for the 16 tokens of tile `m`.
  template <class T>
  DEVICE void apply(float (&y)[2][4], int m, const uint32_t (&x)[2][4]) const {
#pragma unroll
    for (int k = 0; k <= m; k++) {
      const uint4 own = operands[m + k][lane_id()];
      const uint32_t a[4] = {own.x, own.y, own.z, own.w};
      float part[2][4] = {};
      float(&sum)[2][4] = kIsBf16<T> ? y : part;
      T::mma(sum[0], a, x[k][0], x[k][1]);
      T::mma(sum[1], a, x[k][2], x[k][3]);
#pragma unroll
      for (int i = 0; i < (kIsBf16<T> ? 0 : 8); i++) {
        y[i / 4][i % 4] += part[i / 4][i % 4] * units[m + k][i % 4 / 2 * 8 + lane_id() / 4];
      }
    }
  }
};

// A warp's 16 channels of the state. An accumulator with a channel in each row is laid out like a
// B operand with a channel in each column, so the state never has to leave its registers.
template <class T, int kStateDim>
struct WarpState {
  static constexpr int kBlocks = kStateDim / 8;
  float values[kBlocks][4];
  float unit = 1;  // of `values`

  // Reads `channels` rows of `columns` values at `source`; the rest are zero.
  DEVICE void load(uint64_t source, int64_t stride, int channels, int columns) {
#pragma unroll
    for (int i = 0; i < 2 * kBlocks; i++) {
      const int half = i / kBlocks, n = i % kBlocks, row = 8 * half + lane_id() / 4;
      float2 pair = {};
      if (8 * half < channels && 8 * n < columns) {
        pair = load_state<float2>(source + row * stride + lane_id() % 4 * 8 + 32 * n);
      }
      values[n][2 * half] = pair.x;
      values[n][2 * half + 1] = pair.y;
    }
  }

  // y = exp(L_t) S C_t, for the chunk's two tiles of 16 tokens.
  DEVICE void project(float (&y)[2][2][4], uint32_t c_tile, const Decays &decays) const {
    const Unit fitted = Unit::fit<T, 32>(values);
    const ChunkCursor cursor = ChunkCursor::rows_first(c_tile);
    clear(y[0]);
    clear(y[1]);
#pragma unroll
    for (int n = 0; n < kBlocks; n += 2) {
      uint32_t s[4], c[4];
#pragma unroll
      for (int i = 0; i < 4; i++) {
        const float *pair = &values[n + i % 2][i / 2 * 2];
        s[i] = T::pack(pair[0] * fitted.inverse, pair[1] * fitted.inverse);
      }
#pragma unroll
      for (int m = 0; m < 2; m++) {
        load_matrices<false>(c, cursor.at(16 * m, n));
        T::mma(y[m][0], c, s[0], s[1]);
        T::mma(y[m][1], c, s[2], s[3]);
      }
    }
#pragma unroll
    for (int m = 0; m < 2; m++) {
      const float2 *level = &decays.level[16 * m + lane_id() / 4];
      const float size = fitted.size * unit;
      scale_rows(y[m], {size * fast_exp2(level[0].x), size * fast_exp2(level[8].x)});
    }
  }

  // Moves the state to the chunk's end. `x` holds B operands, for each 16 tokens.
  DEVICE void advance(const uint32_t (&x)[2][4], uint32_t b_tile, const Decays &decays) {
    float weighted[4][4];  // x^T, laid out as an accumulator
#pragma unroll
    for (int i = 0; i < 8; i++) {
      const int block = i / 2, half = i % 2;
      const float *weight = &decays.into_state[8 * block + lane_id() % 4 * 2];
      const float2 pair = unpack<T>(x[block / 2][2 * half + block % 2]);
      weighted[block][2 * half] = pair.x * weight[0];
      weighted[block][2 * half + 1] = pair.y * weight[1];
    }
    const Unit fitted = Unit::fit<T, 32>(weighted);
    scale_rows(weighted, {fitted.inverse, fitted.inverse});
    uint32_t a[2][4], b[4];
    to_operands<T>(a, weighted);
    const float kept = decays.whole * (unit * fitted.inverse);
    scale_rows(values, {kept, kept});
    unit = fitted.size;
    const ChunkCursor cursor = ChunkCursor::rows_first(b_tile);
#pragma unroll
    for (int k = 0; k < 2; k++) {
#pragma unroll
      for (int n = 0; n < kBlocks; n += 2) {
        load_matrices<true>(b, cursor.at(16 * k, n));
        T::mma(values[n], a[k], b[0], b[1]);
        T::mma(values[n + 1], a[k], b[2], b[3]);
      }
    }
  }
};

#endif
