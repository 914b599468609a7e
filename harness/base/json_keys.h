/* Of two members with one key, json-c keeps the last and drops the first without a word. */
#ifndef HARNESS_BASE_JSON_KEYS_H
#define HARNESS_BASE_JSON_KEYS_H

#include "harness/base/json.h"

/* As json_parse, but an object that has a key twice is an error. */
json_object *json_parse_unique(const char *name, const char *text, size_t bytes, diagnostic *error);

/* The same check of text that has been parsed. On failure, `line` is where the key is repeated. */
bool json_keys_are_unique(const char *text, size_t bytes, int *line, diagnostic *error);

#endif
