/* The page being written: its HTML, and the gnuplot script for its figures. */
#ifndef HARNESS_HISTORY_REPORT_PAGE_H
#define HARNESS_HISTORY_REPORT_PAGE_H

#include <stdio.h>

#include "harness/history/gate/gate.h"
#include "harness/history/report/survey.h"

enum { PAGE_MAX_SERIES = 64 };

typedef struct {
  FILE *html;
  FILE *script;
  survey *data;
  const gate_outcome *gate;
  bool synthetic; /* its figures are made up */
  int figure_count;
  int series_count;
  const char *series[PAGE_MAX_SERIES]; /* each keeps its colour from plot to plot */
  diagnostic error;                    /* the first, after which the page is thrown away */
} page;

/* Like printf, but every argument is written as text, never as markup. %s may be NULL. It knows
 * %s, %d, %ld, and %g for a double in three digits. */
void page_printf(page *self, const char *format, ...);

/* "measured", "simulated" or "synthetic". */
const char *page_origin(const page *self, bool simulated);
void page_badge(page *self, bool simulated);
void page_status(page *self, result_status status);
void page_reproducer(page *self, const char *command);

/* False, with the page's error set, if it cannot be read. */
bool page_read(page *self, store_address address, result *row);

/* Moves the points that `wanted` accepts to the front, in `order`, and returns how many. */
typedef int point_order(const report_point *a, const report_point *b);
int page_select(page *self, bool (*wanted)(const report_point *), point_order *order);
/* How many points from `first` on are equal to it under `order`. */
int page_group(const report_point *first, int count, point_order *order);

/* Measured before simulated, then by compute capability and name. */
int page_device_order(const result_device *a, const result_device *b);
#define PAGE_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* The sections, in order. */
void overview_write(page *self);
void maps_write(page *self);
void margins_write(page *self);
void speed_write(page *self);
void trends_write(page *self);
void runs_table_write(page *self);

#endif
