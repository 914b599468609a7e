// The delta rule for one token, which is a copy of the state with one sum over its rows on the way.
//
// A block holds all the rows of some columns in registers, so the state is read once. Each thread
// asks for its 128 bytes before it does anything else, which keeps enough in flight to fill the
// memory bus. Meanwhile one warp puts the token in shared memory, where it costs no more traffic.
// As out = q (decayed S) + (q . k) u, the output and the update u come from the same round of sums.
#include "kernels/delta/token.cuh"

namespace {

constexpr int kRows = DELTA_STEP_ROWS;
constexpr int kVectors = DELTA_MAX_WIDTH / 4;

struct Token {
  float4 q[kVectors], k[kVectors], decay[kVectors];
  float update[DELTA_MAX_WIDTH];  // of the block's columns
  float q_factor, k_factor, beta;
  float overlap;  // q . k
};
static_assert(sizeof(Token) == DELTA_STEP_TOKEN_BYTES);

DEVICE float4 times(float factor, const float4 &a) {
  return {factor * a.x, factor * a.y, factor * a.z, factor * a.w};
}

// The rows of one vector share a load.
DEVICE float of_row(const float4 *channels, int group, int row) {
  const float4 four = channels[kRows / 4 * group + row / 4];
  const float values[4] = {four.x, four.y, four.z, four.w};
  return values[row % 4];
}

DEVICE float dot(const float4 &a, const float4 &b, float sum) {
  return fmaf(a.x, b.x, fmaf(a.y, b.y, fmaf(a.z, b.z, fmaf(a.w, b.w, sum))));
}

template <class T>
DEVICE float4 load_four(uint64_t address) {
  const uint2 words = load_global<uint2>(address);
  const float2 low = unpack<T>(words.x), high = unpack<T>(words.y);
  return {low.x, low.y, high.x, high.y};
}

// One warp calls it. q and k are stored as they are, and their norms are applied to the sums.
template <class T>
DEVICE void load_token(const delta_tensors &p, int sequence, int head, Token &token) {
  const int key_head = fast_divide(head, p.group);
  const float beta = load_element<T>(view_at(p.beta, sequence, head, 0));
  const uint64_t gates = view_at(p.g, sequence, head, 0);
  float q_squares = 0, k_squares = 0, overlap = 0;
#pragma unroll 1
  for (unsigned i = lane_id(); 4 * i < p.head_dim; i += 32) {
    const float4 q = load_four<T>(view_at(p.q, sequence, key_head, 0) + 8 * i);
    const float4 k = load_four<T>(view_at(p.k, sequence, key_head, 0) + 8 * i);
    float4 g;
    if (p.channel_gate) {
      g = load_global<float4>(gates + 16 * i);
    } else {
      g.x = g.y = g.z = g.w = load_global<float>(gates);
    }
    token.q[i] = q;
    token.k[i] = k;
    token.decay[i] = {decay_of(g.x), decay_of(g.y), decay_of(g.z), decay_of(g.w)};
    q_squares = dot(q, q, q_squares), k_squares = dot(k, k, k_squares),
    overlap = dot(q, k, overlap);
  }
#pragma unroll
  for (int bit = 1; bit < 32; bit *= 2) {
    q_squares += __shfl_xor_sync(kAllLanes, q_squares, bit);
    k_squares += __shfl_xor_sync(kAllLanes, k_squares, bit);
    overlap += __shfl_xor_sync(kAllLanes, overlap, bit);
  }
  if (lane_id() > 0) return;
  token.q_factor = norm_factor(p, q_squares) * p.scale;
  token.k_factor = norm_factor(p, k_squares);
  token.overlap = overlap;
  token.beta = beta;
}

DEVICE void add_times(float4 &sum, float factor, const float4 &row) {
  sum = {fmaf(factor, row.x, sum.x), fmaf(factor, row.y, sum.y), fmaf(factor, row.z, sum.z),
         fmaf(factor, row.w, sum.w)};
}

template <class T>
DEVICE void step(const delta_step_params &params) {
  const delta_tensors &p = params.tensors;
  const int width = 4 * params.team.value, groups = p.head_dim / kRows;
  int sequence = blockIdx.x, group = threadIdx.x;
  const int first = peel(sequence, params.tiles) * width, head = peel(sequence, p.heads);
  const int column = 4 * peel(group, params.team), columns = min(width, p.v_dim - first);
  const bool active = group < groups && column < columns;

  float4 state[kRows];
  if (active) {
    uint64_t source =
        view_at(p.initial_state, sequence, head, kRows * group) + 4 * (first + column);
#pragma unroll
    for (int row = 0; row < kRows; row++, source += p.initial_state.stride[2]) {
      state[row] = load_state<float4>(source);
    }
  }
  const int own = threadIdx.x;  // the column that this thread sums, if there is one
  float v = 0;
  if (own < columns) v = load_element<T>(view_at(p.v, sequence, head, 0) + 2 * (first + own));
  Token &token = shared_at<Token>(shared_base());
  if (threadIdx.x < 32) load_token<T>(p, sequence, head, token);
  __syncthreads();

  // Each group of rows has a row of sums with k, and then one with q.
  float *const sums = &shared_at<float>(shared_base() + sizeof(Token));
  if (active) {
    float4 with_k = {}, with_q = {};
#pragma unroll
    for (int row = 0; row < kRows; row++) {
      state[row] = times(of_row(token.decay, group, row), state[row]);
      add_times(with_k, of_row(token.k, group, row), state[row]);
    }
    reinterpret_cast<float4 &>(sums[2 * group * width + column]) = with_k;
#pragma unroll
    for (int row = 0; row < kRows; row++)
      add_times(with_q, of_row(token.q, group, row), state[row]);
    reinterpret_cast<float4 &>(sums[(2 * group + 1) * width + column]) = with_q;
  }
  __syncthreads();

  if (own < columns) {
    float recalled = 0, out = 0;
    const float *sum = sums + own;
#pragma unroll 4
    for (int i = 0; i < groups; i++, sum += 2 * width) recalled += sum[0], out += sum[width];
    const float update = token.beta * (v - token.k_factor * recalled) * token.k_factor;
    token.update[own] = update;
    store_global<uint16_t>(view_at(p.out, sequence, head, 0) + 2 * (first + own),
                           T::pack(token.q_factor * fmaf(token.overlap, update, out), 0));
  }
  __syncthreads();

  if (!active) return;
  const float4 update = reinterpret_cast<const float4 &>(token.update[column]);
  uint64_t target = view_at(p.final_state, sequence, head, kRows * group) + 4 * (first + column);
#pragma unroll
  for (int row = 0; row < kRows; row++) add_times(state[row], of_row(token.k, group, row), update);
#pragma unroll
  for (int row = 0; row < kRows; row++, target += p.final_state.stride[2]) {
    store_global<float4>(target, state[row]);
  }
}

}  // namespace

#define STEP_KERNEL extern "C" __global__ void __launch_bounds__(DELTA_STEP_MAX_THREADS, 2)

STEP_KERNEL delta_step_f16(const delta_step_params p) { step<F16>(p); }

#ifdef HAS_BF16
STEP_KERNEL delta_step_bf16(const delta_step_params p) { step<BF16>(p); }
#endif
