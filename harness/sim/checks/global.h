/* The history of global memory during one launch.
 *
 * An allocation that is only read needs none, so reads of inputs cost nothing. If a kernel then
 * writes to it after all, the launch is undone and starts again with that allocation watched. The
 * same undo lets blocks run in parallel: after any fault they run again in order, so that the
 * report does not depend on the host's threads. */
#ifndef HARNESS_SIM_CHECKS_GLOBAL_H
#define HARNESS_SIM_CHECKS_GLOBAL_H

#include "harness/sim/machine/machine.h"

enum { SIM_UNUSED, SIM_ONLY_READ, SIM_WATCHED };

struct sim_page {
  atomic_bool locked;
  sim_allocation *allocation;
  uint64_t offset;
  sim_page *next;
  uint8_t *saved;   /* its data and then what was written, from before the first write */
  bool was_written; /* wholly, so that `saved` has only the data */
  sim_history history;
  sim_cell cells[SIM_PAGE_BYTES / SIM_CELL_BYTES];
};

/* Returns whether the access needs a history. May unwind, to start the launch again. */
bool sim_begin_using(sim_worker *worker, sim_allocation *allocation, bool writes);
/* Makes it the worker's page. Under several host threads that holds its lock, until
 * sim_leave_page. */
sim_page *sim_enter_page(sim_worker *worker, sim_allocation *allocation, uint64_t offset,
                         bool writes);
void sim_leave_page(sim_worker *worker);
/* Frees the histories. `undo` puts memory back as it was, and keeps what is to be watched. */
void sim_end_pages(sim_run *run, bool undo);

#endif
