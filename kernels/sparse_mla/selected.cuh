// A token's selected keys: where they lie, how fp8 ones are unpacked, and the mask for each -1.
//
// A -1 is never read. It becomes a key of zeros, since a zero weight would not cancel the NaN that
// some other slot may hold.
#ifndef KERNELS_SPARSE_MLA_SELECTED_CUH
#define KERNELS_SPARSE_MLA_SELECTED_CUH

#include "kernels/common/tile.cuh"
#include "kernels/decode/rows.cuh"

// A packed slot, in chunks of 16 bytes: 32 of e4m3, one of scales, and 8 rotary ones.
constexpr int kScalesChunk = 32, kRotaryChunk = 33, kPackedChunks = 41;

// -1 past the block's keys.
DEVICE int index_at(const DecodeBlock &block, int key) {
  const uint64_t indices = view_at(block.p.page_table, block.sequence, 0, 0);
  return key < block.keys.end ? load_global<int>(indices + 4ll * key) : -1;
}

DEVICE uint64_t slot_address(const decode_params &p, int index) {
  const int page = fast_divide(index, p.page_size);
  return view_at(p.k, page, index - page * p.page_size.value, 0);
}

// 656 is no multiple of 32, so every other packed slot starts in the middle of a sector. Loads are
// cut at sectors' edges, so that none is read twice.
DEVICE int starts_mid_sector(uint64_t slot) { return uint32_t(slot) / 16 % 2; }

// Where the `chunk`th 16 channels of an e4m3 key go in a tile.
template <int kRows>
struct UnpackedChunk {
  // Neighbouring lanes fill two panels, and take their halves in opposite orders to use all banks.
  const bool swapped;
  const uint32_t address;

  DEVICE UnpackedChunk(uint32_t tile, unsigned row, unsigned chunk)
      : swapped(chunk / 4 % 2),
        address(TileCursor<kRows>(tile + chunk / 4 * kRows * 128, row, chunk % 4 * 2 + swapped)
                    .address) {}

  // `convert(word, half)` makes a pair of 16-bit numbers from the word's low or high two bytes.
  // `down` moves to a later row, and shares no bit with this one's number.
  template <class Convert>
  DEVICE void store(uint4 bytes, Convert convert, int down = 0) const {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const bool upper = swapped != half;
      const uint32_t low = upper ? bytes.z : bytes.x, high = upper ? bytes.w : bytes.y;
      shared_at<uint4>((address ^ 16 * (half ^ down % 8)) + 128 * down) = {
          convert(low, 0), convert(low, 1), convert(high, 0), convert(high, 1)};
    }
  }
};

// Caps the scores, and hides each key whose bit of `present` is 0.
template <int kBlocks>
DEVICE void mask_absent(float (&s)[kBlocks][4], const score_options &options, uint64_t present) {
  if (options.rewritten) {
    with_cap(options, [&](auto cap) {
#pragma unroll
      for (int i = 0; i < kBlocks * 4; i++) s[i / 4][i % 4] = cap(s[i / 4][i % 4]);
    });
  }
  if (~present << (64 - 8 * kBlocks) == 0) return;
  present >>= lane_id() % 4 * 2;
#pragma unroll
  for (int i = 0; i < kBlocks * 4; i++) {
    if (!(present >> (i / 4 * 8 + i % 2) & 1)) s[i / 4][i % 4] = -kInfinity;
  }
}

#endif
