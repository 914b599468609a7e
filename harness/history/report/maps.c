/* For each op and device, head dim by KV heads. Each cell links to its results. */
#include <math.h>

#include "harness/base/text.h"
#include "harness/history/report/plot.h"

enum {
  MAX_MAPS = 150,
  MAX_AXIS = 64,
  MAX_LISTED = 12,       /* in one cell */
  LISTED_IN_ALL = 12000, /* shared out among the cells */
  CELL_WIDTH = 30,
  CELL_HEIGHT = 28,
  LEFT = 48,
  RIGHT = 6,
  TOP = 8,
  BOTTOM = 46,
  LEAST_WIDTH = 206, /* five to a row */
};

static bool has_place(const report_point *point) { return point->head_dim > 0 && point->heads > 0; }

static int by_op(const report_point *a, const report_point *b) { return a->op_rank - b->op_rank; }

static int by_map(const report_point *a, const report_point *b) {
  return a->op != b->op ? by_op(a, b) : page_device_order(a->device, b->device);
}

static int by_cell(const report_point *a, const report_point *b) {
  const int order = by_map(a, b);
  if (order) return order;
  return a->head_dim != b->head_dim ? a->head_dim - b->head_dim : a->heads - b->heads;
}

static int gravity(result_status status) {
  if (result_is_finding(status)) return 3;
  return status == STATUS_UNCHECKED ? 2 : status != STATUS_PASS;
}

static int by_cell_gravest_first(const report_point *a, const report_point *b) {
  const int order = by_cell(a, b);
  return order ? order : gravity(b->status) - gravity(a->status);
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
  int listed; /* results in each cell's panel */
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

typedef struct {
  const char *colour;
  const char *ink;
  char text[32];
} cell_look;

static cell_look look_of(const report_point *cell, int count) {
  int counts[4] = {0};
  for (int i = 0; i < count; i++) counts[gravity(cell[i].status)]++;
  cell_look look = {PLOT_BLUE, "#FFFFFF", ""};
  if (counts[3]) {
    look.colour = PLOT_VERMILION;
    TEXT_SET(look.text, "✗ %d", counts[3]);
  } else if (counts[2]) {
    look = (cell_look){PLOT_YELLOW, PLOT_INK, ""};
    TEXT_SET(look.text, "? %d", counts[2]);
  } else if (!counts[0]) {
    look = (cell_look){PLOT_GREY, PLOT_INK, "–"};
  } else if (counts[1]) {
    look = (cell_look){PLOT_SKY, PLOT_INK, ""};
    TEXT_SET(look.text, "%d/%d", counts[0], count);
  } else {
    TEXT_SET(look.text, "✓ %d", count);
  }
  return look;
}

static void draw_cell(page *self, const map_frame *frame, const report_point *cell, int count) {
  const int x = axis_find(&frame->columns, cell->head_dim);
  const int y = axis_find(&frame->rows, cell->heads);
  const cell_look look = look_of(cell, count);
  plot_printf(self,
              "set object rect at %d,%d size 1,1 fc rgb '%s' fs solid border lc rgb 'white' lw 2\n"
              "set label '%s' at %d,%d center front font ',10' tc rgb '%s'\n",
              x, y, look.colour, look.text, x, y, look.ink);
  const double width = (double)(frame->width - LEFT - RIGHT) / frame->columns.count;
  const double height = (double)(frame->height - TOP - BOTTOM) / frame->rows.count;
  page_printf(self,
              "<a href='#cell-%d-%d-%d' aria-label='head dim %d, %d %s' "
              "style='left:%g%%;bottom:%g%%;width:%g%%;height:%g%%'></a>\n",
              self->figure_count, x, y, cell->head_dim, cell->heads, cell->heads_axis,
              100 * (LEFT + x * width) / frame->width, 100 * (BOTTOM + y * height) / frame->height,
              100 * width / frame->width, 100 * height / frame->height);
}

static void write_panel(page *self, const map_frame *frame, const report_point *cell, int count) {
  page_printf(self,
              "<aside id=cell-%d-%d-%d><a class=close href='#closed'>Close</a>"
              "<h3>%s on %s: head dim %d, %s %d ",
              self->figure_count, axis_find(&frame->columns, cell->head_dim),
              axis_find(&frame->rows, cell->heads), cell->op, cell->device->name, cell->head_dim,
              cell->heads_axis, cell->heads);
  page_badge(self, cell->device->simulated);
  page_printf(self, "</h3><table class=list>");
  result row;
  for (int i = 0; i < count && i < frame->listed && page_read(self, cell[i].address, &row); i++) {
    page_printf(self, "<tr><td>");
    page_status(self, row.outcome.status);
    page_printf(self, "<td>%s<small>%s%srun %ld</small><td>", row.name, row.kernel,
                *row.kernel ? ", " : "", (long)cell[i].address.run_id);
    if (row.outcome.fault) page_printf(self, "%s: ", result_fault_names[row.outcome.fault]);
    page_printf(self, "%s", row.outcome.reason);
    if (!*row.outcome.reason && isfinite(row.error_over_tolerance)) {
      page_printf(self, "Its error is %g of the tolerance.", row.error_over_tolerance);
    }
    page_reproducer(self, row.reproducer);
  }
  page_printf(self, "</table>");
  if (count > frame->listed) page_printf(self, "<p class=note>And %d more.", count - frame->listed);
  page_printf(self, "</aside>\n");
}

typedef void cell_writer(page *self, const map_frame *frame, const report_point *cell, int count);

/* Returns how many cells lie outside the frame. */
static int each_cell(page *self, const map_frame *frame, const report_point *points, int count,
                     cell_writer *write) {
  int outside = 0;
  for (int i = 0, size = 0; i < count; i += size) {
    size = page_group(points + i, count - i, by_cell);
    const bool inside = axis_find(&frame->columns, points[i].head_dim) >= 0 &&
                        axis_find(&frame->rows, points[i].heads) >= 0;
    if (inside) write(self, frame, points + i, size);
    outside += !inside;
  }
  return outside;
}

static void write_map(page *self, const map_frame *frame, const report_point *points, int count) {
  const result_device *device = points->device;
  char text[200] = "";
  if (!device->simulated) TEXT_SET(text, "%s%s", device->name, device->cc ? ", " : "");
  if (device->cc) TEXT_APPEND(text, "cc %d.%d", device->cc / 10, device->cc % 10);
  plot_begin(self, text, device->simulated, frame->width, frame->height);
  /* Fixed margins let the links lie exactly over the cells. */
  plot_printf(self,
              "unset grid\nunset key\nunset border\nset lmargin at screen %g\n"
              "set rmargin at screen %g\nset bmargin at screen %g\nset tmargin at screen %g\n",
              (double)LEFT / frame->width, 1 - (double)RIGHT / frame->width,
              (double)BOTTOM / frame->height, 1 - (double)TOP / frame->height);
  write_axis(self, 'x', &frame->columns, "head dim (channels)");
  write_axis(self, 'y', &frame->rows, points->heads_axis);
  const int outside = each_cell(self, frame, points, count, draw_cell);
  plot_printf(self, "plot -1 notitle\n");
  TEXT_SET(text, "%d more cells do not fit.", outside);
  plot_end(self, outside ? text : NULL);
  each_cell(self, frame, points, count, write_panel);
}

/* An op's maps share their axes, so that a cell is in the same place in each. */
static void write_op(page *self, const report_point *points, int count, int listed) {
  map_frame frame = {.listed = listed};
  for (int i = 0; i < count; i++) {
    axis_add(&frame.columns, points[i].head_dim);
    axis_add(&frame.rows, points[i].heads);
  }
  frame.width = LEFT + RIGHT + frame.columns.count * CELL_WIDTH;
  if (frame.width < LEAST_WIDTH) frame.width = LEAST_WIDTH;
  /* A single row is as tall as two, for the axis's label. */
  frame.height = TOP + BOTTOM + (frame.rows.count + (frame.rows.count == 1)) * CELL_HEIGHT;
  page_printf(self, "<h3>%s</h3><div class=figures>", points->op);
  for (int i = 0, size = 0; i < count && self->figure_count < MAX_MAPS; i += size) {
    size = page_group(points + i, count - i, by_map);
    write_map(self, &frame, points + i, size);
  }
  page_printf(self, "</div>");
}

void maps_write(page *self) {
  const int count = page_select(self, has_place, by_cell_gravest_first);
  const report_point *points = self->data->points;
  page_printf(self, "<section id=coverage><h2>Is it right?</h2>");
  if (!count) {
    page_printf(self, "<p>No result has a head dim and a number of heads to map.</p></section>\n");
    return;
  }
  page_printf(
      self,
      "<p>Each cell counts the results for one shape. Click it for their reasons and "
      "reproducers.</p><p class=legend><i class=good>&#10003;</i> all pass "
      "<i class=part>3/4</i> some pass, the rest are refused <i class=bad>&#10007;</i> fail "
      "<i class=unsure>?</i> unchecked <i class=plain>&ndash;</i> unsupported or not built "
      "<i></i> not run</p>");
  int cells = 0;
  for (int i = 0; i < count; i += page_group(points + i, count - i, by_cell)) cells++;
  const int listed = (int)fmin(MAX_LISTED, fmax(1, (double)LISTED_IN_ALL / cells));
  for (int i = 0, size = 0; i < count && self->figure_count < MAX_MAPS; i += size) {
    size = page_group(points + i, count - i, by_op);
    write_op(self, points + i, size, listed);
  }
  if (self->figure_count == MAX_MAPS) page_printf(self, "<p>Only %d maps are drawn.</p>", MAX_MAPS);
  page_printf(self, "</section>\n");
}
