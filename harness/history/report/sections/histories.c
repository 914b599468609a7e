/* A plot of each finding's history. The head stands apart, and no line joins it to what is before.
 */
#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/gate/output/describe.h"
#include "harness/history/report/past/trend.h"
#include "harness/history/report/plot.h"
#include "harness/history/report/sections/sections.h"

enum { IN_SIGHT = 8, MAX_TICS = 12, MAX_NAMED_STEPS = 6, BAND_SIGMAS = 2, HEIGHT = 290 };

/* Up the axis of a status. */
enum { RANK_FAILS, RANK_NO_RESULT, RANK_PASSES };

typedef struct {
  const gate_change *finding;
  trend line;
  double unit;                   /* of the axis, in the values' own */
  double places[STEPS_MAX_RUNS]; /* along the axis */
  int width;
  int head_edge;
} history;

static bool is_status(const history *self) { return self->finding->metric > METRIC_TIME; }
static bool is_time(const history *self) { return self->finding->metric == METRIC_TIME; }

static double value_of(const history *self, const result *row, const result *head) {
  const result_status status = row->outcome.status;
  if (is_status(self)) {
    return status == STATUS_PASS       ? RANK_PASSES
           : result_is_finding(status) ? RANK_FAILS
                                       : RANK_NO_RESULT;
  }
  if (status != STATUS_PASS) return -1;
  if (!is_time(self)) return (double)result_figure(row, self->finding->metric);
  const bool alike = row->timing.median_us > 0 && strcmp(row->timing.mode, head->timing.mode) == 0;
  return alike ? row->timing.median_us : -1;
}

/* Keeps the runs that have the finding's metric. A head that lacks the result still gets a mark. */
static bool read_values(page *on, history *self, const result *head) {
  trend *line = &self->line;
  const run_set *runs = &on->past->line;
  trend_gather(on->past, self->finding->address.series_id, true, line);
  const int count = line->count;
  line->count = line->before_head = 0;
  for (int i = 0; i < count; i++) {
    const bool is_found = line->addresses[i].run_id == self->finding->address.run_id;
    result row;
    if (!page_read_gated(on, is_found ? self->finding->address : line->addresses[i], &row))
      return false;
    const double value = value_of(self, &row, head);
    if (value < 0) continue;
    line->runs[line->count] = line->runs[i];
    line->values[line->count++] = value;
    line->before_head += line->runs[i] < runs->first_current;
  }
  if (line->count == line->before_head) {
    if (line->count == STEPS_MAX_RUNS) line->before_head = --line->count;
    line->runs[line->count] = runs->count - 1;
    line->values[line->count++] =
        is_status(self) ? value_of(self, head, head) : self->finding->head;
    if (self->finding->metric == METRIC_COVERAGE) line->values[line->count - 1] = RANK_NO_RESULT;
  }
  return true;
}

static bool starts_column(const page *on, const trend *line, int index) {
  if (index == 0 || index >= line->before_head) return index <= line->before_head;
  const store_run *run = &on->past->line.runs[line->runs[index]]->about;
  const store_run *before = &on->past->line.runs[line->runs[index - 1]]->about;
  return !run->commit || !store_same_text(run->commit, before->commit) ||
         run->dirty != before->dirty;
}

/* A commit has one unit of the axis, and its runs share it. */
static void place_runs(page *on, history *self) {
  const trend *line = &self->line;
  int firsts[STEPS_MAX_RUNS + 1];
  int width = 0;
  for (int i = 0; i < line->count; i++) {
    if (starts_column(on, line, i)) firsts[width++] = i;
  }
  firsts[width] = line->count;
  self->width = width;
  self->head_edge = width - 1;
  plot_printf(on, "set xtics () %s font ',10'\n", width > 5 ? "rotate by 40 right" : "");
  plot_range(on, 'x', (page_range){0, width, false});
  for (int unit = 0; unit < width; unit++) {
    const int size = firsts[unit + 1] - firsts[unit];
    for (int i = 0; i < size; i++) self->places[firsts[unit] + i] = unit + (i + 0.5) / size;
    char text[32] = "";
    past_name_run(on->past, line->runs[firsts[unit]], text, sizeof text);
    if ((width - 1 - unit) % (width / MAX_TICS + 1) == 0) plot_tic(on, 'x', text, unit + 0.5);
  }
}

static double edge_before(const history *self, int index) {
  if (index == self->line.before_head) return self->head_edge;
  return index ? (self->places[index - 1] + self->places[index]) / 2 : 0;
}

static void name_steps(const page *on, const history *self, char *note, size_t size) {
  const trend *line = &self->line;
  int named = 0;
  for (int i = line->stretch_count - 1; i > 0 && named < MAX_NAMED_STEPS; i--) {
    if (!trend_is_step(line, i, is_time(self))) continue;
    const double before = line->levels[i - 1];
    text_append(note, size, "%s", named++ ? "; " : " Before the head, newest first: ");
    if (is_status(self)) {
      text_append(note, size, "%s", line->levels[i] == RANK_PASSES ? "passes" : "does not pass");
    } else if (before > 0) {
      text_append(note, size, "%+.1f%%", 100 * (line->levels[i] / before - 1));
    } else {
      text_append(note, size, "above 0");
    }
    text_append(note, size, " from ");
    past_name_run(on->past, line->runs[line->starts[i]], note, size);
  }
  if (named) text_append(note, size, ".");
}

static const char *const rank_names[] = {"fails", "no result", "passes"};

static void write_y_axis(page *on, history *self, double band) {
  const trend *line = &self->line;
  if (is_status(self)) {
    plot_printf(on, "set ytics ()\n");
    for (int i = 0; i < COUNT_OF(rank_names); i++) plot_tic(on, 'y', rank_names[i], i);
    plot_range(on, 'y', (page_range){RANK_FAILS - 0.5, RANK_PASSES + 0.5, false});
    return;
  }
  const char *label = policy_metric_name(self->finding->metric);
  if (is_time(self)) self->unit = plot_time_unit(self->finding->head, &label);
  double low = INFINITY;
  double high = 0;
  for (int i = 0; i < line->count; i++) {
    low = fmin(low, line->values[i] / self->unit / band);
    high = fmax(high, line->values[i] / self->unit * band);
  }
  plot_axis(on, 'y', label, low < high / 2 ? SCALE_FROM_ZERO : SCALE_LINEAR, low, high);
}

static void write_runs(page *on, const history *self, const char *block, int first, int end) {
  plot_printf(on, "$%s << END\n", block);
  for (int i = first; i < end; i++) {
    const store_run *run = &on->past->line.runs[self->line.runs[i]]->about;
    const double value = self->line.values[i];
    char text[400] = "";
    if (is_time(self)) describe_time(value, text, sizeof text);
    if (is_status(self)) TEXT_SET(text, "%s", rank_names[(int)value]);
    if (!*text) TEXT_SET(text, "%.0f %s", value, policy_metric_name(self->finding->metric));
    TEXT_APPEND(text, "\n");
    past_name_run(on->past, self->line.runs[i], text, sizeof text);
    TEXT_APPEND(text, "\n%.10s %s", run->started_at, run->label ?: "");
    plot_printf(on, "%g %.12g\n", self->places[i], value / self->unit);
    plot_spot(on, self->places[i], value / self->unit, text);
  }
  plot_printf(on, "END\n");
}

static void draw(page *on, history *self) {
  const trend *line = &self->line;
  const double band = exp(BAND_SIGMAS * fmin(line->noise, 1));
  place_runs(on, self);
  write_y_axis(on, self, band);
  write_runs(on, self, "before", 0, line->before_head);
  write_runs(on, self, "head", line->before_head, line->count);
  plot_printf(on, "$levels << END\n");
  for (int i = 0; i < 2 * line->stretch_count; i++) {
    const double level = line->levels[i / 2] / self->unit;
    plot_printf(on, "%g %.12g %.12g %.12g\n", edge_before(self, line->starts[(i + 1) / 2]), level,
                level / band, level * band);
  }
  plot_printf(on,
              "END\nset object rect from %d, graph 0 to %d, graph 1 back fc rgb '#FDEEE3' "
              "fs solid noborder\nplot ",
              self->head_edge, self->width);
  if (band > 1) {
    plot_printf(
        on, "$levels using 1:3:4 with filledcurves lc rgb '" PLOT_SKY "' title 'noise (2 sd)', ");
  }
  if (line->before_head) {
    plot_printf(on, "$levels using 1:2 with lines lw 1.5 lc rgb '" PLOT_BLUE
                    "' notitle, $before with points pt 7 ps 0.6 lc rgb '" PLOT_INK
                    "' title 'before', ");
  }
  if (!is_status(self)) {
    plot_printf(on, "%.12e dt 2 lc rgb '" PLOT_INK "' title 'base', ",
                self->finding->base / self->unit);
  }
  plot_printf(on, "$head with points pt 13 ps 1.1 lc rgb '" PLOT_VERMILION "' title 'head'\n");
}

static void write_history(page *on, const gate_change *finding, double typical_noise) {
  history self = {.finding = finding, .unit = 1};
  change_words words;
  if (on->error.code || !describe_change(on->gate, finding, &words, &on->error) ||
      !read_values(on, &self, &words.row)) {
    return;
  }
  if (is_time(&self)) trend_find_steps_in_times(&self.line, typical_noise);
  if (!is_time(&self)) trend_find_exact_steps(&self.line);
  const result *row = &words.row;
  char text[600];
  TEXT_SET(text, "%s, %s%son %s", row->name, row->kernel, *row->kernel ? " " : "",
           describe_device(&row->device));
  plot_begin(on, text, row->device.simulated, PLOT_WIDTH, HEIGHT);
  draw(on, &self);
  /* The reason for a failure is with the finding. */
  TEXT_SET(text, "%s: %.*s.", words.kind, (int)strcspn(words.detail, ":"), words.detail);
  name_steps(on, &self, text, sizeof text);
  plot_end(on, text);
}

void histories_link(page *self, const gate_change *finding) {
  const int place = past_find_drawn(self->past, finding);
  if (place >= 0) page_printf(self, " <a class=more href=#history-%d>History</a>", place + 1);
}

void histories_write(page *self) {
  const report_past *past = self->past;
  if (!past->drawn_count) return;
  const int findings = self->gate->role_counts[ROLE_FINDING];
  const int causes = self->gate->cause_count;
  const int in_sight = findings <= IN_SIGHT ? findings : causes < IN_SIGHT ? causes : IN_SIGHT;
  page_printf(self, "<p class=lead>Only the runs that lead to the head are drawn, oldest first.");
  if (in_sight < findings) page_printf(self, " The other findings' plots open from their links.");
  if (past->drawn_count < findings) {
    page_printf(self, " %d of the %d findings have one.", past->drawn_count, findings);
  }
  page_printf(self, "</p><div class=figures>");
  const double noise = trend_typical_noise(past);
  for (int i = 0; i < past->drawn_count; i++) {
    page_printf(self, "<div id=history-%d class='history%s'>", i + 1,
                i < in_sight ? "" : " closed");
    write_history(self, past->drawn[i], noise);
    page_printf(self, "</div>");
  }
  page_printf(self, "</div>");
}
