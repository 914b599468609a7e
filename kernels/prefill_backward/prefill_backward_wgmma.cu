// The backward pass for Hopper: the FlashAttention-3 algorithm on TMA and wgmma.
//
// A block keeps KEYS keys and values in shared memory, and a producer thread streams in the queries
// that see them, ROWS at a time. Each of two consumer warpgroups owns 64 keys and their gradients.
// It forms the scores transposed, keys by queries, so P and dS are already operands in registers:
//
//   S = K Q^T     dP = V dO^T     dV += P dO     dK += dS Q     dQ += dS^T K
//
// Only dQ sums over both consumers' keys. They meet once a step to share dS, and each forms half of
// dQ. The exponentials run during dP, dS is formed during dV, and dQ leaves during dK.
//
// At 256 channels the gradients of 64 keys take the registers of both consumers. With two SLICES
// they therefore share the keys. Each scores half of the queries, P goes through shared memory too,
// and each keeps half of the channels.
#include "kernels/common/tile.cuh"
#include "kernels/common/wgmma.cuh"
#include "kernels/prefill_backward/dq_bulk.cuh"
#include "kernels/prefill_backward/gradients.cuh"
#include "kernels/prefill_backward/wgmma_buffers.cuh"

namespace {

constexpr int kThreads = WARPS * 32, kConsumerWarps = 8;
static_assert(kThreads == 3 * kWarpgroupThreads && KEYS * SLICES == 128);
constexpr bool kSliced = SLICES > 1;
constexpr int kQueries = ROWS / SLICES;  // that a consumer scores
constexpr int kDqChannels = ROWS == 128 ? HEAD_DIM : HEAD_DIM / 2;

// Starts c += a b as one group, summing kSummed. An operand that is kDown has the summed dimension
// down a tile of kSummed rows; the others have it across a tile of their own kRows.
template <class T, int kSummed, int kARows, int kBRows, bool kADown, bool kBDown, int kBlocks>
DEVICE void start_product(float (&c)[kBlocks][4], uint32_t a, uint32_t b, bool accumulate) {
  const auto offset = [](bool down, int rows, int k) {
    return down ? k * 128 : k / 64 * rows * 128 + k % 64 * 2;
  };
  if (accumulate) pin(c);
  wgmma_fence();
#pragma unroll
  for (int k = 0; k < kSummed; k += 16) {
    wgmma<T, kADown, kBDown>(c, wgmma_operand<kARows>(a, offset(kADown, kARows, k)),
                             wgmma_operand<kBRows>(b, offset(kBDown, kBRows, k)),
                             accumulate || k > 0);
  }
  wgmma_commit();
}

template <bool kDirect>
struct Adders {
  using Type = StagedAdder;
};
template <>
struct Adders<true> {
  using Type = DirectAdder;
};

template <class T>
struct Consumer {
  using Scores = float[kQueries / 8][4];
  using Operands = uint32_t[kQueries / 16][4];
  const backward_params &p;
  const KeyTile<ROWS, KEYS> &keys;
  const int warp;  // among the consumers'
  const Sequence &sequence = keys.sequence;
  const int index = warp / 4, slice = kSliced ? index : 0;
  const int first_key = (index - slice) * 64, row = first_key + warp % 4 * 16;
  const int column = slice * kQueries;
  Buffers buffers;
  const typename Adders<kSliced>::Type adder{buffers.dq_pieces() + warp * StagedAdder::kBytes};
  Turn held = {0};  // a turn whose additions may still be under way

  // One of a query's two terms, for this lane's columns of block `j`.
  DEVICE float2 terms(int which, int j) const {
    return shared_at<float2>(buffers.terms() + 4 * (which * ROWS + column + 8 * j) +
                             lane_id() % 4 * 8);
  }

  // dP starts at -delta, which saves subtracting it.
  DEVICE void start_both_scores(Scores &s, Scores &dp) const {
#pragma unroll
    for (int j = 0; j < kQueries / 8; j++) {
      const float2 minus_delta = terms(1, j);
      dp[j][0] = dp[j][2] = minus_delta.x;
      dp[j][1] = dp[j][3] = minus_delta.y;
    }
    pin(dp);
    start_product<T, HEAD_DIM, KEYS, ROWS, false, false>(
        s, recomputed(buffers.k() + first_key * 128), buffers.q() + column * 128, false);
    start_product<T, V_DIM, KEYS, ROWS, false, false>(dp, recomputed(buffers.v() + first_key * 128),
                                                      buffers.dout() + column * 128, true);
  }

  DEVICE void mask(Scores &s, int key, int position) const {
    const KeyRange all = {seen_from(p.options, key + 15, sequence).begin,
                          seen_from(p.options, max(key, 0), sequence).end};
    if (key >= 0 && all.covers(position, kQueries)) return;
    const KeysFrom position_of(position);
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int own = key + 8 * half + recomputed(threadIdx.x) % 32u / 4;
      const KeyRange seen = own >= 0 ? seen_from(p.options, own, sequence) : KeyRange{0, 0};
#pragma unroll
      for (int i = 0; i < kQueries / 4; i++) {
        const unsigned offset = position_of(i / 2 * 8 + i % 2) - seen.begin;
        if (offset >= unsigned(seen.count())) s[i / 2][2 * half + i % 2] = -kInfinity;
      }
    }
  }

  // Turns scores into weights. Only options that are `rewritten` need dP to have finished.
  DEVICE void weigh(QueryTile tile, Scores &s, Scores &dp) const {
    const int key = keys.key + row, position = tile.position(sequence, ROWS) + column;
    wgmma_wait<1>(s);
    if (p.options.rewritten) {
      wgmma_wait<0>(dp);
      rewrite_with_gradient(s, dp, p.options, tile.head, position - key);
    }
    mask(s, key, position);
#pragma unroll
    for (int j = 0; j < kQueries / 8; j++) {
      const float2 lse = terms(0, j);
#pragma unroll
      for (int i = 0; i < 4; i++) {
        s[j][i] = fast_exp2(fmaf(s[j][i], p.options.multiplier, -(i % 2 ? lse.y : lse.x)));
      }
    }
  }

  DEVICE void share(uint32_t tile, const Operands &a) const {
    const auto at = TileCursor<KEYS>::rows_first(tile + row * 128, 0, column / 8);
#pragma unroll
    for (int i = 0; i < kQueries / 16; i++) {
      asm volatile(
          "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(at.at(0, 2 * i)),
          "r"(a[i][0]), "r"(a[i][1]), "r"(a[i][2]), "r"(a[i][3])
          : "memory");
    }
  }

  // Starts gradient += a b, with `a` from registers or else from `a_tile`.
  template <int kBlocks>
  DEVICE void start_gradient(float (&gradient)[kBlocks][4], Operands &a, uint32_t a_tile,
                             uint32_t b_tile) const {
    if constexpr (kSliced) {
      start_product<T, ROWS, KEYS, ROWS, false, true>(
          gradient, a_tile, b_tile + slice * tile_bytes(ROWS, 16 * kBlocks), true);
    } else {
      start_values<T>(gradient, a, b_tile);
    }
  }

  // Passing a turn waits for its additions, so it is put off until there are products to hide that.
  DEVICE void pass_turn() {
    if (!held.counter) return;
    adder.complete();
    held.pass();
  }

  DEVICE void add_dq(QueryTile tile, const float (&dq)[kDqChannels / 8][4], int first_query,
                     int channel) {
    const uint32_t slot = tile.slot(p, sequence, ROWS);
    if (p.deterministic) {
      held = Turn::of(p, slot, warp);
      held.wait(keys.earlier_tiles(p.options, tile));
      adder.begin_turn();
    }
    adder.add(dq, dq_block(p, slot, ROWS, HEAD_DIM, first_query + warp % 4 * 16, channel));
  }

  template <class Dk, class Dv>
  DEVICE void step(QueryTile tile, Dk &dk, Dv &dv) {
    Scores s, dp;
    Operands weights, ds;
    buffers.queries.wait_until_full();
    start_both_scores(s, dp);
    pass_turn();
    weigh(tile, s, dp);
    to_operands<T>(weights, s);
    wgmma_wait<0>(dp);
    constexpr bool kEarlyDv = !kSliced && ROWS == 64;  // else its registers are not free yet
    if (kEarlyDv) start_gradient(dv, weights, 0, buffers.dout());
#pragma unroll
    for (int i = 0; i < kQueries / 2; i++) dp[i / 4][i % 4] *= s[i / 4][i % 4];
    to_operands<T>(ds, dp);
    if (!kEarlyDv && !kSliced) start_gradient(dv, weights, 0, buffers.dout());
    if (kSliced) share(buffers.weights(), weights);
    share(buffers.ds(), ds);
    fence_for_async_units();
    barrier_sync(1, 32 * kConsumerWarps);  // both halves of dS are here

    const int first_query = ROWS == 128 ? index * 64 : 0;
    const int channel = ROWS == 128 ? 0 : index * kDqChannels;
    float dq[kDqChannels / 8][4];
    start_product<T, KEYS, KEYS, KEYS, true, true>(dq, buffers.ds() + first_query * 2 * KEYS,
                                                   recomputed(buffers.k() + channel * 2 * KEYS),
                                                   false);
    if (kSliced) start_gradient(dv, weights, buffers.weights(), buffers.dout());
    start_gradient(dk, ds, buffers.ds(), buffers.q());
    wgmma_wait<SLICES>(dq);
    add_dq(tile, dq, first_query, channel);
    wgmma_wait<0>(dk);
    pin(dv);
    buffers.queries.release();
  }

  template <int kBlocks>
  DEVICE void store(const float (&gradient)[kBlocks][4], const tensor_view &whole,
                    const tensor_view &parts, int channels) const {
    const int channel = slice * 8 * kBlocks;
    if (p.parts.value > 1) return store_part(keys, row, channel, gradient, parts, channels);
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int key = keys.key + row + 8 * half + lane_id() / 4;
      const uint64_t target = view_at(whole, sequence.kv_token + key, keys.kv_head, 0);
      store_row<T>(gradient, half, target + 2 * channel, key >= 0 ? channels - channel : 0);
    }
  }

  DEVICE void run() {
    float dk[HEAD_DIM / SLICES / 8][4], dv[V_DIM / SLICES / 8][4];
    clear(dk);
    clear(dv);
    if (keys.has(keys.first())) buffers.keys_here().wait(0);
#pragma unroll 1
    for (QueryTile tile = keys.first(); keys.has(tile); tile = keys.after(tile)) step(tile, dk, dv);
    pass_turn();
    scale_rows(dk, {p.scale, p.scale});
    store(dk, p.dk, p.work.dk_parts, p.head_dim);
    store(dv, p.dv, p.work.dv_parts, p.v_dim);
    adder.complete();  // shared memory must outlive its readers
  }
};

template <class T>
DEVICE void backward(const backward_params &p, const Maps &maps) {
  const Buffers buffers;
  KeyTile<ROWS, KEYS> keys;
  if (!keys.find(p, draw_ticket(p, buffers.ticket()))) return;
  if (threadIdx.x == 0) {
    buffers.queries.init(kConsumerWarps);
    buffers.keys_here().init(1);
    fence_for_async_units();
  }
  __syncthreads();
  const int warp = warp_id();
  if (warp < 4) {
    shrink_registers<24>();
    if (warp == 0 && is_elected()) produce(p, keys, maps);
  } else {
    grow_registers<240>();
    Consumer<T>{p, keys, warp - 4}.run();
  }
}

}  // namespace

#define BACKWARD_WGMMA_ENTRY(name, T)                                                   \
  extern "C" __global__ void __launch_bounds__(kThreads, 1)                             \
      name(const __grid_constant__ TensorMap q, const __grid_constant__ TensorMap k,    \
           const __grid_constant__ TensorMap v, const __grid_constant__ TensorMap dout, \
           const backward_params p) {                                                   \
    backward<T>(p, {q, k, v, dout});                                                    \
  }

BACKWARD_WGMMA_ENTRY(prefill_backward_wgmma_f16, F16)
BACKWARD_WGMMA_ENTRY(prefill_backward_wgmma_bf16, BF16)
