// Which keys a query sees, and the masks that hide the rest in an accumulator of 16 rows.
#ifndef KERNELS_COMMON_MASKS_CUH
#define KERNELS_COMMON_MASKS_CUH

#include "kernels/common/params.h"
#include "kernels/common/ptx.cuh"

struct KeyRange {
  int begin, end;

  DEVICE int count() const { return max(end - begin, 0); }
  DEVICE bool covers(int key, int keys) const { return key >= begin && key + keys <= end; }
  DEVICE bool meets(int key, int keys) const { return key + keys > begin && key < end; }
};

// What the query at `position` sees.
DEVICE KeyRange visible_keys(const score_options &options, int position, int kv_len) {
  const int own = max(position, 0);
  const int chunk_begin = fast_divide(own, options.chunk) * options.chunk.value;
  return {max(own - options.behind, chunk_begin),
          options.causal ? min(position + 1, kv_len) : kv_len};
}

// What any of the queries from position `first` to `last` sees, and what all of them see.
struct Visibility {
  KeyRange any, all;

  DEVICE Visibility(const score_options &options, int first, int last, int kv_len) {
    const KeyRange oldest = visible_keys(options, first, kv_len);
    const KeyRange newest = visible_keys(options, last, kv_len);
    any = {oldest.begin, newest.end};
    all = {newest.begin, oldest.end};
  }
};

// A lane's two rows.
struct Queries {
  int position[2], head[2];
};

// Maps this lane's columns, 8j and 8j + 1 counted from its first, to consecutive keys.
struct KeysFrom {
  int lane_key;

  DEVICE explicit KeysFrom(int key) : lane_key(key + recomputed(threadIdx.x) % 4u * 2) {}
  DEVICE int operator()(int column) const { return lane_key + column; }
};

// Replaces, rather than biases, what a query must not see: the score there may be NaN.
template <int kBlocks, class KeyOf>
DEVICE void mask_scores(float (&s)[kBlocks][4], const score_options &options,
                        const Queries &queries, int kv_len, KeyOf key_of) {
#pragma unroll
  for (int row = 0; row < 2; row++) {
    const KeyRange visible = visible_keys(options, queries.position[row], kv_len);
#pragma unroll
    for (int i = 0; i < kBlocks * 2; i++) {
      const unsigned offset = key_of(i / 2 * 8 + i % 2) - visible.begin;
      if (offset >= unsigned(visible.count())) s[i / 2][2 * row + i % 2] = -kInfinity;
    }
  }
}

// A tree mask. The row at `mask_rows[i]` has a byte for each key of `drafts`, and 0 hides that key.
template <int kBlocks, class KeyOf>
DEVICE void mask_drafts(float (&s)[kBlocks][4], const uint64_t (&mask_rows)[2], KeyRange drafts,
                        KeyOf key_of) {
#pragma unroll
  for (int i = 0; i < kBlocks * 4; i++) {
    const unsigned draft = key_of(i / 4 * 8 + i % 2) - drafts.begin;
    if (draft < unsigned(drafts.count()) && !load_global<uint8_t>(mask_rows[i % 4 / 2] + draft)) {
      s[i / 4][i % 4] = -kInfinity;
    }
  }
}

#endif
