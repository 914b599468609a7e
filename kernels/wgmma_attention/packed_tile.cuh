// The rows and keys that a block works on at one time, and where their results go.
#ifndef KERNELS_WGMMA_ATTENTION_PACKED_TILE_CUH
#define KERNELS_WGMMA_ATTENTION_PACKED_TILE_CUH

#include "kernels/common/softmax.cuh"
#include "kernels/common/store.cuh"
#include "kernels/wgmma_attention/params.h"

// Rows are counted through `pack` query heads of one token, then of the next. Those heads share a
// KV head, so a short sequence still fills a tile, and its keys are read once for all of them.
struct PackedTile {
  int head, token, position;  // of the row that is counted as 0
  int first_row, rows;        // the tile's; it may have none
  int kv_len;
  KeyRange keys;  // walked a tile at a time, back from the end
  int split;      // of the keys; the first has the sinks
  int part;       // which of a row's partial results this goes to

  // A row past the tile's last stands for that one, and is not stored.
  struct Row {
    int tokens_on, head;
  };
  DEVICE Row row(const consumer_params &p, int index) const {
    const int counted = first_row + min(index, rows - 1), tokens_on = fast_divide(counted, p.pack);
    return {tokens_on, head + counted - tokens_on * int(p.pack.value)};
  }

  DEVICE uint64_t at(const consumer_params &p, const tensor_view &view, int index) const {
    const Row own = row(p, index);
    return view_at(view, token + own.tokens_on, own.head, 0);
  }

  // For `count` rows from `first`.
  DEVICE Visibility visibility(const consumer_params &p, int first, int count) const {
    return {p.options, position + row(p, first).tokens_on,
            position + row(p, first + count - 1).tokens_on, kv_len};
  }

  // Narrows `keys` to this split's. The last takes all that remain.
  DEVICE void split_keys(int splits, int keys_each) {
    keys.end -= min(int64_t(split) * keys_each, int64_t(keys.count()));
    if (split + 1 < splits) keys.begin = max(keys.begin, keys.end - keys_each);
  }

  // This lane's upper row among the 16 from `first`.
  static DEVICE int upper_row(int first) { return first + recomputed(threadIdx.x) % 32u / 4; }

  DEVICE Queries queries(const consumer_params &p, int first) const {
    const Row upper = row(p, upper_row(first)), lower = row(p, upper_row(first) + 8);
    return {{position + upper.tokens_on, position + lower.tokens_on}, {upper.head, lower.head}};
  }

  // Finishes and writes the 16 rows from `first`.
  template <class T, int kBlocks>
  DEVICE void store(const consumer_params &p, int first, const OnlineSoftmax &softmax,
                    float (&out)[kBlocks][4]) const {
    float lse[2];
    softmax.finish(out, p.v_scale, lse);
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int index = upper_row(first) + 8 * half, channels = index < rows ? p.v_dim : 0;
      if (p.partial) {
        store_row_f32(out, half, at(p, p.out, index) + 4ll * part * p.v_dim, channels);
      } else {
        store_row<T>(out, half, at(p, p.out, index), channels);
      }
      if (index < rows && lane_id() % 4 == 0) {
        store_global<float>(at(p, p.lse, index) + 4ll * part, lse[half]);
      }
    }
  }
};

#endif
