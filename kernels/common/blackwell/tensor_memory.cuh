// Tensor memory, on sm_100f: 128 lanes of 512 32-bit columns, in which the tensor cores keep their
// results. Row m of a tile is lane m. A warp can reach only the 32 lanes from 32 * (warp % 4).
#ifndef KERNELS_COMMON_BLACKWELL_TENSOR_MEMORY_CUH
#define KERNELS_COMMON_BLACKWELL_TENSOR_MEMORY_CUH

#include "kernels/common/ptx.cuh"

constexpr int kTensorLanes = 128, kTensorColumns = 512;

// A whole warp takes all of it, and leaves its address in shared memory at `result`.
DEVICE void allocate_tensor_memory(uint32_t result) {
  asm volatile(
      "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], %1;\n"
      "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;" ::"r"(result),
      "n"(kTensorColumns)
      : "memory");
}

DEVICE void free_tensor_memory(uint32_t address) {
  asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, %1;" ::"r"(address),
               "n"(kTensorColumns)
               : "memory");
}

// A barrier orders accesses to tensor memory only with these on either side of it.
DEVICE void fence_before_barrier() {
  asm volatile("tcgen05.fence::before_thread_sync;" ::: "memory");
}

DEVICE void fence_after_barrier() {
  asm volatile("tcgen05.fence::after_thread_sync;" ::: "memory");
}

// Waits for all of this warp's loads, which wrote `result`.
template <int kCount>
DEVICE void wait_for_loads(float (&result)[kCount]) {
  asm volatile("tcgen05.wait::ld.sync.aligned;" ::: "memory");
#pragma unroll
  for (int i = 0; i < kCount; i++) asm volatile("" : "+f"(result[i]));
}

DEVICE void wait_for_stores() { asm volatile("tcgen05.wait::st.sync.aligned;" ::: "memory"); }

#define TENSOR_4(kind, r, i) kind(r[i]), kind(r[i + 1]), kind(r[i + 2]), kind(r[i + 3])
#define TENSOR_16(kind, r) \
  TENSOR_4(kind, r, 0), TENSOR_4(kind, r, 4), TENSOR_4(kind, r, 8), TENSOR_4(kind, r, 12)
#define TENSOR_NAMES "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15}"

// 128 rows of kWidth elements: float, or F16 or BF16, which lie two to a column.
template <class Element, int kWidth>
struct TensorTile {
  static constexpr int kPerColumn = sizeof(Element) == sizeof(float) ? 1 : 2;
  static constexpr int kColumns = kWidth / kPerColumn;
  static_assert(kColumns % 8 == 0 && kColumns <= kTensorColumns);
  uint32_t address;  // lane << 16 | column

  // The kCount elements of each row from `first`.
  template <int kCount>
  DEVICE TensorTile<Element, kCount> slice(int first) const {
    static_assert(kCount <= kWidth);
    return {address + first / kPerColumn};
  }

  // Loads and stores start at the tile's first row, which must be one of the warp's own.
  DEVICE TensorTile from_row(int row) const { return {address + (row << 16)}; }

  // Each thread gets a row.
  DEVICE void load_rows(float (&row)[kWidth]) const {
    static_assert(kPerColumn == 1 && kWidth % 16 == 0);
#pragma unroll
    for (int column = 0; column < kColumns; column += 16) {
      asm volatile("tcgen05.ld.sync.aligned.32x32b.x16.b32 " TENSOR_NAMES ", [%16];"
                   : TENSOR_16("=f", (row + column))
                   : "r"(address + column)
                   : "memory");
    }
    wait_for_loads(row);
  }

  // Each thread gives a row. It has arrived after wait_for_stores.
  DEVICE void store_rows(const uint32_t (&row)[16]) const {
    static_assert(kColumns == 16);
    asm volatile("tcgen05.st.sync.aligned.32x32b.x16.b32 [%16], " TENSOR_NAMES
                 ";" ::TENSOR_16("r", row),
                 "r"(address)
                 : "memory");
  }

  // The warp gets 16 rows, as the accumulator that mma.cuh describes.
  DEVICE void load_accumulator(float (&c)[4][4]) const {
    static_assert(kPerColumn == 1 && kWidth == 32);
    float flat[16];
    asm volatile("tcgen05.ld.sync.aligned.16x256b.x4.b32 " TENSOR_NAMES ", [%16];"
                 : TENSOR_16("=f", flat)
                 : "r"(address)
                 : "memory");
    wait_for_loads(flat);
#pragma unroll
    for (int i = 0; i < 16; i++) c[i / 4][i % 4] = flat[i];
  }
};

#endif
