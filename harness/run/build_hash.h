/* What a run's results depend on beside its cases, so that --resume never mixes two builds'
 * results. */
#ifndef HARNESS_RUN_BUILD_HASH_H
#define HARNESS_RUN_BUILD_HASH_H

#include "harness/history/store/store.h"
#include "harness/run/workers/pool.h"

/* Covers the commit and edits in `about`; the contents of this binary, of the loaded plugins and of
 * the libraries that they brought; each card and its driver; and the options that change a result.
 */
bool build_hash_of(const pool *work, const store_run *about, uint64_t *hash, diagnostic *error);

#endif
