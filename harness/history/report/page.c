#include "harness/history/report/page.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/gate/output/describe.h"
#include "harness/result/junit.h"

void page_printf(page *self, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  for (const char *at = format; *at; at++) {
    if (*at != '%' || *++at == '%') {
      fputc(*at, self->html);
    } else if (*at == 's') {
      xml_write_text(self->html, va_arg(arguments, const char *));
    } else if (*at == 'd') {
      fprintf(self->html, "%d", va_arg(arguments, int));
    } else if (*at == 'g') {
      const double value = va_arg(arguments, double);
      fprintf(self->html, value >= 999.5 ? "%.0f" : "%.3g", value);
    } else {
      fprintf(self->html, "%ld", va_arg(arguments, long));
      at++;
    }
  }
  va_end(arguments);
}

void page_count(page *self, int64_t count) {
  char digits[24];
  const int length = snprintf(digits, sizeof digits, "%ld", count);
  for (int i = 0; i < length; i++) {
    if (i > (count < 0) && (length - i) % 3 == 0) fputc(',', self->html);
    fputc(digits[i], self->html);
  }
}

void page_time_cell(page *self, double time_us) {
  char time[32] = "";
  describe_time(time_us, time, sizeof time);
  fprintf(self->html, "<td class=number data-value=%.6g>%s", time_us, time);
}

void page_table_begin(page *self, const char *columns) {
  char list[400];
  TEXT_SET(list, "%s", columns);
  page_printf(self, "<div class=sheet><table><thead><tr>");
  for (char *rest = list, *heading; (heading = strsep(&rest, "|"));) {
    const char *kind = *heading == '#' ? " class=number" : *heading == '=' ? " class=menu" : "";
    page_printf(self, "<th%s>%s", kind, heading + (*kind != 0));
  }
  page_printf(self, "<tbody>");
}

void page_table_end(page *self, int shown, int count) {
  page_printf(self, "</table></div>\n");
  if (shown >= count) return;
  page_printf(self, "<p class=note>These are the first %d of %d.</p>", shown, count);
}

const char *page_origin(const page *self, bool simulated) {
  if (simulated) return "simulated";
  return self->synthetic ? "synthetic" : "measured";
}

void page_badge(page *self, bool simulated) {
  const char *kind = page_origin(self, simulated);
  page_printf(self, "<span class='badge %s'>%s</span>", kind, kind);
}

void page_status(page *self, result_status status) {
  const char *look = status == STATUS_PASS        ? "good"
                     : result_is_finding(status)  ? "bad"
                     : status == STATUS_UNCHECKED ? "unsure"
                                                  : "plain";
  page_printf(self, "<span class='tag %s'>%s</span>", look, result_status_names[status]);
}

void page_reproducer(page *self, const char *command) {
  if (*command) page_printf(self, "<code class=command>%s</code>", command);
}

bool page_read(page *self, store_address address, result *row) {
  return !self->error.code && store_read_result(self->data->db, address, row, &self->error);
}

bool page_read_gated(page *self, store_address address, result *row) {
  return !self->error.code && store_read_result(self->gate->sides.db, address, row, &self->error);
}

typedef struct {
  point_order *order;
} sorter;

/* Ties fall to the series, so that a page is the same each time. */
static int compare_points(const void *a, const void *b, void *data) {
  const report_point *left = a;
  const report_point *right = b;
  const int order = ((const sorter *)data)->order(left, right);
  if (order) return order;
  if (left->address.series_id == right->address.series_id) {
    return PAGE_ORDER(left->address.position, right->address.position);
  }
  return PAGE_ORDER(left->address.series_id, right->address.series_id);
}

int page_select(page *self, bool (*wanted)(const report_point *), point_order *order) {
  report_point *points = self->data->points;
  int count = 0;
  for (int i = 0; i < self->data->point_count; i++) {
    if ((self->only_op && points[i].op_rank != self->only_op - 1) || !wanted(&points[i])) continue;
    const report_point chosen = points[i];
    points[i] = points[count];
    points[count++] = chosen;
  }
  if (count) qsort_r(points, count, sizeof *points, compare_points, &(sorter){order});
  return count;
}

int page_group(const report_point *first, int count, point_order *order) {
  int size = 1;
  while (size < count && order(first, first + size) == 0) size++;
  return size;
}

int page_device_order(const result_device *a, const result_device *b) {
  if (a->simulated != b->simulated) return a->simulated - b->simulated;
  return a->cc != b->cc ? PAGE_ORDER(a->cc, b->cc) : strcmp(a->name, b->name);
}
