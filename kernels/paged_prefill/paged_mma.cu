// Prefill over a paged cache, for every architecture: one launch for single tokens and long chunks.
//
// This is decode's kernel, with each block finding its rows from the lengths on the device. All the
// query heads of a KV head share a tile, so a single token reads its keys once. A full tile gives
// each warp 16 rows; in a short one, warps share out the keys instead. A block walks only the keys
// that its rows can see, and the grid has at most one empty tile for a sequence and KV head.
#include "kernels/decode/paged_attention.cuh"
#include "kernels/paged_prefill/mma_params.h"
#include "kernels/paged_prefill/tile_slots.cuh"

namespace {

static_assert(ROWS == WARPS / SLICES * 16 && WARPS >= DECODE_LOADER_WARPS);

struct SlotBlock : DecodeBlock {
  const tensor_view &tree_mask;

  DEVICE explicit SlotBlock(const paged_mma_params &params)
      : DecodeBlock(params.decode), tree_mask(params.tree_mask) {
    int index = blockIdx.x;
    kv_head = take(index, p.kv_heads);
    const SlotRows found(params.search, p.group.value, take(index, p.row_tiles));
    split = index;
    sequence = found.sequence;
    origin = found.token;
    q_len = found.q_len;
    first_row = found.first_row;
    rows = found.rows;
    if (rows <= 0) return;
    kv_len = load_global<int>(view_at(p.kv_lens, sequence, 0, 0));
    take_keys(1);
    if (tree_mask.data) unmasked.end = kv_len - q_len;
  }

  // A power of two, so that it divides the warps.
  DEVICE int row_groups() const { return 1 << (32 - __clz((rows - 1) / 16)); }

  // For the 16 rows from `first`.
  template <class Scores>
  DEVICE void mask_tree(Scores &s, int first, int key) const {
    if (!tree_mask.data) return;
    const int upper = first + lane_id() / 4;
    mask_drafts(s, {at(tree_mask, upper), at(tree_mask, upper + 8)}, {kv_len - q_len, kv_len},
                KeysFrom(key));
  }
};

template <class T, bool kFp8>
DEVICE void paged_prefill(const paged_mma_params &params) {
  const SlotBlock block(params);
  if (block.rows <= 0) return;
  PagedAttention<T, kFp8, false, SlotBlock, paged_mma_warp_keys(KEYS)>::run(block);
}

}  // namespace

#define PAGED_MMA_ENTRY(name, T, fp8)                                                          \
  extern "C" __global__ void __launch_bounds__(WARPS * 32, 1) name(const paged_mma_params p) { \
    paged_prefill<T, fp8>(p);                                                                  \
  }

PAGED_MMA_ENTRY(paged_mma_f16, F16, false)
PAGED_MMA_ENTRY(paged_mma_f16_fp8, F16, true)
#ifdef HAS_BF16
PAGED_MMA_ENTRY(paged_mma_bf16, BF16, false)
PAGED_MMA_ENTRY(paged_mma_bf16_fp8, BF16, true)
#endif
