/* Measured speed: throughput against length and head dim, rooflines, and a table of times. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/report/marks.h"
#include "harness/history/report/sections/sections.h"

enum { MAX_PLOTS = 36, MAX_ROWS = 2000 };

/* Below this many FLOPs a byte, GB/s says more than TFLOP/s. */
static const double MEMORY_BOUND = 64;

static bool is_timed(const report_point *point) {
  return point->time_us > 0 && point->status == STATUS_PASS;
}

static bool has_throughput(const report_point *point) {
  return is_timed(point) && (point->flops > 0 || point->bytes > 0);
}

static int by_device(const report_point *a, const report_point *b) {
  const int order = page_device_order(a->device, b->device);
  return order ? order : strcmp(a->mode, b->mode);
}

static int by_variant(const report_point *a, const report_point *b) {
  const int order = by_device(a, b);
  if (order) return order;
  return a->op != b->op ? a->op_rank - b->op_rank : strcmp(a->variant, b->variant);
}

static int by_head_dim(const report_point *a, const report_point *b) {
  const int order = by_variant(a, b);
  return order ? order : PAGE_ORDER(a->head_dim, b->head_dim);
}

static int longest_first(const report_point *a, const report_point *b) {
  const int order = by_variant(a, b);
  return order ? order : PAGE_ORDER(b->length, a->length);
}

static double tflops(const report_point *point) { return point->flops / point->time_us / 1e6; }
static double gbps(const report_point *point) { return point->bytes / point->time_us / 1e3; }

static bool is_memory_bound(const report_point *points, int count) {
  int votes = 0;
  for (int i = 0; i < count; i++) votes += points[i].flops < MEMORY_BOUND * points[i].bytes;
  return 2 * votes > count;
}

static void begin_speed_plot(page *self, const char *what, const report_point *point) {
  char title[400];
  TEXT_SET(title, "%s on %s", what, point->device->name);
  if (strcmp(point->mode, "cold") != 0) TEXT_APPEND(title, " (%s)", point->mode);
  plot_begin(self, title, false, PLOT_WIDTH, PLOT_HEIGHT);
}

/* Draws nothing, and is false, unless there are two places along the axis. */
static bool plot_throughput(page *self, const report_point *points, int count, bool by_length) {
  const bool in_bytes = is_memory_bound(points, count);
  plot_marks marks = {0};
  double peak = 0;
  for (int i = 0; i < count; i++) {
    const report_point *point = &points[i];
    const plot_mark mark = {point->kernel, by_length ? point->length : point->head_dim,
                            in_bytes ? gbps(point) : tflops(point), point, false};
    if (mark.x > 0 && mark.y > 0) plot_mark_add(self, &marks, mark);
    peak = fmax(peak, in_bytes ? point->peak_gbps : point->peak_tflops);
  }
  if (marks.low_x == marks.high_x) {
    free(marks.marks);
    return false;
  }
  char text[256];
  TEXT_SET(text, "%s %s", points->op, points->variant);
  if (by_length && points->head_dim) TEXT_APPEND(text, ", head dim %d", points->head_dim);
  if (!by_length && points->length > 0) TEXT_APPEND(text, ", length %.0f", points->length);
  begin_speed_plot(self, text, points);
  if (!isfinite(peak)) peak = 0;
  plot_mark_axis(self, &marks, 'x', by_length ? "length (tokens)" : "head dim (channels)",
                 SCALE_LOG, NAN);
  plot_mark_axis(self, &marks, 'y', in_bytes ? "throughput (GB/s)" : "throughput (TFLOP/s)",
                 SCALE_FROM_ZERO, peak);
  plot_mark_tics(self, &marks);
  TEXT_SET(text, "%e dt 2 lc rgb '" PLOT_INK "' title 'measured ceiling',", peak);
  plot_marks_draw(self, &marks, peak > 0 ? text : "", true);
  plot_end(self, NULL);
  return true;
}

static void plot_against_length(page *self) {
  const int count = page_select(self, has_throughput, by_head_dim);
  const report_point *points = self->data->points;
  for (int i = 0, size = 0, drawn = 0; i < count && drawn < MAX_PLOTS; i += size) {
    size = page_group(points + i, count - i, by_head_dim);
    drawn += plot_throughput(self, points + i, size, true);
  }
}

/* One plot for each variant, at the greatest length that has several head dims. */
static void plot_against_head_dim(page *self) {
  const int count = page_select(self, has_throughput, longest_first);
  const report_point *points = self->data->points;
  const report_point *last = NULL;
  for (int i = 0, size = 0, drawn = 0; i < count && drawn < MAX_PLOTS; i += size) {
    size = page_group(points + i, count - i, longest_first);
    if (last && by_variant(last, points + i) == 0) continue;
    if (!plot_throughput(self, points + i, size, false)) continue;
    last = points + i;
    drawn++;
  }
}

static void plot_roofline(page *self, const report_point *points, int count) {
  plot_marks marks = {0};
  double peak_tflops = 0;
  double peak_gbps = 0;
  for (int i = 0; i < count; i++) {
    const report_point *point = &points[i];
    const plot_mark mark = {point->kernel, point->flops / point->bytes, tflops(point), point,
                            false};
    /* nvbench's rows have no FLOPs, and their ceiling is the bus's rating, not a measurement. */
    if (!(mark.x > 0 && mark.y > 0)) continue;
    plot_mark_add(self, &marks, mark);
    peak_tflops = fmax(peak_tflops, point->peak_tflops);
    peak_gbps = fmax(peak_gbps, point->peak_gbps);
  }
  if (!marks.count) return;
  const bool has_roof = isnormal(peak_tflops * peak_gbps);
  const double ridge = has_roof ? 1000 * peak_tflops / peak_gbps : marks.low_x;
  const double low_x = fmin(marks.low_x, ridge / 4);
  begin_speed_plot(self, "Roofline", points);
  marks.x_label = "arithmetic intensity (FLOP/byte)";
  marks.y_label = "throughput (TFLOP/s)";
  plot_axis(self, 'x', marks.x_label, SCALE_LOG, low_x, fmax(marks.high_x, ridge * 4));
  plot_axis(self, 'y', marks.y_label, SCALE_LOG,
            has_roof ? fmin(marks.low_y, low_x * peak_gbps / 1000) : marks.low_y,
            fmax(marks.high_y, peak_tflops));
  char text[256];
  TEXT_SET(text, "(x < %e ? x * %e : %e) lw 1.5 lc rgb '" PLOT_INK "' title 'measured ceilings',",
           ridge, peak_gbps / 1000, peak_tflops);
  plot_printf(self, "set samples 400\n");
  plot_marks_draw(self, &marks, has_roof ? text : "", false);
  TEXT_SET(text, "The ceilings are %.0f GB/s and %.0f TFLOP/s.", peak_gbps, peak_tflops);
  plot_end(self, has_roof ? text : "These runs measured no ceilings.");
}

static void plot_rooflines(page *self) {
  const int count = page_select(self, has_throughput, by_device);
  const report_point *points = self->data->points;
  for (int i = 0, size = 0, drawn = 0; i < count && drawn < MAX_PLOTS; i += size, drawn++) {
    size = page_group(points + i, count - i, by_device);
    plot_roofline(self, points + i, size);
  }
}

static void write_figure_cell(page *self, double value, const char *unit) {
  page_printf(self, "<td class=number>");
  if (value > 0) page_printf(self, "%g%s", value, unit);
}

static void write_table(page *self, int count) {
  page_printf(self, "<h3>%d measured time%s</h3>", count, page_plural(count));
  page_table_begin(self,
                   "Case|=Kernel|=Device|#Median|#Spread|#TFLOP/s|#GB/s|#Of roofline|#Speed-up");
  result row;
  for (int i = 0; i < count && i < MAX_ROWS; i++) {
    const report_point *point = &self->data->points[i];
    if (!page_read(self, point->address, &row)) return;
    page_printf(self, "\n<tr><td class=name>%s<td>%s<td class=device>%s (%s)", row.name, row.kernel,
                row.device.name, point->mode);
    page_time_cell(self, point->time_us);
    write_figure_cell(self, 100 * row.timing.noise, "%");
    write_figure_cell(self, tflops(point), "");
    write_figure_cell(self, gbps(point), "");
    write_figure_cell(self, 100 * row.timing.roofline_share, "%");
    write_figure_cell(self, row.timing.speedup, "×");
  }
  page_table_end(self, MAX_ROWS, count);
}

void speed_write(page *self) {
  plot_against_length(self);
  plot_against_head_dim(self);
  sweeps_write(self);
  plot_rooflines(self);
  const int count = page_select(self, is_timed, by_device);
  if (count) write_table(self, count);
}
