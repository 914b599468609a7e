// The delta rule's scan, first launch: all that a chunk needs but the state. See chunk.cuh.
//
// A warp takes one chunk of one head, and shares nothing with the others, so any batch fills the
// card. Chunks have only 16 tokens, for which one lane can solve a column of (I + beta A)^-1 by
// substitution in f32. That is the recurrence itself, so it is as stable with repeated keys, where
// a series in powers of A would cancel terms in the thousands.
#include <stddef.h>

#include "kernels/delta/channel_gate.cuh"

namespace {

struct Chunk {
  int slot, head, token, count;

  // Sequences are found by bisection, so that only real chunks, and one spare each, have a warp.
  DEVICE explicit Chunk(const delta_scan_params &p)
      : slot(blockIdx.x * (DELTA_THREADS / 32) + warp_id()) {
    head = peel(slot, p.tensors.heads);
    int sequence = 0;
    for (int end = p.batch; end - sequence > 1;) {
      const int middle = sequence + (end - sequence) / 2;
      (first_slot(middle, first_token(p, middle)) <= slot ? sequence : end) = middle;
    }
    const int first = first_token(p, sequence);
    token = first + (slot - first_slot(sequence, first)) * DELTA_CHUNK;
    count = min(first_token(p, sequence + 1) - token, DELTA_CHUNK);
  }
};

// What the products and tiles lack for the token of this lane, and of the lane 16 away.
struct Factors {
  float query = 1, key = 1;
  float level = 0;  // log2 of D(start,t)

  DEVICE void set(const delta_tensors &p, const Chunk &chunk, const Scratch &scratch) {
    const int t = lane_id() % DELTA_CHUNK;
    query = norm_factor(p, scratch.query_squares[t]);
    key = norm_factor(p, scratch.keys[t][t]);
    if (t < chunk.count) level = load_global<float>(view_at(p.g, chunk.token + t, chunk.head, 0));
    level *= kLog2E;
    if (level < -128) level = -128;  // the decay is 0 by then, and later tokens keep their digits
#pragma unroll
    for (int distance = 1; distance < DELTA_CHUNK; distance *= 2) {
      const float before = __shfl_up_sync(kAllLanes, level, distance, DELTA_CHUNK);
      if (t >= distance) level += before;
    }
  }

  DEVICE Factors of(int token) const {
    return {__shfl_sync(kAllLanes, query, token), __shfl_sync(kAllLanes, key, token),
            __shfl_sync(kAllLanes, level, token)};
  }
};

// Calls `entry(t, s)` for this lane's part of an A operand, and rounds the results.
template <class T, class Entry>
DEVICE uint4 operand_of(Entry entry) {
  uint32_t a[4];
#pragma unroll
  for (int i = 0; i < 4; i++) {
    const int t = lane_id() / 4 + i % 2 * 8, s = lane_id() % 4 * 2 + i / 2 * 8;
    const float low = entry(t, s);
    a[i] = T::pack(low, entry(t, s + 1));
  }
  return {a[0], a[1], a[2], a[3]};
}

// Completes A in place, and returns P.
template <class T>
DEVICE uint4 weigh(const Factors &own, float scale, Scratch &scratch) {
  return operand_of<T>([&](int t, int s) {
    const Factors later = own.of(t), earlier = own.of(s);
    const float weight = fast_exp2(later.level - earlier.level) * earlier.key;
    scratch.keys[t][s] *= later.key * weight;
    return s <= t ? scratch.queries[t][s] * later.query * weight * scale : 0;
  });
}

// Replaces A with W, and returns that.
template <class T>
DEVICE uint4 solve(Scratch &scratch) {
  float column[DELTA_CHUNK];
#pragma unroll
  for (int t = 0; t < DELTA_CHUNK; t++) {
    float sum = t == lane_id() % DELTA_CHUNK;
#pragma unroll
    for (int first = 0; first < t; first += 4) {
      const float4 four = reinterpret_cast<const float4 &>(scratch.keys[t][first]);
      const float a[4] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (int s = first; s < first + 4; s++) {
        if (s < t) sum -= a[s - first] * column[s];
      }
    }
    column[t] = scratch.beta[t] * sum;
  }
  __syncwarp();  // A has been read
  if (lane_id() < DELTA_CHUNK) {
#pragma unroll
    for (int t = 0; t < DELTA_CHUNK; t++) scratch.keys[t][lane_id()] = column[t];
  }
  __syncwarp();
  return operand_of<T>([&](int t, int s) { return scratch.keys[t][s]; });
}

template <class T>
DEVICE void store_factors(const Factors &own, float scale, uint64_t record) {
  const int t = lane_id();
  const float last = own.of(DELTA_CHUNK - 1).level;
  if (t >= DELTA_CHUNK) return;
  const float since_start = fast_exp2(own.level), until_end = fast_exp2(last - own.level);
  const float unit = kIsBf16<T> ? 1 : __int_as_float(__float_as_int(own.key) & 0x7f800000);
  store_global<float>(record + offsetof(ChunkRecord, query) + 4 * t,
                      own.query * since_start * scale);
  store_global<float>(record + offsetof(ChunkRecord, read_key) + 4 * t, own.key * since_start);
  store_global<float>(record + offsetof(ChunkRecord, write_key) + 4 * t,
                      own.key * fast_reciprocal(unit) * until_end);
  store_global<uint16_t>(record + offsetof(ChunkRecord, key_unit) + 2 * t, T::pack(unit, 0));
  // Eight copies make a whole sector.
  if (t < 8)
    store_global<float>(record + offsetof(ChunkRecord, head_decay) + 4 * t, fast_exp2(last));
}

template <class T, bool kChannelGate>
DEVICE void prepare(const delta_scan_params &params) {
  const delta_tensors &p = params.tensors;
  const Chunk chunk(params);
  if (chunk.count <= 0) return;
  Scratch &scratch = shared_at<Scratch>(shared_base() + threadIdx.x / 32 * sizeof(Scratch));
  const uint64_t record = view_at(params.records, chunk.slot, chunk.head, 0);
  const int key_head = fast_divide(chunk.head, p.group), lane = lane_id();
  const TokenPair q(p.q, chunk.token, chunk.count, key_head);
  const TokenPair k(p.k, chunk.token, chunk.count, key_head);
  // Tokens past the end have zeros, and so change nothing.
  const float beta =
      lane < chunk.count ? load_element<T>(view_at(p.beta, chunk.token + lane, chunk.head, 0)) : 0;
  plain_products<T>(q, k, p.head_dim, scratch);
  if (lane < DELTA_CHUNK) scratch.beta[lane] = beta;
  __syncwarp();

  Factors own;
  uint4 weights;
  if constexpr (kChannelGate) {
    gated_products<T>(params, q, k, chunk.token, chunk.count, chunk.head,
                      record + sizeof(ChunkRecord), scratch);
    __syncwarp();
    weights =
        operand_of<T>([&](int t, int s) { return s <= t ? scratch.queries[t][s] * p.scale : 0; });
  } else {
    own.set(p, chunk, scratch);
    __syncwarp();  // the diagonal has been read
    weights = weigh<T>(own, p.scale, scratch);
    __syncwarp();
  }
  store_global<uint4>(record + offsetof(ChunkRecord, weights) + 16 * lane, weights);
  store_global<uint4>(record + offsetof(ChunkRecord, updates) + 16 * lane, solve<T>(scratch));
  store_factors<T>(own, p.scale, record);
}

}  // namespace

#define PREPARE_KERNEL(name, T, channel_gate)                                                   \
  extern "C" __global__ void __launch_bounds__(DELTA_THREADS) name(const delta_scan_params p) { \
    prepare<T, channel_gate>(p);                                                                \
  }

PREPARE_KERNEL(delta_prepare_head_f16, F16, false)
PREPARE_KERNEL(delta_prepare_channel_f16, F16, true)

#ifdef HAS_BF16
PREPARE_KERNEL(delta_prepare_head_bf16, BF16, false)
PREPARE_KERNEL(delta_prepare_channel_bf16, BF16, true)
#endif
