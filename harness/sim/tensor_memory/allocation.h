/* What the machine asks of tensor memory as blocks start, wait and end. */
#ifndef HARNESS_SIM_TENSOR_MEMORY_ALLOCATION_H
#define HARNESS_SIM_TENSOR_MEMORY_ALLOCATION_H

#include "harness/sim/machine/machine.h"

void sim_start_tensor_memory(sim_worker *worker, sim_block *block);
void sim_check_tensor_memory_freed(const sim_block *exiting);

/* For a warp that waits at an alloc or a dealloc. */
bool sim_finish_allocation(sim_warp *warp);
bool sim_waits_for_other_clusters(const sim_warp *warp);
void sim_describe_allocation_wait(sim_text *text, const sim_warp *warp);

#endif
