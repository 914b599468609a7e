// A block's warpgroups, and the shared memory through which its producer feeds its consumers.
#ifndef KERNELS_WGMMA_ATTENTION_BUFFERS_CUH
#define KERNELS_WGMMA_ATTENTION_BUFFERS_CUH

#include "kernels/common/tma.cuh"
#include "kernels/wgmma_attention/packed_tile.cuh"

constexpr int kConsumers = ROWS / 64, kConsumerWarps = 4 * kConsumers;
constexpr int kThreads = WARPS * 32;
static_assert(kThreads == (kConsumers + 1) * kWarpgroupThreads);

constexpr int kQBytes = tile_bytes(ROWS, 2 * HEAD_DIM);
constexpr int kKBytes = tile_bytes(KEYS, 2 * HEAD_DIM);
constexpr int kVBytes = tile_bytes(KEYS, 2 * V_DIM);
constexpr int kRingsOffset = kQBytes + STAGES * (kKBytes + kVBytes);
constexpr int kTilesOffset = kRingsOffset + Ring<1>::kBytes + 2 * Ring<STAGES>::kBytes;
constexpr int kSpareOffset = kTilesOffset + 2 * sizeof(PackedTile);  // 8 bytes for the producer
static_assert(kSpareOffset + 8 <=
              wgmma_attention_shared_bytes(HEAD_DIM, V_DIM, ROWS, KEYS, STAGES));

constexpr int kNoMoreTiles = -1;  // as a tile's rows

struct Buffers {
  Ring<1> q{shared_base() + kRingsOffset};
  Ring<STAGES> k{q.barriers + q.kBytes}, v{k.barriers + k.kBytes};

  DEVICE uint32_t q_tile() const { return shared_base(); }
  DEVICE uint32_t k_tile() const { return shared_base() + kQBytes + k.stage() * kKBytes; }
  DEVICE uint32_t v_tile() const {
    return shared_base() + kQBytes + STAGES * kKBytes + v.stage() * kVBytes;
  }

  // Travels with Q. There are two, so that consumers need not hold one in registers: they have
  // stored its results before they release the next Q.
  DEVICE PackedTile &tile() const {
    return shared_at<PackedTile>(shared_base() + kTilesOffset + q.turn % 2 * sizeof(PackedTile));
  }

  // `fillers` threads arrive for each buffer that is filled. `key_readers` warps release K and V.
  DEVICE void init(int fillers, int key_readers) const {
    init_ring(q, fillers, kConsumerWarps);
    init_ring(k, fillers, key_readers);
    init_ring(v, fillers, key_readers);
  }

 private:
  template <int kStages>
  static DEVICE void init_ring(Ring<kStages> ring, int fillers, int readers) {
#pragma unroll
    for (; ring.turn < kStages; ring.turn++) {
      ring.full().init(fillers);
      ring.empty().init(readers);
    }
  }
};

#endif
