#include "harness/history/report/trend.h"

#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/gate/output/describe.h"
#include "harness/history/report/plot.h"

enum { MAX_TICS = 12, MAX_NAMED_STEPS = 6, BAND_SIGMAS = 2, JUMP_SIGMAS = 6 };

static bool is_step(double before, double after, bool timed) {
  return timed ? fabs(log(after / before)) > log1p(POLICY_PERCENT / 100.0) : after != before;
}

double trend_analyse_times(trend *self, double typical_noise) {
  const double own = steps_rough_noise(self->times, self->count);
  self->noise = steps_blend_noise(own, self->count - 1, typical_noise);
  self->stretch_count = steps_find(self->times, self->count, self->noise, self->starts);
  double largest = 0;
  for (int i = 0; i < self->stretch_count; i++) {
    const int start = self->starts[i];
    self->levels[i] = exp(steps_median(self->times + start, self->starts[i + 1] - start));
    if (!i || !is_step(self->levels[i - 1], self->levels[i], true)) continue;
    largest = fmax(largest, fabs(log(self->levels[i] / self->levels[i - 1])));
  }
  const double level = self->levels[self->stretch_count - 1];
  const double last = exp(self->times[self->count - 1].log_time);
  const double jump = fabs(log(last / level));
  const bool jumped = jump > JUMP_SIGMAS * self->noise && is_step(level, last, true);
  return jumped ? fmax(largest, jump) : largest;
}

double trend_range(const trend *self) {
  double low = INFINITY;
  double high = -INFINITY;
  for (int i = 0; i < self->count; i++) {
    low = fmin(low, self->times[i].log_time);
    high = fmax(high, self->times[i].log_time);
  }
  return high - low;
}

static const store_run *run_at(const page *on, const trend *self, int index) {
  return &on->data->catalog.runs[self->times[index].run].about;
}

static bool read_at(page *on, const trend *self, int index, result *row) {
  const store_address address = {run_at(on, self, index)->id, self->positions[index],
                                 self->series_id};
  return page_read(on, address, row);
}

static void name_run(const store_run *run, char *text, size_t size) {
  char commit[8];
  TEXT_SET(commit, "%s", run->commit ? run->commit : "");
  if (run->commit) text_append(text, size, "%s%s", commit, run->dirty ? "+" : "");
  if (!run->commit) text_append(text, size, "run %lld", (long long)run->id);
}

/* A commit has one unit of the axis, and its runs share it. Returns the width. */
static int place_runs(page *on, const trend *self, double *places) {
  int firsts[STEPS_MAX_RUNS + 1];
  int width = 0;
  for (int i = 0; i < self->count; i++) {
    const store_run *run = run_at(on, self, i);
    const store_run *before = run_at(on, self, i ? i - 1 : 0);
    const bool same = i && run->commit && store_same_text(run->commit, before->commit);
    if (!same || run->dirty != before->dirty) firsts[width++] = i;
  }
  firsts[width] = self->count;
  plot_printf(on, "set xtics () rotate by 40 right font ',10'\nset xrange [0:%d]\n", width);
  for (int unit = 0; unit < width; unit++) {
    const int size = firsts[unit + 1] - firsts[unit];
    for (int i = 0; i < size; i++) places[firsts[unit] + i] = unit + (i + 0.5) / size;
    char text[32] = "";
    name_run(run_at(on, self, firsts[unit]), text, sizeof text);
    if ((width - 1 - unit) % (width / MAX_TICS + 1) == 0) plot_tic(on, 'x', text, unit + 0.5);
  }
  return width;
}

static double edge_before(const trend *self, const double *places, int index, int width) {
  return index == 0 ? 0 : index == self->count ? width : (places[index - 1] + places[index]) / 2;
}

/* Marks each step, and says in `note` where it began. */
static void mark_steps(page *on, const trend *self, const double *places, bool timed, char *note,
                       size_t size) {
  int named = 0;
  for (int i = self->stretch_count - 1; i > 0; i--) {
    const double before = self->levels[i - 1];
    if (!is_step(before, self->levels[i], timed)) continue;
    const double x = edge_before(self, places, self->starts[i], 0);
    plot_printf(on, "set arrow from %g, graph 0 to %g, graph 1 nohead dt 2 lc rgb '%s'\n", x, x,
                PLOT_VERMILION);
    if (named++ >= MAX_NAMED_STEPS) continue;
    text_append(note, size, "%s", named > 1 ? "; " : "Steps, newest first: ");
    if (before > 0) text_append(note, size, "%+.1f%%", 100 * (self->levels[i] / before - 1));
    text_append(note, size, "%s from ", before > 0 ? "" : "above 0");
    name_run(run_at(on, self, self->starts[i]), note, size);
  }
  text_append(note, size, "%s", named ? "." : "No step.");
}

static void draw(page *on, const trend *self, const result *row, const char *label,
                 const double *values, double unit) {
  const bool timed = row->timing.median_us > 0;
  char text[600];
  TEXT_SET(text, "%s, %s%son %s", row->name, row->kernel, *row->kernel ? " " : "",
           describe_device(&row->device));
  plot_begin(on, text, row->device.simulated, PLOT_WIDTH, PLOT_HEIGHT);
  double places[STEPS_MAX_RUNS] = {0};
  const int width = place_runs(on, self, places);
  const double band = exp(BAND_SIGMAS * fmin(self->noise, 1));
  double low = INFINITY;
  double high = 0;
  plot_printf(on, "$runs << END\n");
  for (int i = 0; i < self->count; i++) {
    plot_printf(on, "%g %.12g\n", places[i], values[i] / unit);
    low = fmin(low, values[i] / unit / band);
    high = fmax(high, values[i] / unit * band);
  }
  plot_printf(on, "END\n$levels << END\n");
  for (int i = 0; i < 2 * self->stretch_count; i++) {
    const double level = self->levels[i / 2] / unit;
    plot_printf(on, "%g %.12g %.12g %.12g\n",
                edge_before(self, places, self->starts[(i + 1) / 2], width), level, level / band,
                level * band);
  }
  plot_printf(on, "END\nset xlabel 'commit or run, oldest first' offset 0,0.5\n");
  plot_axis(on, 'y', label, timed ? SCALE_LINEAR : SCALE_FROM_ZERO, low, high);
  *text = '\0';
  mark_steps(on, self, places, timed, text, sizeof text);
  plot_printf(on,
              "plot %s $levels using 1:2 with lines lw 1.5 lc rgb '" PLOT_BLUE
              "' title 'level', $runs with points pt 7 ps 0.55 lc rgb '" PLOT_INK "' title 'run'\n",
              timed ? "$levels using 1:3:4 with filledcurves lc rgb '" PLOT_SKY
                      "' title 'noise (2 sd)',"
                    : "");
  plot_end(on, text);
}

void trend_plot_times(page *on, trend *self) {
  static const char *const labels[] = {"time (ns)", "time (µs)", "time (ms)", "time (s)"};
  result row;
  if (!read_at(on, self, self->count - 1, &row)) return;
  double values[STEPS_MAX_RUNS] = {0};
  for (int i = 0; i < self->count; i++) values[i] = exp(self->times[i].log_time);
  const int power = (int)fmin(3, fmax(0, floor(log10(row.timing.median_us) / 3) + 1));
  draw(on, self, &row, labels[power], values, pow(1000, power - 1));
}

static double figure_of(const result *row, int figure) {
  return fmax((double)result_figure(row, figure), 0);
}

static int liveliest_figure(double values[FIGURE_COUNT][STEPS_MAX_RUNS], int count) {
  int liveliest = COUNTER_INSTRUCTIONS;
  double widest = 0;
  for (int figure = 0; figure < FIGURE_COUNT; figure++) {
    for (int i = 1; i < count; i++) {
      const double ratio = fabs(log((1 + values[figure][i]) / (1 + values[figure][0])));
      if (ratio <= widest) continue;
      widest = ratio;
      liveliest = figure;
    }
  }
  return liveliest;
}

void trend_plot_figures(page *on, trend *self) {
  double values[FIGURE_COUNT][STEPS_MAX_RUNS] = {0};
  result row = {0};
  for (int i = 0; i < self->count; i++) {
    if (!read_at(on, self, i, &row)) return;
    for (int figure = 0; figure < FIGURE_COUNT; figure++)
      values[figure][i] = figure_of(&row, figure);
  }
  const int figure = liveliest_figure(values, self->count);
  self->noise = 0;
  self->stretch_count = 0;
  for (int i = 0; i < self->count; i++) {
    if (i && values[figure][i] == values[figure][i - 1]) continue;
    self->starts[self->stretch_count] = i;
    self->levels[self->stretch_count++] = values[figure][i];
  }
  self->starts[self->stretch_count] = self->count;
  const char *name = result_figure_name(figure);
  char label[64];
  TEXT_SET(label, "%s (%s)", name, strstr(name, "bytes") ? "bytes" : "count");
  draw(on, self, &row, label, values[figure], 1);
}
