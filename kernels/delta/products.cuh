// The products of a chunk's queries and keys with its keys, by one warp, straight from global
// memory. A sum over channels may take them in any order, so a lane loads neighbouring ones.
//
// Rows g and g + 8 of an operand are tokens 2g and 2g + 1, where g is lane / 4.
#ifndef KERNELS_DELTA_PRODUCTS_CUH
#define KERNELS_DELTA_PRODUCTS_CUH

#include "kernels/delta/chunk.cuh"

// A warp's shared memory. The padding spreads a column over the banks.
struct alignas(16) Scratch {
  float keys[DELTA_CHUNK][DELTA_CHUNK + 4];     // k_t . k_s, then A, and then W
  float queries[DELTA_CHUNK][DELTA_CHUNK + 4];  // q_t . k_s
  float query_squares[DELTA_CHUNK];
  float beta[DELTA_CHUNK];
};
static_assert(sizeof(Scratch) == DELTA_SCRATCH_BYTES);

// This lane's two tokens of a tensor.
struct TokenPair {
  uint64_t rows[2];
  int tokens;  // that exist, from the first of the two on

  DEVICE TokenPair(const tensor_view &view, int token, int count, int head)
      : tokens(count - lane_id() / 4 * 2) {
    rows[0] = view_at(view, token + lane_id() / 4 * 2, head, 0);
    rows[1] = rows[0] + view.stride[0];
  }

  // Zeros, unless the token exists and the channels are `inside` its row.
  template <class Value>
  DEVICE Value load(int row, int offset, bool inside) const {
    return inside && row < tokens ? load_global<Value>(rows[row] + offset) : Value{};
  }

  template <class Value>
  DEVICE void store(int row, int offset, bool inside, Value value) const {
    if (inside && row < tokens) store_global<Value>(rows[row] + offset, value);
  }
};

// A 16 x 16 accumulator over pairs of tokens.
struct PairProducts {
  float values[2][4] = {};

  template <class T>
  DEVICE void add(const uint32_t (&later)[4], const uint32_t (&earlier)[4]) {
    T::mma(values[0], later, earlier[0], earlier[2]);
    T::mma(values[1], later, earlier[1], earlier[3]);
  }

  // The tokens of this lane's entry number i, of 8.
  static DEVICE int t(int i) { return lane_id() / 4 * 2 + i % 4 / 2; }
  static DEVICE int s(int i) { return lane_id() % 4 * 4 + i % 2 * 2 + i / 4; }
  DEVICE float &operator[](int i) { return values[i / 4][i % 4]; }

  DEVICE void store(float (&matrix)[DELTA_CHUNK][DELTA_CHUNK + 4]) {
#pragma unroll
    for (int i = 0; i < 4; i += 2) {
      reinterpret_cast<float4 &>(matrix[t(i)][s(0)]) = {values[0][i], values[1][i],
                                                        values[0][i + 1], values[1][i + 1]};
    }
  }
};

// With neither norms nor decays. The diagonals give the norms.
template <class T>
DEVICE void plain_products(const TokenPair &q, const TokenPair &k, int head_dim, Scratch &scratch) {
  PairProducts keys, queries, squares;
#pragma unroll 2
  for (int first = 0; first < head_dim; first += 32) {
    const int channel = first + lane_id() % 4 * 8;
    uint4 q_rows[2], k_rows[2];
#pragma unroll
    for (int row = 0; row < 2; row++) {
      q_rows[row] = q.load<uint4>(row, 2 * channel, channel < head_dim);
      k_rows[row] = k.load<uint4>(row, 2 * channel, channel < head_dim);
    }
    const auto operand = [](const uint4(&rows)[2], int half, uint32_t(&a)[4]) {
      a[0] = half ? rows[0].z : rows[0].x, a[1] = half ? rows[1].z : rows[1].x;
      a[2] = half ? rows[0].w : rows[0].y, a[3] = half ? rows[1].w : rows[1].y;
    };
#pragma unroll
    for (int half = 0; half < 2; half++) {
      uint32_t q_operand[4], k_operand[4];
      operand(q_rows, half, q_operand);
      operand(k_rows, half, k_operand);
      keys.add<T>(k_operand, k_operand);
      queries.add<T>(q_operand, k_operand);
      squares.add<T>(q_operand, q_operand);
    }
  }
  keys.store(scratch.keys);
  queries.store(scratch.queries);
#pragma unroll
  for (int i = 0; i < 8; i++) {
    if (squares.t(i) == squares.s(i)) scratch.query_squares[squares.t(i)] = squares[i];
  }
}

#endif
