/* Moves one tensor-parallel rank's part between a whole workload and that rank's own. */
#ifndef HARNESS_RUN_CHECK_RANKS_H
#define HARNESS_RUN_CHECK_RANKS_H

#include "harness/cases/ops/workload.h"

/* Refuses a rank whose buffers are not the sizes of its part of the whole's, or are left empty. */
bool ranks_check(const workload *whole, const workload *local, int ranks, diagnostic *why);

void ranks_cut_inputs(const workload *whole, const workload *local, shard part);
/* Comes before the first rank, so that a part that no rank writes is seen. */
void ranks_clear_outputs(const workload *whole);
/* Takes the ranks in order, and the last one any number of times. Where ranks hold the same
 * elements, a summed output adds theirs. Any other keeps the last, and is named in `disagreement`
 * if they differ. */
void ranks_gather_outputs(const workload *whole, const workload *local, shard part,
                          const char **disagreement);

#endif
