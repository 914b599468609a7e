/* The page being written: its HTML, and the gnuplot script for its figures. */
#ifndef HARNESS_HISTORY_REPORT_PAGE_H
#define HARNESS_HISTORY_REPORT_PAGE_H

#include <stdio.h>

#include "harness/history/gate/gate.h"
#include "harness/history/report/past/past.h"
#include "harness/history/report/survey.h"

enum { PAGE_MAX_SERIES = 64 };

typedef struct {
  double low, high;
  bool is_log;
} page_range;

typedef struct {
  FILE *html;
  FILE *script;
  survey *data;
  const gate_outcome *gate;
  const report_past *past;
  bool synthetic; /* its figures are made up */
  int only_op;    /* if not 0, page_select takes the op of this rank, from 1 */
  int figure_count;
  page_range ranges[2]; /* of the open figure's x and y */
  bool has_spots;       /* whether it has values to hover over */
  int series_count;
  const char *series[PAGE_MAX_SERIES]; /* each keeps its colour from plot to plot */
  diagnostic error;                    /* the first, after which the page is thrown away */
} page;

/* Like printf, but every argument is written as text, never as markup. %s may be NULL. It knows
 * %s, %d, %ld, and %g for a double in three digits. */
void page_printf(page *self, const char *format, ...);

/* With its thousands set apart. */
void page_count(page *self, int64_t count);
/* A table cell of a time, which sorts by its value. */
void page_time_cell(page *self, double time_us);

/* Opens a table that the script can sort and filter. `columns` is their headings, joined by '|'.
 * One that starts with '#' holds numbers, and one that starts with '=' gets a menu of its values.
 */
void page_table_begin(page *self, const char *columns);
/* Says how many of `count` rows were left out, if any. */
void page_table_end(page *self, int shown, int count);

static inline const char *page_plural(int64_t count) { return count == 1 ? "" : "s"; }

/* "measured", "simulated" or "synthetic". */
const char *page_origin(const page *self, bool simulated);
void page_badge(page *self, bool simulated);
void page_status(page *self, result_status status);
void page_reproducer(page *self, const char *command);

/* False, with the page's error set, if it cannot be read. */
bool page_read(page *self, store_address address, result *row);
/* The same for an address of the gate's or the past's, whose database may be a scratch one. */
bool page_read_gated(page *self, store_address address, result *row);

/* Moves the points that `wanted` accepts to the front, in `order`, and returns how many. */
typedef int point_order(const report_point *a, const report_point *b);
int page_select(page *self, bool (*wanted)(const report_point *), point_order *order);
/* How many points from `first` on are equal to it under `order`. */
int page_group(const report_point *first, int count, point_order *order);

/* Measured before simulated, then by compute capability and name. */
int page_device_order(const result_device *a, const result_device *b);
#define PAGE_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* What stands for the op of rows that have none, as other tools' benchmarks do. */
static inline const char *page_op(const char *op) { return *op ? op : "other"; }

#endif
