#include "harness/history/exchange/own_rows.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/history/exchange/row.h"
#include "harness/history/exchange/table.h"

struct own_row {
  uint64_t identity;     /* a hash of its run, case, kernel and model; 0 for a card's record */
  char *waiting;         /* the row as JSON text, which is smaller; NULL if it is stored */
  json_object *settings; /* may be NULL */
  char *suffix;          /* for its name; may be NULL */
};

static uint64_t identity_of(json_object *object, const result *row) {
  const char *run = json_line(json_get(object, "run"));
  const char *const parts[] = {run, row->key, row->op, row->kernel, row->device.name};
  uint64_t hash = text_hash(TEXT_HASH_START, &row->device.cc, sizeof row->device.cc);
  for (int i = 0; i < COUNT_OF(parts); i++) hash = text_hash(hash, parts[i], strlen(parts[i]) + 1);
  return hash;
}

/* With no key to say what the case is, these of our own may be all that tells two apart. */
static void add_own_settings(json_object *object, row_extras *extras) {
  if (json_get(object, "key")) return;
  json_object *axes = json_member(object, "case", json_type_object);
  if (axes) {
    json_object_object_foreach(axes, axis, value) {
      if (value) extras_add(extras, axis, json_object_get_string(value));
    }
  }
  if (json_get(object, "bytes")) extras_add(extras, "bytes", json_get_text(object, "bytes"));
  if (json_get(object, "flops")) extras_add(extras, "flops", json_get_text(object, "flops"));
}

/* A row with no status passes, which must not hide a failure under some other heading. */
static bool check_extras(json_object *object, const result *row, const row_extras *extras,
                         diagnostic *error) {
  if (*extras->failure && row->outcome.status == STATUS_PASS && !json_get(object, "status")) {
    return bad_input(error, "%s %s, but the row has no 'status'", extras->kind, extras->failure);
  }
  return !*extras->other_unit || row->timing.median_us <= 0 ||
         bad_input(error, "%s %s, but 'time_us' and 'samples_us' are microseconds", extras->kind,
                   extras->other_unit);
}

bool own_rows_add(import_source *source, json_object *object, row_extras *extras,
                  diagnostic *error) {
  struct own_row *own = ARRAY_PUSH(source->own_rows, source->own_row_count);
  if (!own) {
    json_object_put(extras->settings);
    return out_of_memory(error);
  }
  result row;
  const bool is_card = json_member(object, "card", json_type_object);
  const bool ok =
      is_card || (row_from_json(object, &row, error) && check_extras(object, &row, extras, error));
  if (ok && !is_card) add_own_settings(object, extras);
  *own = (struct own_row){.settings = extras->settings};
  if (!ok) return false;
  if (!is_card) own->identity = identity_of(object, &row);
  if (!own->settings && (own == source->own_rows || !own[-1].waiting)) {
    return source_add_row(source, object, is_card ? NULL : &row, error);
  }
  store_run run; /* read now, while an error can name the line */
  if (!run_from_json(json_get(object, "run"), &run, error)) return false;
  own->waiting = strdup(json_object_to_json_string_ext(object, JSON_C_TO_STRING_PLAIN));
  return own->waiting || out_of_memory(error);
}

static void gather_extras(import_source *source, const char *group, json_object *object,
                          row_extras *extras) {
  json_object_object_foreach(object, key, value) {
    char name[128];
    TEXT_SET(name, "%s%s%s", group, *group ? "." : "", key);
    /* The count of samples follows from the samples. */
    if (!value || json_get(source->own_keys, name) || strcmp(name, "timing.samples") == 0) continue;
    if (strcmp(name, "lines") == 0 && json_object_is_type(value, json_type_array)) continue;
    if (*name && json_object_is_type(value, json_type_object)) {
      gather_extras(source, name, value, extras);
    } else {
      source_note_unread(source, "key", name);
      extras_add(extras, name, json_object_get_string(value));
    }
  }
}

/* Reads "Status": "wrong" as a status, as a CSV's column would be. */
static bool respell_status(json_object *object, diagnostic *error) {
  const char *own = json_get_text(object, "status");
  const char *spelling = NULL;
  json_object_object_foreach(object, key, value) {
    if (!value || strcmp(key, "status") == 0 || !table_same_name(key, "status")) continue;
    const char *text = json_object_get_string(value);
    const int status = text_find(result_status_names, text);
    if (status < 0 && !extra_says_failure(key, text)) continue;
    if (own && status != text_find(result_status_names, own)) {
      return bad_input(error, "key '%.60s' says '%.60s', but the status is '%.60s'", key, text,
                       own);
    }
    if (status >= 0) spelling = key, own = text;
  }
  if (spelling) {
    json_set_text(object, "status", own);
    json_object_object_del(object, spelling);
  }
  return true;
}

bool own_rows_add_json(import_source *source, json_object *object, diagnostic *error) {
  row_extras extras = {.kind = "key"};
  if (json_object_is_type(object, json_type_object) &&
      !json_member(object, "card", json_type_object)) {
    if (!respell_status(object, error)) return false;
    gather_extras(source, "", object, &extras);
  }
  return own_rows_add(source, object, &extras, error);
}

static const char *value_of(const struct own_row *row, const char *setting) {
  return json_get_text(row->settings, setting) ?: "";
}

/* Whether two rows that still have the same name differ in it. */
static bool tells_apart(struct own_row *const *rows, int count, const char *setting) {
  json_object *first_values = json_object_new_object();
  bool differ = false;
  for (int i = 0; !differ && i < count; i++) {
    const char *suffix = rows[i]->suffix ?: "";
    const char *value = value_of(rows[i], setting);
    const char *first = json_get_text(first_values, suffix);
    if (!first) json_object_object_add(first_values, suffix, json_object_new_string(value));
    differ = first && strcmp(first, value) != 0;
  }
  json_object_put(first_values);
  return differ;
}

static bool join_names(import_source *source, struct own_row *const *rows, int count,
                       const char *setting, diagnostic *error) {
  char note[256];
  TEXT_SET(note, "rows of one name differ in '%s', so it joins their names", setting);
  if (!json_get(source->noted, note)) source_note(source, "%s", note);
  json_set_bool(source->noted, note, true);
  for (int i = 0; i < count; i++) {
    const char *value = value_of(rows[i], setting);
    char *longer = NULL;
    if (!*value) continue;
    if (asprintf(&longer, "%s %s=%s", rows[i]->suffix ?: "", setting, value) < 0) {
      return out_of_memory(error);
    }
    free(rows[i]->suffix);
    rows[i]->suffix = longer;
  }
  return true;
}

/* `rows` have one identity. Settings are tried from the left, and one that tells no more rows apart
 * stays out, so that a measurement beside a size does not change the names from run to run. */
static bool name_apart(import_source *source, struct own_row *const *rows, int count,
                       diagnostic *error) {
  json_object *settings = json_object_new_object();
  for (int i = 0; i < count; i++) {
    if (!rows[i]->settings) continue;
    json_object_object_foreach(rows[i]->settings, name, value) json_set_bool(settings, name, value);
  }
  bool ok = json_object_object_length(settings) <= TABLE_MAX_COLUMNS ||
            bad_input(error, "%s: rows of one name have more than %d unknown keys", source->path,
                      TABLE_MAX_COLUMNS);
  json_object_object_foreach(settings, setting, present) {
    if (!ok || !present || !tells_apart(rows, count, setting)) continue;
    ok = join_names(source, rows, count, setting, error);
  }
  json_object_put(settings);
  return ok;
}

static int by_identity(const void *left, const void *right) {
  const struct own_row *a = *(struct own_row *const *)left, *b = *(struct own_row *const *)right;
  if (a->identity != b->identity) return a->identity < b->identity ? -1 : 1;
  return (a > b) - (a < b);
}

static bool name_all_apart(import_source *source, diagnostic *error) {
  const int count = source->own_row_count;
  struct own_row **sorted = calloc(count, sizeof(struct own_row *));
  if (!sorted) return out_of_memory(error);
  for (int i = 0; i < count; i++) sorted[i] = &source->own_rows[i];
  qsort(sorted, count, sizeof(struct own_row *), by_identity);
  bool ok = true;
  for (int first = 0, end = 0; ok && first < count; first = end) {
    while (end < count && sorted[end]->identity == sorted[first]->identity) end++;
    ok = end - first == 1 || name_apart(source, sorted + first, end - first, error);
  }
  free(sorted);
  return ok;
}

static bool append_text(json_object *object, const char *key, const char *suffix) {
  char *longer = NULL;
  if (!suffix || !json_get(object, key)) return true;
  if (asprintf(&longer, "%s%s", json_get_text(object, key), suffix) < 0) return false;
  json_set_text(object, key, longer);
  free(longer);
  return true;
}

static bool store_waiting(import_source *source, const struct own_row *own, diagnostic *error) {
  json_object *object = json_parse(source->path, own->waiting, strlen(own->waiting), error);
  if (!object) return false;
  result row;
  const bool ok =
      ((append_text(object, "name", own->suffix) && append_text(object, "key", own->suffix)) ||
       out_of_memory(error)) &&
      (!own->identity || row_from_json(object, &row, error)) &&
      source_add_row(source, object, own->identity ? &row : NULL, error);
  json_object_put(object);
  return ok || source_failed_at(source, 0, error);
}

bool own_rows_finish(import_source *source, bool ok, diagnostic *error) {
  const int count = source->own_row_count;
  if (ok && count && source->own_rows[count - 1].waiting) ok = name_all_apart(source, error);
  for (int i = 0; i < count; i++) {
    struct own_row *own = &source->own_rows[i];
    if (ok && own->waiting) ok = store_waiting(source, own, error);
    free(own->waiting);
    free(own->suffix);
    json_object_put(own->settings);
  }
  free(source->own_rows);
  return ok;
}
