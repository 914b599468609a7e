/* Walks a region as runs: elements that lie side by side in memory. */
#ifndef HARNESS_SIM_BORROWED_RUNS_H
#define HARNESS_SIM_BORROWED_RUNS_H

#include "harness/sim/borrowed.h"
#include "harness/sim/context/context.h"

typedef enum {
  SIM_ROW_MAJOR,
  SIM_ANY_ORDER, /* for longer runs; repeated elements may come only once */
} sim_run_order;

typedef struct {
  int64_t extent, stride, position;
} sim_axis;

typedef struct {
  sim_allocation *buffer; /* NULL for a region with no elements */
  uint64_t offset, bytes; /* of the current run; all are equally long */
  int64_t first_element;  /* of the current run, if the order is row-major */
  int64_t elements;       /* in a run */
  int axis_count;
  sim_axis axes[SIM_REGION_RANK]; /* those between runs, outermost first */
} sim_runs;

/* Checks the region. It stands before the first run. */
sim_status sim_start_runs(sim_context *context, const sim_region *region, sim_run_order order,
                          sim_runs *runs);
bool sim_next_run(sim_runs *runs);

#endif
