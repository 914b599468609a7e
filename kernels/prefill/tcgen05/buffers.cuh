// What the warps of prefill_tcgen05 share: where each tile lies in shared and in tensor memory, and
// the barriers by which they hand them on.
#ifndef KERNELS_PREFILL_TCGEN05_BUFFERS_CUH
#define KERNELS_PREFILL_TCGEN05_BUFFERS_CUH

#include "kernels/common/blackwell/tcgen05.cuh"
#include "kernels/prefill/rows.cuh"
#include "kernels/prefill/tcgen05/params.h"

constexpr int kHalfRows = kTensorLanes, kGroupWarps = kWarpgroupThreads / 32;
static_assert(ROWS == 2 * kHalfRows && kHalfRows == TCGEN05_BOX_ROWS);

// K and V pass through one ring of equal slots, so that no room is lost where K is the wider. A
// slot holds 64 channels of a tile of K, or as many keys of V as fit.
constexpr int kKeySlots = (HEAD_DIM + 63) / 64, kValueSlots = (V_DIM + 63) / 64;
constexpr int kSlotValues = KEYS / kValueSlots;
static_assert(STAGES >= kKeySlots + kValueSlots);

// The weights are handed over in parts, so that P V starts before the softmax has ended.
constexpr int kParts = 2, kPartKeys = KEYS / kParts;

// Offsets in shared memory.
constexpr int kQHalfBytes = tile_bytes(kHalfRows, 2 * HEAD_DIM);
constexpr int kSlotsOffset = 2 * kQHalfBytes;
constexpr int kFactorsOffset = kSlotsOffset + STAGES * TCGEN05_SLOT_BYTES;
constexpr int kHalvesOffset = kFactorsOffset + ROWS * sizeof(float);
constexpr int kHalfBarrierBytes = 2 * Ring<1>::kBytes + 8 * (1 + kParts);
constexpr int kSlotRingOffset = kHalvesOffset + 2 * kHalfBarrierBytes;
constexpr int kTileRingOffset = kSlotRingOffset + Ring<STAGES>::kBytes;
constexpr int kTilesOffset = kTileRingOffset + Ring<2>::kBytes;
constexpr int kTensorAddressOffset = kTilesOffset + 2 * sizeof(QueryTile);
static_assert(kTensorAddressOffset + 4 <= prefill_tcgen05_shared_bytes(HEAD_DIM, ROWS, STAGES));

DEVICE uint32_t tensor_base() { return shared_at<uint32_t>(shared_base() + kTensorAddressOffset); }

// The tiles of queries, on their way from the loading thread to everyone else. One with no rows
// ends the block.
struct TileQueue : Ring<2> {
  DEVICE TileQueue() : Ring{shared_base() + kTileRingOffset} {}
  DEVICE QueryTile &tile() const {
    return shared_at<QueryTile>(shared_base() + kTilesOffset + stage() * sizeof(QueryTile));
  }

  DEVICE void put(const QueryTile &next) {
    wait_until_empty();
    tile() = next;
    full().arrive();
    turn++;
  }

  // By a whole warp, or else by the only thread of its warp that works.
  template <bool kWholeWarp>
  DEVICE QueryTile take() {
    wait_until_full();
    const QueryTile next = tile();
    kWholeWarp ? empty().warp_arrive() : empty().arrive();
    turn++;
    return next;
  }
};

template <class T>
struct Slots : Ring<STAGES> {
  using Keys = SharedTile<T, KEYS, 64>;
  using Values = SharedTile<T, kSlotValues, V_DIM>;
  static_assert(Keys::kBytes == TCGEN05_SLOT_BYTES && Values::kBytes == TCGEN05_SLOT_BYTES);

  DEVICE Slots() : Ring{shared_base() + kSlotRingOffset} {}
  DEVICE uint32_t address() const {
    return shared_base() + kSlotsOffset + stage() * TCGEN05_SLOT_BYTES;
  }
  DEVICE Slots ahead(int count) const {
    Slots later = *this;
    later.turn += count;
    return later;
  }
};

// What belongs to 128 of a tile's queries.
template <class T>
struct Half {
  const int index;
  const uint32_t tensor_memory;
  Ring<1> q_ring{shared_base() + kHalvesOffset + index * kHalfBarrierBytes};
  // Full after the last P V, and once the softmax has written the factors.
  Ring<1> out_ring{q_ring.barriers + q_ring.kBytes};
  uint32_t steps = 0;  // the tiles of keys so far, and so the phase of the next two

  DEVICE Mbarrier scores_ready() const { return {out_ring.barriers + out_ring.kBytes}; }
  DEVICE Mbarrier weights_ready(int part) const { return {scores_ready().address + 8 + 8 * part}; }

  DEVICE void init() const {
    q_ring.init(1);
    out_ring.full().init(1 + kGroupWarps);
    out_ring.empty().init(kGroupWarps);
    scores_ready().init(1);
#pragma unroll
    for (int part = 0; part < kParts; part++) weights_ready(part).init(kGroupWarps);
  }

  DEVICE SharedTile<T, kHalfRows, HEAD_DIM> q() const {
    return {shared_base() + index * kQHalfBytes};
  }
  // What a row of the output is to be multiplied by.
  DEVICE float &factor(int row) const {
    return shared_at<float>(shared_base() + kFactorsOffset + 4 * (index * kHalfRows + row));
  }

  // The scores and the outputs fill tensor memory, so the weights replace their scores.
  static_assert(2 * (KEYS + V_DIM) <= kTensorColumns);
  DEVICE TensorTile<float, KEYS> scores() const { return {tensor_memory + index * KEYS}; }
  DEVICE TensorTile<T, KEYS> weights() const { return {scores().address}; }
  DEVICE TensorTile<float, V_DIM> out() const { return {tensor_memory + 2 * KEYS + index * V_DIM}; }

  // The keys that any of its queries sees. It skips the tiles of keys that do not meet them.
  DEVICE KeyRange keys_seen(const QueryTile &tile, const score_options &options) const {
    const KeyRange any = tile.visibility(options, index * kHalfRows, kHalfRows).any;
    const bool sees = index * kHalfRows < tile.rows && any.count() > 0;
    return sees ? any : KeyRange{INT32_MAX, 0};
  }
};

#endif
