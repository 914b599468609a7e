/* A run whose results are committed to the database as they arrive. */
#ifndef HARNESS_RUN_RECORDING_H
#define HARNESS_RUN_RECORDING_H

#include "harness/history/store/store.h"
#include "harness/run/workers/pool.h"

/* What --resume and `merge` know a run by. Take it before the cases are cut down to a shard. */
void recording_hash_cases(const pool *work, char *text, size_t size);

/* Begins a run, or with `resume` continues the latest of the same cases and build_hash. Adds the
 * commit, the toolkit and the pair count to `about`. `run_id` is set even where the run then ends
 * early. */
bool recording_run(const pool *work, store *db, store_run about, bool resume,
                   bool from_command_line, int64_t *run_id, diagnostic *error);

/* Stores rows that are all at hand as one finished run, or nothing. Neighbours with the same key
 * and device make one pair. Sets their positions, and what `about` says of the cases. */
bool recording_store(store *db, store_run about, result *rows, int count, int64_t *run_id,
                     diagnostic *error);

#endif
