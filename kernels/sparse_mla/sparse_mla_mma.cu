// Sparse MLA for every architecture.
//
// Every head of a token sees the same keys, so a block gathers them once for 64 heads. That output
// and Q fill most of a multiprocessor's registers: each pair of warps takes 16 heads, and slices
// the channels. Eight threads copy each key, a stage ahead, with its index loaded a stage before
// that. An fp8 stage is unpacked once, for all the warps.
#include "kernels/common/warp_attention.cuh"
#include "kernels/sparse_mla/params.h"
#include "kernels/sparse_mla/selected.cuh"

namespace {

static_assert(KEYS == 32 && WARPS == 8 && ROWS * SLICES == 16 * WARPS && STAGES == 2);

// With kFp8 the cache is e4m3, or packed.
template <class T, bool kFp8>
class SparseAttention {
  static constexpr int kStages = kAsyncCopies ? STAGES : 1;
  static constexpr bool kBf16 = T::kName[0] == 'b';
  static constexpr int kRawBytes = kFp8 ? sparse_raw_bytes(HEAD_DIM, kBf16) : 0;
  static constexpr int kStageBytes = sparse_stage_bytes(KEYS, HEAD_DIM, kRawBytes);
  static constexpr int kExchangeOffset = sparse_keys_bytes(KEYS, HEAD_DIM, kStages, kRawBytes);
  static constexpr int kPresentOffset = kExchangeOffset + sparse_exchange_bytes(WARPS);
  using Warp = WarpAttention<T, HEAD_DIM, V_DIM, 1, SPARSE_WARP_KEYS, SLICES>;

  const decode_params &p;
  const DecodeBlock &block;
  const bool packed;
  const int group = warp_id() / SLICES, first_row = group * 16;
  Warp warp{warp_id() % SLICES};
  int index = index_at(block, block.keys.begin + threadIdx.x / 8);

  static DEVICE uint32_t stage_of(unsigned tile) {
    return shared_base() + kExchangeOffset - (kStages - tile % kStages) * kStageBytes;
  }
  static DEVICE uint8_t &is_present(unsigned tile, int row) {
    return shared_at<uint8_t>(shared_base() + kPresentOffset + tile % kStages * KEYS + row);
  }

  // Through shared memory, a tile's height at a time, so that whole sectors are read.
  DEVICE void load_queries() {
#pragma unroll 1
    for (int first = 0; first < block.rows; first += KEYS) {
      const RowCopier<KEYS> copier(shared_base(), threadIdx.x);
      const int row = first + copier.row;
      copier.copy<2 * HEAD_DIM>(0, block.at(p.q, row), 2 * p.head_dim, row < block.rows);
      copy_commit();
      copy_wait<0>();
      __syncthreads();
      if (first_row / KEYS * KEYS == first) {
        const auto rows =
            TileCursor<KEYS>::rows_first(shared_base(), first_row % KEYS, 2 * warp.slice);
#pragma unroll
        for (int step = 0; step < Warp::kQSteps; step++) {
          load_matrices<false>(warp.q[0][step], rows.at(0, 2 * step * SLICES));
        }
      }
      __syncthreads();
    }
  }

  DEVICE void start_loading(int tile) {
    const int thread = recomputed(threadIdx.x), row = thread / 8;
    const uint64_t slot = slot_address(p, max(index, 0));
    if constexpr (kFp8) {
      const int chunks = index < 0 ? 0 : packed ? kPackedChunks : p.head_dim / 16;
#pragma unroll
      for (int first = 0; first <= kRawBytes / 16; first += 8) {
        const int chunk = first + thread % 8 - starts_mid_sector(slot);
        if (unsigned(chunk) >= kRawBytes / 16) continue;
        copy_async<16>(stage_of(tile) + row * kRawBytes + 16 * chunk, slot + 16 * chunk,
                       chunk < chunks);
      }
    } else {
      RowCopier<KEYS>(stage_of(tile), thread)
          .copy<2 * HEAD_DIM>(0, slot, 2 * p.head_dim, index >= 0);
    }
    copy_commit();
    if (thread % 8 == 0) is_present(tile, row) = index >= 0;
    index = index_at(block, block.keys.begin + (tile + 1) * KEYS + row);
  }

  DEVICE void unpack(int tile) const {
    const int thread = recomputed(threadIdx.x), row = thread / 8, own = thread % 8;
    const uint32_t raw = stage_of(tile) + row * kRawBytes;
#pragma unroll 1
    for (int chunk = own; chunk < (packed ? kScalesChunk : HEAD_DIM / 16); chunk += 8) {
      const float scale = packed ? shared_at<float>(raw + 16 * kScalesChunk + chunk / 8 * 4) : 1;
      const uint32_t scales = T::pack(scale, scale);
      const auto convert = [&](uint32_t word, int half) {
        constexpr fp8_format kE4m3 = fp8_format_of(false, kBf16);
        uint32_t pair = from_fp8<T>(__byte_perm(word, 0, half ? 0x3424 : 0x1404), kE4m3);
        if constexpr (kBf16) pair = T::fma_pairs(pair, scales, 0x80008000u);
        return pair;
      };
      UnpackedChunk<KEYS>(shared_base(), row, chunk)
          .store(shared_at<uint4>(raw + 16 * chunk), convert);
    }
    if (packed) {
      shared_at<uint4>(TileCursor<KEYS>(shared_base(), row, own).at(0, 2 * kScalesChunk)) =
          shared_at<uint4>(raw + 16 * (kRotaryChunk + own));
    }
  }

  // Keys that are all absent cost nothing, as at the start of a short context.
  DEVICE void attend(uint32_t keys, uint32_t present) {
#pragma unroll 1
    for (int first = 0; first < KEYS; first += SPARSE_WARP_KEYS, present >>= SPARSE_WARP_KEYS) {
      if (present % (1 << SPARSE_WARP_KEYS) == 0) continue;
      typename Warp::Scores s;
      warp.template score<KEYS>(s, keys, first);
      if (first > 0) warp.sync_slices(group);
      warp.add_slices(s, shared_base() + kExchangeOffset, group);
      mask_absent(s[0], p.options, present);
      warp.template accumulate<KEYS>(s, p.options.multiplier, keys, first);
    }
  }

  DEVICE void walk_keys() {
    const int tiles = block.tiles(KEYS);
#pragma unroll 1
    for (int tile = 1 - kStages; tile < tiles; tile++) {
      copy_wait<0>();
      __syncthreads();  // this tile is here, and the one before it is free
      if (tile + kStages - 1 < tiles) start_loading(tile + kStages - 1);
      if (kStages == 1) __syncthreads();
      if (tile < 0) continue;
      if constexpr (kFp8) {
        unpack(tile);
        __syncthreads();
      }
      const uint32_t present = __ballot_sync(kAllLanes, is_present(tile, lane_id()));
      if (first_row < block.rows) attend(kFp8 ? shared_base() : stage_of(tile), present);
    }
  }

  DEVICE SparseAttention(const DecodeBlock &block, bool packed)
      : p(block.p), block(block), packed(kBf16 && packed) {}

 public:
  static DEVICE void run(const decode_params &p, bool packed) {
    const DecodeBlock block(p, 1);
    if (block.dismiss_empty_split()) return;
    SparseAttention self(block, packed);
    Warp &warp = self.warp;
    self.load_queries();
    if (block.split == 0)
      warp.softmax[0].start_with_sinks(p.options, block.queries(self.first_row));
    self.walk_keys();
    if (self.first_row >= block.rows) return;
    block.store<T, SLICES>(self.first_row, 16 * warp.slice, warp.softmax[0], warp.out[0]);
  }
};

}  // namespace

#define SPARSE_ENTRY(name, T, fp8)                            \
  extern "C" __global__ void __launch_bounds__(WARPS * 32, 1) \
      name(const decode_params p, int packed) {               \
    SparseAttention<T, fp8>::run(p, packed);                  \
  }

SPARSE_ENTRY(sparse_mla_mma_f16, F16, false)
SPARSE_ENTRY(sparse_mla_mma_f16_fp8, F16, true)
#ifdef HAS_BF16
SPARSE_ENTRY(sparse_mla_mma_bf16, BF16, false)
SPARSE_ENTRY(sparse_mla_mma_bf16_fp8, BF16, true)
#endif
