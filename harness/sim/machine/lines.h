/* The counters of each instruction. Handlers add only to their host thread's totals; what those
 * gain between one instruction and the next is charged to the first. */
#ifndef HARNESS_SIM_MACHINE_LINES_H
#define HARNESS_SIM_MACHINE_LINES_H

#include "harness/sim/machine/machine.h"

/* Gives the worker its `lines`, if the config asks for them. */
void sim_begin_lines(sim_worker *worker);
/* The warp's instruction is about to run. `issued` is false for one that was counted when its lanes
 * began to gather. */
void sim_enter_line(const sim_warp *warp, bool issued);
/* Hands a worker's lines to its run. Nothing else may have been added to its totals yet. */
void sim_merge_lines(sim_worker *worker);
/* Hands the run's lines to its function, or drops them if the launch is undone. */
void sim_end_lines(sim_run *run, bool stands);

#endif
