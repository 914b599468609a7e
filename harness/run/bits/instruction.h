/* The tensor-core instructions that are compared, and a kernel that runs each of them once.
 *
 * A block of that kernel computes one square tile D = A B + C. Row i of A and column i of B are the
 * factors of the block's i-th dot product, so the results lie on the diagonal. In memory, each row
 * of A and each column of B takes DOT_BYTES, and C and D are whole tiles, row by row. */
#ifndef HARNESS_RUN_BITS_INSTRUCTION_H
#define HARNESS_RUN_BITS_INSTRUCTION_H

#include "harness/run/bits/format.h"
#include "kernels/api/hr_launch.h"

/* The deepest instructions take this much of each factor. */
enum { DOT_BYTES = 32 };

typedef enum { FAMILY_MMA, FAMILY_WMMA, FAMILY_WGMMA } instruction_family;
extern const char *const instruction_family_names[]; /* ends with NULL */

typedef struct {
  instruction_family family;
  const number_format *input, *accumulator;
  int k;
  int cc; /* the first that has it; wgmma is on that one alone */
} tensor_instruction;

extern const tensor_instruction tensor_instructions[];
extern const int tensor_instruction_count;

bool instruction_runs_on(const tensor_instruction *self, int cc);

typedef struct {
  char text[24];
} instruction_label;

/* Such as "mma.m16n8k16". */
instruction_label instruction_name(const tensor_instruction *self);

/* The side of a block's tile, and its threads. */
int instruction_tile_side(const tensor_instruction *self);
int instruction_threads(const tensor_instruction *self);

/* The kernel takes the addresses of A, B, C and D. `self` must be one of tensor_instructions. */
#define INSTRUCTION_ENTRY "dot_products"
const hr_image *instruction_image(const tensor_instruction *self);

#endif
