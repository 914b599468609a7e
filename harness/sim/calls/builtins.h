/* The functions that PTX only declares, and that a card's driver supplies. */
#ifndef HARNESS_SIM_CALLS_BUILTINS_H
#define HARNESS_SIM_CALLS_BUILTINS_H

#include "harness/sim/machine/machine.h"

enum { SIM_BUILTIN_ARGUMENTS = 4 };

typedef uint64_t sim_builtin(sim_warp *warp, uint32_t lane,
                             const uint64_t arguments[SIM_BUILTIN_ARGUMENTS]);

/* Any other function with no body ends the launch as unchecked. */
sim_builtin *sim_find_builtin(sim_warp *warp, uint32_t lane, const char *name);

#endif
