/* One file being imported: what the reader of each layout hands its runs and results to. */
#ifndef HARNESS_HISTORY_EXCHANGE_SOURCE_H
#define HARNESS_HISTORY_EXCHANGE_SOURCE_H

#include "harness/base/json.h"
#include "harness/history/exchange/import.h"

typedef struct {
  importer *into;
  const char *path;
  uint64_t hash; /* of its name and contents */
  int64_t row_count;
  json_object *noted;       /* the columns and keys that have had their note */
  json_object *own_keys;    /* those of our own rows, such as "run.label"; NULL in a CSV file */
  struct own_row *own_rows; /* see own_rows.h */
  int own_row_count;

  /* The run being added. */
  int64_t run_id;
  uint64_t run_hash; /* of the "run" member that described it */
  uint64_t cases_hash;
  bool run_is_restored; /* from an export, which says whether it was complete */

  /* The (case, device) pair being added. */
  int64_t position;
  uint64_t pair_hash;
  uint64_t first_kernel_hash;
  int64_t next_position;
} import_source;

/* Ends the run before, if any. What `run` leaves NULL comes from the importer. */
bool source_begin_run(import_source *source, store_run run, diagnostic *error);
/* A negative position becomes the next one. `skipped` marks a case that its tool did not time. */
bool source_add(import_source *source, result *row, bool skipped, diagnostic *error);
bool source_end_run(import_source *source, diagnostic *error);

/* Adds the `row` that was read from `object`, or with NULL its card, and the run that it names. */
bool source_add_row(import_source *source, json_object *object, result *row, diagnostic *error);

/* Tells the user of something that was skipped or not understood. */
__attribute__((format(printf, 2, 3))) void source_note(const import_source *source,
                                                       const char *format, ...);
/* The same, once for each name; `kind` is "column" or "key". */
void source_note_unread(import_source *source, const char *kind, const char *name);

/* Puts the file and the line, unless that is 0, before an error of the input. Returns false. */
bool source_failed_at(const import_source *source, int64_t line, diagnostic *error);

#endif
