// The producers of sparse_mla_wgmma. Each of their four warps gathers 16 keys of every tile, and a
// pair of its lanes keeps each key's address.
#ifndef KERNELS_SPARSE_MLA_GATHER_CUH
#define KERNELS_SPARSE_MLA_GATHER_CUH

#include "kernels/mla/buffers.cuh"
#include "kernels/sparse_mla/selected.cuh"

static_assert(KEYS == 64);

// A bit for each key of the tile. It arrives with the owner's half.
DEVICE uint32_t present_bits(unsigned tile) {
  static_assert(8 * STAGES <= MLA_WGMMA_NOTE_BYTES);
  return shared_base() + kNoteOffset + 8 * (tile % STAGES);
}

// One arrival for the warp, which also holds the phase open until its copies so far have landed.
DEVICE void arrive_after_copies(Mbarrier full) {
  asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(full.address) : "memory");
  full.warp_arrive();
}

class WarpKeys {
  const DecodeBlock &block;
  int upcoming = look_up(0);  // the index is loaded a tile before it is needed

  DEVICE int look_up(int tile) const {
    return index_at(block, block.keys.begin + tile * KEYS + threadIdx.x / 2);
  }

 public:
  uint64_t slot;  // this lane's key; 0 for none

  DEVICE explicit WarpKeys(const DecodeBlock &block) : block(block) {}

  DEVICE void move_to(int tile) {
    slot = upcoming < 0 ? 0 : slot_address(block.p, upcoming);
    upcoming = look_up(tile + 1);
  }

  DEVICE uint64_t slot_of(int key) const { return __shfl_sync(kAllLanes, slot, 2 * key); }
  static DEVICE int row_of(int key) { return unsigned(recomputed(threadIdx.x)) / 32 * 16 + key; }

  DEVICE void announce(int tile) const {
    const uint16_t bits = __ballot_sync(kAllLanes, slot_of(lane_id() % 16) != 0);
    if (lane_id() == 0) shared_at<uint16_t>(present_bits(tile) + threadIdx.x / 32 * 2) = bits;
  }

  // Calls body(copier, address, valid) with eight lanes on each key.
  template <class Body>
  DEVICE void copy_each(uint32_t buffer, Body body) const {
#pragma unroll
    for (int first = 0; first < 16; first += 4) {
      const uint64_t source = slot_of(first + lane_id() / 8);
      body(RowCopier<KEYS>(buffer, 8 * row_of(first) + lane_id()), source ? source : block.p.k.data,
           source != 0);
    }
  }
};

// From a 16-bit cache, with cp.async: TMA would need a load for each 128 bytes.
DEVICE void gather(const DecodeBlock &block) {
  WarpKeys keys(block);
#pragma unroll 1
  for (int tile = 0; tile < block.tiles(KEYS); tile++) {
    keys.move_to(tile);
    const auto copy = [&](int part, auto copy_row) {
      const int offset = 2 * kHalfChannels * part;
      wait_until_empty(tile, part);
      if (part == tile % 2) keys.announce(tile);
      keys.copy_each(buffer_of(tile, part), [&](RowCopier<KEYS> copier, uint64_t slot, bool valid) {
        copy_row(copier, slot + offset, 2 * block.p.head_dim - offset, valid);
      });
      arrive_after_copies(panel_full(tile, part));
    };
    const auto rotary = [](RowCopier<KEYS> to, auto... from) { to.copy<128>(0, from...); };
    const auto half = [](RowCopier<KEYS> to, auto... from) {
      to.copy<2 * kHalfChannels>(0, from...);
    };
    copy(kRotary, rotary);
    copy(tile % 2, half);
    copy(1 - tile % 2, half);
  }
  copy_commit();
  copy_wait<0>();
}

#endif
