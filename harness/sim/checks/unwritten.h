/* Follows unwritten memory and registers, bit by bit. They may be read, moved and computed with;
 * the fault comes when they reach global memory, an address or a branch. */
#ifndef HARNESS_SIM_CHECKS_UNWRITTEN_H
#define HARNESS_SIM_CHECKS_UNWRITTEN_H

#include "harness/sim/machine/machine.h"

static inline uint32_t sim_unwritten_bits(const sim_warp *warp, sim_slot slot, uint32_t lane) {
  const sim_mark *mark = &warp->marks[slot];
  if (!(mark->unwritten >> lane & 1)) return 0;
  return mark->never_set >> lane & 1 ? UINT32_MAX : warp->taints[slot].bits[lane];
}

sim_origin sim_origin_of(const sim_warp *warp, sim_slot slot, uint32_t lane);
/* The origin of unwritten memory that the current instruction reads. */
sim_origin sim_read_origin(const sim_warp *warp, uint32_t lane, uint64_t address);
/* The origin of the first unwritten lane among some slots. */
sim_origin sim_first_origin(const sim_warp *warp, const sim_slot *slots, int count,
                            sim_lanes lanes);
/* `bits` may be 0. */
void sim_set_unwritten(sim_warp *warp, sim_slot slot, uint32_t lane, uint32_t bits,
                       sim_origin origin);
void sim_copy_lane(sim_warp *warp, sim_slot target, sim_slot source, uint32_t lane);

_Noreturn void sim_unwritten_fault(sim_warp *warp, uint32_t lane, sim_origin origin,
                                   const char *destination);
_Noreturn void sim_unwritten_store(sim_warp *warp, uint32_t lane, sim_origin origin,
                                   uint64_t address);
/* Runs an instruction that has unwritten inputs. `unsure` lanes have an unwritten guard. */
void sim_run_unwritten(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                       sim_lanes unsure);

#endif
