// Which queries a prefill block works on, and where their results go.
#ifndef KERNELS_PREFILL_ROWS_CUH
#define KERNELS_PREFILL_ROWS_CUH

#include "kernels/common/softmax.cuh"
#include "kernels/common/store.cuh"
#include "kernels/prefill/params.h"

// Up to kRows neighbouring queries of one sequence and head.
struct QueryTile {
  int head;
  int token;     // the first query's row in q and out
  int position;  // and its position among the keys
  int rows;      // not above 0 where the sequence is too short to have this tile
  int kv_token, kv_len;

  // Tiles are counted back from the sequence's end. Under a causal mask, rank 0 then has the most
  // work, and the short tile the least.
  template <int kRows>
  static DEVICE QueryTile find(const prefill_params &p, int sequence_and_head, int rank,
                               int height = kRows) {
    const int sequence = fast_divide(sequence_and_head, p.q_heads);
    const auto bound = [&](uint64_t bounds, int i) {
      return load_global<int>(bounds + 4ll * sequence + 4 * i);
    };
    const int q_token = bound(p.cu_seqlens_q, 0), q_len = bound(p.cu_seqlens_q, 1) - q_token;
    const int kv_token = bound(p.cu_seqlens_k, 0), kv_len = bound(p.cu_seqlens_k, 1) - kv_token;
    const int end = q_len - rank * height, first = max(end - height, 0);
    return {sequence_and_head - sequence * int(p.q_heads.value),
            q_token + first,
            first + kv_len - q_len,
            end - first,
            kv_token,
            kv_len};
  }

  // For `count` rows from `first`, less any past the sequence's end.
  DEVICE Visibility visibility(const score_options &options, int first, int count) const {
    return {options, position + first, position + min(first + count, rows) - 1, kv_len};
  }

  // This lane's queries among the 16 rows from `first`.
  DEVICE Queries queries(int first) const {
    const int upper = position + first + recomputed(threadIdx.x) % 32u / 4;
    return {{upper, upper + 8}, {head, head}};
  }

  // Finishes and writes the 16 rows from `first`.
  template <class T, int kSlices, int kBlocks>
  DEVICE void store(const prefill_params &p, int first, int slice, const OnlineSoftmax &softmax,
                    float (&out)[kBlocks][4]) const {
    float lse[2];
    softmax.finish(out, 1, lse);
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int row = first + lane_id() / 4 + 8 * half;
      store_row<T, kSlices>(out, half, view_at(p.out, token + row, head, 0) + 32 * slice,
                            row < rows ? p.v_dim - 16 * slice : 0);
      if (row < rows && slice == 0 && lane_id() % 4 == 0) {
        store_global<float>(view_at(p.lse, token + row, head, 0), lse[half]);
      }
    }
  }
};

#endif
