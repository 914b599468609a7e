/* A result and its run as one JSON object: a line of an export. docs/database.md has the keys. */
#ifndef HARNESS_HISTORY_EXCHANGE_ROW_H
#define HARNESS_HISTORY_EXCHANGE_ROW_H

#include "harness/base/json.h"
#include "harness/history/store/store.h"

/* The position is -1 if the object has none. */
bool row_from_json(json_object *object, result *row, diagnostic *error);
/* `object` may be NULL; the run's texts last as long as it does. */
bool run_from_json(json_object *object, store_run *run, diagnostic *error);

/* For the readers of other layouts: an empty, passing result. */
void row_start(result *row, const char *name);
/* Sets the median, the noise and the raw samples. Sorts `samples_us`. */
void row_set_samples(result *row, double *samples_us, int count);
/* The same for a JSON array, or NULL, of times that are `unit_us` microseconds each. */
bool row_read_samples(result *row, json_object *array, double unit_us, diagnostic *error);
/* Makes a passing row with no time `unsupported`. */
void row_refuse_if_untimed(result *row);

#endif
