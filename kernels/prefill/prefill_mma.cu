// Prefill for every architecture: the FlashAttention-2 algorithm on mma.sync.
//
// A block takes ROWS queries of one head and walks the keys that they see, KEYS at a time. Warps
// split the queries, so the softmax needs no traffic between them; at 32 queries a warp, each
// operand read from shared memory feeds two products. K and V have one buffer each: V loads during
// Q K^T, and the next K during the softmax and P V. That leaves room for a second block, whose
// products fill the tensor cores while this one is in its softmax.
#include "kernels/common/warp_attention.cuh"
#include "kernels/prefill/rows.cuh"

namespace {

constexpr int kThreads = WARPS * 32;
constexpr int kWarpRows = ROWS / (WARPS / SLICES);
constexpr int kTiles = kWarpRows / 16;
constexpr int kQRows = Q_IN_REGISTERS ? 0 : ROWS;

constexpr int kVOffset = tile_bytes(KEYS, 2 * HEAD_DIM);
constexpr int kQOffset = kVOffset + tile_bytes(KEYS, 2 * V_DIM);
constexpr int kExchangeOffset = kQOffset + tile_bytes(kQRows, 2 * HEAD_DIM);

template <class T>
using Warp = WarpAttention<T, HEAD_DIM, V_DIM, kTiles, KEYS, SLICES>;

template <class T>
DEVICE void load_queries(const prefill_params &p, const QueryTile &tile, int first_row,
                         Warp<T> &warp) {
  const uint64_t source = view_at(p.q, tile.token, tile.head, 0);
  if constexpr (Q_IN_REGISTERS) {
#pragma unroll
    for (int i = 0; i < 2 * kTiles; i++) {
      const int row = first_row + 8 * i + lane_id() / 4;
      warp.load_query(i / 2, i % 2, source + row * p.q.stride[0], row < tile.rows ? p.head_dim : 0);
    }
  } else {
    copy_tile<kThreads, ROWS, 2 * HEAD_DIM>(shared_base() + kQOffset, source, p.q.stride[0],
                                            tile.rows, 2 * p.head_dim);
  }
}

template <int kDim>
DEVICE void load_keys(uint32_t target, const tensor_view &view, int token, int kv_head, int keys,
                      int channels) {
  const auto copy = [&](int rows, int bytes) {
    copy_tile<kThreads, KEYS, 2 * kDim>(target, view_at(view, token, kv_head, 0), view.stride[0],
                                        rows, bytes);
  };
  if (kAsyncCopies && keys >= KEYS && channels == kDim) {
    copy(INT32_MAX, 2 * kDim);  // constants, so that nothing is tested for padding
  } else {
    copy(keys, 2 * channels);
  }
  copy_commit();
}

template <class T>
DEVICE void prefill(const prefill_params &p) {
  static_assert(kExchangeOffset + (SLICES > 1) * kThreads * sizeof(typename Warp<T>::Scores) ==
                prefill_mma_shared_bytes(HEAD_DIM, V_DIM, ROWS, KEYS, SLICES, Q_IN_REGISTERS));
  const int sequence_and_head = fast_divide(blockIdx.x, p.tiles);
  const QueryTile tile =
      QueryTile::find<ROWS>(p, sequence_and_head, blockIdx.x - sequence_and_head * p.tiles.value);
  if (tile.rows <= 0) return;
  const int kv_head = fast_divide(tile.head, p.group);
  const KeyRange keys = tile.visibility(p.options, 0, ROWS).any;
  const uint32_t k_tile = shared_base(), v_tile = k_tile + kVOffset;
  const int group = warp_id() / SLICES, first_row = group * kWarpRows;
  Visibility own = tile.visibility(p.options, first_row, kWarpRows);
  if (first_row >= tile.rows) own.any.end = 0;

  Warp<T> warp(warp_id() % SLICES);
  if (keys.count() > 0) {
    load_queries(p, tile, first_row, warp);
    load_keys<HEAD_DIM>(k_tile, p.k, tile.kv_token + keys.begin, kv_head, keys.count(), p.head_dim);
  }
#pragma unroll
  for (int m = 0; m < kTiles; m++) warp.softmax[m].start_with_sinks(p.options, tile.queries(0));

  for (int key = keys.begin; key < keys.end; key += KEYS) {
    const bool busy = own.any.meets(key, KEYS);
    copy_wait<0>();
    __syncthreads();  // K is here, and V's buffer is free
    load_keys<V_DIM>(v_tile, p.v, tile.kv_token + key, kv_head, keys.end - key, p.v_dim);
    typename Warp<T>::Scores s;
    if (busy) {
      warp.template score<KEYS, kQRows>(s, k_tile, 0, k_tile + kQOffset + first_row * 128);
      warp.add_slices(s, k_tile + kExchangeOffset, group);
    }
    copy_wait<0>();
    __syncthreads();  // V is here, and K's buffer is free
    const int next = key + KEYS;
    if (next < keys.end) {
      load_keys<HEAD_DIM>(k_tile, p.k, tile.kv_token + next, kv_head, keys.end - next, p.head_dim);
    }
    if (!busy) continue;
    if (p.options.rewritten) {
#pragma unroll
      for (int m = 0; m < kTiles; m++) {
        rewrite_scores(s[m], p.options, tile.queries(first_row + 16 * m), KeysFrom(key));
      }
    }
    if (!own.all.covers(key, KEYS)) {
#pragma unroll
      for (int m = 0; m < kTiles; m++) {
        mask_scores(s[m], p.options, tile.queries(first_row + 16 * m), tile.kv_len, KeysFrom(key));
      }
    }
    warp.template accumulate<KEYS>(s, p.options.multiplier, v_tile, 0);
  }

  if (first_row >= tile.rows) return;
#pragma unroll
  for (int m = 0; m < kTiles; m++) {
    tile.store<T, SLICES>(p, first_row + 16 * m, warp.slice, warp.softmax[m], warp.out[m]);
  }
}

}  // namespace

extern "C" __global__ void __launch_bounds__(kThreads) prefill_mma_f16(const prefill_params p) {
  prefill<F16>(p);
}

#ifdef HAS_BF16
extern "C" __global__ void __launch_bounds__(kThreads) prefill_mma_bf16(const prefill_params p) {
  prefill<BF16>(p);
}
#endif
