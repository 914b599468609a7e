#include "harness/history/report/survey.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/history/gate/stats/steps.h"

/* These bound the time and the memory. Failures have room of their own. */
enum { MAX_POINTS = 200000, MAX_FAILING_POINTS = 50000, MAX_PAST = 2000000 };

typedef struct {
  survey *self;
  int run;
  bool run_is_shown;
  bool out_of_memory;
} scan;

static void add_point(scan *state, const store_figures *figures) {
  survey *self = state->self;
  const int device = store_find_device(&self->catalog, figures->device_id);
  const int room = MAX_POINTS + (result_is_finding(figures->status) ? MAX_FAILING_POINTS : 0);
  if (self->point_count >= room || device < 0) {
    self->omitted++;
    return;
  }
  report_point *point = ARRAY_PUSH(self->points, self->point_count);
  state->out_of_memory |= !point;
  if (!point) return;
  point->address = figures->address;
  point->run = state->run;
  point->device = &self->catalog.devices[self->catalog.devices[device].model].identity;
}

static double digest(const store_figures *figures) {
  double sum = 0;
  for (int i = 0; i < FIGURE_COUNT; i++) sum += log(2 + (double)figures->values[i]);
  return sum;
}

static void add_past(scan *state, series_past *series, const store_figures *figures) {
  survey *self = state->self;
  const bool timed = figures->time_us > 0;
  if (!timed && figures->values[COUNTER_INSTRUCTIONS] < 0) return;
  if (!series->count) {
    series->timed = timed;
    series->mode = figures->mode;
  }
  if (timed != series->timed || figures->mode != series->mode) return;
  if (series->count == STEPS_MAX_RUNS || self->past_count == MAX_PAST) return;
  if (series->oldest && self->past[series->oldest - 1].run == state->run) return; /* a like card */
  past_result *added = ARRAY_PUSH(self->past, self->past_count);
  state->out_of_memory |= !added;
  if (!added) return;
  *added = (past_result){timed ? log(figures->time_us) : digest(figures), figures->address.position,
                         state->run, series->oldest};
  series->oldest = self->past_count;
  series->count++;
}

static void visit(const store_figures *figures, void *data) {
  scan *state = data;
  const int64_t id = figures->address.series_id;
  if (id < 0 || id > state->self->catalog.last_series_id) return;
  series_past *series = &state->self->series[id];
  /* Like cards in one run share a series, and each has its say. */
  if (state->run_is_shown && (!series->shown_run || series->shown_run == state->run + 1)) {
    series->shown_run = state->run + 1;
    add_point(state, figures);
  }
  if (figures->status == STATUS_PASS) add_past(state, series, figures);
}

static const char *intern(survey *self, const char *text) {
  if (!json_get(self->texts, text)) {
    json_object_object_add(self->texts, text, json_object_new_string(text));
  }
  const char *kept = json_get_text(self->texts, text);
  return kept ? kept : "";
}

static void read_axes(survey *self, const result *row, report_point *point) {
  static const char *const heads_axes[][2] = {{"kv_heads", "KV heads"},
                                              {"key_heads", "key heads"},
                                              {"groups", "groups"},
                                              {"heads", "heads"}};
  json_object *axes = *row->op ? json_tokener_parse(row->case_json) : NULL;
  point->head_dim = json_object_get_int(json_get(axes, "head_dim"));
  point->heads_axis = "";
  for (int i = 0; i < COUNT_OF(heads_axes) && point->heads <= 0; i++) {
    point->heads = json_object_get_int(json_get(axes, heads_axes[i][0]));
    point->heads_axis = heads_axes[i][1];
  }
  json_object *length = json_get(axes, "topk") ?: json_get(axes, "kv_len");
  point->length = json_object_get_double(length ? length : json_get(axes, "seq_len"));

  const char *dtype = json_get_text(axes, "dtype");
  const char *kv_dtype = json_get_text(axes, "kv_dtype");
  char text[160];
  TEXT_SET(text, "%s %s", row->kernel, dtype ? dtype : "");
  point->flavour = intern(self, text);
  TEXT_SET(text, "%s", dtype ? dtype : "");
  if (kv_dtype && strcmp(kv_dtype, text) != 0) TEXT_APPEND(text, ", %s cache", kv_dtype);
  if (json_object_get_boolean(json_get(axes, "causal"))) TEXT_APPEND(text, " causal");
  point->variant = intern(self, text);
  json_object_put(axes);
}

static bool fill_point(survey *self, report_point *point, diagnostic *error) {
  result row;
  if (!store_read_result(self->db, point->address, &row, error)) return false;
  point->status = row.outcome.status;
  point->case_hash = text_hash((uintptr_t)point->device, row.key, strlen(row.key));
  point->op = intern(self, row.op);
  if (!json_get(self->op_ranks, row.op)) {
    json_set_integer(self->op_ranks, row.op, json_object_object_length(self->op_ranks));
  }
  point->op_rank = json_object_get_int(json_get(self->op_ranks, row.op));
  point->kernel = intern(self, row.kernel);
  point->mode = intern(self, row.timing.mode);
  point->shared_bytes = row.resources.shared_bytes;
  point->shared_limit = row.resources.shared_limit;
  point->error_over_tolerance = row.error_over_tolerance;
  point->time_us = row.timing.median_us;
  point->flops = row.flops;
  point->bytes = row.bytes;
  point->peak_tflops = (float)row.timing.peak_tflops;
  point->peak_gbps = (float)row.timing.peak_gbps;
  read_axes(self, &row, point);
  return true;
}

static int by_case_newest_first(const void *a, const void *b) {
  const report_point *left = a;
  const report_point *right = b;
  if (left->case_hash != right->case_hash) return left->case_hash < right->case_hash ? -1 : 1;
  return right->run - left->run;
}

/* A refusal speaks for its whole case, so it ends what came before, and what comes after ends it.
 */
static void drop_superseded(survey *self) {
  if (!self->point_count) return;
  qsort(self->points, self->point_count, sizeof *self->points, by_case_newest_first);
  report_point newest = self->points[0];
  int kept = 0;
  for (int i = 0; i < self->point_count; i++) {
    const report_point *point = &self->points[i];
    if (point->case_hash != newest.case_hash) newest = *point;
    const bool refuses_all = result_is_refusal(newest.status) && !*newest.kernel;
    if (point->run < newest.run && (refuses_all || result_is_refusal(point->status))) continue;
    self->points[kept++] = *point;
  }
  self->point_count = kept;
}

static bool scan_runs(survey *self, const run_set *shown, diagnostic *error) {
  scan state = {.self = self};
  for (state.run = self->catalog.run_count - 1; state.run >= 0; state.run--) {
    const store_entry *run = &self->catalog.runs[state.run];
    state.run_is_shown = !shown->count || runs_contain(shown, run);
    if (!store_each_figures(self->db, run->about.id, true, visit, &state, error)) return false;
  }
  if (state.out_of_memory) return out_of_memory(error);
  for (int i = 0; i < self->point_count; i++) {
    if (!fill_point(self, &self->points[i], error)) return false;
  }
  drop_superseded(self);
  return true;
}

bool survey_read(const char *db_path, const char *head, survey *self, diagnostic *error) {
  *self = (survey){.db = store_open(db_path, STORE_READ, error),
                   .texts = json_object_new_object(),
                   .op_ranks = json_object_new_object()};
  if (!self->db || !store_read_catalog(self->db, &self->catalog, error)) return false;
  self->series = calloc(self->catalog.last_series_id + 1, sizeof *self->series);
  if (!self->series || !self->texts || !self->op_ranks) return out_of_memory(error);
  run_set shown = {0};
  const bool ok =
      (!head || runs_named(&self->catalog, head, &shown, error)) && scan_runs(self, &shown, error);
  free(shown.runs);
  return ok;
}

void survey_free(survey *self) {
  free(self->points);
  free(self->past);
  free(self->series);
  json_object_put(self->texts);
  json_object_put(self->op_ranks);
  store_free_catalog(&self->catalog);
  store_close(self->db);
}
