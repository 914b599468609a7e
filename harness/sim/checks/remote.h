/* A block's shared memory exists only while the block runs, so other blocks' accesses must come
 * after its start and before its exit. */
#ifndef HARNESS_SIM_CHECKS_REMOTE_H
#define HARNESS_SIM_CHECKS_REMOTE_H

#include "harness/sim/machine/machine.h"

void sim_note_remote_access(sim_warp *warp, const sim_access *access, uint64_t address,
                            sim_block *owner);
/* An arrival at another block's mbarrier, or a copy that completes on it. */
void sim_note_remote_signal(sim_warp *warp, sim_lanes lanes, sim_mbarrier *barrier, bool is_copy);
void sim_check_remote_accesses(sim_cluster *cluster, const sim_block *exiting);

#endif
