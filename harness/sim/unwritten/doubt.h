/* Branches on unwritten values. A card may go either way, so the threads run every side in turn, up
 * to where the paths rejoin. What the sides leave different is unwritten from then on, and so is
 * what one of them stores in shared memory. Any other effect on the way is a fault. */
#ifndef HARNESS_SIM_UNWRITTEN_DOUBT_H
#define HARNESS_SIM_UNWRITTEN_DOUBT_H

#include "harness/sim/machine/machine.h"

/* Takes lanes whose guard, or whose index into a list of targets, is unwritten to the join. */
void sim_follow_doubt(sim_warp *warp, sim_lanes lanes, bool of_index);
/* While the warp runs a side of such a branch, the origin of what it decides; else NULL. */
const sim_origin *sim_doubt_of(const sim_warp *warp);
/* For an effect: it is a fault on a side of such a branch. */
void sim_require_no_doubt(sim_warp *warp, uint32_t lane);
/* Whether every doubtful branch around would go this way with that one of the lane's samples. */
bool sim_sample_comes_here(const sim_warp *warp, uint32_t lane, int index);
/* Whether one of them would have gone on round a loop whose turns were then merged. */
bool sim_has_outrun_samples(const sim_warp *warp, uint32_t lane);

#endif
