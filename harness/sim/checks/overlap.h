/* Races between a dependent launch and the launches ahead of it.
 *
 * On a card, a dependent launch may start while the one ahead still runs, and `griddepcontrol.wait`
 * holds a thread until that one has finished. Here launches run one after the other, so a missing
 * wait would give the right answer. Instead, a launch with a dependent queued behind it leaves a
 * record of the global memory that it wrote, and that it read after `launch_dependents`. A thread
 * of the dependent that has not waited, or heard from one that has, must not conflict with it. */
#ifndef HARNESS_SIM_CHECKS_OVERLAP_H
#define HARNESS_SIM_CHECKS_OVERLAP_H

#include "harness/sim/machine/machine.h"

/* Checks and records an access to global memory, within one cell. Needs one host thread. */
void sim_note_overlap(sim_warp *warp, const sim_access *access, uint64_t address, uint32_t bytes,
                      bool writes);
/* The two forms of `griddepcontrol`. */
void sim_wait_for_launches_ahead(sim_warp *warp, const sim_instruction *op, sim_lanes lanes);
void sim_launch_dependents(sim_warp *warp, const sim_instruction *op, sim_lanes lanes);
/* These two are false without memory. `bytes` has a bit for each, and `op` may be NULL. */
bool sim_add_written_cell(sim_touched **table, const sim_config *config, uint64_t address,
                          uint16_t bytes, const sim_function *kernel, const sim_instruction *op);
bool sim_merge_touched(sim_touched **table, const sim_touched *more);
/* Passes on what the launches ahead did, if this one's dependent can overlap them too. */
bool sim_end_overlap(sim_run *run);

#endif
