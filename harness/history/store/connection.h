/* What the store's own files share: the connection and its prepared statements. */
#ifndef HARNESS_HISTORY_STORE_CONNECTION_H
#define HARNESS_HISTORY_STORE_CONNECTION_H

#include <sqlite3.h>

#include "harness/history/store/store.h"
#include "harness/result/fields.h"

enum { STORE_MAX_STATEMENTS = 48, STORE_MAX_COLUMNS = 80 };

typedef struct {
  const char *sql;
  sqlite3_stmt *handle;
  /* The fields of a result that its parameters and columns are named after; NULL for others. */
  const result_field *parameters[STORE_MAX_COLUMNS];
  const result_field *columns[STORE_MAX_COLUMNS];
} store_statement;

struct store {
  sqlite3 *sqlite;
  char *path;
  int64_t added_count;
  int statement_count;
  store_statement statements[STORE_MAX_STATEMENTS];
};

/* Explains SQLite's last error, and is false. */
bool store_fail(store *db, diagnostic *error);

bool store_execute(store *db, const char *sql, diagnostic *error);

/* Prepares `sql`, which never moves or changes, on first use. Returns it reset, or NULL. */
store_statement *store_prepare(store *db, const char *sql, diagnostic *error);

/* Runs a statement to its end. `value` gets the first column of its last row, or 0; may be NULL. */
bool store_step_all(store *db, store_statement *statement, int64_t *value, diagnostic *error);

/* Ends a loop over rows, given the last status from sqlite3_step. */
bool store_end_rows(store *db, store_statement *statement, int status, diagnostic *error);

/* Checks that the file is ours, and brings it (or a reader's private copy) up to date. */
bool store_check_schema(store *db, store_access access, diagnostic *error);

#endif
