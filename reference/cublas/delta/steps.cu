// The kernels between the delta rule's products. Each thread makes one element, or one run of them.
#include "reference/cublas/delta/params.h"
#include "reference/cublas/octet.cuh"

namespace {

using Params = delta_baseline;

INLINE float load(hr_address base, hr_dtype dtype, int64_t index) {
  return dtype == HR_F32 ? global<float>(base)[index] : widen(global<uint16_t>(base)[index], dtype);
}

INLINE void store(hr_address base, hr_dtype dtype, int64_t index, float value) {
  if (dtype == HR_F32) {
    global<float>(base)[index] = value;
  } else {
    global<uint16_t>(base)[index] = narrow(value, 0, dtype);
  }
}

INLINE bool is_inside(const hr_tensor &state, int row, int column) {
  return state.rank > 0 && row < state.shape[2] && column < state.shape[3];
}

// One item's chunk. Tokens past its sequence's end read as zeros, which change nothing.
struct Item {
  const Params &p;
  int64_t number, sequence, head, first;
  int tokens;

  __device__ Item(const Params &p, uint32_t number)
      : p(p),
        number(number),
        sequence(p.first_sequence + number / p.heads),
        head(number % p.heads) {
    const int32_t *ends = global<int32_t>(p.problem.cu_seqlens.data);
    const bool scan = p.problem.cu_seqlens.rank > 0;
    first = scan ? int64_t{ends[sequence]} + p.first_position : sequence;
    tokens = scan ? ends[sequence + 1] - first : 1;
  }

  __device__ float input(const hr_tensor &tensor, int t, int channel) const {
    const int64_t own = uint32_t(head) / (p.heads / uint32_t(tensor.shape[1]));
    const int64_t index = (first + t) * tensor.stride[0] + own * tensor.stride[1];
    const bool wide = tensor.rank == 3;
    if (t >= tokens || (wide && channel >= tensor.shape[2])) return 0;
    return load(tensor.data, tensor.dtype, index + (wide ? channel : 0));
  }

  // `half` is 0 for k and 1 for q.
  __device__ const hr_tensor &key_or_query(int half) const {
    return half ? p.problem.q : p.problem.k;
  }

  __device__ int64_t pair_row(int half, int t) const { return (2 * number + half) * p.chunk + t; }

  __device__ float &level(int t, int channel) const {
    return global<float>(p.levels)[(number * p.chunk + t) * p.rows + channel];
  }

  __device__ float &state_in(const hr_tensor &tensor, int row, int column) const {
    return global<float>(tensor.data)[sequence * tensor.stride[0] + head * tensor.stride[1] +
                                      row * tensor.stride[2] + column];
  }
};

}  // namespace

#define KERNEL(name) \
  extern "C" __global__ void cublas_delta_##name(const __grid_constant__ Params p)
#define THREAD_INDEX               \
  uint32_t index = thread_index(); \
  if (index >= p.count) return

KERNEL(load_state) {
  THREAD_INDEX;
  const uint32_t column = take(index, p.columns), row = take(index, p.rows);
  const hr_tensor &initial = p.problem.initial_state;
  global<float>(p.state)[thread_index()] =
      is_inside(initial, row, column) ? Item(p, index).state_in(initial, row, column) : 0;
}

KERNEL(store_state) {
  THREAD_INDEX;
  const uint32_t column = take(index, p.columns), row = take(index, p.rows);
  if (!is_inside(p.problem.final_state, row, column)) return;
  Item(p, index).state_in(p.problem.final_state, row, column) =
      global<float>(p.state)[thread_index()];
}

KERNEL(norms) {
  THREAD_INDEX;
  const uint32_t t = take(index, p.chunk), half = take(index, 2);
  const Item item(p, index);
  float squares = 0;
  for (int c = 0; p.problem.qk_l2norm && c < p.rows; c++) {
    const float value = item.input(item.key_or_query(half), t, c);
    squares += value * value;
  }
  global<float>(p.norms)[thread_index()] = p.problem.qk_l2norm ? 1 / sqrtf(squares + 1e-6f) : 1;
}

KERNEL(levels) {
  THREAD_INDEX;
  const uint32_t channel = take(index, p.rows);
  const Item item(p, index);
  double sum = 0;
  for (int t = 0; t < p.chunk; t++) {
    sum += fmaxf(item.input(p.problem.g, t, channel), -88);
    item.level(t, channel) = sum;
  }
}

KERNEL(pack) {
  THREAD_INDEX;
  const uint32_t channel = take(index, p.rows), t = take(index, p.chunk), half = take(index, 2);
  const Item item(p, index);
  const float value = item.input(item.key_or_query(half), t, channel) *
                      global<float>(p.norms)[item.pair_row(half, t)];
  const float level = item.level(t, channel);
  store(p.plain, p.operand, thread_index(), value);
  store(p.decayed, p.operand, thread_index(), value * expf(level));
  if (half == 1) return;
  store(p.writers, p.operand, (item.number * p.chunk + t) * p.rows + channel,
        value * expf(item.level(p.chunk - 1, channel) - level));
}

// A gate for each channel is inside the sum, so then no product has made `pairs`.
KERNEL(weigh) {
  THREAD_INDEX;
  const uint32_t s = take(index, p.chunk), t = take(index, p.chunk), half = take(index, 2);
  const Item item(p, index);
  float &pair = global<float>(p.pairs)[thread_index()];
  float sum = 0;
  if (s <= t && int(t) < item.tokens && p.problem.g.rank == 2) {
    sum = pair * expf(item.level(t, 0) - item.level(s, 0));
  } else if (s <= t && int(t) < item.tokens) {
    for (int c = 0; c < p.rows; c++) {
      sum += load(p.plain, p.operand, item.pair_row(half, t) * p.rows + c) *
             load(p.plain, p.operand, item.pair_row(0, s) * p.rows + c) *
             expf(item.level(t, c) - item.level(s, c));
    }
  }
  pair = sum;
  if (half == 1) store(p.weights, p.operand, (item.number * p.chunk + t) * p.chunk + s, sum);
}

KERNEL(round_state) {
  THREAD_INDEX;
  store(p.rounded, p.operand, index, global<float>(p.state)[index]);
}

// Each update in turn, by substitution: there is no inverse.
KERNEL(solve) {
  THREAD_INDEX;
  const uint32_t column = take(index, p.columns);
  const Item item(p, index);
  float *const own = global<float>(p.read) + item.pair_row(0, 0) * p.columns + column;
  for (int t = 0; t < p.chunk; t++) {
    const float *pairs = global<float>(p.pairs) + item.pair_row(0, t) * p.chunk;
    float rest = item.input(p.problem.v, t, column) - own[t * p.columns];
    for (int s = 0; s < t && t < item.tokens; s++) rest -= pairs[s] * own[s * p.columns];
    own[t * p.columns] = item.input(p.problem.beta, t, 0) * rest;
    store(p.updates, p.operand, (item.number * p.chunk + t) * p.columns + column,
          own[t * p.columns]);
  }
}

KERNEL(decay_state) {
  THREAD_INDEX;
  take(index, p.columns);
  const uint32_t row = take(index, p.rows);
  global<float>(p.state)[thread_index()] *= expf(Item(p, index).level(p.chunk - 1, row));
}

KERNEL(finish) {
  THREAD_INDEX;
  const uint32_t column = take(index, p.columns), t = take(index, p.chunk);
  const Item item(p, index);
  const hr_tensor &out = p.problem.out;
  if (int(t) >= item.tokens || column >= out.shape[2]) return;
  store(out.data, out.dtype, (item.first + t) * out.stride[0] + item.head * out.stride[1] + column,
        p.problem.scale * global<float>(p.read)[item.pair_row(1, t) * p.columns + column]);
}
