// The steps of attention's backward pass round its five products. They are in the forward pass's
// module, whose packing they use.
#pragma once

#include "reference/cublas/attention_backward/params.h"
#include "reference/cublas/attention_rows.cuh"

INLINE uint64_t wide_thread_index() { return uint64_t{blockIdx.x} * blockDim.x + threadIdx.x; }

INLINE hr_address row_at(const attention_view &view, int64_t token, int64_t head) {
  return view.data + token * view.token + head * view.head;
}

extern "C" __global__ void cublas_backward_delta(const backward_delta_params p) {
  const int64_t row = wide_thread_index() / BACKWARD_LANES_A_ROW;
  const int64_t token = row / p.heads, head = row % p.heads;
  const int lane = threadIdx.x % BACKWARD_LANES_A_ROW;
  const int width = token < p.tokens ? p.out.width : 0;
  float sum = 0;
  for (int column = 8 * lane; column < width; column += 8 * BACKWARD_LANES_A_ROW) {
    const Octet out = load16(row_at(p.out, token, head) + 2 * column, p.out.dtype, width - column);
    const Octet dout =
        load16(row_at(p.dout, token, head) + 2 * column, p.out.dtype, width - column);
    EACH_OF_EIGHT(i) { sum += out.at[i] * dout.at[i]; }
  }
#pragma unroll
  for (int lanes = BACKWARD_LANES_A_ROW / 2; lanes; lanes /= 2)
    sum += __shfl_xor_sync(~0U, sum, lanes);
  if (width && lane == 0) global<float>(p.deltas)[row] = sum;
}

// One block a head.
extern "C" __global__ void cublas_backward_sinks(const backward_delta_params p) {
  __shared__ float sums[32];
  const float sink = global<float>(p.sinks)[blockIdx.x];
  float sum = 0;
  for (int64_t token = threadIdx.x; sink != -INFINITY && token < p.tokens; token += blockDim.x) {
    const float lse = *global<float>(row_at(p.lse, token, blockIdx.x));
    sum -= expf(sink - lse) * global<float>(p.deltas)[token * p.heads + blockIdx.x];
  }
  sum = block_reduce(sum, sums, [](float a, float b) { return a + b; });
  if (threadIdx.x == 0) global<float>(p.dsinks)[blockIdx.x] = sum;
}

// Rows of padding get zeros, since dk and dv sum over the rows.
extern "C" __global__ void cublas_backward_scores(const backward_score_params p) {
  const attention_softmax_params &tile = p.tile;
  uint32_t index = thread_index();
  if (index >= p.count) return;
  const uint64_t at = uint64_t{index} * 8;
  const int key = 8 * take(index, tile.keys / 8);
  const uint32_t packed_row = tile.first_row + take(index, tile.tile_rows);
  const Unit unit = unit_of(tile.layout, index);
  Octet weights = {}, ds = {};
  if (const hr_address lse_address = query_row(tile.layout, tile.lse, unit, packed_row)) {
    const int head = unit.kv_head * tile.layout.group + packed_row % tile.layout.group;
    const float lse = *global<float>(lse_address);
    const float delta = *global<float>(query_row(tile.layout, p.deltas, unit, packed_row));
    const Octet s = logits(tile, row_of(tile, unit, packed_row, head, at - key), key);
    const Octet dp = load32(p.dp + 4 * at);
    EACH_OF_EIGHT(i) {
      if (s.at[i] == -INFINITY) continue;
      weights.at[i] = __expf(s.at[i] - lse);
      ds.at[i] = weights.at[i] * (dp.at[i] - delta);
    }
    if (tile.softcap) {
      const Octet scores = load32(tile.scores + 4 * at);
      EACH_OF_EIGHT(i) {
        const float capped = tanhf(scores.at[i] * tile.scale / tile.softcap);
        ds.at[i] *= 1 - capped * capped;
      }
    }
  }
  store16(tile.probabilities + 2 * at, tile.layout.dtype, 8, weights);
  store16(p.ds + 2 * at, tile.layout.dtype, 8, ds);
}

extern "C" __global__ void cublas_backward_unpack(const backward_unpack_params p) {
  const uint64_t index = wide_thread_index();
  if (index >= p.count) return;
  const int octet = index % p.octets;
  const int row = index / p.octets % p.rows;
  const uint32_t nth_unit = index / p.octets / p.rows;
  attention_layout unhidden = p.layout;
  unhidden.window = 0;
  const Unit unit = unit_of(unhidden, nth_unit);
  const hr_address target =
      p.queries ? query_row(p.layout, p.view, unit, row) : key_row(p.layout, p.view, unit, row);
  if (!target) return;
  const int hidden = p.queries ? 0 : attention_hidden_keys(unit.q_len, unit.kv_len, &p.layout);
  Octet values = {};
  if (row >= hidden) {
    const uint64_t packed_row = uint64_t{nth_unit} * p.packed_rows + row - hidden;
    values = load32(p.packed + (packed_row * p.octets + octet) * 32);
  }
  EACH_OF_EIGHT(i) { values.at[i] *= p.factor; }
  store16(target + 16 * octet, p.view.dtype, p.view.width - 8 * octet, values);
}
