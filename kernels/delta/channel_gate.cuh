// A chunk's products under a gate for each channel, where the decay is inside the sum over
// channels.
//
// Tensor cores need D(s,t) as a factor for t times a factor for s. Splitting it at the chunk's
// start would need 1 / D(start,s), which overflows. So it is split between the two tokens: halve
// the chunk again and again until s and t fall in different halves, and split at that cut. Both
// factors are then at most 1. There are four levels of cuts, each with one product, of which only
// the pairs that it separates are kept. All the factors are products of the tokens' own decays, so
// nothing cancels.
#ifndef KERNELS_DELTA_CHANNEL_GATE_CUH
#define KERNELS_DELTA_CHANNEL_GATE_CUH

#include "kernels/delta/products.cuh"

constexpr int kLevels = 4;

// Four channels of this lane's two tokens.
struct Slice {
  float values[2][4];

  template <class T>
  static DEVICE Slice of(const TokenPair &pair, int channel, bool inside,
                         const float (&factor)[2]) {
    Slice slice;
#pragma unroll
    for (int row = 0; row < 2; row++) {
      const uint2 words = pair.load<uint2>(row, 2 * channel, inside);
      const float2 low = unpack<T>(words.x), high = unpack<T>(words.y);
      const float wide[4] = {low.x, low.y, high.x, high.y};
#pragma unroll
      for (int c = 0; c < 4; c++) slice.values[row][c] = wide[c] * factor[row];
    }
    return slice;
  }

  template <class T>
  DEVICE void round_times(const Slice &by, uint32_t (&a)[4]) const {
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const float *own = &values[i % 2][i / 2 * 2], *other = &by.values[i % 2][i / 2 * 2];
      a[i] = T::pack(own[0] * other[0], own[1] * other[1]);
    }
  }

  template <class T>
  DEVICE void store_times(const Slice &by, const TokenPair &pair, int channel, bool inside) const {
    uint32_t a[4];
    round_times<T>(by, a);
    pair.store<uint2>(0, 2 * channel, inside, {a[0], a[2]});
    pair.store<uint2>(1, 2 * channel, inside, {a[1], a[3]});
  }
};

// The decays within the span of 2, 4, 8 and then 16 tokens that holds this lane's two.
struct Span {
  Slice since_start, until_end;
  float whole[4];

  // Starts with the lane's own two tokens, and returns the factors for the cut between them.
  DEVICE Slice start(const TokenPair &g, int channel, bool inside) {
    const float4 first = g.load<float4>(0, 4 * channel, inside);
    const float4 second = g.load<float4>(1, 4 * channel, inside);
    const float gates[2][4] = {{first.x, first.y, first.z, first.w},
                               {second.x, second.y, second.z, second.w}};
    Slice factors;
#pragma unroll
    for (int c = 0; c < 4; c++) {
      const float early = decay_of(gates[0][c]), late = decay_of(gates[1][c]);
      since_start.values[0][c] = early;
      since_start.values[1][c] = whole[c] = early * late;
      until_end.values[0][c] = factors.values[1][c] = late;
      until_end.values[1][c] = factors.values[0][c] = 1;
    }
    return factors;
  }

  // Joins the span to its neighbour, whose lanes differ in `bit`, and returns the factors for the
  // cut between them.
  DEVICE Slice join(int bit) {
    const bool later = lane_id() & bit;
    Slice factors;
#pragma unroll
    for (int c = 0; c < 4; c++) {
      const float other = __shfl_xor_sync(kAllLanes, whole[c], bit);
      whole[c] *= other;
#pragma unroll
      for (int row = 0; row < 2; row++) {
        factors.values[row][c] = later ? since_start.values[row][c] : until_end.values[row][c];
        since_start.values[row][c] *= later ? other : 1;
        until_end.values[row][c] *= later ? 1 : other;
      }
    }
    return factors;
  }
};

// Replaces what plain_products left below the diagonals with normalized and decayed products. Also
// writes the walk's three tiles, and each channel's decay over the chunk at `decays`.
template <class T>
DEVICE void gated_products(const delta_scan_params &params, const TokenPair &q, const TokenPair &k,
                           int token, int count, int head, uint64_t decays, Scratch &scratch) {
  const delta_tensors &p = params.tensors;
  const TokenPair g(p.g, token, count, head), queries(params.queries, token, count, head);
  const TokenPair read_keys(params.read_keys, token, count, head);
  const TokenPair write_keys(params.write_keys, token, count, head);
  float q_factor[2], k_factor[2];
#pragma unroll
  for (int row = 0; row < 2; row++) {
    const int t = lane_id() / 4 * 2 + row;
    q_factor[row] = norm_factor(p, scratch.query_squares[t]);
    k_factor[row] = norm_factor(p, scratch.keys[t][t]);
  }
  PairProducts key_levels[kLevels], query_levels[kLevels];
#pragma unroll 1
  for (int first = 0; first < p.head_dim; first += 16) {
    const int channel = first + lane_id() % 4 * 4;
    const bool inside = channel < p.head_dim;
    const Slice own_q = Slice::of<T>(q, channel, inside, q_factor);
    const Slice own_k = Slice::of<T>(k, channel, inside, k_factor);
    Span span;
#pragma unroll
    for (int level = 0; level < kLevels; level++) {
      const Slice factors = level == 0 ? span.start(g, channel, inside) : span.join(2 << level);
      uint32_t q_operand[4], k_operand[4];
      own_q.round_times<T>(factors, q_operand);
      own_k.round_times<T>(factors, k_operand);
      key_levels[level].add<T>(k_operand, k_operand);
      query_levels[level].add<T>(q_operand, k_operand);
    }
    own_q.store_times<T>(span.since_start, queries, channel, inside);
    own_k.store_times<T>(span.since_start, read_keys, channel, inside);
    own_k.store_times<T>(span.until_end, write_keys, channel, inside);
    if (inside && lane_id() < 4) {
      store_global<float4>(decays + 4 * channel,
                           {span.whole[0], span.whole[1], span.whole[2], span.whole[3]});
    }
  }
#pragma unroll
  for (int i = 0; i < 8; i++) {
    const int t = PairProducts::t(i), s = PairProducts::s(i);
    float key = key_levels[0][i], query = query_levels[0][i];
#pragma unroll
    for (int level = 1; level < kLevels; level++) {
      if ((t ^ s) >> level) key = key_levels[level][i], query = query_levels[level][i];
    }
    if (s < t) scratch.keys[t][s] = key, scratch.queries[t][s] = query;
    if (s == t) scratch.queries[t][t] *= q_factor[i % 4 / 2] * k_factor[i % 4 / 2];
  }
}

#endif
