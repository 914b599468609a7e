#include "harness/result/list.h"

#include <ctype.h>
#include <string.h>

#include "harness/base/text.h"

static const char NO_ROOM[] = "and more, for which the row has no room";

json_object *result_list_read(const char *list) {
  json_object *items = *list ? json_tokener_parse(list) : NULL;
  bool valid = json_object_is_type(items, json_type_array);
  for (size_t i = 0; valid && i < json_object_array_length(items); i++)
    valid = json_object_is_type(json_object_array_get_idx(items, i), json_type_string);
  if (valid) return items;
  json_object_put(items);
  items = json_object_new_array();
  if (*list) json_object_array_add(items, json_object_new_string(list)); /* edited by hand */
  return items;
}

const char *result_list_item(json_object *items, size_t index) {
  return json_object_get_string(json_object_array_get_idx(items, index));
}

static bool has(json_object *items, const char *text) {
  for (size_t i = 0; i < json_object_array_length(items); i++) {
    if (strcmp(result_list_item(items, i), text) == 0) return true;
  }
  return false;
}

bool result_list_add(char *list, size_t size, const char *text) {
  json_object *items = result_list_read(list);
  const size_t count = json_object_array_length(items);
  bool fits = has(items, text);
  if (!fits && !has(items, NO_ROOM)) {
    json_object_array_add(items, json_object_new_string(text));
    fits = strlen(json_line(items)) + sizeof ",\"\"" + sizeof NO_ROOM <= size;
    if (!fits) json_object_array_put_idx(items, count, json_object_new_string(NO_ROOM));
    *list = '\0';
    text_append(list, size, "%s", json_line(items));
  }
  json_object_put(items);
  return fits;
}

/* A message goes "kernel K, block B, thread T, PTX line L `instruction`: cause". Only the numbers
 * in the kernel's name and in the lines count. */
uint64_t result_hazard_key(const char *message) {
  uint64_t key = TEXT_HASH_START;
  bool numbers_count = true;
  for (const char *at = message; *at; at++) {
    if (strncmp(at, "block (", strlen("block (")) == 0 || *at == '`') numbers_count = false;
    if (strncmp(at, "PTX line ", strlen("PTX line ")) == 0) numbers_count = true;
    if (numbers_count || !isdigit((unsigned char)*at)) key = text_hash(key, at, 1);
  }
  return key;
}

void result_add_hazard(result *row, const char *message) {
  json_object *items = result_list_read(row->hazards);
  const uint64_t key = result_hazard_key(message);
  bool known = false;
  for (size_t i = 0; i < json_object_array_length(items); i++)
    known |= result_hazard_key(result_list_item(items, i)) == key;
  json_object_put(items);
  if (!known) result_list_add(row->hazards, sizeof row->hazards, message);
}

void result_merge_lists(result *row, const result *other) {
  json_object *hazards = result_list_read(other->hazards);
  json_object *suppressed = result_list_read(other->suppressed);
  for (size_t i = 0; i < json_object_array_length(hazards); i++)
    result_add_hazard(row, result_list_item(hazards, i));
  for (size_t i = 0; i < json_object_array_length(suppressed); i++)
    result_list_add(row->suppressed, sizeof row->suppressed, result_list_item(suppressed, i));
  json_object_put(hazards);
  json_object_put(suppressed);
}
