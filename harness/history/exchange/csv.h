/* Rows as CSV. A column is a key of the JSON row, with a dot for one level down. */
#ifndef HARNESS_HISTORY_EXCHANGE_CSV_H
#define HARNESS_HISTORY_EXCHANGE_CSV_H

#include <stdio.h>

#include "harness/history/exchange/table.h"

void csv_write_header(FILE *out);
void csv_write_row(FILE *out, json_object *row);

/* A new object with a member for each column. */
json_object *csv_column_set(void);

bool csv_is_header(const table_line *header);
bool csv_read(table *from, diagnostic *error);

#endif
