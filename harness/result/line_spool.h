/* Carries rows' `lines`, which are too large for a row, from whichever process counted them to the
 * one that prints and stores. It is a file in memory, with a line of JSON for each row. */
#ifndef HARNESS_RESULT_LINE_SPOOL_H
#define HARNESS_RESULT_LINE_SPOOL_H

#include <stdio.h>

#include "harness/result/lines.h"
#include "harness/result/result.h"

enum { LINE_SPOOL_PATH_BYTES = 64 };

/* It lasts as long as this process. */
bool line_spool_create(char path[LINE_SPOOL_PATH_BYTES], diagnostic *error);
/* Empties the table into it. The row must have its key, device and kernel. */
bool line_spool_put(const char *path, const result *row, line_table *table);

/* Start from a zeroed one. */
typedef struct {
  FILE *file;
  json_object *offsets; /* by the rows' identities */
  long indexed;
} line_spool_reader;

/* The latest that were put for such a row, as a new array; or NULL. */
json_object *line_spool_get(line_spool_reader *self, const char *path, const result *row);
void line_spool_close(line_spool_reader *self);

#endif
