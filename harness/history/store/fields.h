/* Moves a result's fields in and out of statements, by the names of parameters and columns. */
#ifndef HARNESS_HISTORY_STORE_FIELDS_H
#define HARNESS_HISTORY_STORE_FIELDS_H

#include "harness/history/store/connection.h"

/* Writes `start`, the columns of `table`, `values`, their parameters and `end` as one INSERT. */
void fields_write_insert(char *sql, size_t size, field_table table, const char *start,
                         const char *values, const char *end);

/* Looks the names up, once for each statement. */
void fields_resolve(store_statement *statement);

/* `row` has to last until the statement has run. */
void fields_bind(store_statement *statement, const result *row);
void fields_read(const store_statement *statement, result *row);

/* A status that only a later release knows is `unchecked`. */
result_status fields_status(const char *name);

#endif
