/* The code between a branch and the place where all its paths meet again. */
#ifndef HARNESS_SIM_UNWRITTEN_REGION_H
#define HARNESS_SIM_UNWRITTEN_REGION_H

#include "harness/sim/machine/machine.h"

typedef struct sim_region {
  uint32_t join; /* a return or an exit counts as a jump to the function's last instruction */
  bool stores;   /* it has a store or a call, so it may change local memory */
  bool reduces_argument; /* see trigonometry.h */
  uint32_t slot_count;
  sim_slot slots[]; /* the registers that it may set, and that may be used after it */
} sim_region;

/* For a guarded instruction that is no branch, the region is that instruction alone. */
const sim_region *sim_region_of(sim_warp *warp, uint32_t lane, uint32_t branch);

#endif
