/* Rows of Headroom's own layout, from JSON or CSV, on their way into the database.
 *
 * Rows of one name are repeats of one case, unless they differ in an extra setting: then that joins
 * their names, as in "mm size=2". Only the whole file shows this, so from the first row that has
 * such a setting, rows wait until the end. */
#ifndef HARNESS_HISTORY_EXCHANGE_OWN_ROWS_H
#define HARNESS_HISTORY_EXCHANGE_OWN_ROWS_H

#include "harness/history/exchange/extras.h"
#include "harness/history/exchange/source.h"

bool own_rows_add_json(import_source *source, json_object *object, diagnostic *error);
/* `object` has only our own keys. Takes over `extras->settings`. */
bool own_rows_add(import_source *source, json_object *object, row_extras *extras,
                  diagnostic *error);

/* Stores the rows that wait, if `ok`, and frees them. */
bool own_rows_finish(import_source *source, bool ok, diagnostic *error);

#endif
