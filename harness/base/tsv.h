/* Tables of tab-separated cells, as editors and spreadsheets save them. */
#ifndef HARNESS_BASE_TSV_H
#define HARNESS_BASE_TSV_H

#include "harness/base/diagnostic.h"

enum { TSV_MAX_CELLS = 64 };

typedef struct {
  int line;
  int count;                            /* less the empty cells at the end */
  const char *cells[TSV_MAX_CELLS + 1]; /* without the blanks and quotes round them; then NULL */
} tsv_row;

/* Gets each row but empty ones and those that start with #. Its cells last until it returns. */
typedef bool tsv_visitor(const tsv_row *row, void *data, diagnostic *error);

/* Both put the name and the line before a visitor's message. */
bool tsv_parse(const char *name, const char *text, tsv_visitor *visit, void *data,
               diagnostic *error);
bool tsv_read(const char *path, tsv_visitor *visit, void *data, diagnostic *error);

#endif
