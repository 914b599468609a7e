// The last launch: ddt, dA, dD and ddt_bias, from the tokens' sums.
//
// A token's decay scales the loss through every pair with a writer before it and a reader at or
// after it, and `e` is that loss. Such pairs have both ends outside the chunk, or one, or neither.
// Only the last kind is a running sum of differences: what later tokens read, less what they wrote.
// Both terms are float32 sums of the same products, so little is lost where they cancel.
//
// A block takes a head, and a warp a chunk at a time, so the totals are summed in a fixed order.
#include "kernels/ssd_backward/chunks.cuh"

namespace {

constexpr int kWarps = STEPS_THREADS / 32;

struct Totals {
  float da, dd, ddt_bias;
};

// The sum over the lanes below this one, or above it.
template <bool kAbove>
DEVICE float lanes_beyond(float value) {
  const int count = kAbove ? 31 - lane_id() : lane_id();
  const auto from = [&](int distance) {
    const float other = kAbove ? __shfl_down_sync(kAllLanes, value, distance)
                               : __shfl_up_sync(kAllLanes, value, distance);
    return distance <= count ? other : 0;
  };
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) value += from(distance);
  return from(1);
}

DEVICE token_sums load_sums(const backward_params &p, int side, int slot, int head, int row) {
  const float4 sums = load_global<float4>(view_at(p.sides[side].sums, slot, head, row));
  return {sums.x, sums.y, sums.z, sums.w};
}

// A lane has two neighbouring tokens.
template <class T>
DEVICE void add_chunk(Totals &totals, const backward_params &p, const Chunk &chunk, int head) {
  const float a = per_head(p.forward.a, head), bias = per_head(p.forward.dt_bias, head);
  const auto &decays = *reinterpret_cast<chunk_decays *>(view_at(p.decays, chunk.slot, head, 0));
  float d[2], read[2], written[2], direct[2], overlap = 0;
#pragma unroll
  for (int i = 0; i < 2; i++) {
    const int row = 2 * lane_id() + i;
    const token_sums reader = load_sums(p, READER, chunk.slot, head, row);
    const token_sums writer = load_sums(p, WRITER, chunk.slot, head, row);
    d[i] = __ldg(&decays.step[row]);
    read[i] = (reader.pairs - writer.pairs) + reader.outside;
    written[i] = d[i] * writer.outside;
    direct[i] = writer.direct + writer.outside;
    overlap += reader.overlap + writer.overlap;
    totals.dd += reader.direct;
  }
  const float passing = __ldg(&decays.through[READER][TILE - 1]) * lanes_sum<32>(overlap);
  const float others = passing + lanes_beyond<true>(read[0] + read[1]) +
                       lanes_beyond<false>(written[0] + written[1]);
  const float e[2] = {others + read[0] + read[1], others + read[1] + written[0]};
#pragma unroll
  for (int i = 0; i < 2; i++) {
    if (2 * lane_id() + i >= chunk.tokens) break;
    const int token = chunk.token + 2 * lane_id() + i;
    float ddt = a * e[i] + direct[i];
    if (p.forward.dt_softplus) ddt *= sigmoid(unpack<T>(load_dt(p.forward, token, head)).x + bias);
    store_global<uint16_t>(view_at(p.ddt, token, head, 0), T::pack(ddt, 0));
    totals.da += d[i] * e[i];
    totals.ddt_bias += ddt;
  }
}

DEVICE Totals warp_totals(Totals own) {
  return {lanes_sum<32>(own.da), lanes_sum<32>(own.dd), lanes_sum<32>(own.ddt_bias)};
}

template <class T>
DEVICE void ssd_backward_steps(const backward_params &p) {
  const int head = blockIdx.x, warp = warp_id();
  Totals totals = {};
#pragma unroll 1
  for (int slot = warp; slot < p.slots; slot += kWarps) {
    const Chunk chunk = Chunk::in_slot(p, slot);
    if (chunk.tokens > 0) add_chunk<T>(totals, p, chunk, head);
  }
  auto &parts = shared_at<Totals[kWarps]>(shared_base());
  static_assert(sizeof parts <= STEPS_SHARED_BYTES);
  totals = warp_totals(totals);
  if (lane_id() == 0) parts[warp] = totals;
  __syncthreads();
  if (warp > 0) return;
  totals = warp_totals(lane_id() < kWarps ? parts[lane_id()] : Totals{});
  if (lane_id() > 0) return;
  store_global(p.da + 4ll * head, totals.da);
  if (p.dd) store_global(p.dd + 4ll * head, totals.dd);
  if (p.ddt_bias) store_global(p.ddt_bias + 4ll * head, totals.ddt_bias);
}

}  // namespace

BACKWARD_ENTRIES(ssd_backward_steps, STEPS_THREADS)
