/* Gives the code of a called function its callers' lines, as inlined code has. A site is a copy of
 * an instruction for one chain of calls. It lies after the function's code and never runs, so its
 * index can stand for the instruction's in any record. Sites are made when they are first needed.
 */
#ifndef HARNESS_SIM_CALLS_SITES_H
#define HARNESS_SIM_CALLS_SITES_H

#include "harness/sim/ptx/program.h"

/* How many sites a decoded function needs room for: none, unless it has calls and source lines. */
uint32_t sim_site_capacity(const sim_function *function);
/* `code` must have that room. Returns false if the host has no memory. */
bool sim_start_sites(sim_function *function, uint32_t capacity);
/* The site of an instruction in a function that was called at `caller`, itself a site or in the
 * kernel. It is `pc` if the call has no source line, or if no room is left. */
uint32_t sim_find_site(const sim_function *function, uint32_t caller, uint32_t pc);

#endif
