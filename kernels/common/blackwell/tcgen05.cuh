// Products of 128 rows into tensor memory, on sm_100f. One thread starts them, and they run in the
// background, in the order in which it did.
#ifndef KERNELS_COMMON_BLACKWELL_TCGEN05_CUH
#define KERNELS_COMMON_BLACKWELL_TCGEN05_CUH

#include "kernels/common/blackwell/tensor_memory.cuh"
#include "kernels/common/mma.cuh"
#include "kernels/common/params.h"
#include "kernels/common/tma.cuh"

// kRows rows of F16 or BF16 in shared memory, as TMA writes them: in panels of 64 channels, with
// the 128-byte swizzle, aligned to 1024 bytes.
template <class T, int kRows, int kChannels>
struct SharedTile {
  static constexpr int kPanelBytes = kRows * 128, kBytes = tile_bytes(kRows, 2 * kChannels);
  static_assert(kRows % 8 == 0 && kChannels % 16 == 0);
  uint32_t address;

  DEVICE int offset(int row, int channel) const {
    return channel / 64 * kPanelBytes + row * 128 + channel % 64 * 2;
  }

  // What starts at `row`, a multiple of 8, and `channel`. The low word has its address and the
  // distance between panels; the high one that between groups of 8 rows, a version and the swizzle.
  DEVICE uint64_t descriptor(int row, int channel) const {
    const uint32_t low = address / 16 % 0x4000 + (offset(row, channel) / 16 + (kPanelBytes << 12));
    constexpr uint32_t kHigh = 1024 / 16 | 1 << 14 | 2 << 29;
    uint64_t both;
    asm volatile("mov.b64 %0, {%1, %2};" : "=l"(both) : "r"(low), "n"(kHigh));
    return both;
  }
};

// Describes a product with kWidth columns of f32. Unless `sums_rows`, it sums over b's channels.
template <class T, int kWidth>
constexpr DEVICE uint32_t product_descriptor(bool sums_rows) {
  static_assert(kWidth % 16 == 0 && kWidth <= 256);
  constexpr uint32_t kF32 = 1, kType = T::kName[0] == 'b';  // 0 is f16, and 1 bf16
  return kF32 << 4 | kType << 7 | kType << 10 | sums_rows << 16 | kWidth / 8 << 17 |
         kTensorLanes / 16 << 24;
}

// Starts d = a b^T, or d += a b^T.
template <class T, int kWidth, int kDepth>
DEVICE void start_product(TensorTile<float, kWidth> d, SharedTile<T, kTensorLanes, kDepth> a,
                          SharedTile<T, kWidth, kDepth> b, bool accumulate) {
#pragma unroll
  for (int k = 0; k < kDepth; k += 16) {
    asm volatile(
        "{.reg .pred add; setp.ne.b32 add, %4, 0;\n"
        "tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %2, %3, add;}" ::"r"(d.address),
        "l"(a.descriptor(0, k)), "l"(b.descriptor(0, k)), "r"(product_descriptor<T, kWidth>(false)),
        "r"(int(accumulate || k > 0))
        : "memory");
  }
}

// Starts d = a b, or d += a b, with the kDepth rows of b from `first_row`.
template <class T, int kWidth, int kDepth, int kRows>
DEVICE void start_product(TensorTile<float, kWidth> d, TensorTile<T, kDepth> a,
                          SharedTile<T, kRows, kWidth> b, int first_row, bool accumulate) {
  static_assert(kRows % kDepth == 0);
#pragma unroll
  for (int k = 0; k < kDepth; k += 16) {
    asm volatile(
        "{.reg .pred add; setp.ne.b32 add, %4, 0;\n"
        "tcgen05.mma.cta_group::1.kind::f16 [%0], [%1], %2, %3, add;}" ::"r"(d.address),
        "r"(a.template slice<16>(k).address), "l"(b.descriptor(first_row + k, 0)),
        "r"(product_descriptor<T, kWidth>(true)), "r"(int(accumulate || k > 0))
        : "memory");
  }
}

// Arrives once all the products that this thread has started are done.
DEVICE void arrive_after_products(Mbarrier barrier) {
  asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];" ::"r"(
                   barrier.address)
               : "memory");
}

#endif
