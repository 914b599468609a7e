/* What alloca adds to a thread's stack. Its blocks lie above the frame of the function that made
 * them, with gaps between, so that an overrun is in no block. */
#ifndef HARNESS_SIM_CALLS_STACK_H
#define HARNESS_SIM_CALLS_STACK_H

#include "harness/sim/machine/machine.h"

enum { SIM_MAX_STACK_BYTES = 512 << 10 };

/* Where the frame of a function that the lane calls starts. */
uint32_t sim_next_frame(const sim_warp *warp, uint32_t lane);
/* Frees the lane's blocks at or above a local address. */
void sim_pop_stack(sim_warp *warp, uint32_t lane, uint32_t from);
/* Whether a lane may use these local bytes. `in_frames` is the answer if no block is near them. */
bool sim_stack_holds(const sim_warp *warp, uint32_t lane, uint64_t start, uint64_t end,
                     bool in_frames);

#endif
