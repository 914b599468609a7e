// The steps of the chunked Mamba-2 scan, and of the one-token update, round their products.
#include "reference/cublas/octet.cuh"
#include "reference/cublas/ssm_params.h"

constexpr uint32_t Q = SSD_CHUNK;

INLINE bool has(const hr_tensor &tensor) { return tensor.rank > 0; }

INLINE float head_value(const hr_tensor &tensor, uint32_t head) {
  return has(tensor) ? global<float>(tensor.data)[head * tensor.stride[0]] : 0;
}

// For [token, head or group, ...] in 16 bits.
INLINE hr_address token_row(const hr_tensor &tensor, int64_t token, uint32_t head) {
  return tensor.data + 2 * (token * tensor.stride[0] + head * tensor.stride[1]);
}

INLINE Octet load_token(const hr_tensor &tensor, int64_t token, uint32_t head, int column) {
  if (token < 0) return {};
  return load16(token_row(tensor, token, head) + 2 * column, tensor.dtype,
                tensor.shape[2] - column);
}

INLINE void store_token(const hr_tensor &tensor, int64_t token, uint32_t head, int column,
                        const Octet &values) {
  store16(token_row(tensor, token, head) + 2 * column, tensor.dtype, tensor.shape[2] - column,
          values);
}

INLINE hr_address state_row(const hr_tensor &state, uint32_t sequence, uint32_t head,
                            uint32_t row) {
  return state.data +
         4 * (sequence * state.stride[0] + head * state.stride[1] + row * state.stride[2]);
}

INLINE float biased_dt(const hr_ssm_problem &problem, int64_t token, uint32_t head) {
  return widen(*global<uint16_t>(token_row(problem.dt, token, head)), problem.dt.dtype) +
         head_value(problem.dt_bias, head);
}

INLINE float step_of(const hr_ssm_problem &problem, int64_t token, uint32_t head) {
  const float step = biased_dt(problem, token, head);
  return problem.dt_softplus ? fmaxf(step, 0) + log1pf(expf(-fabsf(step))) : step;
}

// Adds the skip connection, applies the gate, and stores.
INLINE void finish(const hr_ssm_problem &problem, int64_t token, uint32_t head, int column,
                   Octet y) {
  if (has(problem.d)) {
    const Octet x = load_token(problem.x, token, head, column);
    const float skip = head_value(problem.d, head);
    EACH_OF_EIGHT(i) { y.at[i] += skip * x.at[i]; }
  }
  if (has(problem.z)) {
    const Octet z = load_token(problem.z, token, head, column);
    EACH_OF_EIGHT(i) { y.at[i] *= __fdividef(z.at[i], 1 + __expf(-z.at[i])); }
  }
  store_token(problem.out, token, head, column, y);
}

// -1 for padding.
INLINE int64_t token_of(const ssd_params &p, uint32_t item, uint32_t offset) {
  const int64_t position = int64_t{p.first_chunk + take(item, p.chunks)} * Q + offset;
  const int *bounds = global<int>(p.problem.cu_seqlens.data) + p.first_sequence + item;
  return bounds[0] + position < bounds[1] ? bounds[0] + position : -1;
}

// The decay from token `from` to token `to`. Logs reach thousands while their differences matter
// near 0, which one float for each would lose.
INLINE float decay(const ssd_params &p, uint32_t from, uint32_t to) {
  const float *high = global<float>(p.log_high), *low = global<float>(p.log_low);
  return __expf((high[to] - high[from]) + (low[to] - low[from]));
}

// One warp for each item and head.
extern "C" __global__ void cublas_ssd_decays(const ssd_params p) {
  uint32_t index = thread_index();
  if (index >= p.count) return;
  const uint32_t lane = take(index, 32), first = index * Q;
  const uint32_t head = take(index, p.heads);
  const double rate = head_value(p.problem.a, head);
  double before = 0;
#pragma unroll 1
  for (uint32_t offset = lane; offset < Q; offset += 32) {
    const int64_t token = token_of(p, index, offset);
    const float step = token < 0 ? 0 : step_of(p.problem, token, head);
    double sum = step * rate;
#pragma unroll
    for (uint32_t lanes = 1; lanes < 32; lanes *= 2) {
      const double lower = __shfl_up_sync(~0U, sum, lanes);
      if (lane >= lanes) sum += lower;
    }
    sum += before;
    before = __shfl_sync(~0U, sum, 31);
    global<float>(p.steps)[first + offset] = step;
    global<float>(p.log_high)[first + offset] = float(sum);
    global<float>(p.log_low)[first + offset] = float(sum - float(sum));
  }
}

// One octet of [item, head, Q, P], and where it lies in the other layouts.
struct HeadOctet {
  int64_t token;
  uint32_t head, column;
  uint32_t step;     // in [item, head, Q]
  uint64_t grouped;  // in [item, group, Q, R, P], in octets
};

INLINE HeadOctet head_octet(const ssd_params &p, uint32_t index) {
  const uint32_t per_group = p.heads / p.groups;
  const uint32_t octet = take(index, p.head_octets), step = index;
  const uint32_t offset = take(index, Q);
  const uint64_t grouped_row = (index / per_group * Q + offset) * per_group + index % per_group;
  const uint32_t head = take(index, p.heads);
  return {token_of(p, index, offset), head, 8 * octet, step, grouped_row * p.head_octets + octet};
}

extern "C" __global__ void cublas_ssd_pack_x(const ssd_params p) {
  const uint32_t index = thread_index();
  if (index >= p.count) return;
  const HeadOctet at = head_octet(p, index);
  Octet x = load_token(p.problem.x, at.token, at.head, at.column);
  store16(p.x + uint64_t{index} * 16, p.problem.x.dtype, 8, x);
  const float weight = global<float>(p.steps)[at.step] * decay(p, at.step, at.step | (Q - 1));
  EACH_OF_EIGHT(i) { x.at[i] *= weight; }
  store16(p.weighted_x + at.grouped * 16, p.problem.x.dtype, 8, x);
}

extern "C" __global__ void cublas_ssd_pack_bc(const ssd_params p) {
  uint32_t index = thread_index();
  if (index >= p.count) return;
  const uint64_t target = uint64_t{index} * 16;
  const uint32_t column = 8 * take(index, p.state_octets);
  const uint32_t offset = take(index, Q);
  const uint32_t group = take(index, p.groups);
  const int64_t token = token_of(p, index, offset);
  store16(p.b + target, p.problem.x.dtype, 8, load_token(p.problem.b, token, group, column));
  store16(p.c + target, p.problem.x.dtype, 8, load_token(p.problem.c, token, group, column));
}

// The decays to token `to` from eight tokens, or 0 from a later one. `first` is their item's and
// head's place in `steps`.
INLINE Octet decays_to(const ssd_params &p, uint64_t first, uint32_t from, uint32_t to) {
  const Octet high = load32(p.log_high + 4 * (first + from));
  const Octet low = load32(p.log_low + 4 * (first + from));
  const float to_high = global<float>(p.log_high)[first + to];
  const float to_low = global<float>(p.log_low)[first + to];
  Octet decays;
  EACH_OF_EIGHT(i) {
    decays.at[i] = from + i <= to ? __expf((to_high - high.at[i]) + (to_low - low.at[i])) : 0;
  }
  return decays;
}

// mixer[to, from] = (C[to] . B[from]) * decay, for from <= to, and if `stepped`, * step[from].
INLINE void write_mixer(const ssd_params &p, bool stepped) {
  uint32_t index = thread_index();
  if (index >= p.count) return;
  const hr_address target = p.mixer + uint64_t{index} * 16;
  const uint32_t from = 8 * take(index, Q / 8);
  const uint32_t to = take(index, Q);
  Octet values = {};
  if (from <= to) {
    const uint64_t row = index / (p.heads / p.groups) * Q + to, first = index * Q;
    const Octet scores = load32(p.scores + 4 * (row * Q + from));
    const Octet steps = load32(p.steps + 4 * (first + from));
    const Octet decays = decays_to(p, first, from, to);
    EACH_OF_EIGHT(i) {
      const float weight = stepped ? steps.at[i] * decays.at[i] : decays.at[i];
      if (from + i <= to) values.at[i] = scores.at[i] * weight;
    }
  }
  store16(target, p.problem.x.dtype, 8, values);
}

extern "C" __global__ void cublas_ssd_mixer(const ssd_params p) { write_mixer(p, true); }

// Carries the state from chunk to chunk, and through final_state from pass to pass.
extern "C" __global__ void cublas_ssd_carry(const ssd_params p) {
  uint32_t index = thread_index();
  if (index >= p.count) return;
  const uint32_t head_size = 8 * p.head_octets * p.state_octets;
  uint32_t row = take(index, head_size);
  const uint32_t within_head = row;
  const int column = 8 * take(row, p.state_octets);
  const uint32_t head = take(index, p.heads), sequence = p.first_sequence + index;
  const int count = row < p.problem.x.shape[2] ? p.problem.b.shape[2] - column : 0;
  const hr_address last = state_row(p.problem.final_state, sequence, head, row) + 4 * column;
  Octet state = {};
  if (p.first_chunk > 0) {
    state = load32(last, count);
  } else if (has(p.problem.initial_state)) {
    state = load32(state_row(p.problem.initial_state, sequence, head, row) + 4 * column, count);
  }
  for (uint32_t chunk = 0; chunk < p.chunks; chunk++) {
    const uint64_t item_head = (index * p.chunks + chunk) * p.heads + head;
    const uint64_t octet = item_head * head_size + within_head;
    const Octet added = load32(p.added_states + 32 * octet);
    const float kept = expf(global<float>(p.log_high)[item_head * Q + Q - 1]);
    store16(p.entry_states + 16 * octet, p.problem.x.dtype, 8, state);
    EACH_OF_EIGHT(i) { state.at[i] = kept * state.at[i] + added.at[i]; }
  }
  if (has(p.problem.final_state)) store32(last, count, state);
}

extern "C" __global__ void cublas_ssd_finish(const ssd_params p) {
  const uint32_t index = thread_index();
  if (index >= p.count) return;
  const HeadOctet at = head_octet(p, index);
  if (at.token < 0) return;
  Octet y = load32(p.within + uint64_t{index} * 32);
  const Octet carried = load32(p.carried + at.grouped * 32);
  const float kept = __expf(global<float>(p.log_high)[at.step]);
  EACH_OF_EIGHT(i) { y.at[i] += kept * carried.at[i]; }
  finish(p.problem, at.token, at.head, at.column, y);
}

extern "C" __global__ void cublas_step_update(const ssm_step_params p) {
  const hr_ssm_problem &problem = p.problem;
  const uint32_t heads = problem.x.shape[1], groups = problem.b.shape[1];
  const uint32_t state_dim = problem.b.shape[2];
  uint32_t index = thread_index();
  if (index >= p.count) return;
  const int column = 8 * take(index, (state_dim + 7) / 8), count = state_dim - column;
  const uint64_t dense_row = index;
  const uint32_t row = take(index, problem.x.shape[2]);
  const uint32_t head = take(index, heads), group = head / (heads / groups);

  Octet state = load32(state_row(problem.initial_state, index, head, row) + 4 * column, count);
  const Octet b = load_token(problem.b, index, group, column);
  const float step = step_of(problem, index, head);
  const float kept = expf(step * head_value(problem.a, head));
  const float x = widen(global<uint16_t>(token_row(problem.x, index, head))[row], problem.x.dtype);
  EACH_OF_EIGHT(i) { state.at[i] = kept * state.at[i] + step * x * b.at[i]; }
  store32(state_row(problem.final_state, index, head, row) + 4 * column, count, state);
  if (p.dense) store32(p.dense + 4 * (dense_row * state_dim + column), count, state);
  if (row == 0 && head % (heads / groups) == 0) {
    store32(p.c + 4 * (uint64_t{index * groups + group} * state_dim + column), count,
            load_token(problem.c, index, group, column));
  }
}

extern "C" __global__ void cublas_step_finish(const ssm_step_params p) {
  const uint32_t head_dim = p.problem.x.shape[2];
  uint32_t index = thread_index();
  if (index >= p.count) return;
  const int column = 8 * take(index, (head_dim + 7) / 8);
  const Octet y = load32(p.y + 4 * (uint64_t{index} * head_dim + column), head_dim - column);
  const uint32_t head = take(index, p.problem.x.shape[1]);
  finish(p.problem, index, head, column, y);
}

#include "reference/cublas/ssm_backward/steps.cuh"
