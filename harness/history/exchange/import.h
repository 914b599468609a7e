/* Reads results from files: our own exports, and those of the benchmark tools in tools/. */
#ifndef HARNESS_HISTORY_EXCHANGE_IMPORT_H
#define HARNESS_HISTORY_EXCHANGE_IMPORT_H

#include <stdio.h>

#include "harness/history/store/store.h"

typedef struct {
  /* Set by the caller. A label or commit replaces the file's own; either may be NULL. */
  const char *label;
  const char *commit;
  const char *checkout_commit; /* for files that name none */
  bool checkout_dirty;
  const char *checkout_edits;
  const char *command;
  FILE *notes; /* gets a line for each thing that was skipped or not understood; may be NULL */
  /* All files go into one batch on `db`. If that is NULL, the first result opens `db_path`. */
  store *db;
  const char *db_path;

  /* Counted in (case, device) pairs. */
  int64_t imported;
  int64_t skipped; /* not measured, or known */
  int64_t known;   /* already in the database */
  int64_t run_count;

  bool in_batch;
  char started_at[40];
} importer;

bool import_file(importer *into, const char *path, diagnostic *error);

/* Keeps what was imported if `ok`, else none of it, and returns which. */
bool import_finish(importer *into, bool ok, diagnostic *error);

#endif
