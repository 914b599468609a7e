// What the plain decode and Mamba kernels share. A block is one warp, and dtypes are looked up at
// run time, since speed does not matter here.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include <headroom/hr_attention.h>
#include <headroom/hr_kernel.h>
#include <headroom/hr_ssm.h>

constexpr int LANES = 32;

template <typename T>
__device__ T &element(const hr_tensor &tensor, int64_t offset) {
  return reinterpret_cast<T *>(tensor.data)[offset];
}

__device__ inline float load(const hr_tensor &tensor, int64_t offset) {
  if (tensor.dtype == HR_F16) return float(element<half>(tensor, offset));
  if (tensor.dtype == HR_BF16) return float(element<nv_bfloat16>(tensor, offset));
  if (tensor.dtype == HR_E5M2) return float(element<__nv_fp8_e5m2>(tensor, offset));
  return float(element<__nv_fp8_e4m3>(tensor, offset));
}

__device__ inline void store(const hr_tensor &tensor, int64_t offset, float value) {
  if (tensor.dtype == HR_F16) element<half>(tensor, offset) = value;
  if (tensor.dtype == HR_BF16) element<nv_bfloat16>(tensor, offset) = value;
}

__device__ inline float of_head(const hr_tensor &optional, int head, float otherwise) {
  return optional.rank ? element<float>(optional, head) : otherwise;
}

__device__ inline float sum_over_warp(float value) {
  for (int step = LANES / 2; step; step /= 2) value += __shfl_xor_sync(~0U, value, step);
  return value;
}

inline hr_status launch_status(hr_reason *reason) {
  const cudaError_t error = cudaGetLastError();
  return error ? hr_refuse(reason, HR_FAILED, "%s", cudaGetErrorString(error)) : HR_OK;
}
