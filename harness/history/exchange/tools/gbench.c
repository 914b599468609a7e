/* Google Benchmark's JSON. Repetitions are a case's samples, and real time is its time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/exchange/row.h"
#include "harness/history/exchange/tools/tools.h"

/* Neither the host's name, which differs between a CI's like runners, nor the clock, which varies
 * on one machine, says whether two machines are alike. */
static void describe_machine(json_object *context, result_device *device) {
  const int threads = json_object_get_int(json_get(context, "num_cpus"));
  json_object *caches = json_member(context, "caches", json_type_array);
  const size_t levels = caches ? json_object_array_length(caches) : 0;
  TEXT_SET(device->id, "cpu");
  TEXT_SET(device->name, "CPU");
  if (threads) TEXT_APPEND(device->name, ", %d threads", threads);
  if (!levels) return;
  json_object *size = json_get(json_object_array_get_idx(caches, levels - 1), "size");
  TEXT_APPEND(device->name, ", %.3g MiB cache", json_object_get_double(size) / (1 << 20));
}

/* "median", "BigO" and the like, or NULL for a repetition. Old files say it only in the name. */
static const char *aggregate_of(json_object *entry) {
  static const char *const old_suffixes[] = {"mean", "median", "stddev", "BigO", "RMS", NULL};
  const char *type = json_get_text(entry, "run_type");
  const char *aggregate = json_get_text(entry, "aggregate_name");
  const char *suffix = strrchr(json_get_text(entry, "name"), '_');
  if (type && strcmp(type, "aggregate") != 0) return NULL;
  if (aggregate) return aggregate;
  if (type) return suffix ? suffix + 1 : "";
  return suffix && text_find(old_suffixes, suffix + 1) >= 0 ? suffix + 1 : NULL;
}

static bool file_under_case(json_object *cases, json_object *entry, diagnostic *error) {
  const char *aggregate = aggregate_of(entry);
  if (aggregate && text_find((const char *[]){"mean", "median", NULL}, aggregate) < 0) return true;
  const char *run_name = json_get_text(entry, "run_name");
  char *name = strdup(run_name ? run_name : json_get_text(entry, "name"));
  if (!name) return out_of_memory(error);
  char *suffix = strrchr(name, '_');
  if (aggregate && !run_name && suffix) *suffix = '\0';
  if (!json_get(cases, name)) json_object_object_add(cases, name, json_object_new_array());
  json_object_array_add(json_get(cases, name), json_object_get(entry));
  free(name);
  return true;
}

/* Repetitions may be interleaved, so they are gathered by name first. */
static bool gather(json_object *entries, json_object *cases, diagnostic *error) {
  for (size_t i = 0; i < json_object_array_length(entries); i++) {
    json_object *entry = json_object_array_get_idx(entries, i);
    if (!json_member(entry, "name", json_type_string)) {
      return bad_input(error, "unknown layout: benchmark %zu has no name", i + 1);
    }
    if (!file_under_case(cases, entry, error)) return false;
  }
  return true;
}

/* NaN where the tool wrote a time that cannot be used. */
static bool read_time(json_object *entry, double *time_us, diagnostic *error) {
  static const char *const units[] = {"ns", "us", "ms", "s", NULL};
  const char *unit = json_get_text(entry, "time_unit");
  const int power = unit ? text_find(units, unit) : 0;
  if (power < 0) return bad_input(error, "unknown time_unit '%.20s'", unit);
  json_object *time = NULL;
  if (!json_object_object_get_ex(entry, "real_time", &time)) {
    return bad_input(error, "unknown layout: it has no real_time");
  }
  const char *text = time ? json_object_get_string(time) : "NaN";
  char *end = NULL;
  *time_us = strtod(text, &end) * pow(1000, power) / 1000;
  if (end == text || *end) return bad_input(error, "real_time is '%.40s', not a number", text);
  if (!isfinite(*time_us) || *time_us <= 0) *time_us = NAN;
  return true;
}

static bool read_stop(json_object *entry, result_outcome *outcome) {
  const bool failed = json_object_get_boolean(json_get(entry, "error_occurred"));
  if (!failed && !json_object_get_boolean(json_get(entry, "skipped"))) return false;
  const char *message = json_get_text(entry, failed ? "error_message" : "skip_message");
  outcome_set(outcome, failed ? STATUS_FAULT : STATUS_UNSUPPORTED, FAULT_NONE, "%s",
              message ? message : "no reason given");
  return true;
}

static bool read_case(const import_source *source, json_object *entries, double *samples,
                      result *row, diagnostic *error) {
  int count = 0;
  int unusable = 0;
  double summary = NAN; /* all that a file of aggregates alone offers */
  for (size_t i = 0; i < json_object_array_length(entries); i++) {
    json_object *entry = json_object_array_get_idx(entries, i);
    double time_us = NAN;
    if (read_stop(entry, &row->outcome)) return true;
    if (!read_time(entry, &time_us, error)) return failed_at(error, "benchmark %s", row->name);
    const char *aggregate = aggregate_of(entry);
    unusable += !aggregate && isnan(time_us);
    if (isnan(time_us)) continue;
    if (!aggregate) samples[count++] = time_us;
    if (aggregate && (isnan(summary) || strcmp(aggregate, "median") == 0)) summary = time_us;
  }
  if (!count && isnan(summary)) {
    row_refuse_if_untimed(row);
    return true;
  }
  if (unusable)
    source_note(source, "%s: left out repetitions with no time: %d", row->name, unusable);
  row->timing.median_us = summary;
  if (count) row_set_samples(row, samples, count);
  TEXT_SET(row->timing.mode, "real");
  return true;
}

static bool add_cases(import_source *source, json_object *context, json_object *cases,
                      double *samples, diagnostic *error) {
  const char *program = json_get_text(context, "executable");
  const store_run run = {.source = "google-benchmark",
                         .suite = program ? basename(program) : NULL,
                         .host = json_get_text(context, "host_name")};
  /* The run begins only once a case has been read, so that a foreign file opens no database. */
  struct json_object_iter item;
  json_object_object_foreachC(cases, item) {
    result row;
    row_start(&row, item.key);
    describe_machine(context, &row.device);
    if (!read_case(source, item.val, samples, &row, error) ||
        (!source->run_id && !source_begin_run(source, run, error)) ||
        !source_add(source, &row, row.outcome.status != STATUS_PASS, error)) {
      return false;
    }
  }
  return true;
}

bool gbench_read(import_source *source, json_object *root, diagnostic *error) {
  json_object *entries = json_get(root, "benchmarks");
  json_object *cases = json_object_new_object();
  double *samples = calloc(json_object_array_length(entries) + 1, sizeof *samples);
  const bool ok = (cases && samples ? gather(entries, cases, error) : out_of_memory(error)) &&
                  add_cases(source, json_get(root, "context"), cases, samples, error);
  free(samples);
  json_object_put(cases);
  return ok;
}
