/* Snapshots of a thread's clock, which fences take and flags pass on. They are joined into a graph,
 * which is searched only when a clock does not settle a question. */
#ifndef HARNESS_SIM_CHECKS_SNAPSHOTS_H
#define HARNESS_SIM_CHECKS_SNAPSHOTS_H

#include "harness/sim/checks/order.h"

/* All that `lanes`, which share a view, have done and know. It also stands for `acquired`, and in
 * any search but SIM_ACQUIRED's for `seen`. The caller then moves the warp's time on. */
sim_snapshot *sim_take_snapshot(sim_warp *warp, sim_lanes lanes, sim_snapshot *acquired,
                                sim_snapshot *seen);
/* All that a barrier's view knows. */
sim_snapshot *sim_snapshot_of_view(sim_warp *warp, const sim_view *view);
/* Either may be NULL. */
sim_snapshot *sim_join_snapshots(sim_worker *worker, sim_snapshot *a, sim_snapshot *b);
/* Returns those of `lanes` whose access `earlier` is not covered from `root`, which is what a
 * thread has received with that certainty, or NULL. */
sim_lanes sim_search_snapshots(sim_worker *worker, sim_snapshot *root, sim_certainty certainty,
                               const sim_record *earlier, sim_lanes lanes);

#endif
