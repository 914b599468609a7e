/* How close the kernels come to two limits: shared memory, and the tolerance. */
#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/report/marks.h"
#include "harness/history/report/sections/sections.h"

enum { MAX_OPS = 24, MAX_BARS = 16 };

static const double LEAST_ERROR = 1e-3; /* on a logarithmic axis */
static const double LARGEST_ERROR = 1e9;

static int by_plot(const report_point *a, const report_point *b) {
  return a->op != b->op ? a->op_rank - b->op_rank : a->device->simulated - b->device->simulated;
}

static int by_bar(const report_point *a, const report_point *b) {
  const int order = by_plot(a, b);
  return order ? order : page_device_order(a->device, b->device);
}

static bool uses_shared_memory(const report_point *point) {
  return point->shared_limit > 0 && point->figures[FIGURE_SHARED_BYTES] > 0;
}

/* Returns the height that the bar and its marks need. */
static double add_bar(page *self, int place, const report_point *points, int count,
                      plot_marks *marks) {
  const result_device *device = points->device;
  const double limit = points->shared_limit / 1024.0;
  double most = 0;
  for (int i = 0; i < count; i++) {
    most = fmax(most, points[i].figures[FIGURE_SHARED_BYTES] / 1024.0);
    plot_mark_add(self, marks,
                  (plot_mark){points[i].kernel, place,
                              points[i].figures[FIGURE_SHARED_BYTES] / 1024.0, NULL, false});
  }
  char text[16];
  TEXT_SET(text, "%d.%d", device->cc / 10, device->cc % 10);
  plot_tic(self, 'x', text, place);
  plot_printf(self,
              "print sprintf('%d %g')\n"
              "set label '%.0f%%' at %d,%g center offset 0,0.8 font ',11' tc rgb '#46505C'\n",
              place, limit, 100 * most / limit, place, fmax(limit, most));
  return fmax(limit, most);
}

static void plot_shared_memory(page *self, const report_point *points, int count) {
  char title[128];
  TEXT_SET(title, "%s: shared memory against the limit", page_op(points->op));
  plot_begin(self, title, points->device->simulated, PLOT_WIDTH, PLOT_HEIGHT);
  plot_printf(self, "set xtics ()\nset print $limits\n");
  plot_marks marks = {0};
  double height = 0;
  int bars = 0;
  for (int i = 0, size = 0; i < count && bars < MAX_BARS; i += size) {
    size = page_group(points + i, count - i, by_bar);
    height = fmax(height, add_bar(self, bars++, points + i, size, &marks));
  }
  plot_printf(self, "set print\nset xlabel 'compute capability'\n");
  plot_range(self, 'x', (page_range){-0.6, bars - 0.4, false});
  plot_mark_axis(self, &marks, 'y', "shared memory (KiB a block)", SCALE_FROM_ZERO, height);
  plot_marks_draw(self, &marks,
                  "$limits using 1:2:(0.6) with boxes fs solid noborder lc rgb '" PLOT_GREY
                  "' title 'limit',",
                  false);
  plot_end(self,
           "A mark for each tile in use. The figure is the largest, as a share of the limit.");
}

static bool was_compared(const report_point *point) {
  return point->head_dim > 0 && point->error_over_tolerance >= 0;
}

static int by_mark(const report_point *a, const report_point *b) {
  const int order = by_plot(a, b);
  if (order) return order;
  return a->flavour != b->flavour ? strcmp(a->flavour, b->flavour) : a->head_dim - b->head_dim;
}

static void plot_errors(page *self, const report_point *points, int count) {
  plot_marks marks = {0};
  for (int i = 0, size = 0; i < count; i += size) {
    size = page_group(points + i, count - i, by_mark);
    double worst = LEAST_ERROR;
    for (int j = i; j < i + size; j++) worst = fmax(worst, points[j].error_over_tolerance);
    plot_mark_add(self, &marks,
                  (plot_mark){points[i].flavour, points[i].head_dim, fmin(worst, LARGEST_ERROR),
                              NULL, false});
  }
  if (!marks.count) return;
  char text[160];
  TEXT_SET(text, "%s: error against the tolerance", page_op(points->op));
  plot_begin(self, text, points->device->simulated, PLOT_WIDTH, PLOT_HEIGHT);
  TEXT_SET(text, "The worst result for each head dim, over all devices. The worst of all is %.3g.",
           marks.high_y);
  plot_mark_axis(self, &marks, 'x', "head dim (channels)", SCALE_LOG, NAN);
  marks.y_label = "error / tolerance (ratio)";
  plot_axis(self, 'y', marks.y_label, marks.high_y > 3 ? SCALE_LOG : SCALE_FROM_ZERO,
            fmin(marks.low_y, 0.1), fmax(marks.high_y, 1));
  plot_mark_tics(self, &marks);
  plot_marks_draw(self, &marks, "1 dt 2 lw 1.5 lc rgb '" PLOT_VERMILION "' title 'tolerance',",
                  true);
  plot_end(self, text);
}

typedef void margin_plotter(page *self, const report_point *points, int count);

static void write_plots(page *self, int count, margin_plotter *plot) {
  const report_point *points = self->data->points;
  for (int i = 0, size = 0; i < count; i += size) {
    size = page_group(points + i, count - i, by_plot);
    plot(self, points + i, size);
  }
}

typedef struct {
  const char *op; /* NULL if it has neither figure */
  double shared;  /* the largest shares of the limits; NaN for none */
  double error;
} op_margins;

static void write_gauge(page *self, const char *what, double share) {
  page_printf(self, "<span>");
  if (!isnan(share)) {
    page_printf(self, "<span class='gauge %s' style='--share:%g%%'>%s <b>%g%%</b></span>",
                share > 1 ? "over" : "", 100 * fmin(share, 1), what, round(100 * share));
  }
  page_printf(self, "</span>");
}

void margins_write(page *self) {
  op_margins ops[MAX_OPS];
  for (int i = 0; i < MAX_OPS; i++) ops[i] = (op_margins){NULL, NAN, NAN};
  for (int i = 0; i < self->data->point_count; i++) {
    const report_point *point = &self->data->points[i];
    if (point->op_rank >= MAX_OPS || !(uses_shared_memory(point) || was_compared(point))) continue;
    op_margins *worst = &ops[point->op_rank];
    worst->op = point->op;
    if (was_compared(point))
      worst->error = fmax(worst->error, fmin(point->error_over_tolerance, LARGEST_ERROR));
    if (!uses_shared_memory(point)) continue;
    worst->shared =
        fmax(worst->shared, (double)point->figures[FIGURE_SHARED_BYTES] / point->shared_limit);
  }
  for (int i = 0; i < MAX_OPS; i++) {
    if (!ops[i].op) continue;
    page_printf(self, "<details class=fold><summary><b>%s</b>", page_op(ops[i].op));
    write_gauge(self, "shared memory", ops[i].shared);
    write_gauge(self, "tolerance", ops[i].error);
    page_printf(self, "</summary><div class=figures>");
    self->only_op = i + 1;
    write_plots(self, page_select(self, uses_shared_memory, by_bar), plot_shared_memory);
    write_plots(self, page_select(self, was_compared, by_mark), plot_errors);
    self->only_op = 0;
    page_printf(self, "</div></details>\n");
  }
}
