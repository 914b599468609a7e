/* The counters of a result's source lines. They are kept as one JSON object, from a place such as
 * "tile.cuh:33, inlined at scan.cu:45" to its counters that are not 0. */
#ifndef HARNESS_HISTORY_STORE_LINES_H
#define HARNESS_HISTORY_STORE_LINES_H

#include "harness/base/json.h"
#include "harness/history/store/history.h"

/* `lines` are those of the JSON of `row`, which the run has. Anything but a list adds nothing. */
bool store_add_lines(store *db, int64_t run_id, const result *row, json_object *lines,
                     diagnostic *error);

/* Adds what a line spool has for the run's results. No path, or an empty one, adds nothing. */
bool store_add_spooled_lines(store *db, int64_t run_id, const char *spool_path, diagnostic *error);

/* Copies a run's lines to its copy in another database. */
bool store_copy_lines(store *into, int64_t copy_id, store *from, int64_t run_id, diagnostic *error);

/* Sets `by_place` to a new object, or NULL if no lines were counted. They may come from another run
 * in which the same code gave the same counters, such as a reproducer. */
bool store_read_lines(store *db, store_address address, json_object **by_place, diagnostic *error);

#endif
