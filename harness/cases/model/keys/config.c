#include "harness/cases/model/keys/config.h"

#include <math.h>
#include <strings.h>

#include "harness/base/text.h"

void config_mark_asked(const config *self, json_object *value) {
  if (value && !lh_table_lookup_entry(self->notes->asked, value))
    lh_table_insert(self->notes->asked, value, NULL);
}

/* It goes on past the first, since configs often give one thing under two names. */
json_object *config_find(const config *self, const char *const *keys, const char **key) {
  json_object *first = NULL;
  for (int i = 0; i < SCOPE_COUNT; i++) {
    for (const char *const *name = keys; *name; name++) {
      json_object *value = json_get(self->scopes[i], *name);
      config_mark_asked(self, value);
      if (!value || first) continue;
      first = value;
      if (key) *key = *name;
    }
  }
  return first;
}

bool config_has(const config *self, const char *key) { return config_find(self, KEYS(key), NULL); }

config config_inside(const config *self, const char *key) {
  json_object *group = config_find(self, KEYS(key), NULL);
  if (group && !json_object_is_type(group, json_type_object)) config_doubt_value(self, key, group);
  return (config){{group}, self->layer, self->notes};
}

json_object *config_value(const config *self, const char *const *keys, const char **key) {
  json_object *value = config_find(self, keys, key);
  return self->layer < list_length(value) ? json_object_array_get_idx(value, self->layer) : value;
}

void config_complain(const config *self, const char *key, json_object *value, const char *wanted) {
  if (!self->notes->failed) {
    diagnostic_set(self->notes->error, EXIT_BAD_INPUT, "\"%s\" is %.100s; it must be %s", key,
                   json_line(value), wanted);
  }
  self->notes->failed = true;
}

void config_doubt(const config *self, const char *key, const char *why) {
  if (!json_get(self->notes->not_understood, key))
    json_set_text(self->notes->not_understood, key, why);
}

void config_doubt_value(const config *self, const char *key, json_object *value) {
  char why[128];
  TEXT_SET(why, "its value %.80s is not known", json_line(value));
  config_doubt(self, key, why);
}

double config_real(const config *self, const char *const *keys) {
  const char *key = NULL;
  json_object *value = config_value(self, keys, &key);
  double number = 0;
  if (!value || strcasecmp(json_object_get_string(value), "auto") == 0) return 0;
  if (text_to_real(json_object_get_string(value), &number) && number >= 0) return number;
  config_complain(self, key, value,
                  list_length(value) ? "a number, or a list with one for each layer"
                                     : "a number, and not negative");
  return 0;
}

double config_size(const config *self, const char *const *keys) {
  const char *key = NULL;
  json_object *value = config_value(self, keys, &key);
  const double number = config_real(self, keys);
  if (number != floor(number)) config_complain(self, key, value, "a whole number");
  return fmin(number, INT32_MAX);
}

bool config_is(const config *self, const char *key, const char *text) {
  json_object *value = config_value(self, KEYS(key), NULL);
  return value && strcasecmp(json_object_get_string(value), text) == 0;
}

bool config_flag(const config *self, const char *key, bool fallback) {
  json_object *value = config_value(self, KEYS(key), NULL);
  if (!value) return fallback;
  const int found = text_find(KEYS("false", "true", "0", "1"), json_object_get_string(value));
  if (found < 0) config_doubt_value(self, key, value);
  return found < 0 ? fallback : found % 2;
}

double config_share(const config *self, double width, double parts, const char *wanted) {
  if (width > 0 && parts > 0 && fmod(width, parts) == 0) return width / parts;
  if (!self->notes->failed) {
    diagnostic_set(
        self->notes->error, EXIT_BAD_INPUT, "it gives no %s, and %s", wanted,
        width > 0 ? "its width does not divide evenly" : "no hidden_size to work that out from");
  }
  self->notes->failed = true;
  return 0;
}
