/* nvbench's JSON, version 1. Each state on each device is a case. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/exchange/row.h"
#include "harness/history/exchange/tools/tools.h"

/* The element of `array` whose `key` reads as `value`, or NULL. */
static json_object *find_by(json_object *array, const char *key, const char *value) {
  if (!value || !json_object_is_type(array, json_type_array)) return NULL;
  for (size_t i = 0; i < json_object_array_length(array); i++) {
    json_object *item = json_object_array_get_idx(array, i);
    const char *text = json_get_text(item, key);
    if (text && strcmp(text, value) == 0) return item;
  }
  return NULL;
}

/* 0 unless it is there and positive. Values are written as strings, "inf" among them. */
static double summary_value(json_object *state, const char *prefix, const char *statistic) {
  char tag[64];
  TEXT_SET(tag, "%s/%s", prefix, statistic);
  json_object *data = json_get(find_by(json_get(state, "summaries"), "tag", tag), "data");
  const char *text = json_get_text(find_by(data, "name", "value"), "value");
  double value = 0;
  return text && text_to_real(text, &value) && value > 0 ? value : 0;
}

/* nvbench gives bytes over the mean time. A row keeps the bytes, and shows them over its own. */
static void read_bandwidth(json_object *state, const char *time, const char *bandwidth,
                           result *row) {
  const double rate = summary_value(state, bandwidth, "bytes_per_second");
  const double mean = summary_value(state, time, "mean");
  const double bytes = round(rate * (mean > 0 ? mean : row->timing.median_us / 1e6));
  if (!isnormal(bytes)) return;
  row->bytes = bytes;
  const double peak_gbps = round(rate / summary_value(state, bandwidth, "utilization")) / 1e9;
  if (!isnormal(peak_gbps)) return;
  row->timing.peak_gbps = peak_gbps;
  row->timing.roofline_share = bytes / row->timing.median_us / 1e3 / peak_gbps;
}

static void read_time(json_object *state, result *row) {
  static const struct {
    const char *prefix;
    const char *bandwidth;
    const char *mode;
  } measures[] = {{"nv/cold/time/gpu", "nv/cold/bw/global", "cold"},
                  {"nv/batch/time/gpu", "nv/batch/bw/global", "batch"},
                  {"nv/cpu_only/time/cpu", "nv/cpu_only/bw/global", "cpu"}};
  for (int i = 0; i < COUNT_OF(measures); i++) {
    double seconds = summary_value(state, measures[i].prefix, "median");
    if (seconds == 0) seconds = summary_value(state, measures[i].prefix, "mean");
    if (seconds == 0 || !isfinite(seconds * 1e6)) continue;
    row->timing.median_us = seconds * 1e6;
    row->timing.noise = summary_value(state, measures[i].prefix, "stdev/relative");
    TEXT_SET(row->timing.mode, "%s", measures[i].mode);
    read_bandwidth(state, measures[i].prefix, measures[i].bandwidth, row);
    return;
  }
  outcome_set(&row->outcome, STATUS_UNSUPPORTED, FAULT_NONE, "it has no usable time");
}

static bool read_device(json_object *root, json_object *state, result_device *device,
                        diagnostic *error) {
  const char *id = json_get_text(state, "device");
  if (!id) {
    *device = (result_device){.id = "cpu", .name = "CPU"};
    return true;
  }
  json_object *found = find_by(json_get(root, "devices"), "id", id);
  if (!json_get(found, "name")) return bad_input(error, "device %.20s is not in 'devices'", id);
  TEXT_SET(device->id, "gpu:%s", id);
  TEXT_SET(device->name, "%s", json_get_text(found, "name"));
  device->cc = json_object_get_int(json_get(found, "sm_version")) / 10;
  return true;
}

/* Leaves out "Device=N", so that a case keeps its name when the cards are numbered differently. */
static bool start_row(const char *benchmark, const char *state, result *row) {
  if (strncmp(state, "Device=", 7) == 0) state += strcspn(state, " ");
  state += strspn(state, " ");
  char *name = NULL;
  if (asprintf(&name, "%s%s%s", benchmark, *state ? " " : "", state) < 0) return false;
  row_start(row, name);
  free(name);
  return true;
}

static bool add_state(import_source *source, json_object *root, const char *benchmark,
                      json_object *state, diagnostic *error) {
  const char *name = json_get_text(state, "name");
  result row;
  if (!name) return bad_input(error, "unknown layout: a state has no name");
  if (!start_row(benchmark, name, &row)) return out_of_memory(error);
  if (!read_device(root, state, &row.device, error)) return false;
  if (json_object_get_boolean(json_get(state, "is_skipped"))) {
    const char *reason = json_get_text(state, "skip_reason");
    /* nvbench records an exception as a skip. */
    const bool threw = reason && strstr(reason, "Unexpected error") == reason;
    outcome_set(&row.outcome, threw ? STATUS_FAULT : STATUS_UNSUPPORTED, FAULT_NONE, "%s",
                reason ? reason : "no reason given");
  } else {
    read_time(state, &row);
  }
  json_object *argv = json_member(json_get(root, "meta"), "argv", json_type_array);
  const char *program = argv ? json_object_get_string(json_object_array_get_idx(argv, 0)) : NULL;
  const store_run run = {.source = "nvbench", .suite = program ? basename(program) : NULL};
  return (source->run_id || source_begin_run(source, run, error)) &&
         source_add(source, &row, row.outcome.status != STATUS_PASS, error);
}

bool nvbench_read(import_source *source, json_object *root, diagnostic *error) {
  json_object *version = json_get(json_get(json_get(root, "meta"), "version"), "json");
  const char *major = json_get_text(version, "major");
  if (!major || strtod(major, NULL) != 1) {
    return bad_input(error, "unsupported version of nvbench's JSON (%.40s); Headroom reads 1.x",
                     major ? major : "an older layout, with no meta.version");
  }
  json_object *benchmarks = json_get(root, "benchmarks");
  for (size_t i = 0; i < json_object_array_length(benchmarks); i++) {
    json_object *benchmark = json_object_array_get_idx(benchmarks, i);
    json_object *states = json_member(benchmark, "states", json_type_array);
    const char *name = json_get_text(benchmark, "name");
    if (!name || (!states && json_get(benchmark, "states"))) {
      return bad_input(error, "unknown layout: benchmark %zu lacks a name or a list of states",
                       i + 1);
    }
    if (!states || !json_object_array_length(states)) {
      source_note(source, "benchmark %s has no states, and so no case", name);
    }
    for (size_t j = 0; states && j < json_object_array_length(states); j++) {
      if (!add_state(source, root, name, json_object_array_get_idx(states, j), error)) {
        return failed_at(error, "benchmark %s", name);
      }
    }
  }
  return true;
}
