/* Every op against the CPU reference, through the pool that `run` uses. */
#ifndef HARNESS_QUALIFY_CHECKS_OPS_H
#define HARNESS_QUALIFY_CHECKS_OPS_H

#include "harness/history/store/store.h"
#include "harness/qualify/supervisor.h"
#include "harness/run/workers/pool.h"

/* Settles each card's check, and stores the rows in the run. False only if the store fails. */
bool ops_run(supervisor *parent, const pool *work, store *db, int64_t run_id, diagnostic *error);

#endif
