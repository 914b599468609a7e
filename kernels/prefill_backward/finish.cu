// The launches after the main one, which turn the workspace's f32 sums into gradients. Each adds in
// a fixed order.
#include "kernels/common/store.cuh"
#include "kernels/prefill_backward/dq_sums.cuh"

namespace {

// A block scales and rounds one slot, and a warp 16 rows by 32 channels at a time.
template <class T>
DEVICE void round_dq(const backward_params &p) {
  const RowBlock block(p);
  if (block.is_empty(p)) return;
  const uint32_t slot = block.tile.slot(p, block.sequence, p.rows);
  const int first = block.tile.first_query(block.sequence, p.rows);
  const int lane_bytes = p.sums_by_lane ? 16 : 4, element_bytes = p.sums_by_lane ? 4 : 128;
#pragma unroll 1
  for (int piece = warp_id(); piece * 512 < p.rows * p.channels; piece += BACKWARD_ROW_WARPS) {
    const int row = piece * 32 / p.channels * 16, channel = piece * 32 % p.channels;
    if (channel >= p.head_dim || first + row + 16 <= 0) continue;
    const uint64_t sums =
        dq_block(p, slot, p.rows, p.channels, row, channel) + lane_id() * lane_bytes;
    float dq[4][4];
#pragma unroll
    for (int i = 0; i < 16; i++) {
      dq[i / 4][i % 4] = load_global<float>(sums + i % 4 * element_bytes + i / 4 * 512) * p.scale;
    }
#pragma unroll
    for (int half = 0; half < 2; half++) {
      const int query = first + row + 8 * half + lane_id() / 4;
      const uint64_t target = view_at(p.dq, block.sequence.q_token + query, block.tile.head, 0);
      store_row<T>(dq, half, target + 2 * channel, query >= 0 ? p.head_dim - channel : 0);
    }
  }
}

template <class T>
DEVICE void add_row(const backward_params &p, const tensor_view &whole, const tensor_view &parts,
                    int token, int head, int channels) {
#pragma unroll 1
  for (int channel = 4 * lane_id(); channel < channels; channel += 4 * 32) {
    float4 sum = {};
#pragma unroll 1
    for (int part = 0; part < p.parts.value; part++) {
      const float4 x = load_global<float4>(view_at(parts, token, head, part) + 4 * channel);
      sum = {sum.x + x.x, sum.y + x.y, sum.z + x.z, sum.w + x.w};
    }
    store_global<uint2>(view_at(whole, token, head, 0) + 2 * channel,
                        {T::pack(sum.x, sum.y), T::pack(sum.z, sum.w)});
  }
}

// A warp adds the parts of one key of one KV head.
template <class T>
DEVICE void add_parts(const backward_params &p) {
  const int tokens = fast_divide(blockIdx.x, p.kv_heads);
  const int token = tokens * BACKWARD_ROW_WARPS + warp_id();
  const int head = blockIdx.x - tokens * p.kv_heads.value;
  if (token >= load_global<int>(p.cu_seqlens_k + 4ll * p.batch)) return;
  add_row<T>(p, p.dk, p.work.dk_parts, token, head, p.head_dim);
  add_row<T>(p, p.dv, p.work.dv_parts, token, head, p.v_dim);
}

}  // namespace

// A block of one warp adds the shares of one head.
extern "C" __global__ void backward_add_sinks(const backward_params p) {
  static_assert(BACKWARD_ROW_WARPS == 4, "a tile's shares are one float4");
  const int tiles = p.batch * p.query_tiles.value;
  float sum = 0;
#pragma unroll 4
  for (unsigned tile = lane_id(); tile < tiles; tile += 32) {
    const float4 x = load_global<float4>(p.work.sink_parts + 16ull * (blockIdx.x * tiles + tile));
    sum += (x.x + x.y) + (x.z + x.w);
  }
#pragma unroll
  for (int bit = 1; bit < 32; bit *= 2) sum += __shfl_xor_sync(kAllLanes, sum, bit);
  if (lane_id() == 0) store_global<float>(p.dsinks + 4ll * blockIdx.x, sum);
}

extern "C" __global__ void backward_round_dq_f16(const backward_params p) { round_dq<F16>(p); }
extern "C" __global__ void backward_add_parts_f16(const backward_params p) { add_parts<F16>(p); }

#ifdef HAS_BF16
extern "C" __global__ void backward_round_dq_bf16(const backward_params p) { round_dq<BF16>(p); }
extern "C" __global__ void backward_add_parts_bf16(const backward_params p) { add_parts<BF16>(p); }
#endif
