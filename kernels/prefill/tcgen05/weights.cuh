// The warps of prefill_tcgen05 that turn scores into weights. Each thread has a whole row, so the
// softmax needs no shuffles.
#ifndef KERNELS_PREFILL_TCGEN05_WEIGHTS_CUH
#define KERNELS_PREFILL_TCGEN05_WEIGHTS_CUH

#include "kernels/common/blackwell/pairs.cuh"
#include "kernels/prefill/tcgen05/buffers.cuh"

using Scores = float[KEYS];

// ex2 alone would take as long as both products at a head dim of 128. So one pair of exponentials
// in this many goes to the FMA units.
constexpr int kPolynomialPeriod = 4;

// `distance` is that of the first key from the query.
DEVICE void rewrite_row(Scores &s, const score_options &options, int head, int distance) {
  with_cap(options, [&](auto cap) {
#pragma unroll
    for (float &score : s) score = cap(score);
  });
  if (!options.alibi_slopes) return;
  const float slope = alibi_slope(options, head), first = distance;
#pragma unroll
  for (int i = 0; i < KEYS; i++) s[i] = add_alibi(s[i], slope, first + i);
}

// Tests bits rather than bounds, because one instruction turns several bits into predicates.
DEVICE void mask_row(Scores &s, KeyRange visible, int key) {
#pragma unroll
  for (int word = 0; word < KEYS; word += 32) {
    const auto from = [&](int bound) {
      return __funnelshift_lc(0, ~0u, max(bound, key + word) - (key + word));
    };
    const uint32_t shown = from(visible.begin) & ~from(visible.end);
#pragma unroll
    for (int bit = 0; bit < 32; bit++) {
      if (!(shown & 1u << bit)) s[word + bit] = -kInfinity;
    }
  }
}

// Four chains, so that no instruction waits for the one before it.
DEVICE float largest_of(const Scores &s) {
  float chains[4];
#pragma unroll
  for (int i = 0; i < KEYS; i += 2) {
    float &chain = chains[i / 2 % 4];
    chain = i < 8 ? fmaxf(s[i], s[i + 1]) : max_of_three(chain, s[i], s[i + 1]);
  }
  return max_of_three(fmaxf(chains[0], chains[1]), chains[2], chains[3]);
}

template <class T>
struct SoftmaxWarp {
  const prefill_params &p;
  const int warp;  // among both halves'
  const int lane_row = warp % kGroupWarps * 32;
  Half<T> half{warp / kGroupWarps, tensor_base() + (lane_row << 16)};
  TileQueue queue;

  // The scores came after the last P V, and the next one waits for the weights, so nothing else
  // uses the output now.
  DEVICE void rescale_output(float factor) const {
#pragma unroll 1
    for (int channel = 0; channel < V_DIM; channel += 16) {
      const auto part = half.out().template slice<16>(channel);
      float out[16];
      part.load_rows(out);
      uint32_t scaled[16];
#pragma unroll
      for (int i = 0; i < 16; i++) scaled[i] = __float_as_uint(out[i] * factor);
      part.store_rows(scaled);
    }
  }

  // Writes one part's weights. Returns their sum before they were rounded.
  DEVICE float write_weights(const Scores &s, int part, float peak) const {
    Pair sums[2];
#pragma unroll
    for (int first = 0; first < kPartKeys; first += 32) {
      uint32_t packed[16];
#pragma unroll
      for (int i = 0; i < 16; i++) {
        const float *pair = s + part * kPartKeys + first + 2 * i;
        const Pair exponent = multiply_add({pair[0], pair[1]}, p.options.multiplier, -peak);
        const Pair weight = i % kPolynomialPeriod ? fast_exp2(exponent) : polynomial_exp2(exponent);
        sums[i % 2] = first + i < 2 ? weight : sums[i % 2] + weight;
        packed[i] = T::pack(weight.split().x, weight.split().y);
      }
      half.weights().template slice<32>(part * kPartKeys + first).store_rows(packed);
    }
    const float2 sum = (sums[0] + sums[1]).split();
    return sum.x + sum.y;
  }

  DEVICE void write_zeros(int part) const {
#pragma unroll
    for (int first = 0; first < kPartKeys; first += 32) {
      half.weights().template slice<32>(part * kPartKeys + first).store_rows({});
    }
  }

  DEVICE void attend(const QueryTile &tile, KeyRange seen, SoftmaxRows<1> &softmax) {
    const Visibility own = tile.visibility(p.options, 32 * warp, 32);
    const int position = tile.position + threadIdx.x;
    const int end = tile.visibility(p.options, 0, ROWS).any.end;
    bool first = true;
#pragma unroll 1
    for (int key = end - (end - seen.end) / KEYS * KEYS - KEYS; key + KEYS > seen.begin;
         key -= KEYS) {
      half.scores_ready().wait(half.steps++);
      fence_after_barrier();
      Scores s;
      half.scores().load_rows(s);
      if (p.options.rewritten) rewrite_row(s, p.options, tile.head, key - position);
      if (!own.all.covers(key, KEYS)) {
        mask_row(s, visible_keys(p.options, position, tile.kv_len), key);
      }
      const float factor = softmax.raise<kLazySlack>(0, largest_of(s) * p.options.multiplier);
      if (!first && __any_sync(kAllLanes, factor != 1)) rescale_output(factor);
      first = false;
#pragma unroll
      for (int part = 0; part < kParts; part++) {
        // The branch also keeps ptxas from moving the next part's exponentials above the arrival.
        if (own.any.meets(key + part * kPartKeys, kPartKeys)) {
          softmax.sum[0] += write_weights(s, part, softmax.peak[0]);
        } else {
          write_zeros(part);
        }
        wait_for_stores();
        fence_before_barrier();
        half.weights_ready(part).warp_arrive();
      }
    }
  }

  DEVICE void run() {
    for (QueryTile tile; (tile = queue.template take<true>()).rows > 0;) {
      SoftmaxRows<1> softmax;
      softmax.start_with_sink(0, p.options, tile.head, true);
      const KeyRange seen = half.keys_seen(tile, p.options);
      if (seen.count() > 0) attend(tile, seen, softmax);
      float lse;
      const float factor = softmax.finish_row(0, softmax.sum[0], 1, lse);
      if (seen.count() > 0) {
        half.out_ring.wait_until_empty();
        half.factor(lane_row + lane_id()) = factor;
        half.out_ring.full().warp_arrive();
        half.out_ring.turn++;
      }
      const int row = threadIdx.x;
      if (row < tile.rows) store_global<float>(view_at(p.lse, tile.token + row, tile.head, 0), lse);
    }
  }
};

#endif
