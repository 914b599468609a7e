#include "harness/history/report/survey.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/history/report/past/lineage.h"
#include "harness/history/report/sweep_key.h"

/* These bound the time and the memory. Failures have room of their own. */
enum { MAX_POINTS = 150000, MAX_FAILING_POINTS = 50000 };

typedef struct {
  int age; /* of the run whose results are its points; 0 if it has none */
  bool fails;
} shown_series;

typedef struct {
  survey *self;
  shown_series *series; /* by id */
  int age;
  bool in_head;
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
  point->age = state->age;
  point->device = &self->catalog.devices[self->catalog.devices[device].model].identity;
}

static void visit(const store_figures *figures, void *data) {
  scan *state = data;
  const int64_t id = figures->address.series_id;
  if (id < 0 || id > state->self->catalog.last_series_id) return;
  shown_series *series = &state->series[id];
  const bool fails = result_is_finding(figures->status);
  /* Like cards in one run each have their say. As in the gate, no pass hides a head's failure. */
  if (series->age && series->age != state->age && !(state->in_head && fails && !series->fails))
    return;
  *series = (shown_series){state->age, series->fails || fails};
  add_point(state, figures);
}

const char *survey_intern(survey *self, const char *text) {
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
  point->flavour = survey_intern(self, text);
  TEXT_SET(text, "%s", dtype ? dtype : "");
  if (kv_dtype && strcmp(kv_dtype, text) != 0) TEXT_APPEND(text, ", %s cache", kv_dtype);
  if (json_object_get_boolean(json_get(axes, "causal"))) TEXT_APPEND(text, " causal");
  point->variant = survey_intern(self, text);
  json_object_put(axes);
}

static bool fill_point(survey *self, report_point *point, diagnostic *error) {
  result row;
  if (!store_read_plotted(self->db, point->address, &row, error)) return false;
  point->status = row.outcome.status;
  const ptrdiff_t device = (const char *)point->device - (const char *)self->catalog.devices;
  point->case_hash = text_hash(TEXT_HASH_START + device, row.key, strlen(row.key));
  point->op = survey_intern(self, row.op);
  if (!json_get(self->op_ranks, row.op)) {
    json_set_integer(self->op_ranks, row.op, json_object_object_length(self->op_ranks));
  }
  point->op_rank = json_object_get_int(json_get(self->op_ranks, row.op));
  point->kernel = survey_intern(self, row.kernel);
  point->mode = survey_intern(self, row.timing.mode);
  for (int i = 0; i < FIGURE_COUNT; i++) point->figures[i] = (float)result_figure(&row, i);
  point->shared_limit = row.resources.shared_limit;
  point->error_over_tolerance = row.error_over_tolerance;
  point->time_us = row.timing.median_us;
  point->flops = row.flops;
  point->bytes = row.bytes;
  point->peak_tflops = (float)row.timing.peak_tflops;
  point->peak_gbps = (float)row.timing.peak_gbps;
  read_axes(self, &row, point);
  if (point->time_us > 0 && point->length <= 0 && point->head_dim <= 0) {
    row.key[sweep_stem_length(row.key)] = '\0';
    point->stem = survey_intern(self, row.key);
  }
  return true;
}

static int by_case_newest_first(const void *a, const void *b) {
  const report_point *left = a;
  const report_point *right = b;
  if (left->case_hash != right->case_hash) return left->case_hash < right->case_hash ? -1 : 1;
  return left->age - right->age;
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
    if (point->age > newest.age && (refuses_all || result_is_refusal(point->status))) continue;
    self->points[kept++] = *point;
  }
  self->point_count = kept;
}

typedef enum { PLACE_HEAD, PLACE_REST, PLACE_NONE } run_place;

/* The gate's runs are known by their uids, since it may have copied them. */
static void place_runs(survey *self, const run_set *head, const run_set *named, run_place *places) {
  json_object *uids = json_object_new_object();
  for (int i = 0; i < head->count; i++) json_set_bool(uids, head->runs[i]->about.uid, true);
  json_object *elsewhere = named->count ? NULL : lineage_other_branches(head);
  for (int i = 0; i < self->catalog.run_count; i++) {
    const store_entry *run = &self->catalog.runs[i];
    const bool is_elsewhere = run->about.commit && json_get(elsewhere, run->about.commit);
    const bool is_shown = named->count ? runs_contain(named, run) : !is_elsewhere;
    places[i] = json_get(uids, run->about.uid) ? PLACE_HEAD : is_shown ? PLACE_REST : PLACE_NONE;
    self->other_branch_runs += is_elsewhere && places[i] == PLACE_NONE;
  }
  json_object_put(elsewhere);
  json_object_put(uids);
}

static bool scan_runs(survey *self, const run_set *head, const run_set *named, diagnostic *error) {
  const store_catalog *catalog = &self->catalog;
  scan state = {.self = self, .series = calloc(catalog->last_series_id + 1, sizeof *state.series)};
  run_place *places = calloc(catalog->run_count, sizeof *places);
  bool ok = (state.series && places) || out_of_memory(error);
  if (ok) place_runs(self, head, named, places);
  for (run_place place = PLACE_HEAD; place < PLACE_NONE; place++) {
    state.in_head = place == PLACE_HEAD;
    for (int i = catalog->run_count - 1; ok && i >= 0; i--) {
      if (places[i] != place) continue;
      state.age++;
      ok = store_each_figures(self->db, catalog->runs[i].about.id, false, visit, &state, error);
    }
  }
  free(places);
  free(state.series);
  return ok && (!state.out_of_memory || out_of_memory(error));
}

/* A head that is a file is only in the gate's scratch database. */
static bool open_db(const gate_request *request, const gate_sides *sides, survey *self,
                    run_set *named, diagnostic *error) {
  diagnostic why = {0};
  self->db = store_open(request->db_path, STORE_READ, &why);
  if (self->db && store_read_catalog(self->db, &self->catalog, &why) &&
      (!request->head || runs_named(&self->catalog, request->head, named, &why))) {
    return true;
  }
  if (!request->head || !sides->head.count) {
    *error = why;
    return false;
  }
  store_free_catalog(&self->catalog);
  store_close(self->db);
  self->owns_db = false;
  self->db = sides->db;
  self->catalog = sides->catalog;
  named->count = 0;
  return runs_add(named, sides->head.runs[0], error);
}

bool survey_read(const gate_request *request, const gate_outcome *gate, survey *self,
                 diagnostic *error) {
  *self = (survey){
      .owns_db = true, .texts = json_object_new_object(), .op_ranks = json_object_new_object()};
  if (!self->texts || !self->op_ranks) return out_of_memory(error);
  run_set named = {0};
  bool ok = open_db(request, &gate->sides, self, &named, error) &&
            scan_runs(self, &gate->sides.head, &named, error);
  free(named.runs);
  for (int i = 0; ok && i < self->point_count; i++) ok = fill_point(self, &self->points[i], error);
  if (ok) drop_superseded(self);
  return ok;
}

void survey_free(survey *self) {
  free(self->points);
  json_object_put(self->texts);
  json_object_put(self->op_ranks);
  if (!self->owns_db) return;
  store_free_catalog(&self->catalog);
  store_close(self->db);
}
