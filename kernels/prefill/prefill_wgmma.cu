// Prefill for Hopper: the FlashAttention-3 algorithm on TMA and wgmma.
//
// One block stays on each multiprocessor. A single producer thread claims tiles of queries, longest
// first, and streams Q, K and V into shared memory. Each consumer warpgroup owns 64 queries. It
// starts Q K^T for one tile of keys and P V for the previous one together, and does the softmax
// while P V runs. The consumers also take turns at starting their products, so one's softmax hides
// behind another's.
//
// A box that ran past a sequence's end would bring in its neighbour's rows, which may hold NaN. So
// tiles are counted back from the last visible key, and only the earliest can be short. The maps of
// K and V have an extra dimension, one tile long, with the same stride as the tokens; a negative
// coordinate in it makes the hardware fill the start of that tile with zeros.
#include "kernels/common/tma.cuh"
#include "kernels/common/wgmma.cuh"
#include "kernels/prefill/schedule.cuh"

namespace {

constexpr int kConsumers = ROWS / 64;
constexpr int kThreads = WARPS * 32;
static_assert(kThreads == (kConsumers + 1) * kWarpgroupThreads);
constexpr int kProducerRegisters = kConsumers == 2 ? 24 : 32;
constexpr int kConsumerRegisters = kConsumers == 2 ? 240 : 160;

constexpr int kQBytes = tile_bytes(ROWS, 2 * HEAD_DIM);
constexpr int kKBytes = tile_bytes(KEYS, 2 * HEAD_DIM);
constexpr int kVBytes = tile_bytes(KEYS, 2 * V_DIM);
constexpr int kRingsOffset = kQBytes + STAGES * (kKBytes + kVBytes);
constexpr int kTileOffset = kRingsOffset + Ring<1>::kBytes + 2 * Ring<STAGES>::kBytes;
static_assert(kTileOffset + sizeof(QueryTile) <=
              prefill_wgmma_shared_bytes(HEAD_DIM, V_DIM, ROWS, KEYS, STAGES));

struct Buffers {
  Ring<1> q{shared_base() + kRingsOffset};
  Ring<STAGES> k{q.barriers + q.kBytes}, v{k.barriers + k.kBytes};

  DEVICE uint32_t q_tile() const { return shared_base(); }
  DEVICE uint32_t k_tile() const { return shared_base() + kQBytes + k.stage() * kKBytes; }
  DEVICE uint32_t v_tile() const {
    return shared_base() + kQBytes + STAGES * kKBytes + v.stage() * kVBytes;
  }
  // Travels with Q. A tile with no rows ends the block.
  DEVICE QueryTile &tile() const { return shared_at<QueryTile>(shared_base() + kTileOffset); }
};

// Fills the ring's next buffer, which must be empty, a panel at a time.
template <int kRows, int kBytes, class AnyRing>
DEVICE void load(AnyRing &ring, uint32_t target, const TensorMap &map, int y, int z, int w) {
  ring.full().arrive_expecting(kBytes);
#pragma unroll
  for (int panel = 0; panel < kBytes / (kRows * 128); panel++) {
    tma_load(target + panel * kRows * 128, map, ring.full(), panel * 64, y, z, w);
  }
  ring.turn++;
}

DEVICE void produce(const prefill_params &p, const prefill_schedule &schedule,
                    const TensorMap &q_map, const TensorMap &k_map, const TensorMap &v_map) {
  Buffers buffers;
  for (uint32_t index = blockIdx.x; index < schedule.tiles; index = claim_tile(schedule)) {
    const QueryTile tile = tile_at<ROWS>(p, schedule, index);
    if (tile.rows <= 0) continue;
    const int kv_head = fast_divide(tile.head, p.group);
    const KeyRange keys = tile.visibility(p.options, 0, ROWS).any;
    const auto load_keys = [&](int key) {
      buffers.k.wait_until_empty();
      load<KEYS, kKBytes>(buffers.k, buffers.k_tile(), k_map, min(key, 0), kv_head,
                          tile.kv_token + max(key, 0));
    };
    if (keys.count() > 0) load_keys(keys.end - KEYS);
    buffers.q.wait_until_empty();
    buffers.tile() = tile;
    load<ROWS, kQBytes>(buffers.q, buffers.q_tile(), q_map, tile.token, tile.head, 0);
#pragma unroll 1
    for (int key = keys.end - KEYS; key + KEYS > keys.begin; key -= KEYS) {
      if (key > keys.begin) load_keys(key - KEYS);
      buffers.v.wait_until_empty();
      load<KEYS, kVBytes>(buffers.v, buffers.v_tile(), v_map, min(key, 0), kv_head,
                          tile.kv_token + max(key, 0));
    }
  }
  buffers.q.wait_until_empty();
  buffers.tile().rows = 0;
  buffers.q.full().arrive();
}

template <class T>
struct Consumer {
  using Scores = float[KEYS / 8][4];
  const prefill_params &p;
  const int warp;  // among the consumers'
  const int index = warp / 4, first_row = warp * 16;
  Buffers buffers;

  DEVICE void wait_for_turn() const { barrier_sync(1 + index, 2 * kWarpgroupThreads); }
  DEVICE void pass_turn() const {
    barrier_arrive(index + 1 == kConsumers ? 1 : index + 2, 2 * kWarpgroupThreads);
  }

  DEVICE void start_keys(Scores &s) const {
    start_scores<T, HEAD_DIM, ROWS>(s, recomputed(buffers.q_tile() + index * 64 * 128),
                                    buffers.k_tile(), [](int) {});
  }

  // Releases Q too, once its last product is done.
  DEVICE void attend(const QueryTile &tile, KeyRange keys, OnlineSoftmax &softmax,
                     float (&out)[V_DIM / 8][4]) {
    const KeyRange unmasked = tile.visibility(p.options, first_row, 16).all;
    int key = keys.end - KEYS;
    float rescale[2];
    const auto weigh = [&](Scores &s) {
      buffers.k.release();
      if (key <= keys.begin) buffers.q.release();
      if (p.options.rewritten) rewrite_scores(s, p.options, tile.queries(first_row), KeysFrom(key));
      if (!unmasked.covers(key, KEYS)) {
        mask_scores(s, p.options, tile.queries(first_row), tile.kv_len, KeysFrom(key));
      }
      softmax.update(s, p.options.multiplier, rescale);
      // The branch also keeps ptxas from moving the wait for P V above the exponentials.
      pin(s);
      if (key > keys.begin) buffers.k.wait_until_full();
    };

    uint32_t weights[KEYS / 16][4];
    Scores first;
    buffers.k.wait_until_full();
    start_keys(first);
    wgmma_wait<0>(first);
    weigh(first);
    to_operands<T>(weights, first);
#pragma unroll 1
    while (key > keys.begin) {
      key -= KEYS;
      Scores s;
      wait_for_turn();
      start_keys(s);
      buffers.v.wait_until_full();
      start_values<T>(out, weights, buffers.v_tile());
      pass_turn();
      wgmma_wait<1>(s);
      weigh(s);
      wgmma_wait<0>(out);
      buffers.v.release();
      scale_rows(out, rescale);
      to_operands<T>(weights, s);
    }
    buffers.v.wait_until_full();
    start_values<T>(out, weights, buffers.v_tile());
    wgmma_wait<0>(out);
    buffers.v.release();
  }

  // A consumer with no rows in a short tile only keeps the buffers and the turns moving.
  DEVICE void sit_out(KeyRange keys) {
    buffers.q.release();
#pragma unroll 1
    for (int key = keys.end; key > keys.begin; key -= KEYS) {
      buffers.k.wait_until_full();
      buffers.k.release();
      if (key < keys.end) {
        wait_for_turn();
        pass_turn();
      }
      buffers.v.wait_until_full();
      buffers.v.release();
    }
  }

  DEVICE void run() {
    if (index + 1 == kConsumers) pass_turn();
    for (;;) {
      buffers.q.wait_until_full();
      const QueryTile tile = buffers.tile();
      if (tile.rows == 0) break;
      const KeyRange keys = tile.visibility(p.options, 0, ROWS).any;
      if (index * 64 >= tile.rows) {
        sit_out(keys);
        continue;
      }
      OnlineSoftmax softmax;
      softmax.start_with_sinks(p.options, tile.queries(0));
      float out[V_DIM / 8][4];
      clear(out);
      if (keys.count() > 0) {
        attend(tile, keys, softmax, out);
      } else {
        buffers.q.release();
      }
      tile.store<T, 1>(p, first_row, 0, softmax, out);
    }
    if (index == 0) wait_for_turn();  // leaves no barrier half reached
  }
};

template <class T>
DEVICE void prefill(const prefill_params &p, const prefill_schedule &schedule,
                    const TensorMap &q_map, const TensorMap &k_map, const TensorMap &v_map) {
  if (threadIdx.x == 0) {
    const Buffers buffers;
    buffers.q.init(4 * kConsumers);
    buffers.k.init(4 * kConsumers);
    buffers.v.init(4 * kConsumers);
    fence_for_async_units();
  }
  __syncthreads();
  const int warp = warp_id();
  if (warp < 4) {
    shrink_registers<kProducerRegisters>();
    if (warp == 0 && is_elected()) produce(p, schedule, q_map, k_map, v_map);
  } else {
    grow_registers<kConsumerRegisters>();
    Consumer<T>{p, warp - 4}.run();
  }
}

}  // namespace

#define PREFILL_WGMMA_ENTRY(name, T)                                                         \
  extern "C" __global__ void __launch_bounds__(kThreads, 1)                                  \
      name(const __grid_constant__ TensorMap q_map, const __grid_constant__ TensorMap k_map, \
           const __grid_constant__ TensorMap v_map, const prefill_params p,                  \
           const prefill_schedule schedule) {                                                \
    prefill<T>(p, schedule, q_map, k_map, v_map);                                            \
  }

PREFILL_WGMMA_ENTRY(prefill_wgmma_f16, F16)
PREFILL_WGMMA_ENTRY(prefill_wgmma_bf16, BF16)
