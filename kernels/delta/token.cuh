// The scalar parts of the delta rule, which the scan and the step share.
#ifndef KERNELS_DELTA_TOKEN_CUH
#define KERNELS_DELTA_TOKEN_CUH

#include "kernels/common/recurrent/scalars.cuh"
#include "kernels/delta/params.h"

// What q or k is multiplied by, given its sum of squares.
DEVICE float norm_factor(const delta_tensors &p, float squares) {
  return p.qk_l2norm ? rsqrtf(squares + 1e-6f) : 1;
}

DEVICE float decay_of(float g) { return fast_exp2(g * kLog2E); }

template <class T>
DEVICE float load_element(uint64_t address) {
  return unpack<T>(load_global<uint16_t>(address)).x;
}

#endif
