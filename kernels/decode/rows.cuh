// Which rows and keys a decode block works on, and where its results go.
#ifndef KERNELS_DECODE_ROWS_CUH
#define KERNELS_DECODE_ROWS_CUH

#include "kernels/common/softmax.cuh"
#include "kernels/common/store.cuh"
#include "kernels/decode/params.h"

// Some of a sequence's keys.
struct DecodePiece {
  int sequence, kv_len;
  KeyRange keys;
  int split;  // among the sequence's pieces
  int slot;   // of its partial results; -1 where it is the only piece, and writes the final ones
};

struct DecodeBlock : DecodePiece {
  const decode_params &p;
  int q_len = p.q_len;
  int origin;  // the sequence's index in the outermost dimension of `q` and the results
  int kv_head;
  int first_row, rows;  // among the KV head's
  KeyRange unmasked;    // what every row sees

  // Blocks that read the same keys are neighbours in the grid, so they meet in the L2 cache.
  // The first split begins at a multiple of `alignment`.
  DEVICE DecodeBlock(const decode_params &p, int alignment) : p(p) {
    sequence = take_rows();
    split = take(sequence, p.splits);
    origin = sequence;
    kv_len = p.kv_lens.data ? load_global<int>(view_at(p.kv_lens, sequence, 0, 0)) : p.even_kv_len;
    take_keys(alignment);
  }

  // The rows of this block's place in the grid, with any piece.
  DEVICE DecodeBlock(const decode_params &p, const DecodePiece &piece) : DecodePiece(piece), p(p) {
    origin = sequence;
    take_rows();
    unmasked = Visibility(p.options, position(0), position(rows - 1), kv_len).all;
  }

  DEVICE int row_groups() const { return p.block_rows / 16; }

  // Only paged prefill has trees.
  template <class Scores>
  DEVICE void mask_tree(Scores &, int, int) const {}

  DEVICE int tiles(int tile_keys) const {
    return unsigned(keys.count() + tile_keys - 1) / tile_keys;
  }

  // Rows past the block's last repeat it, and are not stored.
  DEVICE int token(int row) const { return fast_divide(first_row + min(row, rows - 1), p.group); }
  DEVICE int position(int row) const { return kv_len - q_len + token(row); }
  DEVICE int head(int row) const {
    return (kv_head - token(row)) * int(p.group.value) + first_row + min(row, rows - 1);
  }
  DEVICE uint64_t at(const tensor_view &view, int row) const {
    return view_at(view, origin, token(row), head(row));
  }

  // This lane's queries among the 16 rows from `first`.
  DEVICE Queries queries(int first) const {
    const int upper = first + lane_id() / 4;
    return {{position(upper), position(upper + 8)}, {head(upper), head(upper + 8)}};
  }

  DEVICE int page_of(int key) const {
    const uint64_t table = view_at(p.page_table, sequence, 0, 0);
    return load_global<int>(table + 4ll * fast_divide(key, p.page_size));
  }
  DEVICE int slot_of(int key) const {
    return key - fast_divide(key, p.page_size) * p.page_size.value;
  }

  // The merge passes over a split whose log-sum-exp is -inf, so an empty one writes nothing else.
  // The first split has the sinks, and the answer for rows that see no key.
  DEVICE bool dismiss_empty_split() const {
    if (split == 0 || keys.count() > 0) return false;
    if (threadIdx.x < rows) store_global<float>(lse_at(threadIdx.x), -kInfinity);
    return true;
  }

  // Finishes and writes the 16 rows from `first`, from channel `channel` on.
  template <class T, int kSpread, int kBlocks>
  DEVICE void store(int first, int channel, const OnlineSoftmax &softmax,
                    float (&out)[kBlocks][4]) const {
    float lse[2];
    softmax.finish(out, p.v_scale, lse);
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int row = first + lane_id() / 4 + 8 * half;
      const int channels = row < rows ? p.v_dim - channel : 0;
      if (slot < 0) {
        store_row<T, kSpread>(out, half, at(p.out, row) + 2 * channel, channels);
      } else {
        const int64_t offset = int64_t(slot) * p.v_dim + channel;
        store_row_f32<kSpread>(out, half, at(p.partial_out, row) + 4 * offset, channels);
      }
      if (row < rows && channel == 0 && lane_id() % 4 == 0) {
        store_global<float>(lse_at(row), lse[half]);
      }
    }
  }

 protected:
  DEVICE explicit DecodeBlock(const decode_params &p) : p(p) {}

  // Finds this split's keys, once the rows are known.
  DEVICE void take_keys(int alignment) {
    slot = p.splits.value == 1 ? -1 : split;
    const Visibility seen(p.options, position(0), position(rows - 1), kv_len);
    const int64_t begin = seen.any.begin / alignment * alignment + int64_t(split) * p.split_keys;
    const bool last = split + 1 == p.splits.value || begin + p.split_keys > seen.any.end;
    keys = {begin < seen.any.end ? int(begin) : seen.any.end,
            last ? seen.any.end : int(begin + p.split_keys)};
    unmasked = seen.all;
  }

  DEVICE uint64_t lse_at(int row) const {
    return slot < 0 ? at(p.lse, row) : at(p.partial_lse, row) + 4ll * slot;
  }

  // Returns what is left of the block's number.
  DEVICE int take_rows() {
    int index = blockIdx.x;
    first_row = take(index, p.row_tiles) * p.block_rows;
    kv_head = take(index, p.kv_heads);
    rows = min(p.block_rows, p.q_len * int(p.group.value) - first_row);
    return index;
  }

  static DEVICE int take(int &index, fast_divisor count) {
    const int whole = index;
    index = fast_divide(whole, count);
    return whole - index * count.value;
  }
};

#endif
