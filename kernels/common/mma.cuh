// Warp-wide matrix products on the 16-bit types F16 and BF16, summed in f32.
//
// With g = lane / 4 and q = lane % 4, a `float c[4]` is a 16 x 8 block of which this lane holds
// columns 2q and 2q + 1 of row g (c[0], c[1]) and of row g + 8 (c[2], c[3]). Wider accumulators
// are arrays of such blocks, for wgmma too.
#ifndef KERNELS_COMMON_MMA_CUH
#define KERNELS_COMMON_MMA_CUH

#include "kernels/common/params.h"
#include "kernels/common/ptx.cuh"

struct F16 {
  static constexpr char kName[] = "f16";

  static DEVICE uint32_t pack(float low, float high) {
    uint32_t pair;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.f16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
#else
    asm("{.reg .b16 l, h; cvt.rn.f16.f32 l, %1; cvt.rn.f16.f32 h, %2; mov.b32 %0, {l, h};}"
        : "=r"(pair)
        : "f"(low), "f"(high));
#endif
    return pair;
  }

  static DEVICE uint32_t fma_pairs(uint32_t a, uint32_t b, uint32_t c) {
    asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
  }

  // c += a (16 x 16) * b (16 x 8)
  static DEVICE void mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#else
#pragma unroll
    for (int half = 0; half < 2; half++) {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 "
          "{%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
          : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
          : "r"(a[2 * half]), "r"(a[2 * half + 1]), "r"(half ? b1 : b0));
    }
#endif
  }
};

#if __CUDA_ARCH__ >= 800
#define HAS_BF16 1

struct BF16 {
  static constexpr char kName[] = "bf16";

  static DEVICE uint32_t pack(float low, float high) {
    uint32_t pair;
    asm("cvt.rn.bf16x2.f32 %0, %2, %1;" : "=r"(pair) : "f"(low), "f"(high));
    return pair;
  }

  static DEVICE uint32_t fma_pairs(uint32_t a, uint32_t b, uint32_t c) {
    asm("fma.rn.bf16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
    return a;
  }

  static DEVICE void mma(float (&c)[4], const uint32_t (&a)[4], uint32_t b0, uint32_t b1) {
    asm("mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 "
        "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
  }
};
#endif

// Converts the fp8 numbers in bytes 1 and 3, exactly. Moving the bits would make a number of a NaN,
// so the probe turns it into an infinity, and zero times that is NaN. So is an infinity of e5m2.
template <class T>
DEVICE uint32_t from_fp8(uint32_t bytes, const fp8_format &format) {
  constexpr uint32_t kSigns = 0x80008000u;  // also two of -0, which changes no sum
  const uint32_t moved = (bytes & kSigns) | (bytes >> format.shift & format.mask);
  const uint32_t pair = T::fma_pairs(moved, format.rebias, kSigns);
  return T::fma_pairs(T::fma_pairs(pair, format.probe, kSigns), 0, pair);
}

// Loads four 8 x 8 matrices. Lanes 8j to 8j + 7 give the addresses of the rows of matrix j.
template <bool kTranspose>
DEVICE void load_matrices(uint32_t (&r)[4], uint32_t address) {
  if constexpr (kTranspose) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(address));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(address));
  }
}

template <bool kTranspose>
DEVICE void load_matrices(uint32_t (&r)[2], uint32_t address) {
  if constexpr (kTranspose) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0,%1}, [%2];"
                 : "=r"(r[0]), "=r"(r[1])
                 : "r"(address));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0,%1}, [%2];"
                 : "=r"(r[0]), "=r"(r[1])
                 : "r"(address));
  }
}

template <int kBlocks>
DEVICE void clear(float (&c)[kBlocks][4]) {
#pragma unroll
  for (int i = 0; i < kBlocks * 4; i++) c[i / 4][i % 4] = 0;
}

// Multiplies row g by factor[0] and row g + 8 by factor[1].
template <int kBlocks>
DEVICE void scale_rows(float (&c)[kBlocks][4], const float (&factor)[2]) {
#pragma unroll
  for (int i = 0; i < kBlocks * 4; i++) c[i / 4][i % 4] *= factor[i % 4 / 2];
}

// Rounds an accumulator into the A operands of the next product, one for each 16 columns.
template <class T, int kBlocks>
DEVICE void to_operands(uint32_t (&a)[kBlocks / 2][4], const float (&c)[kBlocks][4]) {
#pragma unroll
  for (int i = 0; i < kBlocks * 2; i++) {
    a[i / 4][i % 4] = T::pack(c[i / 2][i % 2 * 2], c[i / 2][i % 2 * 2 + 1]);
  }
}

#endif
