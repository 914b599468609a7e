// Adds up the results of a team: a cluster of blocks that took the same rows and different keys.
//
// The blocks take turns at owning a warp's 16 rows. The others mail their part to the owner's
// shared memory, over the buffers, which a team uses for only one tile.
#ifndef KERNELS_WGMMA_ATTENTION_TEAM_CUH
#define KERNELS_WGMMA_ATTENTION_TEAM_CUH

#include "kernels/wgmma_attention/buffers.cuh"
#include "kernels/wgmma_attention/cluster.cuh"

// For the threads that have nothing to add.
DEVICE void wait_for_team() {
  cluster_sync();
  cluster_sync();
}

// `team` is 2 or 4. Returns whether this warp now holds its rows' total.
template <int kBlocks>
DEVICE bool add_up_team(int team, int warp, OnlineSoftmax &softmax, float (&out)[kBlocks][4]) {
  constexpr int kLetterBytes = (kBlocks + 1) * 512;
  static_assert(kConsumerWarps * 3 / 4 * kLetterBytes <= kRingsOffset);
  const int owner = warp & (team - 1), sender = (cluster_rank() - owner) & (team - 1);
  const auto letter = [&](int from) {
    return shared_base() + (warp / team * (team - 1) + from - 1) * kLetterBytes + lane_id() * 16;
  };
  cluster_sync();  // the buffers are free
  if (sender > 0) {
    const uint32_t target = in_block(letter(sender), owner);
#pragma unroll
    for (int j = 0; j < kBlocks; j++) store_in_cluster(target + j * 512, out[j]);
    store_in_cluster(target + kBlocks * 512,
                     {softmax.peak[0], softmax.peak[1], softmax.sum[0], softmax.sum[1]});
  }
  cluster_sync();  // the letters are here
  if (sender > 0) return false;
#pragma unroll 1
  for (int from = 1; from < team; from++) {
    const float4 state = shared_at<float4>(letter(from) + kBlocks * 512);
    scale_rows(out, {softmax.raise(0, state.x), softmax.raise(1, state.y)});
    const float factor[2] = {fast_exp2(state.x - softmax.peak[0]),
                             fast_exp2(state.y - softmax.peak[1])};
    softmax.sum[0] += factor[0] * state.z;
    softmax.sum[1] += factor[1] * state.w;
#pragma unroll
    for (int j = 0; j < kBlocks; j++) {
      const float4 four = shared_at<float4>(letter(from) + j * 512);
      const float part[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (int i = 0; i < 4; i++) out[j][i] += factor[i / 2] * part[i];
    }
  }
  return true;
}

#endif
