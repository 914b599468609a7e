// Loops whose index is a constant expression, and instructions that take such a constant as an
// offset. The PTX then has no addition for each address.
#ifndef KERNELS_PREFILL_BACKWARD_UNROLLED_CUH
#define KERNELS_PREFILL_BACKWARD_UNROLLED_CUH

#include "kernels/common/tile.cuh"

template <int kValue>
struct Constant {
  static constexpr int value = kValue;
};

template <int kCount, int kIndex = 0, class Body>
DEVICE void unrolled(const Body &body) {
  body(Constant<kIndex>{});
  if constexpr (kIndex + 1 < kCount) unrolled<kCount, kIndex + 1>(body);
}

// load_matrices from cursor.at(kRows, kChunks).
template <bool kTranspose, int kRows, int kChunks, class Cursor>
DEVICE void load_matrices_at(uint32_t (&r)[4], const Cursor &cursor) {
  constexpr int kOffset = kRows * 128 + kChunks / 8 * Cursor::kPanelBytes;
  const uint32_t address = cursor.at(0, kChunks % 8);
  if constexpr (kTranspose) {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4+%5];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(address), "n"(kOffset));
  } else {
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4+%5];"
                 : "=r"(r[0]), "=r"(r[1]), "=r"(r[2]), "=r"(r[3])
                 : "r"(address), "n"(kOffset));
  }
}

template <int kOffset>
DEVICE void add_global(uint64_t address, float value) {
  asm volatile("red.global.add.f32 [%0+%1], %2;" ::"l"(address), "n"(kOffset), "f"(value));
}

#endif
