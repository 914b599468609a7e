// The producer for the packed cache. Shared memory has no room for raw keys, so they wait in
// registers: as each chunk of one half is unpacked, its register is refilled for the next half.
//
// Two sectors of a slot can serve two parts. One has the scales, with the chunk after them or, if
// the slot starts mid-sector, the one before. In such a slot, another has the last chunk of the
// left half and the first of the right. The pair of lanes that keeps a key loads these for both
// parts.
#ifndef KERNELS_SPARSE_MLA_GATHER_PACKED_CUH
#define KERNELS_SPARSE_MLA_GATHER_PACKED_CUH

#include "kernels/sparse_mla/gather.cuh"

// Multiplies two e4m3 numbers by a scale, in f32, and rounds them to bf16.
struct Scaling {
  float scale;

  DEVICE uint32_t operator()(uint32_t word, int half) const {
    float low, high;
    asm("{.reg .b32 pair; .reg .b16 l, h; cvt.rn.f16x2.e4m3x2 pair, %2; mov.b32 {l, h}, pair;\n"
        "cvt.f32.f16 %0, l; cvt.f32.f16 %1, h;}"
        : "=f"(low), "=f"(high)
        : "h"(uint16_t(word >> 16 * half)));
    return BF16::pack(low * scale, high * scale);
  }
};

class PackedGather {
  // A step takes one half of two keys: a chunk for each lane.
  static constexpr int kHalfChunks = kHalfChannels / 16, kSteps = 8;
  const int second = lane_id() % 2;  // of its pair
  WarpKeys keys;
  uint4 raw[kSteps] = {};  // an absent key leaves old bytes here, which its scale of 0 cancels
  uint4 middle, by_scales;
  uint32_t present, shifted;  // a bit for each lane: it has a key; that starts mid-sector

  static DEVICE int chunk_in(int part) { return kHalfChunks * part + lane_id() % 16; }

  // These two turn a bit for each lane into bit 4 * step for each step of this lane.
  static DEVICE uint32_t by_step(uint32_t lanes) { return lanes >> lane_id() / 16 * 2; }
  DEVICE uint32_t left_to_the_pair(int part) const {
    const int chunk = chunk_in(part);
    return chunk % kHalfChunks == kHalfChunks - 1 || chunk == kHalfChunks ? by_step(shifted) : 0;
  }

  DEVICE uint32_t steps_to_load(int part) const {
    return by_step(present) & ~left_to_the_pair(part);
  }

  DEVICE void load_step(int step, int part, uint32_t wanted) {
    const uint64_t slot = keys.slot_of(2 * step + recomputed(lane_id() / 16));
    if (wanted >> 4 * step & 1) raw[step] = load_global<uint4>(slot + 16 * chunk_in(part));
  }

  DEVICE void move_to(int tile) {
    keys.move_to(tile);
    const int shift = starts_mid_sector(keys.slot);
    present = __ballot_sync(kAllLanes, keys.slot != 0);
    shifted = __ballot_sync(kAllLanes, shift);
    middle = by_scales = {};
    if (shift) middle = load_global<uint4>(keys.slot + 16 * (kHalfChunks - 1 + second));
    if (keys.slot) by_scales = load_global<uint4>(keys.slot + 16 * (kScalesChunk - shift + second));
  }

  DEVICE bool is_shifted() const { return starts_mid_sector(keys.slot); }

  DEVICE void copy_rotary(int tile) const {
    const uint32_t buffer = buffer_of(tile, kRotary);
    wait_until_empty(tile, kRotary);
    if (second && keys.slot && !is_shifted()) {
      shared_at<uint4>(TileCursor<KEYS>(buffer, keys.row_of(lane_id() / 2), 0).address) = by_scales;
    }
    keys.copy_each(buffer, [](RowCopier<KEYS> copier, uint64_t slot, bool valid) {
      const bool stored = copier.offset == 0 && valid && !starts_mid_sector(slot);
      if (!stored) copier.copy<128>(0, slot + 16 * kRotaryChunk, 128, valid);
    });
    arrive_after_copies(panel_full(tile, kRotary));
  }

  // The pair's lanes each get one of the two scales of that half of their key.
  DEVICE float scale_of(int part) const {
    const int holder = lane_id() - second + is_shifted();
    const uint32_t low = __shfl_sync(kAllLanes, part ? by_scales.z : by_scales.x, holder);
    const uint32_t high = __shfl_sync(kAllLanes, part ? by_scales.w : by_scales.y, holder);
    return __uint_as_float(second ? high : low);
  }

  // Each of these chunks happens to take the scale that the pair's other lane has.
  DEVICE void unpack_shared_sectors(int tile, int part, float scale) const {
    const Scaling others = {__shfl_xor_sync(kAllLanes, scale, 1)};
    if (!is_shifted() || (part == kLeft && second)) return;
    const bool last = part == kRight && !second;
    UnpackedChunk<KEYS>(buffer_of(tile, kLeft), keys.row_of(lane_id() / 2),
                        last ? kScalesChunk - 1 : kHalfChunks - 1 + second)
        .store(last ? by_scales : middle, others);
  }

  // The owner's half comes first. The next tile's owner is the other, so it starts with the same
  // half that this one ends with.
  template <bool kOwners>
  DEVICE void fill_half(int tile) {
    const int part = kOwners ? tile % 2 : 1 - tile % 2;
    const float scale = scale_of(part);
    const uint32_t done = left_to_the_pair(part);
    wait_until_empty(tile, part);
    if (kOwners) keys.announce(tile);
    unpack_shared_sectors(tile, part, scale);
    if (!kOwners) move_to(tile + 1);
    const int next = 1 - tile % 2;
    const uint32_t wanted = steps_to_load(next);
    const UnpackedChunk<KEYS> target(buffer_of(tile, kLeft), keys.row_of(lane_id() / 16),
                                     chunk_in(part));
#pragma unroll
    for (int step = 0; step < kSteps; step++) {
      const Scaling own = {__shfl_sync(kAllLanes, scale, 4 * step + recomputed(lane_id() / 8))};
      if (!(done >> 4 * step & 1)) target.store(raw[step], own, 2 * step);
      load_step(step, next, wanted);
    }
    panel_full(tile, part).warp_arrive();
  }

 public:
  DEVICE explicit PackedGather(const DecodeBlock &block) : keys(block) {}

  DEVICE void run(int tiles) {
    move_to(0);
#pragma unroll
    for (int step = 0; step < kSteps; step++) load_step(step, kLeft, steps_to_load(kLeft));
#pragma unroll 1
    for (int tile = 0; tile < tiles; tile++) {
      copy_rotary(tile);
      fill_half<true>(tile);
      fill_half<false>(tile);
    }
    copy_commit();
    copy_wait<0>();
  }
};

#endif
