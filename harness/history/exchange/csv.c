#include "harness/history/exchange/csv.h"

#include <pthread.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/exchange/own_rows.h"
#include "harness/result/fields.h"

/* These keep their places, for those who read by position. Later fields follow by themselves. */
// clang-format off
static const char *const released_columns[] = {
    "name", "kernel", "device", "cc", "simulated", "status", "time_us", "error_over_tolerance",
    "fault", "reason", "run.label", "run.commit", "run.dirty", "run.started_at",
    "resources.shared_bytes", "resources.shared_limit", "resources.registers",
    "resources.spill_bytes", "resources.tile", "resources.occupancy", "resources.occupancy_bound",
    "counters.instructions", "counters.tensor_flops", "counters.wgmma_flops",
    "counters.global_read_sectors", "counters.global_write_sectors", "counters.shared_wavefronts",
    "counters.shared_bank_conflicts",
    "timing.mode", "timing.tflops", "timing.gbps", "timing.speedup", "timing.roofline_share",
    "timing.peak_tflops", "timing.peak_gbps", "timing.noise", "timing.clock_mhz",
    "timing.throttle_reasons", "timing.dropped_samples",
    "flops", "bytes", "kv_heads_per_rank", "kv_cache_bytes_per_rank",
    "op", "key", "case", "position", "kernel_hash", "device_name", "device_uuid", "driver",
    "run.uid", "run.finished_at", "run.suite", "run.source", "run.host", "run.toolkit",
    "run.cases_hash", "run.shard_index", "run.shard_count", "run.pair_count", "run.command",
    "reproducer", "samples_us"};
// clang-format on

static const char *const nested_columns[] = {"case", "samples_us", "hazards", "suppressed", NULL};

static const char *column_list[TABLE_MAX_COLUMNS + 1];

static void list_columns(void) {
  static char names[TABLE_MAX_COLUMNS][64];
  int count = COUNT_OF(released_columns);
  memcpy(column_list, released_columns, sizeof released_columns);
  for (int i = 0; i < result_field_count && count < TABLE_MAX_COLUMNS; i++) {
    const result_field *field = &result_fields[i];
    if (!field->key || !field->column) continue;
    TEXT_SET(names[count], "%s%s%s", field->group ? field->group : "", field->group ? "." : "",
             field->key);
    if (text_find(column_list, names[count]) >= 0) continue;
    column_list[count] = names[count];
    count++;
  }
}

/* Ends with NULL. */
static const char *const *all_columns(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, list_columns);
  return column_list;
}

/* Gives the object that holds a column, which `create` makes if need be, and the key in it. */
static json_object *owner_of(json_object *row, const char *column, bool create, const char **key) {
  const char *dot = strchr(column, '.');
  *key = dot ? dot + 1 : column;
  if (!dot) return row;
  char group[16];
  TEXT_SET(group, "%.*s", (int)(dot - column), column);
  if (create && !json_get(row, group)) json_object_object_add(row, group, json_object_new_object());
  return json_get(row, group);
}

void csv_write_header(FILE *out) {
  const char *const *columns = all_columns();
  for (int i = 0; columns[i]; i++) fprintf(out, "%s%c", columns[i], columns[i + 1] ? ',' : '\n');
}

static void write_cell(FILE *out, json_object *value) {
  const bool is_text = json_object_is_type(value, json_type_string);
  const char *text = is_text ? json_object_get_string(value) : json_line(value);
  /* Some locales' spreadsheets split cells at semicolons and tabs too. */
  const bool quoted = strpbrk(text, ",;\t\"\r\n");
  if (quoted) fputc('"', out);
  if (is_text && table_needs_guard(text)) fputc('\'', out);
  while (*text) {
    if (*text == '"') fputc('"', out);
    text += text_write_character(out, text);
  }
  if (quoted) fputc('"', out);
}

void csv_write_row(FILE *out, json_object *row) {
  const char *const *columns = all_columns();
  for (int i = 0; columns[i]; i++) {
    const char *key = NULL;
    json_object *owner = owner_of(row, columns[i], false, &key);
    json_object *value = json_get(owner, key);
    if (value) write_cell(out, value);
    fputc(columns[i + 1] ? ',' : '\n', out);
  }
}

json_object *csv_column_set(void) {
  const char *const *columns = all_columns();
  json_object *set = json_object_new_object();
  for (int i = 0; columns[i]; i++) json_set_bool(set, columns[i], true);
  return set;
}

bool csv_is_header(const table_line *header) {
  return table_find(header, "name") >= 0 &&
         (table_find(header, "time_us") >= 0 || table_find(header, "samples_us") >= 0 ||
          table_find(header, "status") >= 0);
}

/* `order` gets the column of each cell, or NULL for one that is not ours. */
static bool match_columns(const table *from, const char **order, diagnostic *error) {
  const char *const *columns = all_columns();
  for (int i = 0; i < from->header.count; i++) {
    const char *cell = from->header.cells[i];
    for (int j = 0; columns[j]; j++) {
      if (table_same_name(cell, columns[j])) order[i] = columns[j];
    }
    if (order[i] && table_find(&from->header, cell) != i) {
      return bad_input(error, "two columns are named '%s'", order[i]);
    }
    if (!order[i] && *cell) source_note_unread(from->source, "column", cell);
  }
  return true;
}

static bool add_row(const table *from, const char *const *order, diagnostic *error) {
  json_object *row = json_object_new_object();
  row_extras extras = {.kind = "column"};
  for (int i = 0; i < from->row.count; i++) {
    const char *cell = from->row.cells[i];
    if (!order[i]) extras_add(&extras, from->header.cells[i], cell);
    if (!order[i] || !*cell) continue;
    const char *key = NULL;
    json_object *owner = owner_of(row, order[i], true, &key);
    const bool nested = text_find(nested_columns, key) >= 0;
    json_object *value = nested ? json_tokener_parse(cell) : NULL;
    json_object_object_add(owner, key, value ? value : json_object_new_string(cell));
  }
  const bool ok = own_rows_add(from->source, row, &extras, error);
  json_object_put(row);
  return ok;
}

bool csv_read(table *from, diagnostic *error) {
  const char *order[TABLE_MAX_COLUMNS] = {0};
  bool ok = match_columns(from, order, error);
  while (ok && (ok = table_next(from, error)) && from->row.count) ok = add_row(from, order, error);
  return ok || source_failed_at(from->source, from->line, error);
}
