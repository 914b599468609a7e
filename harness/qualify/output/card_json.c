/* A card's record as JSON, which is also how the database holds it. */
#include <math.h>
#include <stddef.h>

#include "harness/base/text.h"
#include "harness/qualify/card.h"

typedef struct {
  const char *key;
  size_t offset;
  size_t text_bytes; /* 0 for a double */
} card_field;

#define TEXT_FIELD(key, member) \
  { key, offsetof(card, member), sizeof((card *)0)->member }
#define REAL_FIELD(key, member) \
  { key, offsetof(card, member), 0 }

static const card_field fields[] = {
    TEXT_FIELD("uuid", identity.uuid),
    TEXT_FIELD("model", identity.name),
    TEXT_FIELD("host", host),
    TEXT_FIELD("device", identity.id),
    TEXT_FIELD("bus_id", bus_id),
    TEXT_FIELD("serial", serial),
    TEXT_FIELD("vbios", vbios),
    TEXT_FIELD("driver", identity.driver),
    REAL_FIELD("multiprocessors", multiprocessors),
    REAL_FIELD("memory_gib", memory_gib),
    REAL_FIELD("power_limit_watts", power_limit),
    REAL_FIELD("default_power_limit_watts", default_power_limit),
    TEXT_FIELD("level", level),
    TEXT_FIELD("started_at", started_at),
    REAL_FIELD("seconds", seconds),
    REAL_FIELD("load_start", load_start),
    REAL_FIELD("load_end", load_end),
};

static const char *const trace_names[TRACE_COUNT] = {"tflops", "mhz", "celsius", "watts",
                                                     "throttled"};

static json_object *check_to_json(const check *found, check_id id) {
  json_object *object = json_object_new_object();
  json_set_text(object, "status", check_status_names[found->status]);
  json_set_real(object, "figure", found->figure);
  json_set_text(object, "unit", check_kinds[id].unit);
  json_set_real(object, check_has_floor(id) ? "floor" : "ceiling", found->limit);
  json_set_text(object, "source", found->source);
  json_set_text(object, "detail", found->detail);
  return object;
}

static json_object *short_number(double value, const char *format) {
  char digits[32];
  TEXT_SET(digits, format, value);
  return json_object_new_double_s(value, digits);
}

static json_object *trace_to_json(const trace *line) {
  json_object *points = json_object_new_array();
  for (int i = 0; i < line->count; i++) {
    json_object *pair = json_object_new_array();
    json_object_array_add(pair, short_number(line->points[i].seconds, "%.3f"));
    json_object_array_add(pair, short_number(line->points[i].value, "%.4g"));
    json_object_array_add(points, pair);
  }
  return points;
}

json_object *card_to_json(const card *self) {
  json_object *object = json_object_new_object();
  json_set_text(object, "verdict", card_verdict_names[card_verdict_of(self)]);
  json_set_bool(object, "simulated", self->identity.simulated);
  json_set_bool(object, "synthetic", self->synthetic);
  for (const card_field *field = fields; field < fields + COUNT_OF(fields); field++) {
    const void *member = (const char *)self + field->offset;
    if (field->text_bytes) {
      json_set_text(object, field->key, member);
    } else {
      json_set_real(object, field->key, *(const double *)member);
    }
  }
  json_object *checks = json_object_new_object(), *traces = json_object_new_object();
  for (int id = 0; id < CHECK_COUNT; id++) {
    json_object_object_add(checks, check_kinds[id].name, check_to_json(&self->checks[id], id));
  }
  for (int i = 0; i < TRACE_COUNT; i++) {
    json_object_object_add(traces, trace_names[i], trace_to_json(&self->traces[i]));
  }
  json_object_object_add(object, "checks", checks);
  json_object_object_add(object, "traces", traces);
  return object;
}

static double number_of(json_object *value) {
  const bool numeric =
      json_object_is_type(value, json_type_double) || json_object_is_type(value, json_type_int);
  return numeric && fabs(json_object_get_double(value)) < 1e30 ? json_object_get_double(value)
                                                               : NAN;
}

static const char *text_of(json_object *object, const char *key) {
  const char *text = json_get_text(object, key);
  return text ? text : "";
}

static void check_from_json(json_object *object, check_id id, check *found) {
  const int status = text_find(check_status_names, text_of(object, "status"));
  if (status < 0) {
    check_set(found, CHECK_SKIPPED, "the record has no result for it");
    return;
  }
  check_set(found, status, "%s", text_of(object, "detail"));
  found->figure = number_of(json_get(object, "figure"));
  check_limit(found, number_of(json_get(object, check_has_floor(id) ? "floor" : "ceiling")),
              text_of(object, "source"));
}

static void trace_from_json(json_object *points, trace *line) {
  for (size_t i = 0; points && i < json_object_array_length(points); i++) {
    json_object *pair = json_object_array_get_idx(points, i);
    if (!json_object_is_type(pair, json_type_array)) continue;
    const double seconds = number_of(json_object_array_get_idx(pair, 0));
    if (seconds >= 0) trace_add(line, seconds, number_of(json_object_array_get_idx(pair, 1)));
  }
}

void card_from_json(json_object *object, card *self) {
  card_init(self);
  self->identity.simulated = json_object_get_boolean(json_get(object, "simulated"));
  self->synthetic = json_object_get_boolean(json_get(object, "synthetic"));
  for (const card_field *field = fields; field < fields + COUNT_OF(fields); field++) {
    void *member = (char *)self + field->offset;
    if (field->text_bytes) {
      text_append(member, field->text_bytes, "%s", text_of(object, field->key));
    } else {
      *(double *)member = number_of(json_get(object, field->key));
    }
  }
  for (int id = 0; id < CHECK_COUNT; id++) {
    check_from_json(json_get(json_get(object, "checks"), check_kinds[id].name), id,
                    &self->checks[id]);
  }
  for (int i = 0; i < TRACE_COUNT; i++) {
    trace_from_json(json_member(json_get(object, "traces"), trace_names[i], json_type_array),
                    &self->traces[i]);
  }
}
