// The backward pass for every architecture: the FlashAttention-2 algorithm on mma.sync.
//
// A block keeps KEYS keys and values in shared memory, and their gradients in registers. It walks
// the queries that see them, ROWS at a time, with five products a step:
//
//   S = Q K^T     dP = dO V^T     dV += P^T dO     dK += dS^T Q     dQ += dS K
//
// P and dS pass through shared memory. Each product can then be cut among the warps in the way that
// reads the least, and shared memory's bandwidth is what limits this kernel. The block also walks
// the query heads of its group, so dK and dV need no atomics; dq_sums.cuh says how dQ is added up.
// With two stages, the next Q and dO load during a whole step; with one, during its last product.
#include "kernels/prefill_backward/block_product.cuh"
#include "kernels/prefill_backward/dq_sums.cuh"
#include "kernels/prefill_backward/gradients.cuh"
#include "kernels/prefill_backward/row_mover.cuh"

namespace {

constexpr int kThreads = WARPS * 32;
static_assert(WARPS <= BACKWARD_TURNS);

constexpr int kVOffset = tile_bytes(KEYS, 2 * HEAD_DIM);
constexpr int kQOffset = kVOffset + tile_bytes(KEYS, 2 * V_DIM);
constexpr int kQBytes = tile_bytes(ROWS, 2 * HEAD_DIM);
constexpr int kTermsOffset = kQBytes + tile_bytes(ROWS, 2 * V_DIM);  // within a stage
constexpr int kStageBytes = kTermsOffset + 8 * ROWS;
constexpr int kPOffset = kQOffset + STAGES * kStageBytes;
constexpr int kDsOffset = kPOffset + tile_bytes(ROWS, 2 * KEYS);
static_assert(kDsOffset + tile_bytes(ROWS, 2 * KEYS) ==
              backward_mma_shared_bytes(HEAD_DIM, V_DIM, ROWS, KEYS, STAGES));

template <class T>
struct Block {
  template <int kM, int kN>
  using Product = BlockProduct<T, kM, kN, WARPS>;
  using Scores = Product<ROWS, KEYS>;
  const backward_params &p;
  const KeyTile<ROWS, KEYS> &keys;
  const Sequence &sequence = keys.sequence;
  const uint32_t k_tile = shared_base(), v_tile = k_tile + kVOffset;
  const uint32_t p_tile = k_tile + kPOffset, ds_tile = k_tile + kDsOffset;

  DEVICE RowMover<kThreads, KEYS> key_rows() const {
    return {sequence.kv_token, keys.key, keys.kv_head};
  }

  DEVICE void load_queries(QueryTile tile, uint32_t q_tile) const {
    if (!keys.has(tile)) return;
    const RowMover<kThreads, ROWS> rows(sequence.q_token, tile.first_query(sequence, ROWS),
                                        tile.head);
    rows.template load<HEAD_DIM>(q_tile, p.q, p.head_dim);
    rows.template load<V_DIM>(q_tile + kQBytes, p.dout, p.v_dim);
    const int byte = 16 * threadIdx.x;
    if (byte < 8 * ROWS) {
      copy_async<16>(q_tile + kTermsOffset + byte, tile.row_terms(p, sequence, ROWS) + byte, true);
    }
    copy_commit();
  }

  // Applies the options and the mask.
  DEVICE void adjust(QueryTile tile, Scores &s, Scores &dp) const {
    const int position = tile.position(sequence, ROWS) + s.row, key = keys.key + s.column;
    if (p.options.rewritten) {
#pragma unroll
      for (int m = 0; m < s.kTiles; m++) {
        rewrite_with_gradient(s.c[m], dp.c[m], p.options, tile.head, key - position - 16 * m);
      }
    }
    const Visibility seen(p.options, position, position + s.kRows - 1, sequence.kv_len);
    if (seen.all.covers(key, s.kColumns)) return;
#pragma unroll
    for (int m = 0; m < s.kTiles; m++) {
      const int upper = position + 16 * m + recomputed(threadIdx.x) % 32u / 4;
      mask_scores(s.c[m], p.options, {{upper, upper + 8}}, sequence.kv_len, KeysFrom(key));
    }
  }

  // Leaves P and dS in shared memory.
  DEVICE void weigh(QueryTile tile, uint32_t q_tile, int warp) const {
    Scores s(warp), dp(warp);
    const uint32_t terms = q_tile + kTermsOffset + 4 * (s.row + lane_id() / 4);
    float minus_delta[2 * s.kTiles];
#pragma unroll
    for (int half = 0; half < 2 * s.kTiles; half++) {
      minus_delta[half] = shared_at<float>(terms + 4 * ROWS + 32 * half);
    }
    dp.template set<V_DIM, Summed::kAcross, Summed::kAcross>(q_tile + kQBytes, v_tile, minus_delta);
    s.template set<HEAD_DIM, Summed::kAcross, Summed::kAcross>(q_tile, k_tile);
    adjust(tile, s, dp);
#pragma unroll
    for (int half = 0; half < 2 * s.kTiles; half++) {
      const float lse = shared_at<float>(terms + 32 * half);
#pragma unroll
      for (int i = 0; i < 2 * s.kBlocks; i++) {
        s.at(half, i) = fast_exp2(fmaf(s.at(half, i), p.options.multiplier, -lse));
        dp.at(half, i) *= s.at(half, i);
      }
    }
    s.store(p_tile);
    dp.store(ds_tile);
  }

  DEVICE void add_dq(QueryTile tile, int warp) const {
    const uint32_t slot = tile.slot(p, sequence, ROWS);
    if (p.deterministic) Turn::of(p, slot, warp).wait(keys.earlier_tiles(p.options, tile));
    Product<ROWS, HEAD_DIM> dq(warp);
    dq.template set<KEYS, Summed::kAcross, Summed::kDown>(ds_tile, k_tile);
    const uint64_t sums =
        dq_block(p, slot, ROWS, HEAD_DIM, dq.row, dq.column) + recomputed(threadIdx.x) % 32u * 4;
    constexpr int kValues = 4 * dq.kBlocks;  // of a lane, in 16 rows
    unrolled<dq.kTiles * kValues>([&](auto index) {
      constexpr int m = decltype(index)::value / kValues, i = decltype(index)::value % kValues;
      add_global<64 * HEAD_DIM * m + 128 * i>(sums, dq.c[m][i / 4][i % 4]);
    });
    if (p.deterministic) Turn::of(p, slot, warp).pass();
  }

  // Rounded gradients leave through the tiles of K and V, in whole rows.
  DEVICE void store(Product<KEYS, HEAD_DIM> &dk, Product<KEYS, V_DIM> &dv) const {
    static_assert(HEAD_DIM == V_DIM);
    const int warp = warp_id();
    dk.place(warp);
    dv.place(warp);
#pragma unroll
    for (int m = 0; m < dk.kTiles; m++) scale_rows(dk.c[m], {p.scale, p.scale});
    if (p.parts.value > 1) {
#pragma unroll
      for (int m = 0; m < dk.kTiles; m++) {
        store_part(keys, dk.row + 16 * m, dk.column, dk.c[m], p.work.dk_parts, p.head_dim);
        store_part(keys, dv.row + 16 * m, dv.column, dv.c[m], p.work.dv_parts, p.v_dim);
      }
      return;
    }
    __syncthreads();
    dk.store(k_tile);
    dv.store(v_tile);
    __syncthreads();
    const auto rows = key_rows();
    rows.template store<HEAD_DIM>(k_tile, p.dk, p.head_dim);
    rows.template store<V_DIM>(v_tile, p.dv, p.v_dim);
  }

  DEVICE void run() const {
    Product<KEYS, HEAD_DIM> dk(warp_id());
    Product<KEYS, V_DIM> dv(warp_id());
    dk.clear();
    dv.clear();
    uint32_t q_tile = k_tile + kQOffset;
    if (keys.has(keys.first())) {
      const auto rows = key_rows();
      rows.template load<HEAD_DIM>(k_tile, p.k, p.head_dim);
      rows.template load<V_DIM>(v_tile, p.v, p.v_dim);
    }
    load_queries(keys.first(), q_tile);
#pragma unroll 1
    for (QueryTile tile = keys.first(); keys.has(tile); tile = keys.after(tile)) {
      const uint32_t next_q_tile = 2 * (k_tile + kQOffset) + (STAGES - 1) * kStageBytes - q_tile;
      // Asked anew, or ptxas would keep every address that derives from it in a register.
      const int warp = warp_id();
      dk.place(warp);
      dv.place(warp);
      copy_wait<0>();
      __syncthreads();  // Q and dO are here, and the last step's tiles are free
      if (STAGES == 2) load_queries(keys.after(tile), next_q_tile);
      weigh(tile, q_tile, warp);
      __syncthreads();  // P and dS are here
      dv.template add<ROWS, Summed::kDown, Summed::kDown>(p_tile, q_tile + kQBytes);
      dk.template add<ROWS, Summed::kDown, Summed::kDown>(ds_tile, q_tile);
      if (STAGES == 1) {
        __syncthreads();  // the only stage is free
        load_queries(keys.after(tile), q_tile);
      } else {
        q_tile = next_q_tile;
      }
      add_dq(tile, warp);
    }
    store(dk, dv);
  }
};

template <class T>
DEVICE void backward(const backward_params &p) {
  KeyTile<ROWS, KEYS> keys;
  if (keys.find(p, draw_ticket(p, shared_base() + kPOffset))) Block<T>{p, keys}.run();
}

}  // namespace

extern "C" __global__ void __launch_bounds__(kThreads, 1)
    prefill_backward_mma_f16(const backward_params p) {
  backward<F16>(p);
}

#ifdef HAS_BF16
extern "C" __global__ void __launch_bounds__(kThreads, 1)
    prefill_backward_mma_bf16(const backward_params p) {
  backward<BF16>(p);
}
#endif
