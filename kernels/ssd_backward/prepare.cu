// The first launch: what the others would each have to work out again.
//
// A warp takes one chunk of one head. It finds the chunk's tokens, writes its decays, and with a
// gate writes dy, so that later launches only copy dense, aligned records and tiles.
#include "kernels/ssd_backward/chunks.cuh"

namespace {

DEVICE Chunk find_chunk(const backward_params &p, int slot) {
  int low = 0;
  for (int high = p.batch; high - low > 1;) {
    const int middle = low + (high - low) / 2;
    (first_slot(middle, sequence_start(p, middle)) <= slot ? low : high) = middle;
  }
  const int start = sequence_start(p, low);
  const int token = start + (slot - first_slot(low, start)) * TILE;
  return {slot, token, min(max(sequence_start(p, low + 1) - token, 0), TILE)};
}

// A lane has two neighbouring tokens. The sums are in float64, for the reason that Decays gives.
template <class T>
DEVICE void write_decays(const backward_params &p, const Chunk &chunk, int head) {
  const float a = per_head(p.forward.a, head), bias = per_head(p.forward.dt_bias, head);
  const int own = 2 * lane_id();
  float d[2], logs[2];
#pragma unroll
  for (int i = 0; i < 2; i++) {
    const bool live = own + i < chunk.tokens;
    const uint16_t dt = live ? load_dt(p.forward, chunk.token + own + i, head) : 0;
    d[i] = live ? step_size<T>(p.forward, dt, bias) : 0;
    logs[i] = fmaxf(d[i] * a * kLog2E, -1024);
  }
  double sum = double(logs[0]) + logs[1];
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    const double before = __shfl_up_sync(kAllLanes, sum, distance);
    if (lane_id() >= distance) sum += before;
  }
  const double level[2] = {sum - logs[1], sum}, last = __shfl_sync(kAllLanes, sum, 31);
  const float high[2] = {float(level[0]), float(level[1])};
  auto &decays = *reinterpret_cast<chunk_decays *>(view_at(p.decays, chunk.slot, head, 0));
  store_global<float4>(uint64_t(decays.level[own]),
                       {high[0], float(level[0] - high[0]), high[1], float(level[1] - high[1])});
  store_global<float2>(uint64_t(&decays.step[own]), {d[0], d[1]});
  store_global<float2>(uint64_t(&decays.through[READER][own]),
                       {fast_exp2(high[0]), fast_exp2(high[1])});
  store_global<float2>(uint64_t(&decays.through[WRITER][own]),
                       {d[0] * fast_exp2(last - level[0]), d[1] * fast_exp2(last - level[1])});
}

template <class T>
DEVICE uint32_t gate_pair(uint32_t dout_pair, uint32_t z_pair) {
  const float2 dout = unpack<T>(dout_pair), z = unpack<T>(z_pair);
  return T::pack(dout.x * silu(z.x), dout.y * silu(z.y));
}

template <class T>
DEVICE void write_dy(const backward_params &p, const Chunk &chunk, int head) {
#pragma unroll 4
  for (int i = lane_id(); i < chunk.tokens * p.vectors.value; i += 32) {
    int row = i;
    const int offset = 16 * peel(row, p.vectors), token = chunk.token + row;
    const uint4 dout = load_global<uint4>(view_at(p.dout, token, head, 0) + offset);
    const uint4 z = load_global<uint4>(view_at(p.forward.z, token, head, 0) + offset);
    store_global<uint4>(view_at(p.sides[READER].channels, token, head, 0) + offset,
                        {gate_pair<T>(dout.x, z.x), gate_pair<T>(dout.y, z.y),
                         gate_pair<T>(dout.z, z.z), gate_pair<T>(dout.w, z.w)});
  }
}

template <class T>
DEVICE void ssd_backward_prepare(const backward_params &p) {
  int slot = blockIdx.x * (TILE_THREADS / 32) + warp_id();
  const int head = peel(slot, p.forward.heads);
  if (slot >= p.slots) return;
  const Chunk chunk = find_chunk(p, slot);
  if (head == 0 && lane_id() == 0) {
    store_global<int2>(p.chunks + 8ll * slot, {chunk.token, chunk.tokens});
  }
  if (chunk.tokens == 0) return;
  write_decays<T>(p, chunk, head);
  if (p.forward.z.data) write_dy<T>(p, chunk, head);
}

}  // namespace

BACKWARD_ENTRIES(ssd_backward_prepare, TILE_THREADS, 4)
