/* The registers of a wgmma. It holds them until its wait, and a wgmma.fence must lie between it and
 * any other use of them before. */
#ifndef HARNESS_SIM_CHECKS_IN_FLIGHT_H
#define HARNESS_SIM_CHECKS_IN_FLIGHT_H

#include "harness/sim/machine/machine.h"

/* The current instruction, a wgmma, takes these registers as its source or its accumulators. */
void sim_hold_slots(sim_warp *warp, const sim_slot *slots, int count, sim_hold_kind kind);
/* For each instruction of a warp that has run a wgmma.fence. */
void sim_follow_registers(sim_warp *warp, const sim_instruction *op, sim_lanes lanes);

#endif
