/* Where the 16-byte cells of a matrix lie in shared memory, by a descriptor of wgmma or tcgen05. */
#ifndef HARNESS_SIM_INSTRUCTIONS_SHARED_MATRIX_H
#define HARNESS_SIM_INSTRUCTIONS_SHARED_MATRIX_H

#include "harness/sim/context/tensor_map.h"

typedef struct {
  uint32_t start, leading, stride;
  uint32_t swizzle, atom; /* in bytes: its width, or 0, and the units that it moves */
} sim_shared_matrix;

static inline sim_shared_matrix sim_shared_matrix_of(uint64_t bits, uint32_t swizzle,
                                                     uint32_t atom) {
  return (sim_shared_matrix){(bits & 0x3fff) << 4, (bits >> 16 & 0x3fff) << 4,
                             (bits >> 32 & 0x3fff) << 4, swizzle, atom};
}

/* `x` is a row of A or a column of B, and `cell` counts along k. */
static inline uint32_t sim_k_major_cell(sim_shared_matrix matrix, uint32_t x, uint32_t cell) {
  const uint32_t within =
      matrix.swizzle ? x % 8 * matrix.swizzle + 16 * cell : x % 8 * 16 + cell * matrix.leading;
  return sim_swizzle(matrix.start + x / 8 * matrix.stride + within, matrix.swizzle, matrix.atom);
}

/* `cell` counts along the rows of A or the columns of B. */
static inline uint32_t sim_mn_major_cell(sim_shared_matrix matrix, uint32_t k, uint32_t cell) {
  if (!matrix.swizzle)
    return matrix.start + cell * matrix.stride + k / 8 * matrix.leading + k % 8 * 16;
  const uint32_t depth_shift = matrix.atom == 16 ? 3 : 2; /* of the pattern */
  const uint32_t offset = (16 * cell >> __builtin_ctz(matrix.swizzle)) * matrix.leading +
                          (16 * cell & (matrix.swizzle - 1)) + (k >> depth_shift) * matrix.stride +
                          (k & ((1U << depth_shift) - 1)) * matrix.swizzle;
  return sim_swizzle(matrix.start + offset, matrix.swizzle, matrix.atom);
}

#endif
