// The shared memory of prefill_backward_wgmma, and the producer that fills it.
//
// A box that ran past a sequence's start would bring in its neighbour's rows, which may hold NaN.
// So each map has an extra dimension, one tile long, in which a negative coordinate gives zeros.
#ifndef KERNELS_PREFILL_BACKWARD_WGMMA_BUFFERS_CUH
#define KERNELS_PREFILL_BACKWARD_WGMMA_BUFFERS_CUH

#include "kernels/common/tma.cuh"
#include "kernels/prefill_backward/tiles.cuh"

struct Buffers {
  static constexpr int kKBytes = tile_bytes(KEYS, 2 * HEAD_DIM);
  static constexpr int kQOffset = kKBytes + tile_bytes(KEYS, 2 * V_DIM);
  static constexpr int kQBytes = tile_bytes(ROWS, 2 * HEAD_DIM);
  static constexpr int kStageBytes = kQBytes + tile_bytes(ROWS, 2 * V_DIM);
  static constexpr int kDsOffset = kQOffset + STAGES * kStageBytes;
  static constexpr int kDsBytes = tile_bytes(KEYS, 2 * ROWS);
  static constexpr int kTermsOffset = kDsOffset + backward_wgmma_exchange_bytes(ROWS, KEYS, SLICES);
  static constexpr int kTermsBytes = 8 * ROWS;
  static constexpr int kRingOffset = kTermsOffset + STAGES * kTermsBytes;
  static constexpr int kKeysOffset = kRingOffset + Ring<STAGES>::kBytes;
  static_assert(kKeysOffset + 12 <=
                backward_wgmma_shared_bytes(HEAD_DIM, V_DIM, ROWS, KEYS, SLICES, STAGES));

  Ring<STAGES> queries{shared_base() + kRingOffset};

  DEVICE uint32_t k() const { return shared_base(); }
  DEVICE uint32_t v() const { return shared_base() + kKBytes; }
  DEVICE uint32_t q() const { return shared_base() + kQOffset + queries.stage() * kStageBytes; }
  DEVICE uint32_t dout() const { return q() + kQBytes; }
  DEVICE uint32_t terms() const {
    return shared_base() + kTermsOffset + queries.stage() * kTermsBytes;
  }
  // Steps use two copies in turn, so one barrier a step is enough.
  DEVICE uint32_t ds() const { return shared_base() + kDsOffset + queries.turn % 2 * kDsBytes; }
  // P and the pieces of dQ share a place, since a shape has only one of them.
  DEVICE uint32_t weights() const { return ds() + 2 * kDsBytes; }
  DEVICE uint32_t dq_pieces() const { return shared_base() + kDsOffset + 2 * kDsBytes; }
  DEVICE Mbarrier keys_here() const { return {shared_base() + kKeysOffset}; }
  DEVICE uint32_t ticket() const { return shared_base() + kKeysOffset + 8; }
};

struct Maps {
  const TensorMap &q, &k, &v, &dout;
};

// Loads a sequence's rows from `first`, which may be negative, a panel at a time.
template <int kRows, int kDim>
DEVICE void load_rows(uint32_t tile, const TensorMap &map, Mbarrier arrived, int token, int first,
                      int head) {
#pragma unroll
  for (int channel = 0; channel < kDim; channel += 64) {
    tma_load(tile + channel * 2 * kRows, map, arrived, channel, min(first, 0), head,
             token + max(first, 0));
  }
}

DEVICE void load_bytes(uint32_t target, uint64_t source, int bytes, Mbarrier arrived) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::
          "r"(target),
      "l"(source), "r"(bytes), "r"(arrived.address)
      : "memory");
}

// One thread runs it.
DEVICE void produce(const backward_params &p, const KeyTile<ROWS, KEYS> &keys, const Maps &maps) {
  if (!keys.has(keys.first())) return;
  const Sequence &sequence = keys.sequence;
  Buffers buffers;
  const Mbarrier here = buffers.keys_here();
  here.arrive_expecting(Buffers::kQOffset);
  load_rows<KEYS, HEAD_DIM>(buffers.k(), maps.k, here, sequence.kv_token, keys.key, keys.kv_head);
  load_rows<KEYS, V_DIM>(buffers.v(), maps.v, here, sequence.kv_token, keys.key, keys.kv_head);
#pragma unroll 1
  for (QueryTile tile = keys.first(); keys.has(tile); tile = keys.after(tile)) {
    const int first = tile.first_query(sequence, ROWS);
    const uint64_t terms = tile.row_terms(p, sequence, ROWS);
    const Mbarrier full = buffers.queries.full();
    buffers.queries.wait_until_empty();
    full.arrive_expecting(Buffers::kStageBytes + Buffers::kTermsBytes);
    load_bytes(buffers.terms(), terms, Buffers::kTermsBytes, full);
    load_rows<ROWS, HEAD_DIM>(buffers.q(), maps.q, full, sequence.q_token, first, tile.head);
    load_rows<ROWS, V_DIM>(buffers.dout(), maps.dout, full, sequence.q_token, first, tile.head);
    buffers.queries.turn++;
  }
}

#endif
