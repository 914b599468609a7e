// What both backward kernels do with their accumulators: the options of the scores, and the stores
// of a group's parts.
#ifndef KERNELS_PREFILL_BACKWARD_GRADIENTS_CUH
#define KERNELS_PREFILL_BACKWARD_GRADIENTS_CUH

#include "kernels/common/logits.cuh"
#include "kernels/common/store.cuh"
#include "kernels/prefill_backward/tiles.cuh"

// For options that are `rewritten`: turns scores into base-2 logits, and multiplies `dp` by the
// softcap's derivative. Rows may be queries and columns keys, or the reverse. `offset` is the
// position of the accumulator's first column less that of its first row.
template <int kBlocks>
DEVICE void rewrite_with_gradient(float (&s)[kBlocks][4], float (&dp)[kBlocks][4],
                                  const score_options &options, int head, int offset) {
  with_cap(options, [&](auto cap) {
#pragma unroll
    for (int i = 0; i < kBlocks * 4; i++) s[i / 4][i % 4] = cap(s[i / 4][i % 4]);
  });
  if (options.before_cap != 0) {
    const float inverse_cap = fast_reciprocal(options.after_cap);
#pragma unroll
    for (int i = 0; i < kBlocks * 4; i++) {
      const float tanh = s[i / 4][i % 4] * inverse_cap;
      dp[i / 4][i % 4] *= fmaf(-tanh, tanh, 1);
    }
  }
  if (options.alibi_slopes) {
    const float slope = alibi_slope(options, head);
    const int lane = recomputed(threadIdx.x) % 32u;
    const float own = offset + lane % 4 * 2 - lane / 4;
#pragma unroll
    for (int i = 0; i < kBlocks * 4; i++) {
      const int further = i / 4 * 8 + i % 2 - i % 4 / 2 * 8;
      s[i / 4][i % 4] = add_alibi(s[i / 4][i % 4], slope, own + further);
    }
  }
}

// Where a group is cut into parts, writes one part's accumulator of dK or dV, unrounded. It starts
// at row `row` of the tile and at channel `channel`.
template <int kBlocks, class Tile>
DEVICE void store_part(const Tile &tile, int row, int channel, const float (&c)[kBlocks][4],
                       const tensor_view &parts, int channels) {
#pragma unroll
  for (int half = 0; half < 2; half++) {
    const int key = tile.key + row + 8 * half + lane_id() / 4;
    const uint64_t target = view_at(parts, tile.sequence.kv_token + key, tile.kv_head, tile.part);
    store_row_f32(c, half, target + 4 * channel, key >= 0 ? channels - channel : 0);
  }
}

#endif
