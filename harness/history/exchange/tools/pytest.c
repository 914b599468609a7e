/* pytest-benchmark: its JSON, and the CSV of `pytest-benchmark compare`. Times are in seconds, and
 * already for one call. */
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/exchange/row.h"
#include "harness/history/exchange/tools/records.h"
#include "harness/history/exchange/tools/tools.h"

bool pytest_is_document(json_object *root) {
  json_object *first = json_object_array_get_idx(json_get(root, "benchmarks"), 0);
  return json_get(root, "machine_info") || json_get(first, "stats");
}

bool pytest_is_header(const table_line *header) {
  return table_find(header, "name") >= 0 &&
         (table_find(header, "median") >= 0 || table_find(header, "mean") >= 0);
}

static bool read_stats(json_object *stats, result *row, diagnostic *error) {
  double median = 0, mean = 0, deviation = 0;
  if (!record_figure(stats, "median", &median, error) ||
      !record_figure(stats, "mean", &mean, error) ||
      !record_figure(stats, "stddev", &deviation, error)) {
    return false;
  }
  row->timing.median_us = 1e6 * (record_get(stats, "median") ? median : mean);
  row->timing.noise = mean > 0 ? deviation / mean : 0;
  row_refuse_if_untimed(row);
  return true;
}

/* A coarse timer gives samples of zero, which are no error. The median stands without them. */
static void read_samples(const import_source *source, json_object *stats, result *row) {
  const result_timing summary = row->timing;
  diagnostic why;
  if (!row_read_samples(row, json_get(stats, "data"), 1e6, &why)) {
    source_note(source, "%s: its samples were not read: %s", row->name, why.text);
  }
  row->timing.median_us = summary.median_us;
}

static const char *mode_of(const import_source *source, json_object *benchmark, const char *name) {
  static const char *const wall[] = {"perf_counter", "time", "monotonic", "default_timer", NULL};
  static const char *const cpu[] = {"process_time", "thread_time", "clock", NULL};
  const char *timer = json_get_text(json_get(benchmark, "options"), "timer");
  if (timer && strrchr(timer, '.')) timer = strrchr(timer, '.') + 1;
  if (!timer || text_find(wall, timer) >= 0) return "real";
  if (text_find(cpu, timer) >= 0) return "cpu";
  source_note(source, "%s: unknown timer '%.60s', taken to count seconds", name, timer);
  return "custom";
}

/* py-cpuinfo renamed "brand" in its version 6, and the oldest files have no "cpu". */
static void describe_machine(json_object *machine, result_device *device) {
  json_object *cpu = json_get(machine, "cpu");
  const char *name = record_text(cpu, "brand_raw") ?: record_text(cpu, "brand");
  if (!name || strcmp(name, "unknown") == 0) {
    name = record_text(machine, "processor") ?: record_text(machine, "machine");
  }
  TEXT_SET(device->id, "cpu");
  TEXT_SET(device->name, "%s", name ? name : "CPU");
}

static bool begin_run(import_source *source, json_object *root, diagnostic *error) {
  json_object *machine = json_get(root, "machine_info");
  json_object *checkout = json_get(root, "commit_info");
  const char *commit = record_text(checkout, "id");
  if (commit && !tools_is_commit(commit)) commit = NULL;
  const store_run run = {.source = "pytest-benchmark",
                         .suite = "pytest",
                         .host = record_text(machine, "node"),
                         .commit = commit,
                         .dirty = commit && record_is_true(checkout, "dirty")};
  return source->run_id || source_begin_run(source, run, error);
}

bool pytest_read(import_source *source, json_object *root, diagnostic *error) {
  json_object *benchmarks = json_get(root, "benchmarks");
  for (size_t i = 0; i < json_object_array_length(benchmarks); i++) {
    json_object *benchmark = json_object_array_get_idx(benchmarks, i);
    json_object *stats = json_member(benchmark, "stats", json_type_object);
    const char *name = record_text(benchmark, "fullname") ?: record_text(benchmark, "name");
    if (!name || !(record_get(stats, "median") || record_get(stats, "mean"))) {
      return bad_input(error, "unknown layout: benchmark %zu lacks a name or stats.median", i + 1);
    }
    result row;
    row_start(&row, name);
    describe_machine(json_get(root, "machine_info"), &row.device);
    if (!read_stats(stats, &row, error)) return failed_at(error, "benchmark %s", row.name);
    if (row.outcome.status == STATUS_PASS) {
      read_samples(source, stats, &row);
      TEXT_SET(row.timing.mode, "%s", mode_of(source, benchmark, row.name));
    }
    if (!begin_run(source, root, error) ||
        !source_add(source, &row, row.outcome.status != STATUS_PASS, error)) {
      return false;
    }
  }
  return true;
}

static bool add_csv_row(import_source *source, json_object *record, json_object *seen,
                        diagnostic *error) {
  const char *name = record_text(record, "name");
  /* Only a test's name shows that the columns are pytest's, and so in seconds. */
  if (!name || !strstr(name, "::")) {
    return bad_input(error, "unknown unit: outside pytest's CSV, give the time as 'time_us'");
  }
  if (json_get(seen, name)) {
    return bad_input(error, "%.200s is here twice, from several runs; import their JSON files",
                     name);
  }
  json_set_bool(seen, name, true);
  result row;
  row_start(&row, name);
  describe_machine(NULL, &row.device);
  if (!read_stats(record, &row, error) || !begin_run(source, NULL, error)) return false;
  if (row.outcome.status == STATUS_PASS) TEXT_SET(row.timing.mode, "real");
  return source_add(source, &row, row.outcome.status != STATUS_PASS, error);
}

static void note_unread_columns(import_source *source, json_object *record) {
  static const char *const known[] = {"",       "name",       "min", "max",      "mean",
                                      "stddev", "median",     "iqr", "outliers", "ops",
                                      "rounds", "iterations", NULL};
  json_object_object_foreach(record, column, value) {
    if (!value || text_find(known, column) >= 0 || strncasecmp(column, "param", 5) == 0) continue;
    source_note_unread(source, "column", column);
  }
}

bool pytest_read_csv(import_source *source, json_object *records, diagnostic *error) {
  json_object *seen = json_object_new_object();
  bool ok = true;
  for (size_t i = 0; ok && i < json_object_array_length(records); i++) {
    json_object *record = json_object_array_get_idx(records, i);
    ok = add_csv_row(source, record, seen, error) ||
         source_failed_at(source, record_line(record), error);
    if (ok && i == 0) note_unread_columns(source, record);
  }
  json_object_put(seen);
  if (ok) source_note(source, "it names no CPU, so its cases are on the device 'CPU'");
  return ok;
}
