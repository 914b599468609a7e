/* Checks the running task's accesses against those of other streams, and reports; see work.h. */
#ifndef HARNESS_SIM_STREAMS_RACES_H
#define HARNESS_SIM_STREAMS_RACES_H

#include "harness/sim/machine/machine.h"

/* A kernel's access to global memory, within one cell. It need only be called while the context has
 * `work`, and leaves an address that is out of bounds to the caller. `stored` may be NULL. */
void sim_check_other_streams(sim_warp *warp, const sim_access *access, uint64_t address,
                             uint32_t bytes, bool writes, const void *stored);
/* An access by a task that is no kernel. A write has `stored`, which is one byte if it `repeats`.
 * A range that is in no live allocation is a fault. */
sim_status sim_use_range(sim_context *context, uint64_t address, uint64_t bytes, const void *stored,
                         bool repeats, sim_allocation **allocation);
/* The same for a range that has been checked, where what a write stores is not known. */
sim_status sim_use_bytes(sim_context *context, sim_allocation *allocation, uint64_t offset,
                         uint64_t bytes, bool writes);
/* The running task is about to free the allocation. */
sim_status sim_check_free(sim_context *context, const sim_allocation *allocation);

#endif
