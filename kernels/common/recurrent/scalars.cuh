// Small parts that the kernels of recurrent ops share.
#ifndef KERNELS_COMMON_RECURRENT_SCALARS_CUH
#define KERNELS_COMMON_RECURRENT_SCALARS_CUH

#include "kernels/common/mma.cuh"
#include "kernels/common/params.h"

template <class T>
constexpr bool kIsBf16 = T::kName[0] == 'b';

// For a state, which is read once. Unlike load_global, it lets the kernel write the same memory.
template <class Value>
DEVICE Value load_state(uint64_t address) {
  return __ldcs(reinterpret_cast<const Value *>(address));
}

// The inverse of T::pack.
template <class T>
DEVICE float2 unpack(uint32_t pair) {
  if constexpr (kIsBf16<T>) {
    return {__uint_as_float(pair << 16), __uint_as_float(pair & 0xffff0000u)};
  } else {
    float2 values;
    asm("{.reg .b16 l, h; mov.b32 {l, h}, %2; cvt.f32.f16 %0, l; cvt.f32.f16 %1, h;}"
        : "=f"(values.x), "=f"(values.y)
        : "r"(pair));
    return values;
  }
}

// Returns index % by, and leaves the quotient in `index`.
DEVICE int peel(int &index, fast_divisor by) {
  const int whole = index;
  index = fast_divide(whole, by);
  return whole - index * by.value;
}

// The largest of a non-negative value among each kLanes lanes.
template <int kLanes>
DEVICE float lanes_max(float value) {
  if constexpr (kLanes == 32 && __CUDA_ARCH__ >= 800) {
    asm volatile("{.reg .b32 r; mov.b32 r, %0; redux.sync.max.u32 r, r, -1; mov.b32 %0, r;}"
                 : "+f"(value));
  } else {
#pragma unroll
    for (int bit = 1; bit < kLanes; bit *= 2) {
      value = fmaxf(value, __shfl_xor_sync(kAllLanes, value, bit));
    }
  }
  return value;
}

#endif
