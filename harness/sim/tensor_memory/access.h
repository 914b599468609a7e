/* The checks of an access to tensor memory: its bounds, and its races.
 *
 * Like copies, tcgen05 instructions take effect at once, as the work of agents that only the right
 * wait makes known (checks/order.h). A warp has one for its loads and one for its stores, which
 * share its time. A thread that issues mma, cp or shift has one for all three, which run in order.
 */
#ifndef HARNESS_SIM_TENSOR_MEMORY_ACCESS_H
#define HARNESS_SIM_TENSOR_MEMORY_ACCESS_H

#include "harness/sim/tensor_memory/memory.h"

static inline uint32_t sim_load_agent(const sim_warp *warp) {
  return warp->run->agents.tensor_load + warp->index;
}
/* Its time is that of the latest load whose registers were used; see loaded.h. */
static inline uint32_t sim_use_agent(const sim_warp *warp) {
  return warp->run->agents.tensor_use + warp->index;
}
static inline uint32_t sim_store_agent(const sim_warp *warp) {
  return warp->run->agents.tensor_store + warp->index;
}

/* Starts an mma, a cp or a shift. The access also serves for its reads of shared memory. */
sim_access sim_issue(sim_warp *warp, uint32_t lane);
/* NULL if the lane has issued nothing. */
const sim_issuer *sim_find_issuer(const sim_warp *warp, uint32_t lane);
uint32_t sim_issuer_agent(const sim_warp *warp, const sim_issuer *issuer);
/* Whose time says how much of that work a tcgen05.fence::before_thread_sync has followed. */
uint32_t sim_fenced_agent(const sim_run *run, uint32_t issuer_agent);

void sim_read_patch(sim_warp *warp, const sim_access *access, sim_patch patch);
void sim_write_patch(sim_warp *warp, const sim_access *access, sim_patch patch);
/* For a dealloc by the warp, of columns of its own block or of its peer. */
void sim_check_unused(sim_warp *warp, sim_block *block, uint32_t column, uint32_t columns);

#endif
