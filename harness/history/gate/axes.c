#include "harness/history/gate/axes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/history/gate/output/describe.h"

static int find_axis(axes_table *table, const char *name) {
  for (int i = 0; i < table->axis_count; i++) {
    if (strcmp(table->names[i], name) == 0) return i;
  }
  if (table->axis_count == AXES_LIMIT || strlen(name) >= sizeof *table->names) return -1;
  TEXT_SET(table->names[table->axis_count], "%s", name);
  return table->axis_count++;
}

/* False only if out of memory. An axis keeps the first value that it is given. */
static bool set_axis(axes_table *table, const char *name, const char *text, bool in_key,
                     axes_row *out) {
  const int axis = text ? find_axis(table, name) : -1;
  if (axis < 0) return true;
  out->in_key |= (uint64_t)in_key << axis;
  if (out->values[axis]) return true;
  char word[600];
  double number = NAN;
  TEXT_SET(word, "%s=", name);
  if (text_to_real(text, &number)) {
    text_append_real(word, sizeof word, number); /* JSON's 8.0 is a key's 8 */
  } else {
    number = NAN;
    TEXT_APPEND(word, "%s", text);
  }
  out->values[axis] = json_object_get_int(json_get(table->index, word));
  if (out->values[axis]) return true;
  axis_value *added = ARRAY_PUSH(table->values, table->value_count);
  if (!added) return false;
  *added = (axis_value){axis, strdup(word + strlen(name) + 1), number};
  out->values[axis] = table->value_count;
  json_set_integer(table->index, word, table->value_count);
  return added->text;
}

bool axes_add(axes_table *table, const result *row, axes_row *out, diagnostic *error) {
  *out = (axes_row){0};
  if (!table->index) table->index = json_object_new_object();
  bool ok = table->index && set_axis(table, "op", row->op, false, out) &&
            set_axis(table, "kernel", row->kernel, false, out) &&
            set_axis(table, "device", describe_device(&row->device), false, out);
  char key[sizeof row->key];
  TEXT_SET(key, "%s", row->key);
  for (char *rest = key, *word; ok && (word = strsep(&rest, " "));) {
    const char *name = strsep(&word, "=");
    ok = set_axis(table, name, word, true, out);
  }
  json_object *axes = json_tokener_parse(row->case_json);
  if (json_object_is_type(axes, json_type_object)) {
    json_object_object_foreach(axes, name, value) {
      ok = ok && set_axis(table, name, json_object_get_string(value), false, out);
    }
  }
  json_object_put(axes);
  return ok || out_of_memory(error);
}

void axes_free(axes_table *table) {
  for (int i = 0; i < table->value_count; i++) free((void *)table->values[i].text);
  free(table->values);
  json_object_put(table->index);
}
