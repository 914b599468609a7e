#include "harness/history/report/past/past.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/history/gate/stats/steps.h"
#include "harness/history/report/past/lineage.h"

enum { MAX_RESULTS = 2000000 };

typedef struct {
  report_past *self;
  int run;
  bool out_of_memory;
} scan;

static double digest(const store_figures *figures) {
  double sum = 0;
  for (int i = 0; i < FIGURE_COUNT; i++) sum += log(2 + (double)figures->values[i]);
  return sum;
}

static double value_of(past_series *series, const store_figures *figures) {
  const bool timed = figures->time_us > 0;
  if (figures->status != STATUS_PASS) return NAN;
  if (!series->has_value) {
    series->has_value = true;
    series->timed = timed;
    series->mode = figures->mode;
  }
  if (timed != series->timed || figures->mode != series->mode) return NAN;
  return timed ? log(figures->time_us) : digest(figures);
}

static void visit(const store_figures *figures, void *data) {
  scan *state = data;
  report_past *self = state->self;
  const int64_t id = figures->address.series_id;
  if (id < 0 || id >= self->series_count) return;
  past_series *series = &self->series[id];
  if (series->count == STEPS_MAX_RUNS) return;
  if (self->result_count >= MAX_RESULTS && !series->has_finding) return;
  if (series->oldest && self->results[series->oldest - 1].run == state->run)
    return; /* a like card */
  past_result *added = ARRAY_PUSH(self->results, self->result_count);
  state->out_of_memory |= !added;
  if (!added) return;
  *added = (past_result){value_of(series, figures), figures->address.position, state->run,
                         series->oldest};
  series->oldest = self->result_count;
  series->count++;
}

int past_find_drawn(const report_past *self, const gate_change *finding) {
  for (int i = 0; i < self->drawn_count; i++) {
    if (self->drawn[i] == finding) return i;
  }
  return -1;
}

static void offer(report_past *self, const gate_change *finding) {
  self->series[finding->address.series_id].has_finding = true;
  if (self->drawn_count == PAST_MAX_HISTORIES || past_find_drawn(self, finding) >= 0) return;
  self->drawn[self->drawn_count++] = finding;
}

bool past_read(const gate_outcome *gate, report_past *self, diagnostic *error) {
  const gate_sides *sides = &gate->sides;
  *self = (report_past){0};
  if (!sides->head.count) return true;
  self->series = calloc(sides->catalog.last_series_id + 1, sizeof *self->series);
  if (!self->series) return out_of_memory(error);
  self->series_count = sides->catalog.last_series_id + 1;
  for (int i = 0; i < gate->cause_count; i++) offer(self, &gate->changes[gate->causes[i].example]);
  for (int i = 0; i < gate->role_counts[ROLE_FINDING]; i++) offer(self, &gate->changes[i]);
  if (!lineage_find(sides, &self->line, error)) return false;
  /* Without a finding, only steps are sought, and those take two runs before the head. */
  if (!self->drawn_count && self->line.first_current < 2) return true;
  scan state = {.self = self};
  for (state.run = self->line.count - 1; state.run >= 0; state.run--) {
    const int64_t id = self->line.runs[state.run]->about.id;
    if (!store_each_figures(sides->db, id, true, visit, &state, error)) return false;
  }
  return !state.out_of_memory || out_of_memory(error);
}

void past_free(report_past *self) {
  free(self->line.runs);
  free(self->results);
  free(self->series);
}

void past_name_run(const report_past *self, int run, char *text, size_t size) {
  const store_run *about = &self->line.runs[run]->about;
  char commit[8];
  char label[20];
  TEXT_SET(commit, "%s", about->commit ?: "");
  TEXT_SET(label, "%s", about->label ?: "");
  const store_run *first = &self->line.runs[0]->about;
  const store_run *last = &self->line.runs[self->line.count - 1]->about;
  const bool one_commit = store_same_text(first->commit, last->commit);
  if (*commit && !(one_commit && *label)) {
    text_append(text, size, "%s%s", commit, about->dirty ? "+" : "");
  } else if (*label) {
    text_append(text, size, "%s", label);
  } else {
    text_append(text, size, "run %ld", about->id);
  }
}
