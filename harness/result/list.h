/* A row's list of texts. It is the text of a JSON array in a fixed field, and "" when empty. */
#ifndef HARNESS_RESULT_LIST_H
#define HARNESS_RESULT_LIST_H

#include "harness/base/json.h"
#include "harness/result/result.h"

/* Adds a text, unless the list has it. False if it does not fit; the list then says so. */
bool result_list_add(char *list, size_t size, const char *text);
/* A new array of strings. */
json_object *result_list_read(const char *list);
const char *result_list_item(json_object *items, size_t index);

/* The same for messages that tell of one hazard in different threads, or at different offsets. */
uint64_t result_hazard_key(const char *message);
/* Adds it, unless the row has one with the same key. */
void result_add_hazard(result *row, const char *message);
/* Adds the hazards and suppressions of `other`. */
void result_merge_lists(result *row, const result *other);

#endif
