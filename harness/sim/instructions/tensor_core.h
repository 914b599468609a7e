/* The arithmetic of tensor cores, bit for bit. docs/tensor-cores.md gives the model and its
 * sources.
 *
 * A tensor core takes products in blocks. It aligns a block's products and the accumulator to the
 * largest of their exponents, cuts off the bits that fall too far below it, adds exactly, and
 * rounds once. */
#ifndef HARNESS_SIM_INSTRUCTIONS_TENSOR_CORE_H
#define HARNESS_SIM_INSTRUCTIONS_TENSOR_CORE_H

#include "harness/sim/ptx/program.h"

enum { SIM_TILE_SIDE = 8, SIM_MAX_N = 256, SIM_MAX_K = 32 };
enum { SIM_FP4_DEPTH = 64, SIM_FP4_GROUP = 16, SIM_FP4_FRACTION_BITS = 35 };

typedef struct {
  unsigned block;     /* products that are added at once */
  int fraction_bits;  /* kept below the largest exponent */
  int least_exponent; /* a block whose exponents are all lower is aligned to this one */
  int result_bits;    /* significant ones */
  sim_type a, b;      /* the formats in which the factors reach the multipliers */
  sim_type sums;      /* f32 is cut toward zero, and f16 rounded to nearest */
  /* The card has no such instruction, and runs it as two of f16 and an ordinary addition. */
  bool widened;
} sim_tensor_core;

/* How a card of compute capability `cc` computes an instruction of this shape. */
sim_tensor_core sim_tensor_core_of(int cc, const sim_matrix_shape *shape);

/* One element: c plus the products of `depth` factors, of which b's are `b_stride` apart. */
float sim_tensor_dot(const sim_tensor_core *core, const float *a, const float *b, unsigned b_stride,
                     unsigned depth, float c);

/* The scales of one row of A and one column of B, a byte each from the lowest, in the order of k.
 */
typedef struct {
  sim_type type;
  unsigned count;
  uint32_t a, b;
} sim_block_scales;

/* The same for one block-scaled instruction, whose depth is the core's block or, for fp4, 64. */
float sim_scaled_dot(const sim_tensor_core *core, const float *a, const float *b, unsigned b_stride,
                     unsigned depth, const sim_block_scales *scales, float c);

/* A whole product, with the same results. `a` has m rows of k, and `b` has k rows of n. `sums`
 * holds square tiles, each row by row, numbered down the columns. */
void sim_tensor_multiply(const sim_tensor_core *core, const sim_matrix_shape *shape, const float *a,
                         const float *b, float *sums);

#endif
