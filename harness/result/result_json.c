#include "harness/result/result_json.h"

#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/result/fields.h"
#include "harness/result/list.h"

static bool has_group(const result *row, const char *group) {
  if (strcmp(group, "resources") == 0) return row->resources.known;
  if (strcmp(group, "counters") == 0) return row->counters.known;
  return row->timing.median_us > 0;
}

static void set_real(json_object *object, const result_field *field, double value) {
  json_set_real(object, field->key, field->null == NULL_IF_ZERO && !(value > 0) ? NAN : value);
}

static void set_integer(json_object *object, const result_field *field, const result *row) {
  if (field->null == NULL_IF_NO_CACHE && !row->kv_heads_per_rank) return;
  const bool gives_zero = field->null == NULL_IN_SQL_IF_ZERO || field->null == NULL_IF_NO_CACHE;
  if (gives_zero || !field_is_null(field, row)) {
    json_set_integer(object, field->key, field_integer(field, row));
  } else {
    json_object_object_add(object, field->key, NULL);
  }
}

static void set_cc(json_object *object, const char *key, int cc) {
  char text[16] = "";
  if (cc) TEXT_SET(text, "%d.%d", cc / 10, cc % 10);
  json_set_text(object, key, text);
}

static void set_field(json_object *object, const result_field *field, const result *row) {
  const char *key = field->key;
  const void *value = field_value(field, row);
  switch (field->type) {
    case FIELD_TEXT: json_set_text(object, key, value); break;
    case FIELD_INT32:
    case FIELD_INT64: set_integer(object, field, row); break;
    case FIELD_REAL: set_real(object, field, *(const double *)value); break;
    case FIELD_DERIVED: set_real(object, field, field->derive(row)); break;
    case FIELD_BOOLEAN: json_set_bool(object, key, *(const bool *)value); break;
    case FIELD_STATUS: json_set_text(object, key, result_status_names[row->outcome.status]); break;
    case FIELD_FAULT: json_set_text(object, key, result_fault_names[row->outcome.fault]); break;
    case FIELD_CC: set_cc(object, key, *(const int32_t *)value); break;
    case FIELD_AXES: json_object_object_add(object, key, json_tokener_parse(value)); break;
    case FIELD_LIST: json_object_object_add(object, key, result_list_read(value)); break;
    case FIELD_SAMPLES: break;
  }
}

/* The object that holds the field; a group that the row lacks is null. */
static json_object *owner_of(json_object *object, const result_field *field, const result *row) {
  json_object *group = object;
  if (field->group && !json_object_object_get_ex(object, field->group, &group)) {
    group = has_group(row, field->group) ? json_object_new_object() : NULL;
    json_object_object_add(object, field->group, group);
  }
  return group;
}

json_object *result_to_json(const result *row) {
  json_object *object = json_object_new_object();
  for (int i = 0; i < result_field_count; i++) {
    const result_field *field = &result_fields[i];
    json_object *owner = field->key ? owner_of(object, field, row) : NULL;
    if (owner) set_field(owner, field, row);
  }
  return object;
}

json_object *result_samples_to_json(const result_timing *timing) {
  json_object *array = timing->sample_count ? json_object_new_array() : NULL;
  for (int i = 0; i < timing->sample_count; i++) {
    char digits[TEXT_FLOAT_BYTES];
    text_from_float(digits, timing->samples_us[i]);
    json_object_array_add(array, json_object_new_double_s(timing->samples_us[i], digits));
  }
  return array;
}
