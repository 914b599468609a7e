/* Proxy fences. Bulk copies and wgmma reach memory by another way than ordinary loads and stores,
 * the async proxy, and tensor maps are read by a third. A barrier between an ordinary access and
 * one of those is not enough: a proxy fence must lie on the way too, in any thread.
 *
 * A fence copies what its thread knows into a mirror in the clock (order.h), which then travels
 * with the clock. An access is fenced if the mirror covers it. */
#ifndef HARNESS_SIM_CHECKS_PROXY_H
#define HARNESS_SIM_CHECKS_PROXY_H

#include "harness/sim/machine/machine.h"

/* For an access with SIM_ACCESS_NEEDS_FENCE, to `bytes` of the cell of `address`: a read after the
 * history has taken it, a write before. One that is not asynchronous reads a tensor map. */
void sim_check_proxy(sim_warp *warp, const sim_history *history, const sim_cell *cell,
                     const sim_access *access, uint64_t address, uint16_t bytes);

/* Each block must acquire a tensor map in global memory before it uses it. */
void sim_acquire_tensor_map(sim_warp *warp, uint32_t lane, uint64_t address);
void sim_check_tensor_map_acquired(sim_warp *warp, uint32_t lane, uint64_t address);

#endif
