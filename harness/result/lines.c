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

void line_table_add(const sim_line *line, void *table) {
  line_table *self = table;
  if (!self->by_place) self->by_place = json_object_new_object();
  json_object *place = describe_place(line);
  json_object *known = json_get(self->by_place, json_line(place));
  if (!known) {
    json_object_object_add(self->by_place, json_line(place), json_object_get(place));
    json_set_text(place, "instruction", line->file ? NULL : line->instruction);
    json_object_object_add(place, "counters", json_object_new_object());
    known = place;
  }
  json_object *counters = json_get(known, "counters");
#define ADD(index, name) \
  json_set_integer(counters, #name, line_counter(known, #name) + (int64_t)line->counters.name);
  RESULT_COUNTERS(ADD)
#undef ADD
  json_object_put(place);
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
