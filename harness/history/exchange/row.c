#include "harness/history/exchange/row.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/stats.h"
#include "harness/base/text.h"
#include "harness/result/fields.h"
#include "harness/result/list.h"

/* Names that are too long end in a hash, so that they stay distinct, if a readable start is left.
 */
static void set_name(char *field, size_t size, const char *name) {
  enum { HASH_BYTES = 18, READABLE_BYTES = 8 };
  const size_t length = strlen(name);
  *field = '\0';
  const bool hashed = length >= size && size > HASH_BYTES + READABLE_BYTES;
  text_append(field, hashed ? size - HASH_BYTES : size, "%s", name);
  if (!hashed) return;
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
  COPY_TEXT(object, "op", row->op);
  row->position = get_integer(object, "position", -1, INT64_MAX / 2, error);
}

static void read_device(json_object *object, result_device *device, diagnostic *error) {
  if (!json_get(object, "device_name")) COPY_TEXT(object, "device", device->name);
  const double cc = get_real(object, "cc", 0, error);
  if (cc >= 50) diagnostic_set(error, EXIT_BAD_INPUT, "'cc' is %g; write it like \"8.6\"", cc);
  device->cc = (int32_t)lround(fmin(cc, 50) * 10);
  device->simulated = get_bool(object, "simulated", error) || strncmp(device->id, "sim:", 4) == 0;
}

static void copy_list(json_object *object, const char *key, char *list, size_t size,
                      diagnostic *error) {
  json_object *items = get_typed(object, key, json_type_array, error);
  for (size_t i = 0; items && i < json_object_array_length(items); i++) {
    json_object *item = json_object_array_get_idx(items, i);
    if (!json_object_is_type(item, json_type_string)) {
      diagnostic_set(error, EXIT_BAD_INPUT, "'%s' must be an array of texts", key);
      return;
    }
    if (!result_list_add(list, size, json_object_get_string(item))) return;
  }
}

/* Reads the fields that are text, numbers or lists. One that is left out keeps its value. */
static void read_plain_fields(json_object *object, result *row, diagnostic *error) {
  result_begin_figures(row);
  for (int i = 0; i < result_field_count; i++) {
    const result_field *field = &result_fields[i];
    json_object *owner =
        field->group ? get_typed(object, field->group, json_type_object, error) : object;
    if (!field->key || !json_get(owner, field->key)) continue;
    void *place = field_place(field, row);
    if (field->type == FIELD_TEXT) {
      copy_text(owner, field->key, place, field->size, error);
    } else if (field->type == FIELD_LIST) {
      copy_list(owner, field->key, place, field->size, error);
    } else if (field->type == FIELD_REAL) {
      *(double *)place = get_real(owner, field->key, *(double *)place, error);
    } else if (field->type == FIELD_INT32 || field->type == FIELD_INT64) {
      const int64_t limit = field->type == FIELD_INT32 ? INT32_MAX : INT64_MAX;
      field_set_integer(field, row,
                        get_integer(owner, field->key, field_integer(field, row), limit, error));
    }
  }
  row->resources.known = json_get(object, "resources") != NULL;
  result_end_figures(row);
}

static void check_timing(result *row, diagnostic *error) {
  if (row->timing.median_us <= 0) return;
  if (!*row->timing.mode) TEXT_SET(row->timing.mode, "cold");
  if (row->device.simulated)
    diagnostic_set(error, EXIT_BAD_INPUT, "a simulated result cannot have a time");
}

/* With no status, a fault or too large an error says what it is. */
static void read_outcome(json_object *object, result *row, diagnostic *error) {
  result_outcome *outcome = &row->outcome;
  outcome->status = get_choice(object, "status", result_status_names, error);
  outcome->fault = get_choice(object, "fault", result_fault_names, error);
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
  /* The samples give a time and a noise, unless the row has its own. */
  row_read_samples(row, get_typed(object, "samples_us", json_type_array, error), 1, error);
  read_plain_fields(object, row, error);
  read_device(object, &row->device, error);
  read_outcome(object, row, error);
  check_timing(row, error);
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
