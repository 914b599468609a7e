/* CUDA's sin, cos and their kin reduce a large argument on a slow path, which indexes tables by its
 * exponent. That is safe for any argument, but bounds cannot show it, so the path is recognized. */
#ifndef HARNESS_SIM_UNWRITTEN_TRIGONOMETRY_H
#define HARNESS_SIM_UNWRITTEN_TRIGONOMETRY_H

#include "harness/sim/machine/machine.h"

/* Whether a branch leads to that path and nothing else. `inside` lists its region's instructions.
 */
bool sim_is_argument_reduction(const sim_function *function, const sim_routine *routine,
                               uint32_t branch, const uint32_t *inside, uint32_t count);

#endif
