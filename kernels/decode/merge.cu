// Merges the splits of the keys: each row is the mean of its partial outputs, weighted by the
// exponentials of their log-sum-exps. A warp takes 128 channels of a row, and the grid has one
// dimension, so it stays legal however many heads and tokens there are.
#include "kernels/common/mma.cuh"
#include "kernels/decode/dependent_launch.cuh"
#include "kernels/decode/merge_params.h"

namespace {

constexpr int kLoadsInFlight = 8;

DEVICE float lse_of(uint64_t lse, int split) {
  return load_from_launch_ahead<float>(lse + 4ll * split);
}

DEVICE float weight_of(float lse, float peak) { return fast_exp2((lse - peak) * kLog2E); }

DEVICE float peak_of(uint64_t lse, int splits) {
  float peak = -3e38f;
  for (int split = lane_id(); split < splits; split += 32) peak = fmaxf(peak, lse_of(lse, split));
#pragma unroll
  for (int bit = 1; bit < 32; bit *= 2) peak = fmaxf(peak, __shfl_xor_sync(kAllLanes, peak, bit));
  return peak;
}

DEVICE uint32_t pack(const merge_params &p, float low, float high) {
#ifdef HAS_BF16
  if (p.bf16) return BF16::pack(low, high);
#endif
  return F16::pack(low, high);
}

// For a `cut`, slabs are counted within its sequence.
DEVICE void merge_slab(const merge_params &p, int slab, const merge_cut *cut) {
  const int row = fast_divide(slab, p.slabs);
  const int channel = (slab - row * p.slabs.value) * MERGE_SLAB_CHANNELS + lane_id() * 4;
  const int splits = cut ? cut->pieces : p.splits;
  const int64_t first = int64_t(row) * p.splits + (cut ? cut->first_slot : 0);
  const uint64_t lse = p.partial_lse + 4 * first;
  uint64_t partial = p.partial_out + 4 * (first * p.v_dim + channel);
  const float peak = peak_of(lse, splits);
  if (channel >= p.v_dim) return;

  float total = 0;
  float4 sum = {};
#pragma unroll 1
  for (int base = 0; base < splits; base += kLoadsInFlight) {
    float weight[kLoadsInFlight];
    float4 part[kLoadsInFlight];
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; i++) {
      weight[i] = weight_of(base + i < splits ? lse_of(lse, base + i) : -kInfinity, peak);
    }
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; i++, partial += 4 * p.v_dim) {
      // An empty split wrote no output.
      part[i] = weight[i] != 0 ? load_from_launch_ahead<float4>(partial) : float4{};
    }
#pragma unroll
    for (int i = 0; i < kLoadsInFlight; i++) {
      total += weight[i];
      sum = {sum.x + weight[i] * part[i].x, sum.y + weight[i] * part[i].y,
             sum.z + weight[i] * part[i].z, sum.w + weight[i] * part[i].w};
    }
  }

  const int token_row = fast_divide(row, p.q_heads), head = row - token_row * p.q_heads.value;
  const int sequence = cut ? cut->sequence : fast_divide(token_row, p.q_len);
  const int token = cut ? token_row : token_row - sequence * p.q_len.value;
  const float factor = total == 0 ? 0 : fast_reciprocal(total);
  store_global<uint2>(
      view_at(p.out, sequence, token, head) + 2 * channel,
      {pack(p, sum.x * factor, sum.y * factor), pack(p, sum.z * factor, sum.w * factor)});
  if (channel == 0) {
    store_global<float>(view_at(p.lse, sequence, token, head), peak + fast_log2(total) * kLn2);
  }
}

// The warps of all the shares that end inside a sequence merge it together, so each has about as
// much to read, and little is launched in vain where nothing was cut.
DEVICE void merge_cut_sequence(const merge_params &p, uint32_t warp) {
  const int share = warp / MERGE_WARPS_A_SHARE;
  const int4 words = load_from_launch_ahead<int4>(p.cuts + sizeof(merge_cut) * share);
  const merge_cut cut = {words.x, words.y, words.z, words.w};
  if (cut.pieces == 0) return;
#pragma unroll 1
  for (uint32_t slab = cut.piece * MERGE_WARPS_A_SHARE + warp % MERGE_WARPS_A_SHARE;
       slab < p.slab_count; slab += (cut.pieces - 1) * MERGE_WARPS_A_SHARE) {
    merge_slab(p, slab, &cut);
  }
}

}  // namespace

extern "C" __global__ void __launch_bounds__(MERGE_WARPS * 32) merge_splits(const merge_params p) {
  const uint32_t warp = blockIdx.x * MERGE_WARPS + warp_id();
  wait_for_launch_ahead();
  if (p.cuts) {
    merge_cut_sequence(p, warp);
  } else if (warp < p.slab_count) {
    merge_slab(p, warp, nullptr);
  }
}
