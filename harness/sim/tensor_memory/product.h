/* One tcgen05.mma. Each quarter of a block's lanes computes its own rows of D, from those rows of A
 * and from all of B, or in a pair with M 128 from half of it. */
#ifndef HARNESS_SIM_TENSOR_MEMORY_PRODUCT_H
#define HARNESS_SIM_TENSOR_MEMORY_PRODUCT_H

#include "harness/sim/tensor_memory/shared_operand.h"
#include "harness/sim/tensor_memory/tcgen05.h"

enum { SIM_FACTOR_BYTES = 32 /* of one row of A, or one column of B */ };

/* The instruction's `variant`. */
#define SIM_KIND_NAMES \
  "kind::f16 kind::tf32 kind::f8f6f4 kind::i8 kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4"
typedef enum {
  SIM_KIND_F16,
  SIM_KIND_TF32,
  SIM_KIND_F8F6F4,
  SIM_KIND_I8,
  SIM_KIND_MXF8F6F4, /* from here on they have block scales, `count` for each row and column */
  SIM_KIND_MXF4,
  SIM_KIND_MXF4NVF4
} sim_product_kind;

/* The instruction's inputs. The last are the two scales' addresses, or any lane masks. */
enum {
  SIM_INPUT_D = 0,
  SIM_INPUT_A = 2,
  SIM_INPUT_B = 4,
  SIM_INPUT_DESCRIPTOR = 6,
  SIM_INPUT_REST = 7
};

typedef struct {
  sim_warp *warp;
  uint32_t lane;
  sim_access access;
  sim_block_group group;
  sim_matrix_shape shape; /* of the whole product; `narrow_bits` is 4 if two factors share a byte */
  bool saturates, accumulates;
  uint8_t a_scale_byte, b_scale_byte;
} sim_product;

/* Fills the shape and what else the instruction descriptor says, which must be allowed. */
void sim_read_instruction_descriptor(sim_product *product);

/* Rows of A, or columns of B: each has k values, one after the other. */
typedef struct {
  _Alignas(32) float values[SIM_MAX_N * SIM_FP4_DEPTH];
  bool spoiled[SIM_MAX_N]; /* it has something unwritten */
  sim_origin origin;       /* of one of those; its `pc` is 0 if there is none */
} sim_factor;

/* Reads `count` of a block's rows of A, or columns of B, into the factor from `first` on. */
void sim_read_shared_factor(const sim_product *product, bool is_b, const sim_block *block,
                            uint32_t first, uint32_t count, sim_factor *factor);
/* Reads the rows of A for a patch of D into the factor, from 0 on. */
void sim_read_tensor_factor(const sim_product *product, sim_patch d, sim_factor *factor);

/* A word for each of a patch's lanes and columns, with the scales from its lowest byte on. */
typedef struct {
  uint32_t a[SIM_LANES], b[SIM_MAX_N];
} sim_patch_scales;

/* One quarter's part of a product. Its rows of A are transposed: they have k rows of 32 lanes. */
typedef struct {
  _Alignas(32) float a[SIM_FP4_DEPTH][SIM_LANES];
  sim_patch d;
  const float *b;
  sim_patch_scales scales;
  sim_lanes spoiled_lanes;
  bool spoiled_columns[SIM_MAX_N];
  sim_origin origin;
} sim_quarter_product;

/* `first_row` counts within the block. */
void sim_read_scales(const sim_product *product, uint32_t first_row, sim_quarter_product *part);
/* Updates the words of `part->d`. */
void sim_multiply_quarter(const sim_product *product, const sim_quarter_product *part);

#endif
