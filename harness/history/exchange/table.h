/* A CSV file as people save it: its header, then its rows one at a time. */
#ifndef HARNESS_HISTORY_EXCHANGE_TABLE_H
#define HARNESS_HISTORY_EXCHANGE_TABLE_H

#include "harness/history/exchange/source.h"

enum { TABLE_MAX_COLUMNS = 256 };

typedef struct {
  int count;
  char *cells[TABLE_MAX_COLUMNS];
} table_line;

typedef struct {
  import_source *source;
  char *next;
  char separator;
  int64_t line; /* where `row` began */
  int64_t lines_read;
  table_line header;
  table_line row;
  bool noted[TABLE_MAX_COLUMNS]; /* columns that have values but no name */
} table;

/* Letter case, blanks and punctuation aside, so that "Device Name" is "device_name". */
bool table_same_name(const char *a, const char *b);
/* The index of the first cell with that name, or -1. */
int table_find(const table_line *header, const char *name);

/* Reads up to the first line that `is_header` accepts; false if none is near the top. The cells
 * are unquoted in place in `text`. */
bool table_open(table *self, import_source *source, char *text,
                bool (*is_header)(const table_line *));
/* Reads the next row, padded to the header's width. At the end, `row.count` is 0. */
bool table_next(table *self, diagnostic *error);

/* A spreadsheet would run text that starts like a formula, so it is written after an apostrophe. */
bool table_needs_guard(const char *text);

#endif
