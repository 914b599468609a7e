/* A copy of what a region may change in some threads: its registers, and their local memory. One
 * copy can stand for several paths, since the bits in which they differ are unwritten. */
#ifndef HARNESS_SIM_UNWRITTEN_STATE_H
#define HARNESS_SIM_UNWRITTEN_STATE_H

#include "harness/sim/unwritten/region.h"

typedef struct sim_state sim_state;

/* It holds no lanes yet. The result is the caller's to free. */
sim_state *sim_new_state(sim_warp *warp, const sim_region *region);
void sim_restore_state(sim_warp *warp, const sim_state *state, sim_lanes lanes);
/* Makes the copy stand for the lanes' present state too. What differs comes from `doubt`. If it
 * `widens`, a difference spoils the whole register, so that a counter settles at once. */
void sim_merge_state(sim_state *state, sim_warp *warp, sim_lanes lanes, sim_origin doubt,
                     bool widens);
/* Those of the lanes whose present state the copy does not stand for. */
sim_lanes sim_lanes_beyond(const sim_state *state, const sim_warp *warp, sim_lanes lanes);

#endif
