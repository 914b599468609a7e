// Eight neighbouring elements as floats. The type is a run-time value: these kernels wait on
// memory.
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "kernels/api/hr_tensor.h"

#define INLINE static __device__ __forceinline__
#define EACH_OF_EIGHT(i) _Pragma("unroll") for (int i = 0; i < 8; i++)

struct Octet {
  float at[8];
};

// Not __cvta_global_to_generic, on which nvcc 13.0's optimizer can loop for ever.
template <typename T>
INLINE T *global(hr_address address) {
  return reinterpret_cast<T *>(address);
}

// Takes the next digit, least significant first, off a flat index.
INLINE uint32_t take(uint32_t &index, uint32_t base) {
  const uint32_t digit = index % base;
  index /= base;
  return digit;
}

INLINE uint32_t thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

INLINE float widen(uint32_t bits, hr_dtype dtype) {
  return dtype == HR_F16 ? __half2float(__ushort_as_half(bits)) : __uint_as_float(bits << 16);
}

INLINE uint32_t narrow(float low, float high, hr_dtype dtype) {
  if (dtype == HR_F16) {
    const __half2_raw pair = __floats2half2_rn(low, high);
    return pair.x | uint32_t{pair.y} << 16;
  }
  const __nv_bfloat162_raw pair = __floats2bfloat162_rn(low, high);
  return pair.x | uint32_t{pair.y} << 16;
}

// In the loads and stores, `count` is what is left of the row; elements past it load as 0.
INLINE Octet load16(hr_address address, hr_dtype dtype, int count) {
  uint32_t words[4] = {};
  if (count >= 8 && address % 16 == 0) {
    const uint4 whole = *global<uint4>(address);
    words[0] = whole.x, words[1] = whole.y, words[2] = whole.z, words[3] = whole.w;
  } else {
    EACH_OF_EIGHT(i) {
      if (i < count) words[i / 2] |= uint32_t{global<uint16_t>(address)[i]} << (i % 2 * 16);
    }
  }
  Octet values;
  EACH_OF_EIGHT(i) { values.at[i] = widen(words[i / 2] >> (i % 2 * 16) & 0xFFFF, dtype); }
  return values;
}

INLINE void store16(hr_address address, hr_dtype dtype, int count, const Octet &values) {
  uint32_t words[4];
#pragma unroll
  for (int i = 0; i < 4; i++) words[i] = narrow(values.at[2 * i], values.at[2 * i + 1], dtype);
  if (count >= 8 && address % 16 == 0) {
    *global<uint4>(address) = {words[0], words[1], words[2], words[3]};
    return;
  }
  EACH_OF_EIGHT(i) {
    if (i < count) global<uint16_t>(address)[i] = words[i / 2] >> (i % 2 * 16);
  }
}

INLINE Octet load_fp8(hr_address address, hr_dtype dtype, int count) {
  uint64_t bytes = 0;
  if (count >= 8 && address % 8 == 0) {
    bytes = *global<uint64_t>(address);
  } else {
    EACH_OF_EIGHT(i) {
      if (i < count) bytes |= uint64_t{global<uint8_t>(address)[i]} << (8 * i);
    }
  }
  Octet values;
  EACH_OF_EIGHT(i) {
    // An e5m2 is the upper half of an f16. The bits of an e4m3, as an f16, are 256 times smaller.
    const uint32_t byte = bytes >> (8 * i), magnitude = byte & 0x7F;
    const uint32_t half = magnitude == 0x7F ? 0x7E00 : (byte & 0x80) << 8 | magnitude << 7;
    values.at[i] = dtype == HR_E5M2 ? widen(byte << 8, HR_F16) : 256 * widen(half, HR_F16);
  }
  return values;
}

// For the workspace, whose rows are whole and aligned.
INLINE Octet load32(hr_address address) {
  const float4 low = global<float4>(address)[0], high = global<float4>(address)[1];
  return {{low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w}};
}

INLINE Octet load32(hr_address address, int count) {
  if (count >= 8 && address % 16 == 0) return load32(address);
  Octet values;
  EACH_OF_EIGHT(i) { values.at[i] = i < count ? global<float>(address)[i] : 0; }
  return values;
}

INLINE void store32(hr_address address, int count, const Octet &values) {
  const float *at = values.at;
  if (count >= 8 && address % 16 == 0) {
    global<float4>(address)[0] = {at[0], at[1], at[2], at[3]};
    global<float4>(address)[1] = {at[4], at[5], at[6], at[7]};
    return;
  }
  EACH_OF_EIGHT(i) {
    if (i < count) global<float>(address)[i] = at[i];
  }
}
