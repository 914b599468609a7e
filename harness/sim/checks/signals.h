/* Ordering through fences, atomics and flags. A release takes a snapshot, a strong write publishes
 * it at its address, a strong read there sees it, and an acquire makes it count:
 *
 *   st data;  fence;  st.relaxed flag   ...   ld.relaxed flag;  fence;  ld data
 *             taken   published               seen              acquired
 *
 * Scopes and orderings are those of the warp's current instruction. */
#ifndef HARNESS_SIM_CHECKS_SIGNALS_H
#define HARNESS_SIM_CHECKS_SIGNALS_H

#include "harness/sim/checks/order.h"

/* The flags that give an access the instruction's scope. */
uint16_t sim_scope_flags(const sim_warp *warp);

void sim_release_fence(sim_warp *warp, sim_lanes lanes);
void sim_acquire_fence(sim_warp *warp, sim_lanes lanes);

/* Addresses are generic. An atomic continues what was published at its own; a store starts anew. */
void sim_publish_atomic(sim_warp *warp, uint32_t lane, uint64_t address);
void sim_publish_store(sim_warp *warp, sim_lanes lanes, const uint64_t addresses[SIM_LANES]);
void sim_observe(sim_warp *warp, sim_lanes lanes, uint64_t address);

/* For a relaxed arrival: `target` acquires what `source` has fenced for `scope`. */
void sim_pass_on_fenced(sim_worker *worker, sim_view *target, const sim_view *source,
                        sim_scope scope);
/* For a wait that does not acquire: the lanes have only seen what `source` knows. */
void sim_see(sim_warp *warp, sim_lanes lanes, const sim_view *source);
/* For a shuffle or a vote: what one lane has received, all have. */
void sim_share_signals(sim_warp *warp, sim_lanes lanes);
/* Either may be NULL. */
const sim_signals *sim_join_signals(sim_worker *worker, const sim_signals *a, const sim_signals *b);

#endif
