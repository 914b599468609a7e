#include "harness/history/report/sections/shape_map.h"

#include "harness/base/text.h"
#include "harness/history/gate/output/describe.h"
#include "harness/history/report/plot.h"
#include "harness/history/report/sections/tally.h"

enum {
  MAX_AXIS = 64,
  CELL_WIDTH = 52,
  CELL_HEIGHT = 30,
  LEFT = 48,
  RIGHT = 6,
  TOP = 8,
  BOTTOM = 46,
  LEAST_WIDTH = 300,
};

static bool has_place(const report_point *point) { return point->head_dim > 0 && point->heads > 0; }

int shape_order(const report_point *a, const report_point *b) {
  return PAGE_ORDER(a->head_dim, b->head_dim) ?: PAGE_ORDER(a->heads, b->heads);
}

typedef struct {
  int count;
  int32_t values[MAX_AXIS]; /* rising */
} map_axis;

static int axis_find(const map_axis *axis, int32_t value) {
  for (int i = 0; i < axis->count; i++) {
    if (axis->values[i] == value) return i;
  }
  return -1;
}

static void axis_add(map_axis *axis, int32_t value) {
  if (axis->count == MAX_AXIS || axis_find(axis, value) >= 0) return;
  int at = axis->count++;
  for (; at > 0 && axis->values[at - 1] > value; at--) axis->values[at] = axis->values[at - 1];
  axis->values[at] = value;
}

typedef struct {
  map_axis columns;
  map_axis rows;
  int width;
  int height;
} map_frame;

static void write_axis(page *self, char name, const map_axis *axis, const char *label) {
  const bool across = name == 'x';
  plot_printf(self, "set %crange [-0.5:%d.5]\nset %ctics () scale 0 font ',11' offset %s\n", name,
              axis->count - 1, name, across ? "0,0.3" : "0.5,0");
  plot_printf(self, "set label '%s' at %s center font ',11'\n", label,
              across ? "graph 0.5, character 0.8" : "character 1.4, graph 0.5 rotate by 90");
  for (int i = 0; i < axis->count; i++) {
    char text[16];
    TEXT_SET(text, "%d", axis->values[i]);
    plot_tic(self, name, text, i);
  }
}

static void draw_cell(page *self, const map_frame *frame, const report_point *cell, int count) {
  const int x = axis_find(&frame->columns, cell->head_dim);
  const int y = axis_find(&frame->rows, cell->heads);
  tally sum = {0};
  for (int i = 0; i < count; i++) tally_add(&sum, cell[i].status);
  const tally_look look = tally_look_of(&sum);
  plot_printf(self,
              "set object rect at %d,%d size 1,1 fc rgb '%s' fs solid border lc rgb 'white' lw 2\n"
              "set label '%s' at %d,%d center front font ',10' tc rgb '%s'\n",
              x, y, look.colour, look.sign, x, y, look.ink);
  const double width = (double)(frame->width - LEFT - RIGHT) / frame->columns.count;
  const double height = (double)(frame->height - TOP - BOTTOM) / frame->rows.count;
  page_printf(self,
              "<a href='#shape-%d-%d-%d' title='head dim %d, %s %d: %s' "
              "style='left:%g%%;bottom:%g%%;width:%g%%;height:%g%%'></a>\n",
              self->figure_count, cell->head_dim, cell->heads, cell->head_dim, cell->heads_axis,
              cell->heads, look.words, 100 * (LEFT + x * width) / frame->width,
              100 * (BOTTOM + y * height) / frame->height, 100 * width / frame->width,
              100 * height / frame->height);
}

bool shape_map_write(page *self, const report_point *points, int count) {
  map_frame frame = {0};
  const char *heads_axis = "";
  for (int i = 0; i < count; i++) {
    if (!has_place(&points[i])) continue;
    axis_add(&frame.columns, points[i].head_dim);
    axis_add(&frame.rows, points[i].heads);
    heads_axis = points[i].heads_axis;
  }
  if (frame.columns.count * frame.rows.count < 2) return false;
  frame.width = LEFT + RIGHT + frame.columns.count * CELL_WIDTH;
  if (frame.width < LEAST_WIDTH) frame.width = LEAST_WIDTH;
  /* A single row is as tall as two, for the axis's label. */
  frame.height = TOP + BOTTOM + (frame.rows.count + (frame.rows.count == 1)) * CELL_HEIGHT;
  char text[200];
  TEXT_SET(text, "%s on %s", page_op(points->op), describe_device(points->device));
  plot_begin(self, text, points->device->simulated, frame.width, frame.height);
  /* Fixed margins let the links lie exactly over the cells. */
  plot_printf(self,
              "unset grid\nunset key\nunset border\nset lmargin at screen %g\n"
              "set rmargin at screen %g\nset bmargin at screen %g\nset tmargin at screen %g\n",
              (double)LEFT / frame.width, 1 - (double)RIGHT / frame.width,
              (double)BOTTOM / frame.height, 1 - (double)TOP / frame.height);
  write_axis(self, 'x', &frame.columns, "head dim (channels)");
  write_axis(self, 'y', &frame.rows, heads_axis);
  int outside = 0;
  for (int i = 0, size = 0; i < count; i += size) {
    size = page_group(points + i, count - i, shape_order);
    const bool inside = axis_find(&frame.columns, points[i].head_dim) >= 0 &&
                        axis_find(&frame.rows, points[i].heads) >= 0;
    if (inside) draw_cell(self, &frame, points + i, size);
    outside += inside ? 0 : size;
  }
  plot_printf(self, "plot -1 notitle\n");
  TEXT_SET(text, "It has no place for %d more result%s.", outside, page_plural(outside));
  plot_end(self, outside ? text : NULL);
  return true;
}
