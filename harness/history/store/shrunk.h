/* The smallest cases that fail as a run's results do. They are not results of the run. */
#ifndef HARNESS_HISTORY_STORE_SHRUNK_H
#define HARNESS_HISTORY_STORE_SHRUNK_H

#include "harness/history/store/history.h"

/* `position` is that of the failure, by the same kernel, that it came from. */
bool store_add_shrunk(store *db, int64_t run_id, int64_t position, const result *smallest,
                      diagnostic *error);

/* Gives the failure's address, and of the smallest case only its name, key, kernel, reason and
 * reproducer. */
typedef bool store_shrunk_visitor(store_address failure, const result *smallest, void *data,
                                  diagnostic *error);
bool store_each_shrunk(store *db, int64_t run_id, store_shrunk_visitor *visit, void *data,
                       diagnostic *error);

#endif
