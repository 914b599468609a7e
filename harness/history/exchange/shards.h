/* Finds the shards that a database lacks. */
#ifndef HARNESS_HISTORY_EXCHANGE_SHARDS_H
#define HARNESS_HISTORY_EXCHANGE_SHARDS_H

#include <stdio.h>

#include "harness/base/json.h"
#include "harness/history/store/store.h"

/* Shards of one label, commit and set of cases are one whole. For each whole with a shard missing
 * or unfinished, prints a line and adds {"label", "suite", "shards", "missing", "unfinished"} to
 * the array `gaps`. Only wholes that have a run among `run_ids` are looked at. */
bool shards_find_gaps(store *db, const int64_t *run_ids, int count, FILE *out, json_object *gaps,
                      diagnostic *error);

#endif
