/* Products of 8-, 4- and 1-bit integers with 32-bit sums, for mma, wmma and wgmma. */
#ifndef HARNESS_SIM_INSTRUCTIONS_INTEGER_PRODUCT_H
#define HARNESS_SIM_INSTRUCTIONS_INTEGER_PRODUCT_H

#include "harness/sim/instructions/fragments.h"

/* Takes a factor's type, and sets the shape's `narrow_bits`. */
sim_type sim_need_integer_factor(sim_decoder *decoder);
/* Takes the types of d, a and b, and .satfinite or the operation on single bits. */
void sim_decode_integer_product(sim_decoder *decoder);

/* A factor in registers, as rows of k packed elements. */
void sim_gather_rows(sim_fragment fragment, const sim_vector *words, uint32_t *rows);
/* d = a b + c, for factors as such rows, and c and d in registers. `c` may be NULL. */
void sim_multiply_integers(const sim_instruction *op, bool shadows, const uint32_t *a,
                           const uint32_t *b, const sim_vector *c, sim_vector *d);

#endif
