// The launch before the main one. A block fills one slot of the workspace: each row's base-2 lse
// and delta = dO . O, laid out so that the main kernel reads whole tiles and tests no lengths. It
// also clears the slot's sums, and forms its rows' share of the sinks' gradient.
#include "kernels/common/recurrent/scalars.cuh"
#include "kernels/prefill_backward/dq_sums.cuh"

namespace {

constexpr int kThreads = 32 * BACKWARD_ROW_WARPS, kRowLanes = 8;

// The sum over the lanes whose numbers differ only in bits from `low` up to, but not, `high`.
DEVICE float sum_lanes(float value, int low, int high) {
#pragma unroll
  for (int bit = low; bit < high; bit *= 2) value += __shfl_xor_sync(kAllLanes, value, bit);
  return value;
}

template <class T>
DEVICE float lane_delta(const backward_params &p, int token, int head) {
  const uint64_t out = view_at(p.out, token, head, 0), dout = view_at(p.dout, token, head, 0);
  float sum = 0;
#pragma unroll 1
  for (int byte = threadIdx.x % kRowLanes * 16; byte < 2 * p.v_dim; byte += kRowLanes * 16) {
    const uint4 a = load_global<uint4>(out + byte), b = load_global<uint4>(dout + byte);
    const uint32_t pairs[4][2] = {{a.x, b.x}, {a.y, b.y}, {a.z, b.z}, {a.w, b.w}};
#pragma unroll
    for (const auto &pair : pairs) {
      const float2 x = unpack<T>(pair[0]), y = unpack<T>(pair[1]);
      sum = fmaf(x.y, y.y, fmaf(x.x, y.x, sum));
    }
  }
  return sum;
}

// Returns the share of the sink's gradient that comes from this lane's rows.
template <class T>
DEVICE float write_row_terms(const backward_params &p, const RowBlock &block) {
  const int head = block.tile.head, first = block.tile.first_query(block.sequence, p.rows);
  const uint64_t terms = block.tile.row_terms(p, block.sequence, p.rows);
  const float sink = p.options.sinks ? load_global<float>(p.options.sinks + 4ll * head) : 0;
  float dsink = 0;
#pragma unroll 1
  for (int row = threadIdx.x / kRowLanes; row < p.rows; row += kThreads / kRowLanes) {
    const int token = block.sequence.q_token + first + row;
    const bool exists = first + row >= 0;
    float lse = exists ? load_global<float>(view_at(p.lse, token, head, 0)) : -kInfinity;
    if (lse == -kInfinity) lse = kInfinity;  // all its weights are then 0, and none is NaN
    const float delta = sum_lanes(exists ? lane_delta<T>(p, token, head) : 0, 1, kRowLanes);
    dsink -= fast_exp2((sink - lse) * kLog2E) * delta;
    if (threadIdx.x % kRowLanes == 0) {
      store_global<float>(terms + 4 * row, lse * kLog2E);
      store_global<float>(terms + 4 * (p.rows + row), -delta);
    }
  }
  return dsink;
}

DEVICE void clear_sums(const backward_params &p, uint32_t slot) {
  const uint64_t sums = dq_block(p, slot, p.rows, p.channels, 0, 0);
#pragma unroll 1
  for (int byte = 16 * threadIdx.x; byte < 4 * p.rows * p.channels; byte += 16 * kThreads) {
    store_global<uint4>(sums + byte, {});
  }
  if (threadIdx.x < BACKWARD_TURNS) store_global<int>(Turn::of(p, slot, threadIdx.x).counter, 0);
}

template <class T>
DEVICE void prepare(const backward_params &p) {
  if (blockIdx.x == 0 && threadIdx.x == 0) store_global<int>(p.work.ticket, 0);
  const RowBlock block(p);
  float dsink = 0;
  if (!block.is_empty(p)) {
    clear_sums(p, block.tile.slot(p, block.sequence, p.rows));
    dsink = sum_lanes(write_row_terms<T>(p, block), kRowLanes, 32);
  }
  if (p.options.sinks && lane_id() == 0) {
    const int64_t tile =
        (block.tile.head * p.batch + block.sequence.index) * p.query_tiles.value + block.tile.rank;
    store_global<float>(p.work.sink_parts + 4 * (tile * BACKWARD_ROW_WARPS + threadIdx.x / 32),
                        dsink);
  }
}

}  // namespace

extern "C" __global__ void backward_prepare_f16(const backward_params p) { prepare<F16>(p); }

#ifdef HAS_BF16
extern "C" __global__ void backward_prepare_bf16(const backward_params p) { prepare<BF16>(p); }
#endif
