/* Ops by devices. Each cell opens a panel, with its map of shapes and its results. */
#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/gate/output/describe.h"
#include "harness/history/report/sections/sections.h"
#include "harness/history/report/sections/shape_map.h"
#include "harness/history/report/sections/tally.h"

enum {
  MAX_OPS = 64,
  MAX_DEVICES = 32,
  MAX_MAPS = 150,
  LISTED_IN_ALL = 12000, /* shared out among the panels */
  MAX_PLACED_FINDINGS = 50000,
};

typedef struct {
  const report_point *points;
  int count;
  int findings; /* the gate's */
} cell;

typedef struct {
  int op_count;
  const char *ops[MAX_OPS];
  int device_count;
  const result_device *devices[MAX_DEVICES]; /* in order */
  cell cells[MAX_OPS][MAX_DEVICES];
  int cell_count;
  int left_out; /* results of other ops and devices */
} matrix;

static bool any(const report_point *point) { return point; }

static int by_cell(const report_point *a, const report_point *b) {
  if (a->op != b->op) return a->op_rank - b->op_rank;
  return a->device == b->device ? 0 : page_device_order(a->device, b->device);
}

static int by_shape(const report_point *a, const report_point *b) {
  return by_cell(a, b) ?: shape_order(a, b) ?: (int)tally_kind_of(a->status) - (int)tally_kind_of(b->status);
}

static int find_op(const matrix *self, const char *op) {
  for (int i = 0; i < self->op_count; i++) {
    if (strcmp(self->ops[i], op) == 0) return i;
  }
  return -1;
}

static cell *find_cell(matrix *self, const char *op, const result_device *device) {
  const int row = find_op(self, op);
  for (int i = 0; row >= 0 && i < self->device_count; i++) {
    if (page_device_order(self->devices[i], device) == 0) return &self->cells[row][i];
  }
  return NULL;
}

static void add_headings(matrix *self, const report_point *point) {
  if (find_op(self, point->op) < 0 && self->op_count < MAX_OPS)
    self->ops[self->op_count++] = point->op;
  if (find_cell(self, self->ops[0], point->device) || self->device_count == MAX_DEVICES) return;
  int at = self->device_count++;
  for (; at > 0 && page_device_order(self->devices[at - 1], point->device) > 0; at--) {
    self->devices[at] = self->devices[at - 1];
  }
  self->devices[at] = point->device;
}

static void fill(page *on, matrix *self) {
  const int count = page_select(on, any, by_shape);
  const report_point *points = on->data->points;
  for (int i = 0; i < count; i += page_group(points + i, count - i, by_cell))
    add_headings(self, points + i);
  for (int i = 0, size = 0; i < count; i += size) {
    size = page_group(points + i, count - i, by_cell);
    cell *found = find_cell(self, points[i].op, points[i].device);
    if (found) *found = (cell){points + i, size, 0};
    self->cell_count += found != NULL;
    self->left_out += found ? 0 : size;
  }
  const int findings = on->gate->role_counts[ROLE_FINDING];
  result row;
  for (int i = 0; i < findings && findings <= MAX_PLACED_FINDINGS; i++) {
    if (!page_read_gated(on, on->gate->changes[i].address, &row)) return;
    cell *found = find_cell(self, row.op, &row.device);
    if (found) found->findings++;
  }
}

static void write_device_heading(page *on, const result_device *device) {
  char capability[24] = "";
  if (device->cc) TEXT_SET(capability, "%d.%d", device->cc / 10, device->cc % 10);
  const char *name = describe_device(device);
  const bool is_plain = device->simulated && *capability && strstr(name, capability);
  page_printf(on, "<th scope=col>%s<small>%s%s%s</small>", is_plain ? capability : name,
              is_plain ? "" : capability, !is_plain && *capability ? ", " : "",
              page_origin(on, device->simulated));
}

static tally_look look_of(const cell *item) {
  tally sum = {0};
  for (int i = 0; i < item->count; i++) tally_add(&sum, item->points[i].status);
  return tally_look_of(&sum);
}

static void write_grid(page *on, const matrix *self) {
  page_printf(on, "<div class=scroll><table class=matrix style='--column:%g%%'><tr><th>",
              86.0 / self->device_count);
  for (int i = 0; i < self->device_count; i++) write_device_heading(on, self->devices[i]);
  for (int row = 0; row < self->op_count; row++) {
    page_printf(on, "\n<tr><th scope=row>%s", page_op(self->ops[row]));
    for (int column = 0; column < self->device_count; column++) {
      const cell *item = &self->cells[row][column];
      const tally_look look = look_of(item);
      page_printf(on, "<td><div>");
      if (item->count) {
        page_printf(on, "<a class=%s href=#cell-%d-%d title='%s'>%s</a>", look.style, row, column,
                    look.words, look.sign);
      }
      if (item->findings) {
        page_printf(on, "<a class=found href=#findings title='%d finding%s'>&#9650; %d</a>",
                    item->findings, page_plural(item->findings), item->findings);
      }
      page_printf(on, "</div>");
    }
  }
  page_printf(on,
              "</table></div><p class=legend><span>Open a cell for its results.</span>"
              "<span><i class=good>&#10003;</i> all pass</span>"
              "<span><i class=part>3/4</i> the rest are refused</span>"
              "<span><i class=bad>&#10007;</i> fail</span>"
              "<span><i class=found>&#9650;</i> the gate's findings</span>"
              "<span><i class=unsure>?</i> unchecked</span>"
              "<span><i class=plain>&ndash;</i> unsupported or not built</span></p>");
  if (self->left_out)
    page_printf(on, "<p class=note>It has no room for %d more results.</p>", self->left_out);
}

/* `map` is the figure whose cell leads to this row, or 0. */
static void write_result(page *on, const report_point *point, int map) {
  result row;
  if (!page_read(on, point->address, &row)) return;
  page_printf(on, "\n<tr");
  if (map) page_printf(on, " id=shape-%d-%d-%d", map, point->head_dim, point->heads);
  page_printf(on, "><td>");
  page_status(on, row.outcome.status);
  page_printf(on, "<td class=name>%s<td>%s<td class=number>", row.name, row.kernel);
  if (isfinite(row.error_over_tolerance)) page_printf(on, "%g", row.error_over_tolerance);
  page_printf(on, "<td class=number>%ld<td class=reason>", (long)point->address.run_id);
  if (row.outcome.fault) page_printf(on, "%s: ", result_fault_names[row.outcome.fault]);
  page_printf(on, "%s", row.outcome.reason);
  page_reproducer(on, row.reproducer);
}

/* The gravest first. Past `room`, only the first of each shape is listed, for the map's links. */
static void write_results(page *on, const cell *item, int map, int room) {
  int listed = 0;
  page_table_begin(on, "=Status|Case|=Kernel|#Error / tolerance|#Run|Reason and reproducer");
  for (tally_kind kind = TALLY_FAILED; kind < TALLY_KINDS; kind++) {
    for (int i = 0; i < item->count; i++) {
      const report_point *point = &item->points[i];
      const bool is_linked = map && (i == 0 || shape_order(point - 1, point) != 0);
      if (tally_kind_of(point->status) != kind || listed >= (is_linked ? 2 * room : room)) continue;
      write_result(on, point, is_linked ? map : 0);
      listed++;
    }
  }
  page_table_end(on, listed, item->count);
}

void matrix_write(page *on) {
  matrix self = {0};
  fill(on, &self);
  if (!self.cell_count) return;
  write_grid(on, &self);
  int maps = 0;
  for (int row = 0; row < self.op_count; row++) {
    for (int column = 0; column < self.device_count; column++) {
      const cell *item = &self.cells[row][column];
      if (!item->count) continue;
      page_printf(on,
                  "<aside id=cell-%d-%d><a class=more href=#matrix>Close</a><h3>%s on %s</h3><p "
                  "class=lead>%s.</p>",
                  row, column, page_op(self.ops[row]), describe_device(self.devices[column]),
                  look_of(item).words);
      const bool has_map = maps < MAX_MAPS && shape_map_write(on, item->points, item->count);
      maps += has_map;
      write_results(on, item, has_map ? on->figure_count : 0, LISTED_IN_ALL / self.cell_count);
      page_printf(on, "</aside>\n");
    }
  }
}
