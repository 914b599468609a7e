/* Which of a warp's tcgen05.ld have had their registers used, and so are over on a card even with
 * no wait::ld. That is what tells a hazard from a race. */
#ifndef HARNESS_SIM_TENSOR_MEMORY_LOADED_H
#define HARNESS_SIM_TENSOR_MEMORY_LOADED_H

#include "harness/sim/machine/machine.h"

/* After the current instruction, a load, has been recorded. */
void sim_note_tensor_load(sim_warp *warp);
/* Before each instruction, while the warp has an `open_load`. */
void sim_follow_loaded_registers(sim_warp *warp, const sim_instruction *op);

#endif
