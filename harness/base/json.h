/* json-c, with errors that give the line, and shorter calls for building objects. */
#ifndef HARNESS_BASE_JSON_H
#define HARNESS_BASE_JSON_H

#include <json-c/json.h>
#include <stdint.h>

#include "harness/base/diagnostic.h"

/* Both return NULL on failure. `name` is what messages call the text. */
json_object *json_parse(const char *name, const char *text, size_t bytes, diagnostic *error);
json_object *json_read_file(const char *path, size_t limit, diagnostic *error);

/* The member if `object` has it with that type, else NULL. */
json_object *json_member(json_object *object, const char *key, json_type type);

/* The member, of any type, or as text. NULL if it is null or missing, or `object` is no object. */
json_object *json_get(json_object *object, const char *key);
const char *json_get_text(json_object *object, const char *key);

/* NULL and "" become null, as do NaN and the infinities. */
void json_set_text(json_object *object, const char *key, const char *text);
void json_set_real(json_object *object, const char *key, double value);
void json_set_integer(json_object *object, const char *key, int64_t value);
void json_set_bool(json_object *object, const char *key, bool value);
/* Sets an empty array, and returns it for filling. */
json_object *json_add_array(json_object *object, const char *key);

/* One line of valid UTF-8; it lasts as long as the object. */
const char *json_line(json_object *object);

/* Writes the object and a newline to `path`, where "-" is standard output. */
bool json_write_file(const char *path, json_object *object, diagnostic *error);

#endif
