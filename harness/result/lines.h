/* A row's counters for each source line, or for each PTX line of code that names no source. */
#ifndef HARNESS_RESULT_LINES_H
#define HARNESS_RESULT_LINES_H

#include "harness/base/json.h"
#include "harness/sim/sim.h"

/* A zeroed one is empty. */
typedef struct {
  json_object *by_place;
} line_table;

/* Adds one instruction's counters to its line's. It suits sim_take_lines. */
void line_table_add(const sim_line *line, void *table);
/* Adds one of another row's `lines`. */
void line_table_merge(line_table *self, json_object *line);
/* Empties the table into a row's `lines`. The worst come first: by bank conflicts, then by sectors,
 * then by instructions. */
json_object *line_table_take(line_table *self);

typedef enum { LINE_CONFLICTS, LINE_SECTORS, LINE_INSTRUCTIONS, LINE_MEASURES } line_measure;
/* Of one of those `lines`. */
int64_t line_amount(json_object *line, line_measure measure);
int64_t line_counter(json_object *line, const char *name);

/* Such as "tile.cuh:33, inlined at scan.cu:45". */
enum { LINE_PLACE_BYTES = 4096 };
void line_describe_place(json_object *line, char *text, size_t size);

#endif
