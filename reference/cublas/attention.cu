// The steps of attention round its two products. Packing gives cuBLAS dense, aligned matrices
// whatever the strides or pages, with zeros past each length, where a cache may hold NaN.
#include "kernels/api/hr_sparse_attention.h"
#include "reference/cublas/attention_backward/steps.cuh"
#include "reference/cublas/attention_rows.cuh"

INLINE Octet load_packed(hr_address slot, int column) {
  const int rotary = column - HR_PACKED_E4M3_CHANNELS;
  if (rotary >= 0) return load16(slot + HR_PACKED_ROTARY_OFFSET + 2 * rotary, HR_BF16, 8);
  const float scale =
      global<float>(slot + HR_PACKED_SCALES_OFFSET)[column / HR_PACKED_GROUP_CHANNELS];
  Octet values = load_fp8(slot + column, HR_E4M3, 8);
  EACH_OF_EIGHT(i) { values.at[i] *= scale; }
  return values;
}

extern "C" __global__ void cublas_attention_pack(const attention_copy_params p) {
  uint32_t index = thread_index();
  if (index >= p.count) return;
  const hr_address target = p.packed + uint64_t{index} * 16;
  const int column = 8 * take(index, p.octets);
  const uint32_t row = take(index, p.rows);
  const Unit unit = unit_of(p.layout, index);
  const hr_address source =
      p.queries ? query_row(p.layout, p.view, unit, row) : key_row(p.layout, p.view, unit, row);
  Octet values = {};
  if (source) {
    const int count = p.view.width - column;
    values = p.view.dtype == HR_U8 ? load_packed(source, column)
             : p.view.dtype == HR_E4M3 || p.view.dtype == HR_E5M2
                 ? load_fp8(source + column, p.view.dtype, count)
                 : load16(source + 2 * column, p.view.dtype, count);
  }
  store16(target, p.layout.dtype, 8, values);
}

extern "C" __global__ void cublas_attention_unpack(const attention_copy_params p) {
  uint32_t index = thread_index();
  if (index >= p.count) return;
  const hr_address source = p.packed + uint64_t{index} * 32;
  const int column = 8 * take(index, p.octets);
  const float *factor = global<float>(p.row_factors) + index;
  const uint32_t row = take(index, p.rows);
  const hr_address target = query_row(p.layout, p.view, unit_of(p.layout, index), row);
  if (!target) return;
  Octet values = load32(source);
  EACH_OF_EIGHT(i) { values.at[i] *= *factor; }
  store16(target + 2 * column, p.view.dtype, p.view.width - column, values);
}

// One block a row. Probabilities are left relative to the largest, where 16 bits hold them best,
// and the row's factor divides by their sum after the second product.
extern "C" __global__ void cublas_attention_softmax(const attention_softmax_params p) {
  __shared__ float peaks[32], sums[32];
  uint32_t index = blockIdx.x;
  const uint32_t packed_row = p.first_row + take(index, p.tile_rows);
  const Unit unit = unit_of(p.layout, index);
  const hr_address lse = query_row(p.layout, p.lse, unit, packed_row);
  if (!lse) return;
  const int head = unit.kv_head * p.layout.group + packed_row % p.layout.group;
  const uint64_t start = uint64_t{blockIdx.x} * p.keys;
  const Row row = row_of(p, unit, packed_row, head, start);
  const float sink = p.sinks ? global<float>(p.sinks)[head] : -INFINITY;

  float peak = sink;
  for (int key = 8 * threadIdx.x; key < p.keys; key += 8 * blockDim.x) {
    const Octet values = logits(p, row, key);
    EACH_OF_EIGHT(i) { peak = fmaxf(peak, values.at[i]); }
  }
  peak = block_reduce(peak, peaks, [](float a, float b) { return fmaxf(a, b); });
  if (peak == -INFINITY) peak = 0;

  float sum = 0;
  for (int key = 8 * threadIdx.x; key < p.keys; key += 8 * blockDim.x) {
    Octet values = logits(p, row, key);
    EACH_OF_EIGHT(i) { sum += values.at[i] = __expf(values.at[i] - peak); }
    store16(p.probabilities + 2 * (start + key), p.layout.dtype, 8, values);
  }
  sum = block_reduce(sum, sums, [](float a, float b) { return a + b; }) + __expf(sink - peak);
  if (threadIdx.x != 0) return;
  global<float>(p.row_factors)[index * p.rows + packed_row] = sum == 0 ? 0 : p.v_scale / sum;
  *global<float>(lse) = peak + logf(sum);
}
