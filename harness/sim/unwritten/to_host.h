/* Unwritten bits that reach the host, where they cannot be followed, and so must be judged. */
#ifndef HARNESS_SIM_UNWRITTEN_TO_HOST_H
#define HARNESS_SIM_UNWRITTEN_TO_HOST_H

#include "harness/sim/context/context.h"

/* For bytes that have just been copied to `copy`. It turns their unwritten bits into ones. */
sim_status sim_hand_to_host(sim_context *context, uint8_t *copy, const sim_allocation *source,
                            uint64_t offset, uint64_t bytes);
/* For what a launch that ended with `status` left in managed or pinned memory. The host may write
 * there unseen, so what the launch stored counts as written from now on. */
sim_status sim_settle_host_memory(sim_context *context, sim_status status);

#endif
