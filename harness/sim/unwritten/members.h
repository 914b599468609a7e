/* The sizes of the scalars that kernels store in each part of memory. A struct has padding only if
 * a member's alignment calls for it, so these tell padding from the holes in an array. A set of
 * sizes is their sum, as each is a power of two. */
#ifndef HARNESS_SIM_UNWRITTEN_MEMBERS_H
#define HARNESS_SIM_UNWRITTEN_MEMBERS_H

#include "harness/sim/machine/memory.h"

/* For a store of written values. */
void sim_record_members(sim_warp *warp, const sim_request *request, uint32_t size);
/* In global memory, they are those of the whole allocation. */
uint8_t sim_members_near(const sim_warp *warp, uint32_t lane, uint64_t address);
void sim_forget_local_members(sim_warp *warp, sim_lanes lanes, uint32_t from, uint32_t end);

#endif
