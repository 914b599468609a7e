/* Copies runs between databases. Repeating it adds only what is new. */
#ifndef HARNESS_HISTORY_EXCHANGE_MERGE_H
#define HARNESS_HISTORY_EXCHANGE_MERGE_H

#include "harness/history/store/store.h"

/* `run` is one of `from`'s. `copy_id` gets its id in `into`. */
bool merge_run(store *into, store *from, const store_run *run, int64_t *copy_id, diagnostic *error);

/* The ids that copied runs have where they were copied to. Start from zeros, and free `ids`. */
typedef struct {
  int count;
  int64_t *ids;
} merged_runs;

/* Copies every run of the database at `path`, and adds them to `runs`. */
bool merge_file(store *into, const char *path, merged_runs *runs, diagnostic *error);

#endif
