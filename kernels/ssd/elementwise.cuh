// The scalar parts of Mamba-2, which the scan and the step share.
#ifndef KERNELS_SSD_ELEMENTWISE_CUH
#define KERNELS_SSD_ELEMENTWISE_CUH

#include "kernels/common/recurrent/scalars.cuh"
#include "kernels/ssd/params.h"

DEVICE float per_head(uint64_t tensor, int head) {
  return tensor ? load_global<float>(tensor + 4ll * head) : 0;
}

DEVICE uint16_t load_dt(const ssm_tensors &p, int token, int head) {
  return load_global<uint16_t>(view_at(p.dt, token, head, 0));
}

// This softplus neither overflows for a large input nor loses a very negative one to the 1.
template <class T>
DEVICE float step_size(const ssm_tensors &p, uint16_t dt, float bias) {
  const float sum = unpack<T>(dt).x + bias;
  return p.dt_softplus ? fmaxf(sum, 0) + log1pf(expf(-fabsf(sum))) : sum;
}

DEVICE float silu(float z) { return z * fast_reciprocal(1 + fast_exp2(-kLog2E * z)); }

// Adds the skip connection to two channels of the scan's result, gates them and rounds them.
template <class T>
DEVICE uint32_t finish_pair(float2 y, float skip, uint32_t x_pair, bool gated, uint32_t z_pair) {
  const float2 x = unpack<T>(x_pair), z = unpack<T>(z_pair);
  y = {fmaf(skip, x.x, y.x), fmaf(skip, x.y, y.y)};
  if (gated) y = {y.x * silu(z.x), y.y * silu(z.y)};
  return T::pack(y.x, y.y);
}

#endif
