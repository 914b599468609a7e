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

/* A page from before a launch's first write to it. */
struct sim_page_copy {
  sim_page_copy *next;
  size_t allocation; /* its index, since it may be freed before sim_undo */
  uint64_t offset;
  bool was_written; /* wholly, so that there is only the data */
  uint8_t data[];   /* and then what was written */
};

struct sim_page {
  atomic_bool locked;
  sim_allocation *allocation;
  uint64_t offset;
  sim_page *next;
  sim_page_copy *saved;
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
/* Of the pages that the launch has changed so far, in any order. */
uint64_t sim_hash_writes(const sim_run *run);
/* Frees the histories. `undo` puts memory back as it was, and keeps what is to be watched. */
void sim_end_pages(sim_run *run, bool undo);
/* Frees what was kept for sim_undo. */
void sim_drop_undo(sim_context *context);

#endif
