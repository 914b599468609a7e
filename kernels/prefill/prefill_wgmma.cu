// Prefill for Hopper: the FlashAttention-3 algorithm on TMA and wgmma.
//
// One block stays on each multiprocessor. A single producer thread claims tiles of queries, longest
// first, and streams Q, K and V into shared memory, for the consumers of wgmma_attention/.
//
// Blocks may share a tile, as a cluster. Without a mask, all rows walk the same keys, so a pair
// takes a tile of twice the height, and each key is read once for both. Where few queries have many
// keys, several blocks split the keys, so that the card is filled. Teams of them read Q once and
// add up their results in shared memory, and a second launch merges the teams.
//
// A box that ran past a sequence's end would bring in its neighbour's rows, which may hold NaN. So
// tiles are counted back from the last visible key, and only the earliest can be short. The maps of
// K and V have an extra dimension, one tile long, with the same stride as the tokens; a negative
// coordinate in it makes the hardware fill the start of that tile with zeros.
#include "kernels/prefill/schedule.cuh"
#include "kernels/prefill/wgmma_params.h"
#include "kernels/wgmma_attention/consumer.cuh"

namespace {

constexpr int kProducerRegisters = kConsumers == 2 ? 24 : 32;
constexpr int kConsumerRegisters = kConsumers == 2 ? 240 : 160;

struct Producer {
  const prefill_wgmma_params &p;
  const TensorMap &q_map, &k_map, &v_map;
  Buffers buffers;

  // Fills the ring's next buffer, which must be empty, with a box for each panel. Where several
  // blocks share it, only the one of rank `loader` loads.
  template <int kRows, int kPanels, class AnyRing>
  static DEVICE void load(AnyRing &ring, uint32_t target, const TensorMap &map, int box_rows,
                          int blocks, uint32_t loader, int y, int z, int w) {
    ring.full().arrive_expecting(kPanels * box_rows * 128);
#pragma unroll
    for (int panel = 0; panel < kPanels; panel++, target += kRows * 128) {
      if (blocks == 1) {
        tma_load(target, map, ring.full(), panel * 64, y, z, w);
      } else if (cluster_rank() == loader) {
        tma_multicast(target, map, ring.full(), blocks, panel * 64, y, z, w);
      }
    }
    ring.turn++;
  }

  // The part of `whole` that falls to one of the blocks that share it.
  DEVICE PackedTile share_of(const QueryTile &whole, int share, int &kv_head) const {
    const consumer_params &c = p.consumers;
    const int skipped = c.paired ? share * p.box_tokens : 0, split = c.paired ? 0 : share;
    const int tokens = max(min(whole.rows - skipped, p.box_tokens), 0);
    kv_head = fast_divide(whole.head, p.tiles.group);
    PackedTile tile = {};
    tile.head = whole.head * c.pack.value;
    tile.token = whole.token + skipped;
    tile.position = whole.position + skipped;
    tile.rows = tokens * c.pack.value;
    tile.kv_len = whole.kv_len;
    if (whole.rows > 0) tile.keys = whole.visibility(c.options, 0, whole.rows).any;
    tile.split = split;
    tile.part = split >> c.team / 2;  // divides by 1, 2 or 4
    if (!c.paired) tile.split_keys(p.shares.value, p.split_keys);
    return tile;
  }

  DEVICE void stream(const PackedTile &tile, int kv_head, int kv_token) {
    const KeyRange keys = tile.keys;
    const int readers = 1 + p.consumers.paired;
    const auto load_keys = [&](int key) {
      buffers.k.wait_until_empty();
      load<KEYS, kKBytes / (KEYS * 128)>(buffers.k, buffers.k_tile(), k_map, KEYS, readers, 0,
                                         min(key, 0), kv_head, kv_token + max(key, 0));
    };
    if (keys.count() > 0) load_keys(keys.end - KEYS);
    buffers.q.wait_until_empty();
    buffers.tile() = tile;
    load<ROWS, kQBytes / (ROWS * 128)>(buffers.q, buffers.q_tile(), q_map, p.box_rows,
                                       p.consumers.team, 0, tile.head, tile.token, 0);
#pragma unroll 1
    for (int key = keys.end - KEYS; key + KEYS > keys.begin; key -= KEYS) {
      if (key > keys.begin) load_keys(key - KEYS);
      buffers.v.wait_until_empty();
      load<KEYS, kVBytes / (KEYS * 128)>(buffers.v, buffers.v_tile(), v_map, KEYS, readers, 1,
                                         min(key, 0), kv_head, kv_token + max(key, 0));
    }
  }

  // The blocks of a pair must take the same tiles, so they claim none. All are equally long.
  DEVICE uint32_t next_after(uint32_t index) const {
    return p.consumers.paired ? index + gridDim.x : claim_tile(p.schedule);
  }

  DEVICE void run() {
    for (uint32_t index = blockIdx.x; index < p.schedule.tiles; index = next_after(index)) {
      const int number = fast_divide(index, p.shares);
      const QueryTile whole = tile_at<ROWS>(p.tiles, p.schedule, number, p.tile_tokens);
      if (whole.rows <= 0 && p.consumers.team == 1) continue;  // a team must still meet
      int kv_head;
      const PackedTile tile = share_of(whole, index - number * p.shares.value, kv_head);
      stream(tile, kv_head, whole.kv_token);
    }
    buffers.q.wait_until_empty();
    buffers.tile().rows = kNoMoreTiles;
    buffers.q.full().arrive();
  }
};

// The products read all of Q's buffer, of which a box may fill only a part.
DEVICE void clear_queries() {
  for (int offset = threadIdx.x * 16; offset < kQBytes; offset += kThreads * 16) {
    shared_at<uint4>(Buffers().q_tile() + offset) = {};
  }
  fence_for_async_units();
}

template <class T>
DEVICE void prefill(const prefill_wgmma_params &p, const TensorMap &q_map, const TensorMap &k_map,
                    const TensorMap &v_map) {
  const bool paired = p.consumers.paired, in_team = p.consumers.team > 1;
  if (p.box_rows < ROWS) clear_queries();
  if (threadIdx.x == 0) {
    Buffers().init(1, paired ? 2 * kConsumerWarps : kConsumerWarps);
    fence_for_async_units();
  }
  if (paired || in_team) {
    cluster_sync();
  } else {
    __syncthreads();
  }
  const int warp = warp_id();
  if (warp < 4) {
    shrink_registers<kProducerRegisters>();
    if (warp == 0 && is_elected()) Producer{p, q_map, k_map, v_map}.run();
    __syncwarp();
    if (in_team) wait_for_team();
  } else {
    grow_registers<kConsumerRegisters>();
    Consumer<T, false>{p.consumers, warp - 4}.run();
  }
  if (paired) cluster_sync();  // until then, the other block may still arrive at these barriers
}

}  // namespace

#define PREFILL_WGMMA_ENTRY(name, T)                                                         \
  extern "C" __global__ void __launch_bounds__(kThreads, 1)                                  \
      name(const __grid_constant__ TensorMap q_map, const __grid_constant__ TensorMap k_map, \
           const __grid_constant__ TensorMap v_map, const prefill_wgmma_params p) {          \
    prefill<T>(p, q_map, k_map, v_map);                                                      \
  }

PREFILL_WGMMA_ENTRY(prefill_wgmma_f16, F16)
PREFILL_WGMMA_ENTRY(prefill_wgmma_bf16, BF16)
