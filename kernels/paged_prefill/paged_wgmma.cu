// Prefill over a paged cache, for Hopper: one launch for single tokens and long chunks alike.
//
// The consumers are those of the dense kernel, and one block stays on each multiprocessor. All the
// query heads of a KV head share a tile, so a single token reads its keys once, as decode does.
//
// The whole producer warpgroup loads, a thread for each key. A tile of keys that lies within the
// sequence comes by TMA, a box for each piece of a page. The others go through row_loader.cuh:
// those that reach slots past the length, which may hold NaN, or pages behind a window, which may
// be gone; and all tiles of e4m3, or of pages that are no multiple of 8.
#include "kernels/paged_prefill/row_loader.cuh"
#include "kernels/paged_prefill/wgmma_piece.cuh"
#include "kernels/wgmma_attention/consumer.cuh"

namespace {

static_assert(ROWS == kWarpgroupThreads && KEYS <= kWarpgroupThreads);
constexpr int kProducerRegisters = 56, kConsumerRegisters = 224;

// One piece's keys, as this thread sees them: it has one row of each tile.
template <class T>
struct KeyLoader {
  const paged_wgmma_params &p;
  const int sequence, kv_head;
  const KeyRange readable;

  static constexpr int kNoPage = -1;

  DEVICE int page_at(int tile_key) const {
    const int key = tile_key + own_row();
    if (own_row() >= KEYS || !readable.covers(key, 1)) return kNoPage;
    return load_global<int>(view_at(p.page_table, sequence, 0, 0) +
                            4ll * fast_divide(key, p.page_size));
  }

  DEVICE int slot_at(int tile_key) const {
    const int key = tile_key + own_row();
    return key - fast_divide(key, p.page_size) * p.page_size.value;
  }

  DEVICE uint64_t address(const tensor_view &cache, int tile_key, int page) const {
    return page == kNoPage ? 0 : view_at(cache, page, slot_at(tile_key), kv_head);
  }

  // Loads that pass through registers are too few to hide the memory's latency.
  DEVICE void prefetch(int tile_key, int page) const {
    if (page == kNoPage) return;
    const auto row = [&](const tensor_view &cache, int bytes) {
#pragma unroll 1
      for (int line = 0; line < bytes; line += 128) {
        asm volatile("prefetch.global.L2 [%0];" ::"l"(address(cache, tile_key, page) + line));
      }
    };
    row(p.k, p.head_dim);
    row(p.v, p.consumers.v_dim);
  }

  // The thread of a box's first row loads it.
  template <int kChannels>
  DEVICE void load_boxes(uint32_t tile, const TensorMap &map, int tile_key, int page,
                         Mbarrier full) const {
    if (page == kNoPage || own_row() & (p.box_rows - 1)) return full.arrive();
    fence_for_async_units();  // threads may have written this buffer before
    full.arrive_expecting(p.box_rows * 2 * kChannels);
#pragma unroll
    for (int channel = 0; channel < kChannels; channel += 64) {
      tma_load(tile + channel * 2 * KEYS + own_row() * 128, map, full, channel, slot_at(tile_key),
               kv_head, page);
    }
  }

  template <int kChannels>
  DEVICE void load(Ring<STAGES> &ring, uint32_t tile, const tensor_view &cache,
                   const TensorMap &map, int channels, int tile_key, int page) const {
    ring.wait_until_empty();
    if (p.box_rows > 0 && readable.covers(tile_key, KEYS)) {
      load_boxes<kChannels>(tile, map, tile_key, page, ring.full());
    } else if (p.e4m3) {
      widen_rows<T, KEYS, kChannels>(tile, address(cache, tile_key, page), channels, ring.full());
    } else {
      copy_rows<KEYS, kChannels>(tile, address(cache, tile_key, page), channels, ring.full());
    }
    __syncwarp();
    ring.turn++;
  }
};

template <class T>
struct Producer {
  const paged_wgmma_params &p;
  const TensorMap &k_map, &v_map;
  Buffers buffers;
  uint32_t claims = 0;

  // Answers alternate between two places, so that one barrier does.
  DEVICE uint32_t claim() {
    if (gridDim.x == p.pieces) return p.pieces;
    uint32_t &answer = shared_at<uint32_t>(shared_base() + kSpareOffset + claims++ % 2 * 4);
    if (threadIdx.x == 0)
      answer = gridDim.x + atomicAdd(reinterpret_cast<uint32_t *>(p.counter), 1);
    barrier_sync(kFirstFreeBarrier, kWarpgroupThreads);
    return answer;
  }

  DEVICE void load_queries(const PackedTile &tile) {
    buffers.q.wait_until_empty();
    if (threadIdx.x == 0) buffers.tile() = tile;
    const uint64_t address = own_row() < tile.rows ? tile.at(p.consumers, p.q, own_row()) : 0;
    copy_rows<ROWS, HEAD_DIM>(buffers.q_tile(), address, p.head_dim, buffers.q.full());
    buffers.q.turn++;
  }

  // K runs a tile ahead of V, as the consumers do, and the pages are looked up a tile ahead of K.
  DEVICE void stream(const Piece &piece) {
    const KeyRange keys = piece.tile.keys;
    const KeyLoader<T> loader{p, piece.sequence, piece.kv_head, {keys.begin, piece.tile.kv_len}};
    int k_page = loader.page_at(keys.end - KEYS), v_page = loader.kNoPage;
    load_queries(piece.tile);
    if (keys.count() == 0) return;
#pragma unroll 1
    for (int key = keys.end - KEYS; key + 2 * KEYS > keys.begin; key -= KEYS) {
      const int next_page = loader.page_at(key - KEYS);
      if (key + KEYS > keys.begin) {
        loader.template load<HEAD_DIM>(buffers.k, buffers.k_tile(), p.k, k_map, p.head_dim, key,
                                       k_page);
      }
      if (p.e4m3) loader.prefetch(key - KEYS, next_page);
      if (key + KEYS < keys.end) {
        loader.template load<V_DIM>(buffers.v, buffers.v_tile(), p.v, v_map, p.consumers.v_dim,
                                    key + KEYS, v_page);
      }
      v_page = k_page;
      k_page = next_page;
    }
  }

  // The merge passes over a part whose log-sum-exp is -inf, so an empty one writes nothing else.
  DEVICE void dismiss(const PackedTile &tile) const {
    if (int(threadIdx.x) >= tile.rows) return;
    const consumer_params &c = p.consumers;
    store_global<float>(tile.at(c, c.lse, threadIdx.x) + 4ll * tile.part, -kInfinity);
  }

  DEVICE void run() {
    for (uint32_t index = blockIdx.x; index < p.pieces; index = claim()) {
      const Piece piece(p, index);
      if (piece.tile.rows <= 0) continue;
      if (piece.tile.split > 0 && piece.tile.keys.count() == 0) {
        dismiss(piece.tile);
      } else {
        stream(piece);
      }
    }
    buffers.q.wait_until_empty();
    if (threadIdx.x == 0) buffers.tile().rows = kNoMoreTiles;
    buffers.q.full().arrive();
    copy_commit();
    copy_wait<0>();  // a thread must not end with copies in flight
  }
};

template <class T>
DEVICE void paged_prefill(const paged_wgmma_params &p, const TensorMap &k_map,
                          const TensorMap &v_map) {
  if (threadIdx.x == 0) {
    Buffers().init(kWarpgroupThreads, kConsumerWarps);
    fence_for_async_units();
  }
  __syncthreads();
  const int warp = warp_id();
  if (warp < 4) {
    shrink_registers<kProducerRegisters>();
    Producer<T>{p, k_map, v_map}.run();
  } else {
    grow_registers<kConsumerRegisters>();
    Consumer<T, true>{p.consumers, warp - 4}.run();
  }
}

}  // namespace

#define PAGED_WGMMA_ENTRY(name, T)                                                           \
  extern "C" __global__ void __launch_bounds__(kThreads, 1)                                  \
      name(const __grid_constant__ TensorMap k_map, const __grid_constant__ TensorMap v_map, \
           const paged_wgmma_params p) {                                                     \
    paged_prefill<T>(p, k_map, v_map);                                                       \
  }

PAGED_WGMMA_ENTRY(paged_wgmma_f16, F16)
PAGED_WGMMA_ENTRY(paged_wgmma_bf16, BF16)
