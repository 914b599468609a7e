/* Tells which shards are parts of one whole. Their labels may differ, as CI jobs' names do. */
#ifndef HARNESS_HISTORY_STORE_WHOLES_H
#define HARNESS_HISTORY_STORE_WHOLES_H

#include "harness/history/store/history.h"

/* Sets each run's `whole` and `is_complete`. */
void store_find_wholes(store_catalog *catalog);

#endif
