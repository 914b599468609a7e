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

  // Both take a column's sum with k or q. The update also has the norm of the k that it multiplies.
  DEVICE float update_of(float v, float sum) const {
    return beta * (v - k_factor * sum) * k_factor;
  }
  DEVICE float output_of(float sum, float u) const { return q_factor * fmaf(overlap, u, sum); }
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

// Left to itself, the compiler splits this into four stores that conflict.
DEVICE void store_shared(uint32_t address, const float4 &a) {
  asm volatile("st.shared.v4.f32 [%0], {%1,%2,%3,%4};" ::"r"(address), "f"(a.x), "f"(a.y), "f"(a.z),
               "f"(a.w)
               : "memory");
}

template <class T>
DEVICE void step(const delta_step_params &params) {
  const delta_tensors &p = params.tensors;
  const int width = 4 * params.team.value, groups = unsigned(p.head_dim) / kRows;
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
  const int own = 2 * threadIdx.x;  // the first of two columns that this thread may sum
  uint32_t values = 0;
  if (own < columns) {
    values = load_global<uint32_t>(view_at(p.v, sequence, head, 0) + 2 * (first + own));
  }
  Token &token = shared_at<Token>(shared_base());
  if (threadIdx.x < 32) load_token<T>(p, sequence, head, token);
  __syncthreads();

  // Each group of rows has a row of sums with k, and then one with q.
  const uint32_t sums = shared_base() + sizeof(Token), row_bytes = 4 * width;
  if (active) {
    float4 with_k = {}, with_q = {};
#pragma unroll
    for (int row = 0; row < kRows; row++) {
      state[row] = times(of_row(token.decay, group, row), state[row]);
      add_times(with_k, of_row(token.k, group, row), state[row]);
    }
    const uint32_t sum = sums + 2 * group * row_bytes + 4 * column;
    store_shared(sum, with_k);
#pragma unroll
    for (int row = 0; row < kRows; row++)
      add_times(with_q, of_row(token.q, group, row), state[row]);
    store_shared(sum + row_bytes, with_q);
  }
  __syncthreads();

  if (own < columns) {
    float2 recalled = {}, out = {};
    uint32_t sum = sums + 4 * own;
#pragma unroll 4
    for (int i = 0; i < groups; i++, sum += 2 * row_bytes) {
      const float2 with_k = shared_at<float2>(sum), with_q = shared_at<float2>(sum + row_bytes);
      recalled = {recalled.x + with_k.x, recalled.y + with_k.y};
      out = {out.x + with_q.x, out.y + with_q.y};
    }
    const float2 v = unpack<T>(values);
    const float2 update = {token.update_of(v.x, recalled.x), token.update_of(v.y, recalled.y)};
    reinterpret_cast<float2 &>(token.update[own]) = update;
    store_global<uint32_t>(
        view_at(p.out, sequence, head, 0) + 2 * (first + own),
        T::pack(token.output_of(out.x, update.x), token.output_of(out.y, update.y)));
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
