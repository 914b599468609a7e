#include "harness/result/lines.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/result/result.h"

static void set_line(json_object *object, const char *key, bool known, uint32_t line) {
  json_object_object_add(object, key, known ? json_object_new_int64(line) : NULL);
}

static json_object *describe_place(const sim_line *line) {
  json_object *place = json_object_new_object();
  json_object *caller = line->file && line->caller_file ? json_object_new_object() : NULL;
  if (caller) {
    json_set_text(caller, "file", line->caller_file);
    json_set_integer(caller, "line", line->caller_line);
    json_set_text(caller, "through", line->through);
  }
  json_set_text(place, "kernel", line->kernel);
  json_set_text(place, "file", line->file);
  set_line(place, "line", line->file, line->line);
  json_object_object_add(place, "inlined_at", caller);
  set_line(place, "ptx_line", !line->file, line->ptx_line);
  return place;
}

int64_t line_counter(json_object *line, const char *name) {
  return json_object_get_int64(json_get(json_get(line, "counters"), name));
}

/* Takes `place`, and returns the table's line for it. */
static json_object *line_at(line_table *self, json_object *place, const char *instruction) {
  if (!self->by_place) self->by_place = json_object_new_object();
  json_object *known = json_get(self->by_place, json_line(place));
  if (known) {
    json_object_put(place);
    return known;
  }
  json_object_object_add(self->by_place, json_line(place), place);
  json_set_text(place, "instruction", instruction);
  json_object_object_add(place, "counters", json_object_new_object());
  return place;
}

static void add_counter(json_object *line, const char *name, int64_t more) {
  json_set_integer(json_get(line, "counters"), name, line_counter(line, name) + more);
}

void line_table_add(const sim_line *line, void *table) {
  json_object *known = line_at(table, describe_place(line), line->file ? NULL : line->instruction);
#define ADD(index, name) add_counter(known, #name, (int64_t)line->counters.name);
  RESULT_COUNTERS(ADD)
#undef ADD
}

void line_table_merge(line_table *self, json_object *line) {
  json_object *place = NULL;
  if (json_object_deep_copy(line, &place, NULL) != 0) return;
  json_object_object_del(place, "instruction");
  json_object_object_del(place, "counters");
  json_object *known = line_at(self, place, json_get_text(line, "instruction"));
#define ADD(index, name) add_counter(known, #name, line_counter(line, #name));
  RESULT_COUNTERS(ADD)
#undef ADD
}

int64_t line_amount(json_object *line, line_measure measure) {
  if (measure == LINE_CONFLICTS) return line_counter(line, "shared_bank_conflicts");
  if (measure == LINE_INSTRUCTIONS) return line_counter(line, "instructions");
  return line_counter(line, "global_read_sectors") + line_counter(line, "global_write_sectors");
}

static int worst_first(const void *left, const void *right) {
  json_object *a = *(json_object *const *)left;
  json_object *b = *(json_object *const *)right;
  for (line_measure measure = 0; measure < LINE_MEASURES; measure++) {
    const int64_t more = line_amount(a, measure) - line_amount(b, measure);
    if (more) return more > 0 ? -1 : 1;
  }
  return strverscmp(json_line(a), json_line(b));
}

json_object *line_table_take(line_table *self) {
  json_object *lines = json_object_new_array();
  if (!self->by_place) return lines;
  json_object_iter member;
  json_object_object_foreachC(self->by_place, member) {
    json_object_array_add(lines, json_object_get(member.val));
  }
  json_object_array_sort(lines, worst_first);
  json_object_put(self->by_place);
  self->by_place = NULL;
  return lines;
}

static const char *text_at(json_object *object, const char *key) {
  return json_get_text(object, key) ?: "?";
}

void line_describe_place(json_object *line, char *text, size_t size) {
  json_object *caller = json_get(line, "inlined_at");
  *text = '\0';
  if (json_get(line, "file")) {
    text_append(text, size, "%s:%s", text_at(line, "file"), text_at(line, "line"));
  } else {
    text_append(text, size, "PTX line %s %s", text_at(line, "ptx_line"),
                text_at(line, "instruction"));
  }
  if (!caller) return;
  text_append(text, size, ", inlined at %s:%s", text_at(caller, "file"), text_at(caller, "line"));
  if (json_get(caller, "through"))
    text_append(text, size, " through %s", text_at(caller, "through"));
}
