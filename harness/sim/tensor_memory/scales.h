/* Block-scaled products as vector code, with the bits of sim_scaled_dot. Each function works on the
 * sums of `count` of a quarter's columns from `first` on, and leaves NaN for the rare element that
 * is not finite or is near the ends of f32's range. */
#ifndef HARNESS_SIM_TENSOR_MEMORY_SCALES_H
#define HARNESS_SIM_TENSOR_MEMORY_SCALES_H

#include "harness/sim/tensor_memory/product.h"

typedef float sim_column[SIM_LANES];

/* With one power of 2 for all of k, the product without scales can be added to the sums divided by
 * them. */
void sim_take_scales_out(const sim_patch_scales *scales, uint32_t first, uint32_t count,
                         sim_column *sums);
void sim_put_scales_in(const sim_patch_scales *scales, uint32_t first, uint32_t count,
                       sim_column *sums);

void sim_add_fp4_products(const sim_product *product, const sim_tensor_core *core,
                          const sim_quarter_product *part, uint32_t first, uint32_t count,
                          sim_column *sums);

#endif
