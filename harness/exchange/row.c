#include "harness/exchange/row.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/stats.h"
#include "harness/base/text.h"

/* Names that are too long end in a hash, so that they stay distinct. */
static void set_name(char *field, size_t size, const char *name) {
  enum { HASH_BYTES = 18 };
  const size_t length = strlen(name);
  *field = '\0';
  text_append(field, length < size ? size : size - HASH_BYTES, "%s", name);
  if (length < size) return;
  text_append(field, size, "~%016" PRIx64, text_hash(TEXT_HASH_START, name, length));
}

void row_start(result *row, const char *name) {
  *row = (result){.position = -1, .case_json = "{}", .error_over_tolerance = NAN};
  set_name(row->name, sizeof row->name, name);
  set_name(row->key, sizeof row->key, name);
}

void row_set_samples(result *row, double *samples_us, int count) {
  result_timing *timing = &row->timing;
  timing->sample_count = count < RESULT_MAX_SAMPLES ? count : RESULT_MAX_SAMPLES;
  for (int i = 0; i < timing->sample_count; i++) timing->samples_us[i] = (float)samples_us[i];
  timing->noise = sqrt(stats_variance(samples_us, count)) / stats_mean(samples_us, count);
  timing->median_us = stats_median(samples_us, count);
}

bool row_read_samples(result *row, json_object *array, double unit_us, diagnostic *error) {
  if (array && !json_object_is_type(array, json_type_array)) {
    return bad_input(error, "the samples are not an array");
  }
  const int count = array ? (int)json_object_array_length(array) : 0;
  if (!count) return true;
  double *samples = calloc(count, sizeof *samples);
  bool ok = samples || out_of_memory(error);
  for (int i = 0; ok && i < count; i++) {
    const char *text = json_object_get_string(json_object_array_get_idx(array, i));
    ok = (text && text_to_real(text, &samples[i]) && samples[i] > 0 && samples[i] < 1e30) ||
         bad_input(error, "sample %d is not a positive number", i + 1);
    samples[i] *= unit_us;
  }
  if (ok) row_set_samples(row, samples, count);
  free(samples);
  return ok;
}

void row_refuse_if_untimed(result *row) {
  if (row->outcome.status != STATUS_PASS || row->timing.median_us > 0) return;
  outcome_set(&row->outcome, STATUS_UNSUPPORTED, FAULT_NONE, "its time is not a positive number");
}

/* Each getter gives a default for a missing or null member, and notes a bad one in `error`. */

static const char *get_text(json_object *object, const char *key, diagnostic *error) {
  json_object *member = json_get(object, key);
  if (json_object_is_type(member, json_type_object) ||
      json_object_is_type(member, json_type_array)) {
    diagnostic_set(error, EXIT_BAD_INPUT, "'%s' must be text", key);
  }
  return json_object_get_string(member);
}

static void copy_text(json_object *object, const char *key, char *field, size_t size,
                      diagnostic *error) {
  const char *text = get_text(object, key, error);
  if (text) set_name(field, size, text);
}
#define COPY_TEXT(object, key, field) copy_text(object, key, field, sizeof(field), error)

static double get_real(json_object *object, const char *key, double fallback, diagnostic *error) {
  const char *text = json_get_text(object, key);
  double value = fallback;
  if (text && !(text_to_real(text, &value) && value >= 0)) {
    diagnostic_set(error, EXIT_BAD_INPUT, "'%s' is %.40s, not a number from 0 up", key, text);
    return fallback;
  }
  return value;
}

static int64_t get_integer(json_object *object, const char *key, int64_t fallback, int64_t limit,
                           diagnostic *error) {
  const char *text = json_get_text(object, key);
  int64_t value = fallback;
  double real = 0; /* data frames write 3 as 3.0 in a column with gaps */
  if (!text || (text_to_integer(text, &value) && value >= 0 && value <= limit)) return value;
  if (text_to_real(text, &real) && real >= 0 && real < (double)limit && real == floor(real)) {
    return (int64_t)real;
  }
  diagnostic_set(error, EXIT_BAD_INPUT, "'%s' is %.40s, not a whole number from 0 to %" PRId64, key,
                 text, limit);
  return fallback;
}

static int get_choice(json_object *object, const char *key, const char *const *names,
                      diagnostic *error) {
  const char *text = get_text(object, key, error);
  const int choice = text ? text_find(names, text) : 0;
  if (choice >= 0) return choice;
  diagnostic_set(error, EXIT_BAD_INPUT, "unknown %s '%.40s'", key, text);
  text_append_suggestion(error->text, sizeof error->text, names + !*names[0], text);
  return 0;
}

static bool get_bool(json_object *object, const char *key, diagnostic *error) {
  return get_choice(object, key, (const char *[]){"false", "true", NULL}, error);
}

static json_object *get_typed(json_object *object, const char *key, json_type type,
                              diagnostic *error) {
  json_object *member = json_member(object, key, type);
  if (!member && json_get(object, key)) {
    diagnostic_set(error, EXIT_BAD_INPUT, "'%s' must be an %s", key, json_type_to_name(type));
  }
  return member;
}

static void read_case(json_object *object, result *row, diagnostic *error) {
  json_object *axes = get_typed(object, "case", json_type_object, error);
  if (axes && strlen(json_line(axes)) >= sizeof row->case_json) {
    diagnostic_set(error, EXIT_BAD_INPUT, "'case' is over %zu bytes", sizeof row->case_json - 1);
  } else if (axes) {
    TEXT_SET(row->case_json, "%s", json_line(axes));
    COPY_TEXT(axes, "op", row->op);
    row->seed = json_object_get_int64(json_get(axes, "seed"));
  }
  COPY_TEXT(object, "key", row->key);
  COPY_TEXT(object, "op", row->op);
  COPY_TEXT(object, "kernel", row->kernel);
  COPY_TEXT(object, "kernel_hash", row->kernel_hash);
  COPY_TEXT(object, "reproducer", row->reproducer);
  row->position = get_integer(object, "position", -1, INT64_MAX / 2, error);
  row->flops = get_real(object, "flops", 0, error);
  row->bytes = get_real(object, "bytes", 0, error);
  row->kv_heads_per_rank = get_integer(object, "kv_heads_per_rank", 0, INT64_MAX, error);
  row->kv_cache_bytes_per_rank =
      get_integer(object, "kv_cache_bytes_per_rank", 0, INT64_MAX, error);
}

static void read_device(json_object *object, result_device *device, diagnostic *error) {
  COPY_TEXT(object, "device", device->id);
  COPY_TEXT(object, "device", device->name);
  COPY_TEXT(object, "device_name", device->name);
  COPY_TEXT(object, "device_uuid", device->uuid);
  COPY_TEXT(object, "driver", device->driver);
  const double cc = get_real(object, "cc", 0, error);
  if (cc >= 50) diagnostic_set(error, EXIT_BAD_INPUT, "'cc' is %g; write it like \"8.6\"", cc);
  device->cc = (int32_t)lround(fmin(cc, 50) * 10);
  device->simulated = get_bool(object, "simulated", error) || strncmp(device->id, "sim:", 4) == 0;
}

static void read_resources(json_object *object, result_resources *resources, diagnostic *error) {
  if (!object) return;
  resources->known = true;
  resources->shared_bytes = get_integer(object, "shared_bytes", -1, INT32_MAX, error);
  resources->shared_limit = get_integer(object, "shared_limit", 0, INT32_MAX, error);
  resources->registers = get_integer(object, "registers", -1, INT32_MAX, error);
  resources->spill_bytes = get_integer(object, "spill_bytes", -1, INT32_MAX, error);
  resources->occupancy = get_real(object, "occupancy", 0, error);
  COPY_TEXT(object, "tile", resources->tile);
  COPY_TEXT(object, "occupancy_bound", resources->occupancy_bound);
}

static void read_counters(json_object *object, result_counters *counters, diagnostic *error) {
  for (int i = 0; object && i < COUNTER_COUNT; i++) {
    counters->values[i] = get_integer(object, result_counter_names[i], -1, INT64_MAX, error);
    counters->known |= counters->values[i] != COUNTER_MISSING;
  }
}

static void read_timing(json_object *object, result *row, diagnostic *error) {
  result_timing *timing = &row->timing;
  row_read_samples(row, get_typed(object, "samples_us", json_type_array, error), 1, error);
  timing->median_us = get_real(object, "time_us", timing->median_us, error);
  if (timing->median_us > 0) TEXT_SET(timing->mode, "cold");
  if (timing->median_us > 0 && row->device.simulated) {
    diagnostic_set(error, EXIT_BAD_INPUT, "a simulated result cannot have a time");
  }
  json_object *more = get_typed(object, "timing", json_type_object, error);
  const char *mode = get_text(more, "mode", error);
  if (mode) TEXT_SET(timing->mode, "%s", mode);
  timing->noise = get_real(more, "noise", timing->noise, error);
  timing->speedup = get_real(more, "speedup", 0, error);
  timing->roofline_share = get_real(more, "roofline_share", 0, error);
  timing->peak_tflops = get_real(more, "peak_tflops", 0, error);
  timing->peak_gbps = get_real(more, "peak_gbps", 0, error);
  timing->clock_mhz = get_integer(more, "clock_mhz", 0, INT32_MAX, error);
  timing->dropped_samples = get_integer(more, "dropped_samples", 0, INT32_MAX, error);
  timing->throttle_reasons = get_integer(more, "throttle_reasons", 0, INT64_MAX, error);
}

/* With no status, a fault or too large an error says what it is. */
static void read_outcome(json_object *object, result *row, diagnostic *error) {
  result_outcome *outcome = &row->outcome;
  outcome->status = get_choice(object, "status", result_status_names, error);
  outcome->fault = get_choice(object, "fault", result_fault_names, error);
  COPY_TEXT(object, "reason", outcome->reason);
  row->error_over_tolerance = get_real(object, "error_over_tolerance", NAN, error);
  if (!json_get(object, "status")) {
    if (row->error_over_tolerance > 1) outcome->status = STATUS_WRONG;
    if (outcome->fault != FAULT_NONE) outcome->status = STATUS_FAULT;
  } else if (!*error->text && outcome->status == STATUS_PASS && outcome->fault != FAULT_NONE) {
    diagnostic_set(error, EXIT_BAD_INPUT, "'fault' is %s, but 'status' is pass",
                   result_fault_names[outcome->fault]);
  }
}

bool row_from_json(json_object *object, result *row, diagnostic *error) {
  *error = (diagnostic){0};
  const char *name = get_text(object, "name", error);
  if (!name) name = get_text(object, "key", error);
  if (!name || !*name) return bad_input(error, "a result needs a 'name'");
  row_start(row, name);
  read_case(object, row, error);
  read_device(object, &row->device, error);
  read_outcome(object, row, error);
  row->judged_share = get_real(object, "judged_share", 0, error);
  read_resources(get_typed(object, "resources", json_type_object, error), &row->resources, error);
  read_counters(get_typed(object, "counters", json_type_object, error), &row->counters, error);
  read_timing(object, row, error);
  if (*error->text) return false;
  return row->timing.median_us > 0 || json_get(object, "status") ||
         row->outcome.status != STATUS_PASS ||
         bad_input(error, "unknown layout: a result needs 'status', 'time_us' or 'samples_us'");
}

static const char *get_time(json_object *object, const char *key, diagnostic *error) {
  const char *text = get_text(object, key, error);
  int end = 0;
  if (text) sscanf(text, "%*4[0-9]-%*2[0-9]-%*2[0-9]%n", &end);
  if (text && end != 10) {
    diagnostic_set(error, EXIT_BAD_INPUT, "'%s' is %.40s; write it like 2026-01-31T12:00:00Z", key,
                   text);
  }
  return text;
}

bool run_from_json(json_object *object, store_run *run, diagnostic *error) {
  if (object && !json_object_is_type(object, json_type_object)) {
    return bad_input(error, "'run' must be an object");
  }
  *error = (diagnostic){0};
  *run = (store_run){
      .uid = get_text(object, "uid", error),
      .started_at = get_time(object, "started_at", error),
      .finished_at = get_time(object, "finished_at", error),
      .label = get_text(object, "label", error),
      .suite = get_text(object, "suite", error),
      .command = get_text(object, "command", error),
      .source = get_text(object, "source", error),
      .commit = get_text(object, "commit", error),
      .dirty = get_bool(object, "dirty", error),
      .host = get_text(object, "host", error),
      .toolkit = get_text(object, "toolkit", error),
      .cases_hash = get_text(object, "cases_hash", error),
      .shard_index = get_integer(object, "shard_index", 1, INT32_MAX, error),
      .shard_count = get_integer(object, "shard_count", 1, INT32_MAX, error),
      .pair_count = get_integer(object, "pair_count", 0, INT64_MAX, error),
  };
  return !*error->text;
}
