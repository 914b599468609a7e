// MLA decode for Hopper, after FlashMLA.
//
// The 64 x 512 output is too large for one warpgroup's registers, so two consumers own half of the
// channels each. Tiles of keys alternate between them: a tile's owner computes its scores and its
// softmax, and mails the weights and the new peaks to the other. One's softmax thus overlaps the
// other's products, and no score is computed twice.
//
// Shared memory holds only 128 keys, so loads are fine-grained. Q K^T starts when the first
// 64 channels arrive, and each half of a buffer is refilled as soon as its consumer is done.
#include "kernels/common/tile.cuh"
#include "kernels/common/tma.cuh"
#include "kernels/common/wgmma.cuh"
#include "kernels/decode/dependent_launch.cuh"
#include "kernels/decode/rows.cuh"
#include "kernels/mla/params.h"

namespace {

static_assert(ROWS == 64 && KEYS <= 64 && WARPS == 12);
constexpr int kConsumerThreads = 2 * kWarpgroupThreads;
constexpr int kPanels = HEAD_DIM / 64, kPanelBytes = KEYS * 128;
constexpr int kHalfChannels = V_DIM / 2, kHalfPanels = kHalfChannels / 64;
constexpr int kTileBytes = kPanels * kPanelBytes;
constexpr int kQBytes = tile_bytes(ROWS, 2 * HEAD_DIM);
constexpr int kMailboxOffset = kQBytes + STAGES * kTileBytes;
constexpr int kBarriersOffset = kMailboxOffset + MLA_WGMMA_MAILBOX_BYTES;
constexpr int kBarriers = STAGES * (kPanels + 2);
static_assert(kBarriersOffset + 8 * kBarriers <=
              mla_wgmma_shared_bytes(HEAD_DIM, ROWS, KEYS, STAGES));

enum { kMailFromLeft = 1, kMailFromRight, kBothConsumers };  // named barriers

DEVICE uint32_t buffer_of(unsigned tile) {
  return shared_base() + kQBytes + tile % STAGES * kTileBytes;
}

DEVICE Mbarrier panel_full(unsigned tile, int panel) {
  return {shared_base() + kBarriersOffset + 8 * (STAGES * panel + tile % STAGES)};
}

// The right half also has the channels that are no part of the value.
DEVICE Mbarrier half_empty(unsigned tile, int half) { return panel_full(tile, kPanels + half); }

// A tile is loaded as boxes that each lie in one page. Slots past the length may hold NaN, so the
// box that would reach them is moved back to end at the last key, and later ones lie outside the
// page, where all is zeros. This undoes the move; the keys that it repeats become -1.
struct MovedKeys {
  int key, moved_from, distance;

  DEVICE MovedKeys(const DecodeBlock &block, int key)
      : key(key),
        moved_from((block.keys.end - key) & -block.p.box_rows),
        distance((key - block.keys.end) & (block.p.box_rows - 1)) {}

  DEVICE int operator()(int column) const {
    column += lane_id() % 4 * 2;
    const int past = column - moved_from;
    const int repeated = unsigned(past) < unsigned(distance);
    return (key + column - (past >= 0) * distance) | -repeated;
  }
};

// A lane for each box.
DEVICE void produce(const DecodeBlock &block, const TensorMap &map) {
  const int box_rows = block.p.box_rows, row = lane_id() * box_rows;
#pragma unroll 1
  for (int tile = 0; tile * KEYS < block.keys.count(); tile++) {
    const int key = block.keys.begin + tile * KEYS + row, remaining = block.keys.end - key;
    const bool used = row < KEYS && remaining > 0;
    const int page = used ? block.page_of(key) : 0;
    const int slot = used ? block.slot_of(key) - max(box_rows - remaining, 0) : -box_rows;
#pragma unroll
    for (int panel = 0; panel < kPanels; panel++) {
      if (panel == 0 || panel == kHalfPanels) half_empty(tile, panel > 0).wait(tile / STAGES - 1);
      if (lane_id() == 0) panel_full(tile, panel).arrive_expecting(kPanelBytes);
      __syncwarp();
      if (row < KEYS) {
        tma_load(buffer_of(tile) + panel * kPanelBytes + row * 128, map, panel_full(tile, panel),
                 panel * 64, slot, block.kv_head, page);
      }
    }
  }
}

DEVICE void load_queries(const DecodeBlock &block) {
  const RowCopier<ROWS> copier(shared_base(), threadIdx.x - kWarpgroupThreads);
#pragma unroll
  for (int down = 0; down < ROWS; down += kConsumerThreads / 8) {
    const int row = copier.row + down;
    copier.copy<2 * HEAD_DIM>(down, block.at(block.p.q, row), 2 * block.p.head_dim,
                              row < block.rows);
  }
  copy_commit();
  copy_wait<0>();
  fence_for_async_units();
  barrier_sync(kBothConsumers, kConsumerThreads);
}

// The left consumer, half 0, owns the even tiles.
template <class T>
struct Consumer {
  using Scores = float[KEYS / 8][4];
  using Weights = uint32_t[KEYS / 16][4];
  const DecodeBlock &block;
  const int warp;  // among the consumers'
  const int half = warp / 4, first_row = warp % 4 * 16;
  const int thread = threadIdx.x % kWarpgroupThreads;
  const Queries queries = block.queries(first_row);
  OnlineSoftmax softmax;  // its sum covers this consumer's own tiles
  float out[kHalfChannels / 8][4];

  // One box does for both directions, since a thread reads its letter before it answers.
  DEVICE uint4 &mailed_weights(int step) const {
    return shared_at<uint4>(shared_base() + kMailboxOffset + step * 2048 + thread * 16);
  }
  DEVICE float2 &mailed_peaks() const {
    return shared_at<float2>(shared_base() + kMailboxOffset + KEYS / 16 * 2048 + thread * 8);
  }

  DEVICE void score(Scores &s, unsigned tile) const {
    start_scores<T, HEAD_DIM, ROWS>(s, shared_base(), buffer_of(tile), [&](int panel) {
      panel_full(tile, panel).wait(tile / STAGES);
      wgmma_fence();
    });
    wgmma_wait<0>(s);
  }

  DEVICE void weigh_and_mail(Scores &s, int tile, Weights &weights, float (&rescale)[2]) {
    const score_options &options = block.p.options;
    const int key = block.keys.begin + tile * KEYS;
    if (options.rewritten) rewrite_scores(s, options, queries, MovedKeys(block, key));
    if (!block.unmasked.covers(key, KEYS)) {
      mask_scores(s, options, queries, block.kv_len, MovedKeys(block, key));
    }
    softmax.update(s, options.multiplier, rescale);
    to_operands<T>(weights, s);
#pragma unroll
    for (int i = 0; i < KEYS / 16; i++) {
      mailed_weights(i) = {weights[i][0], weights[i][1], weights[i][2], weights[i][3]};
    }
    mailed_peaks() = {softmax.peak[0], softmax.peak[1]};
    barrier_arrive(kMailFromLeft + half, kConsumerThreads);
  }

  DEVICE void receive(Weights &weights, float (&rescale)[2]) {
    barrier_sync(kMailFromRight - half, kConsumerThreads);
    const float2 peaks = mailed_peaks();
    rescale[0] = softmax.raise(0, peaks.x);
    rescale[1] = softmax.raise(1, peaks.y);
#pragma unroll
    for (int i = 0; i < KEYS / 16; i++) {
      const uint4 four = mailed_weights(i);
      weights[i][0] = four.x, weights[i][1] = four.y, weights[i][2] = four.z,
      weights[i][3] = four.w;
    }
  }

  // Peaks soon stop rising, and the 128 multiplications lie on the critical path.
  DEVICE void start_adding(Weights &weights, const float (&rescale)[2], int tile) {
    if (__any_sync(kAllLanes, rescale[0] != 1 || rescale[1] != 1)) scale_rows(out, rescale);
    start_values<T>(out, weights, buffer_of(tile) + half * kHalfPanels * kPanelBytes);
  }

  DEVICE void finish_adding(int tile) {
    wgmma_wait<0>(out);
    half_empty(tile, half).warp_arrive();
  }

  DEVICE void add_mailed(int tile) {
    Weights weights;
    float rescale[2];
    receive(weights, rescale);
    start_adding(weights, rescale, tile);
    finish_adding(tile);
  }

  DEVICE void run_left(int tiles) {
#pragma unroll 1
    for (int tile = 0; tile < tiles; tile += 2) {
      Scores s;
      Weights weights;
      float rescale[2];
      score(s, tile);
      weigh_and_mail(s, tile, weights, rescale);
      start_adding(weights, rescale, tile);
      finish_adding(tile);
      if (tile + 1 < tiles) add_mailed(tile + 1);
    }
  }

  DEVICE void run_right(int tiles) {
#pragma unroll 1
    for (int tile = 1; tile < tiles; tile += 2) {
      Scores s;
      Weights mailed, weights;
      float rescale[2];
      score(s, tile);
      receive(mailed, rescale);
      start_adding(mailed, rescale, tile - 1);
      weigh_and_mail(s, tile, weights, rescale);
      finish_adding(tile - 1);
      start_adding(weights, rescale, tile);
      finish_adding(tile);
    }
    if (tiles % 2) add_mailed(tiles - 1);
  }

  // Both consumers have the same peaks by now, and neither reads Q any more.
  DEVICE void add_sums() {
    const uint32_t sums = shared_base() + thread * 8;
    shared_at<float2>(sums + half * 1024) = {softmax.sum[0], softmax.sum[1]};
    barrier_sync(kBothConsumers, kConsumerThreads);
    const float2 other = shared_at<float2>(sums + (1 - half) * 1024);
    softmax.sum[0] += other.x;
    softmax.sum[1] += other.y;
  }

  DEVICE void run() {
    load_queries(block);
    clear(out);
    const int tiles = (block.keys.count() + KEYS - 1) / KEYS;
    if (half == 0) {
      if (block.split == 0) softmax.start_with_sinks(block.p.options, queries);
      run_left(tiles);
    } else {
      run_right(tiles);
    }
    let_dependent_start();
    add_sums();
    block.store<T, 1>(first_row, half * kHalfChannels, softmax, out);
  }
};

template <class T>
DEVICE void mla(const decode_params &p, const TensorMap &map) {
  const DecodeBlock block(p, KEYS);
  if (block.dismiss_empty_split()) return;
  if (threadIdx.x < kBarriers) {
    const int panel = threadIdx.x / STAGES;
    panel_full(threadIdx.x, panel).init(panel < kPanels ? 1 : 4);
    fence_for_async_units();
  }
  __syncthreads();
  const int warp = warp_id();
  if (warp < 4) {
    shrink_registers<40>();
    if (warp == 0) produce(block, map);
  } else {
    grow_registers<232>();
    Consumer<T>{block, warp - 4}.run();
  }
}

}  // namespace

extern "C" __global__ void __launch_bounds__(WARPS * 32, 1)
    mla_wgmma_f16(const __grid_constant__ TensorMap map, const decode_params p) {
  mla<F16>(p, map);
}

extern "C" __global__ void __launch_bounds__(WARPS * 32, 1)
    mla_wgmma_bf16(const __grid_constant__ TensorMap map, const decode_params p) {
  mla<BF16>(p, map);
}
