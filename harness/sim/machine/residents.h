/* The clusters that are on the device at once. Each runs until it ends or spins; one that spins
 * lets another start, as long as the device has room for it. */
#ifndef HARNESS_SIM_MACHINE_RESIDENTS_H
#define HARNESS_SIM_MACHINE_RESIDENTS_H

#include "harness/sim/machine/machine.h"

/* How many one host thread may hold. It is 1 for a kernel whose blocks cannot wait for others. */
uint64_t sim_resident_limit(const sim_run *run);
/* Returns NULL if all have started. */
sim_cluster *sim_start_next_cluster(sim_worker *worker, uint64_t resident);
/* Runs clusters until none is left or the launch stops. `now_and_then` may be NULL. */
void sim_run_residents(sim_worker *worker, void (*now_and_then)(void *data), void *data);
/* Adds to a deadlock's report that the device is full, if it is. */
void sim_describe_residents(sim_worker *worker);

#endif
