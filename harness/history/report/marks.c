#include "harness/history/report/marks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/text.h"

enum { MAX_TICS = 12, MAX_SERIES_IN_PLOT = 12, MAX_MARKS_IN_SERIES = 1500, MAX_SPOTS = 200 };

static bool is_drawable(double value) {
  return value == 0 || (fabs(value) > 1e-30 && fabs(value) < 1e30);
}

void plot_mark_add(page *self, plot_marks *set, plot_mark mark) {
  if (!is_drawable(mark.x) || !is_drawable(mark.y)) return;
  plot_mark *added = ARRAY_PUSH(set->marks, set->count);
  if (!added) {
    diagnostic_set(&self->error, EXIT_NO_VERDICT, "out of memory");
    return;
  }
  *added = mark;
  const bool first = set->count == 1;
  if (first || mark.x < set->low_x) set->low_x = mark.x;
  if (first || mark.x > set->high_x) set->high_x = mark.x;
  if (first || mark.y < set->low_y) set->low_y = mark.y;
  if (first || mark.y > set->high_y) set->high_y = mark.y;
}

void plot_mark_axis(page *self, plot_marks *set, char axis, const char *label, plot_scale scale,
                    double also) {
  const bool across = axis == 'x';
  *(across ? &set->x_label : &set->y_label) = label;
  plot_axis(self, axis, label, scale, fmin(also, across ? set->low_x : set->low_y),
            fmax(also, across ? set->high_x : set->high_y));
}

static int by_place(const void *a, const void *b) {
  const plot_mark *left = a;
  const plot_mark *right = b;
  return left->x != right->x ? PAGE_ORDER(left->x, right->x) : PAGE_ORDER(left->y, right->y);
}

static int by_series(const void *a, const void *b) {
  const int order = strverscmp(((const plot_mark *)a)->series, ((const plot_mark *)b)->series);
  return order ? order : by_place(a, b);
}

static int by_place_then_series(const void *a, const void *b) {
  return by_place(a, b) ?: by_series(a, b);
}

void plot_mark_tics(page *self, plot_marks *set) {
  qsort(set->marks, set->count, sizeof *set->marks, by_place);
  const double gap = pow(set->high_x / set->low_x, 1.0 / MAX_TICS);
  double last = 0;
  plot_printf(self, "set xtics ()\nunset mxtics\n");
  for (int i = 0; i < set->count; i++) {
    const double x = set->marks[i].x;
    if (x == last || x < last * gap) continue;
    char text[32];
    const int power = fmod(x, 1 << 20) == 0 ? 2 : fmod(x, 1 << 10) == 0;
    TEXT_SET(text, "%.7g%s", ldexp(x, -10 * power), (const char *[]){"", "k", "M"}[power]);
    plot_tic(self, 'x', text, last = x);
  }
}

/* Shapes differ too, so that colour is never the only clue. */
static void write_style(page *self, const char *series, bool is_line) {
  static const char *const colours[] = {PLOT_BLUE, "#E69F00", "#009E73",     "#CC79A7",
                                        "#56B4E9", PLOT_INK,  PLOT_VERMILION};
  static const int shapes[] = {7, 5, 9, 13, 11, 15, 6, 4};
  int index = 0;
  while (index < self->series_count && self->series[index] != series) index++;
  if (index == self->series_count && index < PAGE_MAX_SERIES) {
    self->series[self->series_count++] = series;
  }
  plot_printf(self, " lc rgb '%s'", colours[index % COUNT_OF(colours)]);
  if (is_line) {
    plot_printf(self, " lw 1.8 notitle,");
    return;
  }
  plot_printf(self, " pt %d ps 0.8 title ", shapes[index % COUNT_OF(shapes)]);
  plot_text(self, series);
  plot_printf(self, ",");
}

static void write_series_data(page *self, int index, const plot_mark *marks, int count) {
  const int stride = count / MAX_MARKS_IN_SERIES + 1;
  plot_printf(self, "$marks%d << END\n", index);
  for (int i = 0; i < count; i += stride) {
    if (i && by_place(&marks[i - 1], &marks[i]) == 0) continue;
    plot_printf(self, "%.9g %.12g\n", marks[i].x, marks[i].y);
  }
  plot_printf(self, "END\n$line%d << END\n", index);
  for (int start = 0, end = 0; start < count; start = end) {
    while (end < count && marks[end].x == marks[start].x) end++;
    const double median = (marks[(start + end - 1) / 2].y + marks[(start + end) / 2].y) / 2;
    plot_printf(self, "%.9g %.12g\n", marks[start].x, median);
  }
  plot_printf(self, "END\n");
}

/* A mark that hides others tells of them too. */
static void write_spots(page *self, plot_marks *set) {
  qsort(set->marks, set->count, sizeof *set->marks, by_place_then_series);
  const int stride = set->count / MAX_SPOTS + 1;
  for (int start = 0, end = 0; start < set->count; start = end + stride - 1) {
    const plot_mark *mark = &set->marks[start];
    char text[800] = "";
    result row;
    if (mark->point && page_read(self, mark->point->address, &row))
      TEXT_SET(text, "%s\n", row.name);
    if (set->x_label) TEXT_APPEND(text, "%s: %.7g\n", set->x_label, mark->x);
    TEXT_APPEND(text, "%s: %.4g", set->y_label, mark->y);
    for (end = start; end < set->count && by_place(mark, &set->marks[end]) == 0; end++) {
      const char *series = set->marks[end].series;
      if (end == start || series != set->marks[end - 1].series) TEXT_APPEND(text, "\n%s", series);
    }
    plot_spot(self, mark->x, mark->y, text);
  }
}

void plot_marks_draw(page *self, plot_marks *set, const char *backdrop, bool joined) {
  const char *names[MAX_SERIES_IN_PLOT];
  bool is_earlier[MAX_SERIES_IN_PLOT];
  int count = 0;
  qsort(set->marks, set->count, sizeof *set->marks, by_series);
  for (int start = 0, end = 0; start < set->count && count < MAX_SERIES_IN_PLOT; start = end) {
    names[count] = set->marks[start].series;
    is_earlier[count] = count && set->marks[start].is_earlier;
    while (end < set->count && set->marks[end].series == names[count]) end++;
    write_series_data(self, count++, set->marks + start, end - start);
  }
  bool has_earlier = false;
  plot_printf(self, "plot %s", backdrop);
  for (int i = 0; i < count; i++) {
    if (is_earlier[i]) {
      plot_printf(self, " $line%d with linespoints dt 3 pt 6 ps 0.5", i);
      write_style(self, names[i - 1], true);
      has_earlier = true;
      continue;
    }
    if (joined) {
      plot_printf(self, " $line%d with lines", i);
      write_style(self, names[i], true);
    }
    plot_printf(self, " $marks%d with points", i);
    write_style(self, names[i], false);
  }
  plot_printf(self, " keyentry %s\n",
              has_earlier ? "with linespoints dt 3 pt 6 ps 0.5 lc rgb '" PLOT_INK "' title 'before'"
                          : "notitle");
  write_spots(self, set);
  free(set->marks);
  *set = (plot_marks){0};
}
