#include "harness/history/exchange/tools/records.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/exchange/extras.h"
#include "harness/history/exchange/row.h"

#define LINE_FIELD "" /* no column that is read has this name */

void records_append(json_object *records, json_object *record, int64_t line) {
  json_set_integer(record, LINE_FIELD, line);
  json_object_array_add(records, record);
}

int64_t record_line(json_object *record) {
  return json_object_get_int64(json_get(record, LINE_FIELD));
}

static bool gather_rows(table *from, json_object *records, diagnostic *error) {
  const table_line *header = &from->header;
  for (int i = 0; i < header->count; i++) {
    if (table_same_name(header->cells[i], "") || table_find(header, header->cells[i]) == i)
      continue;
    return bad_input(error, "two columns are named '%.60s'", header->cells[i]);
  }
  while (table_next(from, error)) {
    if (!from->row.count) return true;
    json_object *record = json_object_new_object();
    for (int i = 0; i < header->count; i++) {
      json_object_object_add(record, header->cells[i], json_object_new_string(from->row.cells[i]));
    }
    records_append(records, record, from->line);
  }
  return false;
}

bool records_read_table(table *from, records_reader *read, diagnostic *error) {
  json_object *records = json_object_new_array();
  const bool ok = gather_rows(from, records, error)
                      ? read(from->source, records, error)
                      : source_failed_at(from->source, from->line, error);
  json_object_put(records);
  return ok;
}

json_object *record_get(json_object *record, const char *field) {
  json_object *exact = json_get(record, field);
  if (exact || !json_object_is_type(record, json_type_object)) return exact;
  json_object_object_foreach(record, key, value) {
    if (table_same_name(key, field)) return value;
  }
  return NULL;
}

const char *record_text(json_object *record, const char *field) {
  const char *text = json_object_get_string(record_get(record, field));
  return text && *text ? text : NULL;
}

void record_set(json_object *record, const char *field, const char *text) {
  json_object_object_add(record, field, json_object_new_string(text ? text : ""));
}

bool record_is_true(json_object *record, const char *field) {
  const char *text = record_text(record, field);
  return text && text_find((const char *[]){"true", "yes", "1", NULL}, text) >= 0;
}

bool record_figure(json_object *record, const char *field, double *value, diagnostic *error) {
  const char *text = record_text(record, field);
  char *end = NULL;
  *value = text ? strtod(text, &end) : 0;
  if (text && *end) return bad_input(error, "'%s' is %.40s, not a number", field, text);
  /* The limit keeps every product of two figures and a unit finite. */
  if (!(*value > 0 && *value < 1e100)) *value = 0;
  return true;
}

/* Gives a new object with the settings that the record has. */
static json_object *name_by_settings(const record_layout *layout, json_object *record,
                                     record_name *name) {
  json_object *axes = json_object_new_object();
  *name->text = '\0';
  if (layout->start_name) layout->start_name(record, name);
  for (const record_setting *setting = layout->settings; setting->field; setting++) {
    const char *text = record_text(record, setting->field);
    if (!text) continue;
    json_object_object_add(axes, setting->field, extra_plain_value(text));
    text = json_get_text(axes, setting->field);
    if (setting->usual && strcmp(text, setting->usual) == 0) continue;
    TEXT_APPEND(name->text, "%s%s%s%s", *name->text ? " " : "", setting->bare ? "" : setting->field,
                setting->bare ? "" : "=", text);
  }
  return axes;
}

static bool is_listed(const char *const *fields, const char *field) {
  while (*fields && !table_same_name(*fields, field)) fields++;
  return *fields;
}

/* Maps each field of the file to whether it may tell two records apart. A new object. */
static json_object *survey_fields(import_source *source, const record_layout *layout,
                                  json_object *records) {
  json_object *fields = json_object_new_object();
  json_set_bool(fields, LINE_FIELD, false);
  for (size_t i = 0; i < json_object_array_length(records); i++) {
    json_object_object_foreach(json_object_array_get_idx(records, i), field, value) {
      if (!value || json_get(fields, field)) continue;
      const record_setting *setting = layout->settings;
      while (setting->field && !table_same_name(setting->field, field)) setting++;
      const bool is_detail = !setting->field && !is_listed(layout->others, field);
      json_set_bool(fields, field, is_detail);
      if (is_detail && !is_listed(layout->details, field))
        source_note_unread(source, "field", field);
    }
  }
  return fields;
}

/* The records that have one name: the first of them, and the details in which they differ. */
static void join_group(json_object *groups, const char *name, json_object *record,
                       json_object *fields) {
  json_object *group = json_get(groups, name);
  if (!group) {
    json_object_object_add(groups, name, group = json_object_new_object());
    json_object_object_add(group, "first", json_object_get(record));
    json_object_object_add(group, "differ", json_object_new_object());
  }
  json_object *first = json_get(group, "first");
  json_object *differ = json_get(group, "differ");
  json_object_object_foreach(record, field, value) {
    if (!json_object_get_boolean(json_get(fields, field))) continue;
    if (!json_object_equal(value, json_get(first, field))) json_set_bool(differ, field, true);
  }
  json_object_object_foreach(first, own_field, own_value) {
    if (!own_value || json_get(record, own_field)) continue;
    if (json_object_get_boolean(json_get(fields, own_field)))
      json_set_bool(differ, own_field, true);
  }
}

/* "32,768" stays text, and so names another case than 32768 does. */
static void note_odd_numbers(import_source *source, const record_layout *layout,
                             json_object *axes) {
  for (const record_setting *setting = layout->settings; setting->field; setting++) {
    const char *text = json_object_get_string(json_member(axes, setting->field, json_type_string));
    const char *usual = setting->usual ? setting->usual : "0";
    int64_t number = 0;
    if (!text || setting->bare || !text_to_integer(usual, &number)) continue;
    /* A tensor split is numbers between slashes. */
    if (!text[strspn(text, "0123456789./")] || json_get(source->noted, setting->field)) continue;
    json_set_bool(source->noted, setting->field, true);
    source_note(source, "'%s' is %.40s, not a number; names hold it as text", setting->field, text);
  }
}

/* As when someone adds a column that says whether each answer was right. */
static bool hides_no_failure(json_object *record, json_object *fields, diagnostic *error) {
  json_object_object_foreach(record, field, value) {
    if (!value || !json_object_get_boolean(json_get(fields, field))) continue;
    const char *text = json_object_get_string(value);
    if (!extra_says_failure(field, text)) continue;
    return bad_input(error, "field '%.60s' says '%.60s', but the row would pass", field, text);
  }
  return true;
}

static bool add_record(import_source *source, const record_layout *layout, json_object *record,
                       json_object *groups, json_object *fields, diagnostic *error) {
  record_name name;
  json_object *axes = name_by_settings(layout, record, &name);
  note_odd_numbers(source, layout, axes);
  json_object *differ = json_get(json_get(groups, name.text), "differ");
  json_object_object_foreach(record, field, value) {
    const char *text = json_get(differ, field) ? json_object_get_string(value) : NULL;
    if (text && *text) TEXT_APPEND(name.text, " %s=%s", field, text);
  }
  result row;
  row_start(&row, name.text);
  if (strlen(json_line(axes)) < sizeof row.case_json)
    TEXT_SET(row.case_json, "%s", json_line(axes));
  json_object_put(axes);
  if (!layout->read(source, record, &row, error)) return false;
  row_refuse_if_untimed(&row);
  if (row.outcome.status == STATUS_PASS && !hides_no_failure(record, fields, error)) return false;
  return source_add(source, &row, row.outcome.status != STATUS_PASS, error);
}

bool records_add(import_source *source, const record_layout *layout, json_object *records,
                 diagnostic *error) {
  const size_t count = json_object_array_length(records);
  for (size_t i = 0; i < count; i++) {
    json_object *record = json_object_array_get_idx(records, i);
    if (json_object_object_length(record) <= TABLE_MAX_COLUMNS + 1) continue;
    return bad_input(error, "%s: result %zu has more than %d fields", source->path, i + 1,
                     TABLE_MAX_COLUMNS);
  }
  json_object *fields = survey_fields(source, layout, records);
  json_object *groups = json_object_new_object();
  for (size_t i = 0; i < count; i++) {
    json_object *record = json_object_array_get_idx(records, i);
    record_name name;
    json_object_put(name_by_settings(layout, record, &name));
    join_group(groups, name.text, record, fields);
  }
  bool ok = true;
  for (size_t i = 0; ok && i < count; i++) {
    json_object *record = json_object_array_get_idx(records, i);
    ok = add_record(source, layout, record, groups, fields, error);
    if (!ok && !record_line(record)) diagnostic_prefix(error, "result %zu", i + 1);
    if (!ok) source_failed_at(source, record_line(record), error);
  }
  json_object_put(groups);
  json_object_put(fields);
  return ok;
}
