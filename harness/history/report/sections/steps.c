/* The largest steps in time or a counter before the head, in results that are no findings. */
#include <math.h>

#include "harness/base/text.h"
#include "harness/history/gate/output/describe.h"
#include "harness/history/report/past/trend.h"
#include "harness/history/report/sections/sections.h"

enum { MAX_ROWS = 200 };

typedef struct {
  store_address before, after;
  int run;         /* at which it began */
  double from, to; /* microseconds; 0 for an untimed result */
  double size;
} step;

/* Keeps the MAX_ROWS largest, in order. */
static void offer(step *best, int *count, step item) {
  int place = *count < MAX_ROWS ? (*count)++ : MAX_ROWS;
  for (; place > 0 && best[place - 1].size < item.size; place--) best[place] = best[place - 1];
  best[place] = item;
}

static step step_into(const trend *line, int stretch, bool timed) {
  const int start = line->starts[stretch];
  const double from = line->levels[stretch - 1];
  const double to = line->levels[stretch];
  return (step){
      line->addresses[start - 1], line->addresses[start], line->runs[start],
      timed ? from : 0,           timed ? to : 0,         fabs(timed ? log(to / from) : to - from)};
}

/* Sets the item's ends to those of the figure that moved most, and returns that; or -1. */
static int liveliest_figure(const result *before, const result *after, step *item) {
  int liveliest = -1;
  double widest = 0;
  for (int figure = 0; figure < FIGURE_COUNT; figure++) {
    const double from = (double)result_figure(before, figure);
    const double to = (double)result_figure(after, figure);
    const double ratio = from < 0 || to < 0 ? 0 : fabs(log((1 + to) / (1 + from)));
    if (ratio <= widest) continue;
    widest = ratio;
    liveliest = figure;
    item->from = from;
    item->to = to;
  }
  return liveliest;
}

/* False if there was nothing to write. */
static bool write_step(page *self, step item, bool is_first) {
  result before;
  result after;
  if (!page_read_gated(self, item.before, &before) || !page_read_gated(self, item.after, &after))
    return false;
  const int metric = item.to > 0 ? METRIC_TIME : liveliest_figure(&before, &after, &item);
  if (metric < 0) return false;
  char began[32] = "";
  past_name_run(self->past, item.run, began, sizeof began);
  if (is_first) page_table_begin(self, "Case|=Kernel|=Device|=Metric|=From|#Before|#After|#Change");
  page_printf(self, "\n<tr><td class=name>%s<td>%s<td class=device>%s<td>%s<td><code>%s</code>",
              after.name, after.kernel, describe_device(&after.device), policy_metric_name(metric),
              began);
  for (int i = 0; i < 2; i++) {
    const double value = i ? item.to : item.from;
    if (metric == METRIC_TIME) {
      page_time_cell(self, value);
    } else {
      page_printf(self, "<td class=number>");
      page_count(self, (int64_t)value);
    }
  }
  char change[32] = "";
  if (item.from > 0) TEXT_SET(change, "%+.1f%%", 100 * (item.to / item.from - 1));
  page_printf(self, "<td class=number>%s", change);
  return true;
}

void steps_write(page *self) {
  const report_past *past = self->past;
  const double noise = trend_typical_noise(past);
  step best[MAX_ROWS + 1];
  int count = 0;
  int total = 0;
  trend line;
  for (int64_t id = 0; id < past->series_count; id++) {
    const past_series *series = &past->series[id];
    if (series->count < 2 || series->has_finding) continue;
    trend_gather(past, id, false, &line);
    if (series->timed) trend_find_steps_in_times(&line, noise);
    if (!series->timed) trend_find_exact_steps(&line);
    for (int i = 1; i < line.stretch_count; i++) {
      if (!trend_is_step(&line, i, series->timed)) continue;
      offer(best, &count, step_into(&line, i, series->timed));
      total++;
    }
  }
  int written = 0;
  for (int i = 0; i < count; i++) written += write_step(self, best[i], !written);
  if (written) page_table_end(self, written, written + total - count);
}
