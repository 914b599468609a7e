// Attention over a paged cache with mma.sync, for every architecture: decode, MLA and paged
// prefill.
//
// Decode is bound by memory, so a block reads each key once for all the query heads and tokens
// that use it, which form the rows of its products, and keeps several stages of keys in flight.
// Warps take 16 rows each. Those left over share out the keys of each stage, and add up their
// results at the end. Each thread looks up the pages of the rows that it copies, a stage ahead, so
// the page size is free.
#ifndef KERNELS_DECODE_PAGED_ATTENTION_CUH
#define KERNELS_DECODE_PAGED_ATTENTION_CUH

#include "kernels/common/warp_attention.cuh"
#include "kernels/decode/rows.cuh"

// With kLatent, a key's first channels are its value. A warp takes kWarpKeys keys at a time.
template <class T, bool kFp8, bool kLatent, class Block = DecodeBlock,
          int kWarpKeys = decode_warp_keys(KEYS, SLICES)>
class PagedAttention {
  static constexpr int kElement = kFp8 ? 1 : 2;
  static constexpr int kStageBytes =
      decode_stage_bytes(KEYS, HEAD_DIM, kLatent ? 0 : V_DIM, kElement);
  static constexpr int kVOffset = kLatent ? 0 : tile_bytes(KEYS, HEAD_DIM *kElement);
  static constexpr int kPassRows = DECODE_LOADER_WARPS * 4, kPasses = KEYS / kPassRows;
  static_assert(kWarpKeys % 16 == 0, "a product sums over 16 keys");
  using Warp = WarpAttention<T, HEAD_DIM, V_DIM, 1, kWarpKeys, SLICES, kFp8>;

  const decode_params &p;
  const Block &block;
  const int group = warp_id() / SLICES;  // of warps that slice the channels
  const int row_groups = block.row_groups();
  const int key_groups = min(blockDim.x / (32 * SLICES) / row_groups, KEYS / kWarpKeys);
  const int first_row = group % row_groups * 16, key_group = group / row_groups;
  const Queries queries = block.queries(first_row);
  Warp warp{warp_id() % SLICES, p.fp8};
  int pages[kPasses];

  DEVICE void look_up_pages(int key) {
#pragma unroll
    for (int pass = 0; pass < kPasses; pass++) {
      const int own = key + pass * kPassRows + threadIdx.x / 8;
      pages[pass] = own < block.keys.end ? block.page_of(own) : 0;
    }
  }

  // Slots past the length become zeros: they may hold NaN, which a zero weight would not cancel.
  template <int kPiece>
  DEVICE void load_stage(uint32_t stage, int key) const {
    const RowCopier<KEYS> k_copier(stage, threadIdx.x), v_copier(stage + kVOffset, threadIdx.x);
#pragma unroll
    for (int pass = 0; pass < kPasses; pass++) {
      const int own = key + pass * kPassRows + k_copier.row, slot = block.slot_of(own);
      const bool valid = own < block.keys.end;
      k_copier.template copy<HEAD_DIM * kElement, kPiece>(
          pass * kPassRows, view_at(p.k, pages[pass], slot, block.kv_head), p.head_dim * kElement,
          valid);
      if constexpr (!kLatent) {
        v_copier.template copy<V_DIM * kElement, kPiece>(
            pass * kPassRows, view_at(p.v, pages[pass], slot, block.kv_head), p.v_dim * kElement,
            valid);
      }
    }
  }

  DEVICE void start_loading(uint32_t stage, int key) {
    if (key < block.keys.end && threadIdx.x < DECODE_LOADER_WARPS * 32) {
      if (kFp8 && p.narrow) {
        load_stage<8>(stage, key);
      } else {
        load_stage<16>(stage, key);
      }
      look_up_pages(key + KEYS);
    }
    copy_commit();
  }

  // The instruction takes only a constant.
  template <int kMost = DECODE_MAX_STAGES - 2>
  static DEVICE void wait_until_pending(int groups) {
    if constexpr (kMost > 0) {
      if (groups < kMost) return wait_until_pending<kMost - 1>(groups);
    }
    copy_wait<kMost>();
  }

  DEVICE void attend(uint32_t stage, int stage_key) {
    const int keys = min(KEYS, block.keys.end - stage_key), step = key_groups * kWarpKeys;
#pragma unroll 1
    for (int first = key_group * kWarpKeys; first < keys; first += step) {
      const int key = stage_key + first;
      typename Warp::Scores s;
      warp.template score<KEYS>(s, stage, first);
      warp.add_slices(s, shared_base() + p.stages * kStageBytes, group);
      if (p.options.rewritten) rewrite_scores(s[0], p.options, queries, KeysFrom(key));
      if (!block.unmasked.covers(key, kWarpKeys)) {
        mask_scores(s[0], p.options, queries, block.kv_len, KeysFrom(key));
        block.mask_tree(s[0], first_row, key);
      }
      warp.template accumulate<KEYS>(s, p.options.multiplier, stage + kVOffset, first);
      if (first + step < keys) warp.sync_slices(group);
    }
  }

  DEVICE void walk_keys() {
    const int ahead = (p.stages - 1) * KEYS;
    const uint32_t first_stage = shared_base(), end = first_stage + p.stages * kStageBytes;
    uint32_t stage = first_stage;
    for (int key = block.keys.begin - ahead; key < block.keys.end; key += KEYS) {
      wait_until_pending(p.stages - 2);
      __syncthreads();  // the oldest stage is here, and the one before it is free
      start_loading(stage, key + ahead);
      if (p.stages == 1) {
        copy_wait<0>();
        __syncthreads();
      }
      stage = stage + kStageBytes == end ? first_stage : stage + kStageBytes;
      if (key >= block.keys.begin && first_row < block.rows) attend(stage, key);
    }
  }

  // Where a warp of key group 1 or later leaves its i-th four numbers.
  DEVICE float4 &handover(int of_group, int i) const {
    const int index = (of_group - row_groups) * SLICES + warp.slice;
    return shared_at<float4>(shared_base() + index * decode_handover_bytes(V_DIM, SLICES) +
                             i * 512 + lane_id() * 16);
  }

  // Leaves the whole result with key group 0.
  DEVICE void add_key_groups() {
    constexpr int kBlocks = 2 * Warp::kVSteps;
    OnlineSoftmax &softmax = warp.softmax[0];
    float(&out)[kBlocks][4] = warp.out[0];
    __syncthreads();
    if (key_group > 0 && key_group < key_groups) {
#pragma unroll
      for (int j = 0; j < kBlocks; j++) {
        handover(group, j) = {out[j][0], out[j][1], out[j][2], out[j][3]};
      }
      handover(group, kBlocks) = {softmax.peak[0], softmax.peak[1], softmax.sum[0], softmax.sum[1]};
    }
    __syncthreads();
#pragma unroll 1
    for (int other = 1; key_group == 0 && other < key_groups; other++) {
      const float4 state = handover(group + other * row_groups, kBlocks);
      scale_rows(out, {softmax.raise(0, state.x), softmax.raise(1, state.y)});
      const float upper = fast_exp2(state.x - softmax.peak[0]);
      const float lower = fast_exp2(state.y - softmax.peak[1]);
      softmax.sum[0] += upper * state.z;
      softmax.sum[1] += lower * state.w;
#pragma unroll
      for (int j = 0; j < kBlocks; j++) {
        const float4 part = handover(group + other * row_groups, j);
        out[j][0] += upper * part.x;
        out[j][1] += upper * part.y;
        out[j][2] += lower * part.z;
        out[j][3] += lower * part.w;
      }
    }
  }

  DEVICE PagedAttention(const decode_params &p, const Block &block) : p(p), block(block) {
    look_up_pages(block.keys.begin);
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int row = first_row + lane_id() / 4 + 8 * half;
      warp.load_query(0, half, block.at(p.q, row), row < block.rows ? p.head_dim : 0);
    }
    if (block.split == 0 && key_group == 0) warp.softmax[0].start_with_sinks(p.options, queries);
  }

 public:
  static DEVICE void run(const Block &block) {
    if (block.dismiss_empty_split()) return;
    PagedAttention self(block.p, block);
    self.walk_keys();
    if (self.key_groups > 1) self.add_key_groups();
    if (self.key_group > 0 || self.first_row >= block.rows) return;
    Warp &warp = self.warp;
    warp.order_channels();
    block.template store<T, SLICES>(self.first_row, 16 * warp.slice, warp.softmax[0], warp.out[0]);
  }
};

#define PAGED_ATTENTION_ENTRY(name, T, fp8, latent)                      \
  extern "C" __global__ void __launch_bounds__(DECODE_MAX_WARPS * 32, 1) \
      name(const decode_params p) {                                      \
    PagedAttention<T, fp8, latent>::run(DecodeBlock(p, 1));              \
  }

#endif
