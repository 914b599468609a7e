/* Counters, registers and spills: each kernel beside the others that passed the same case. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/history/gate/output/describe.h"
#include "harness/history/report/sections/sections.h"

enum { MAX_ROWS = 3000, MAX_SUMMARIES = 400 };

#define HEADINGS                                                                                   \
  "#Instructions|#Tensor FLOPs|#Sectors read|#Sectors written|#Shared wavefronts|#Bank conflicts|" \
  "#Registers|#Spill bytes|#Shared bytes"

static const int figures[] = {COUNTER_INSTRUCTIONS,
                              COUNTER_TENSOR_FLOPS,
                              COUNTER_GLOBAL_READ_SECTORS,
                              COUNTER_GLOBAL_WRITE_SECTORS,
                              COUNTER_SHARED_WAVEFRONTS,
                              COUNTER_SHARED_BANK_CONFLICTS,
                              FIGURE_REGISTERS,
                              FIGURE_SPILL_BYTES,
                              FIGURE_SHARED_BYTES};
enum { COLUMNS = COUNT_OF(figures) };

static bool has_costs(const report_point *point) {
  return point->status == STATUS_PASS &&
         (point->figures[COUNTER_INSTRUCTIONS] >= 0 || point->figures[FIGURE_REGISTERS] >= 0);
}

static int by_table(const report_point *a, const report_point *b) {
  if (a->op != b->op) return a->op_rank - b->op_rank;
  return a->device == b->device ? 0 : page_device_order(a->device, b->device);
}

static int by_case(const report_point *a, const report_point *b) {
  return by_table(a, b) ?: PAGE_ORDER(a->head_dim, b->head_dim) ?: PAGE_ORDER(a->length, b->length)
         ?: PAGE_ORDER(a->case_hash, b->case_hash);
}

static int by_kernel(const report_point *a, const report_point *b) {
  return by_case(a, b) ?: strcmp(a->kernel, b->kernel);
}

/* Like cards give one kernel several results. */
static bool has_rivals(const report_point *rivals, int count) {
  return rivals[0].kernel != rivals[count - 1].kernel;
}

typedef struct {
  double least, most; /* of those that are known; the least is infinite if none is */
} spread;

static spread spread_of(const report_point *rivals, int count, int figure) {
  spread all = {INFINITY, 0};
  for (int i = 0; i < count; i++) {
    const double value = rivals[i].figures[figure];
    if (value >= 0) all = (spread){fmin(all.least, value), fmax(all.most, value)};
  }
  return all;
}

/* A bar shows the value against the largest among its rivals, unless all are equal. */
static void write_cell(page *self, int figure, int64_t value, spread all) {
  const bool is_waste =
      value > 0 && (figure == FIGURE_SPILL_BYTES || figure == COUNTER_SHARED_BANK_CONFLICTS);
  const double rounded = (float)value;
  page_printf(self, "<td class='number%s", is_waste ? " flagged" : "");
  if (value >= 0 && all.most > all.least) {
    page_printf(self, " bar%s' style='--share:%g%%", rounded == all.least ? " least" : "",
                100 * rounded / all.most);
    if (all.least > 0 && rounded > all.least)
      page_printf(self, "' title='%g× the least", rounded / all.least);
  }
  page_printf(self, "'>");
  if (value >= 0) page_count(self, value);
}

static void write_case(page *self, const report_point *rivals, int count, int room) {
  result row;
  for (int i = 0; i < count && i < room && page_read(self, rivals[i].address, &row); i++) {
    page_printf(self, "\n<tr%s><td>%s<td class=name>%s<td class=device>%s<td>%s",
                i ? " class=rival" : "", page_op(row.op), row.name, describe_device(&row.device),
                row.kernel);
    for (int j = 0; j < COLUMNS; j++) {
      write_cell(self, figures[j], result_figure(&row, figures[j]),
                 spread_of(rivals, count, figures[j]));
    }
  }
}

/* The cases that several kernels ran come first. */
static void write_cases(page *self, const report_point *points, int count) {
  int listed = 0;
  page_printf(self, "<h3 class=cases>Case by case</h3>");
  page_table_begin(self, "=Op|Case|=Device|=Kernel|" HEADINGS);
  for (int pass = 0; pass < 2; pass++) {
    for (int i = 0, size = 0; i < count && listed < MAX_ROWS; i += size) {
      size = page_group(points + i, count - i, by_case);
      if (has_rivals(points + i, size) == pass) continue;
      write_case(self, points + i, size, MAX_ROWS - listed);
      listed += size;
    }
  }
  page_table_end(self, MAX_ROWS, count);
}

/* One kernel on one device, over the cases in which it has rivals. */
typedef struct {
  const report_point *first;
  int cases;
  double own[COLUMNS];   /* the sums of its counters, and the largest of its resources */
  double least[COLUMNS]; /* the same, of each case's leanest kernel */
} summary;

typedef struct {
  int count;
  summary *items;
} summaries;

static void add_to_summary(page *self, summaries *all, const report_point *point,
                           const spread *spreads) {
  int at = all->count - 1;
  while (at >= 0 && !by_table(all->items[at].first, point) &&
         all->items[at].first->kernel != point->kernel)
    at--;
  summary *sum = at >= 0 && !by_table(all->items[at].first, point) ? &all->items[at] : NULL;
  if (!sum && all->count < MAX_SUMMARIES &&
      (sum = ARRAY_APPEND(all->items, all->count, &self->error))) {
    sum->first = point;
    for (int i = 0; i < COLUMNS; i++) sum->own[i] = -1;
  }
  if (!sum) return;
  sum->cases++;
  for (int i = 0; i < COLUMNS; i++) {
    const double value = point->figures[figures[i]];
    if (value < 0) continue;
    sum->own[i] =
        figures[i] < COUNTER_COUNT ? fmax(sum->own[i], 0) + value : fmax(sum->own[i], value);
    sum->least[i] += spreads[i].least;
  }
}

static void write_summary(page *self, const summary *sum, bool is_rival) {
  const report_point *first = sum->first;
  page_printf(self, "\n<tr%s><td>%s<td class=device>%s<td>%s<td class=number>%d",
              is_rival ? " class=rival" : "", page_op(first->op), describe_device(first->device),
              first->kernel, sum->cases);
  for (int i = 0; i < COLUMNS; i++) {
    if (figures[i] >= COUNTER_COUNT || figures[i] == COUNTER_SHARED_BANK_CONFLICTS ||
        sum->own[i] <= 0 || sum->least[i] <= 0) {
      write_cell(self, figures[i], (int64_t)fmin(sum->own[i], 1e18), (spread){0, 0});
      continue;
    }
    const double ratio = sum->own[i] / sum->least[i];
    char text[32];
    TEXT_SET(text, "%.2f×", ratio);
    page_printf(self, "<td class='number%s' title='%g in all'>%s", ratio < 1.005 ? " least" : "",
                sum->own[i], text);
  }
}

static void write_summaries(page *self, const report_point *points, int count) {
  summaries all = {0};
  for (int i = 0, size = 0; i < count; i += size) {
    size = page_group(points + i, count - i, by_case);
    if (!has_rivals(points + i, size)) continue;
    spread spreads[COLUMNS];
    for (int j = 0; j < COLUMNS; j++) spreads[j] = spread_of(points + i, size, figures[j]);
    for (int j = i; j < i + size; j++) {
      if (j == i || points[j].kernel != points[j - 1].kernel)
        add_to_summary(self, &all, points + j, spreads);
    }
  }
  if (!all.count) return;
  page_printf(
      self,
      "<h3>Kernel against kernel</h3><p class=note>Summed over the cases that a kernel shares "
      "with another, as a multiple of each case's leanest. Conflicts are the plain sum, and "
      "resources the largest.</p>");
  page_table_begin(self, "=Op|=Device|=Kernel|#Cases|" HEADINGS);
  for (int i = 0; i < all.count; i++) {
    write_summary(self, &all.items[i], i && !by_table(all.items[i - 1].first, all.items[i].first));
  }
  page_table_end(self, all.count, all.count);
  free(all.items);
}

void costs_write(page *self) {
  const int count = page_select(self, has_costs, by_kernel);
  if (!count) return;
  write_summaries(self, self->data->points, count);
  write_cases(self, self->data->points, count);
}
