/* Every time that the gate compared, with the gate's own judgement of it. */
#include <math.h>
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/history/gate/output/describe.h"
#include "harness/history/report/plot.h"
#include "harness/history/report/sections/sections.h"

enum { MAX_ROWS = 2000, MAX_SPOTS = 400, WIDTH = 840 };

/* By the gate's role; the last is for a time that has none. */
static const struct {
  const char *word, *look, *colour;
  int shape;
} roles[ROLE_COUNT + 1] = {
    {"slower", "bad", PLOT_VERMILION, 9},        {"unchecked", "unsure", "#E69F00", 5},
    {"accepted", "plain", PLOT_INK, 4},          {"faster", "good", PLOT_BLUE, 11},
    {"possibly slower", "unsure", "#E69F00", 8}, {"within noise", "plain", "#8A94A0", 6}};

typedef struct {
  const gate_timed *timed;
  change_role role;
  double ratio;
} comparison;

static int gravest_first(const void *a, const void *b) {
  const comparison *left = a;
  const comparison *right = b;
  return PAGE_ORDER(left->role, right->role)
             ?: PAGE_ORDER(fmax(right->ratio, 1 / right->ratio), fmax(left->ratio, 1 / left->ratio))
             ?: PAGE_ORDER(left->timed, right->timed);
}

static bool is_drawable(const comparison *item) {
  return fabs(log10(item->timed->base)) < 15 && fabs(log10(item->ratio)) < 15;
}

static void write_axes(page *self, const comparison *items, int count, double *unit) {
  double low = INFINITY, high = 0, best = 0.98, worst = 1.02;
  for (int i = 0; i < count; i++) {
    if (!is_drawable(&items[i])) continue;
    low = fmin(low, items[i].timed->base);
    high = fmax(high, items[i].timed->base);
    best = fmin(best, items[i].ratio);
    worst = fmax(worst, items[i].ratio);
  }
  if (!high) low = high = 1;
  const char *label;
  char text[64];
  *unit = plot_time_unit(sqrt(low * high), &label);
  TEXT_SET(text, "%s before", label);
  plot_axis(self, 'x', text, SCALE_LOG, low / *unit, high / *unit);
  plot_axis(self, 'y', "after / before (ratio)", worst > 4 * best ? SCALE_LOG : SCALE_LINEAR, best,
            worst);
}

static void write_spot(page *self, const comparison *item, double unit) {
  result row;
  if (!page_read_gated(self, item->timed->address, &row)) return;
  char text[600];
  TEXT_SET(text, "%s\n%s%son %s\n", row.name, row.kernel, *row.kernel ? " " : "",
           describe_device(&row.device));
  describe_time(item->timed->base, text, sizeof text);
  TEXT_APPEND(text, " → ");
  describe_time(item->timed->head, text, sizeof text);
  TEXT_APPEND(text, " (%+.1f%%): %s", 100 * (item->ratio - 1), roles[item->role].word);
  plot_spot(self, item->timed->base / unit, item->ratio, text);
}

static void write_plot(page *self, const comparison *items, int count) {
  int totals[ROLE_COUNT + 1] = {0};
  bool drawn[ROLE_COUNT + 1] = {0};
  double unit = 1;
  plot_begin(self, "Each time, after against before", false, WIDTH, PLOT_HEIGHT);
  write_axes(self, items, count, &unit);
  for (int i = 0; i < count; i++) {
    const change_role role = items[i].role;
    if (totals[role]++ >= MAX_ROWS || !is_drawable(&items[i])) continue;
    if (!drawn[role]) plot_printf(self, "set print $role%d\n", role);
    drawn[role] = true;
    plot_printf(self, "print '%.9g %.9g'\n", items[i].timed->base / unit, items[i].ratio);
    if (i < MAX_SPOTS) write_spot(self, &items[i], unit);
  }
  plot_printf(self, "set print\nplot 1 lc rgb '" PLOT_INK "' notitle");
  for (int role = ROLE_COUNT; role >= 0; role--) {
    if (!drawn[role]) continue;
    plot_printf(self, ", $role%d with points pt %d ps 0.8 lc rgb '%s' title '%s (%d)'", role,
                roles[role].shape, roles[role].colour, roles[role].word, totals[role]);
  }
  plot_printf(self, "\n");
  plot_end(self,
           "Above the line is slower. The colours are the gate's judgement, which allows for each "
           "case's noise.");
}

static void write_table(page *self, const comparison *items, int count) {
  page_table_begin(self, "=Gate|Case|=Kernel|=Device|#Before|#After|#Change|#Noise");
  result row;
  for (int i = 0; i < count && i < MAX_ROWS && page_read_gated(self, items[i].timed->address, &row);
       i++) {
    const comparison *item = &items[i];
    page_printf(
        self, "\n<tr><td><span class='tag %s'>%s</span><td class=name>%s<td>%s<td class=device>%s",
        roles[item->role].look, roles[item->role].word, row.name, row.kernel,
        describe_device(&row.device));
    page_time_cell(self, item->timed->base);
    page_time_cell(self, item->timed->head);
    char change[32];
    TEXT_SET(change, "%+.1f%%", 100 * (item->ratio - 1));
    page_printf(self, "<td class=number>%s<td class=number>%g%%", change,
                item->timed->noise_percent);
  }
  page_table_end(self, MAX_ROWS, count);
}

void before_after_write(page *self) {
  const gate_outcome *gate = self->gate;
  const int count = gate->timed ? gate->timed_count : 0;
  if (!count) return;
  comparison *items = calloc(count, sizeof *items);
  if (!items) {
    (void)out_of_memory(&self->error);
    return;
  }
  for (int i = 0; i < count; i++) {
    items[i] = (comparison){&gate->timed[i], ROLE_COUNT, gate->timed[i].head / gate->timed[i].base};
  }
  for (int i = 0; i < gate->change_count; i++) {
    const gate_change *change = &gate->changes[i];
    if (change->timed) items[change->timed - gate->timed].role = change->role;
  }
  qsort(items, count, sizeof *items, gravest_first);
  write_plot(self, items, count);
  write_table(self, items, count);
  free(items);
}
