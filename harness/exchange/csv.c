#include "harness/exchange/csv.h"

#include <string.h>

#include "harness/base/text.h"
#include "harness/exchange/source.h"

// clang-format off
static const char *const columns[] = {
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
    "reproducer", "samples_us", "judged_share", NULL};
// clang-format on

enum { MAX_CELLS = 256 };

/* A spreadsheet would run text that starts with one of these, so it gets an apostrophe first. */
static bool needs_guard(const char *text) { return *text && strchr("=+-@\t\r'", *text); }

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
  for (int i = 0; columns[i]; i++) fprintf(out, "%s%c", columns[i], columns[i + 1] ? ',' : '\n');
}

static void write_cell(FILE *out, json_object *value) {
  const bool is_text = json_object_is_type(value, json_type_string);
  const char *text = is_text ? json_object_get_string(value) : json_line(value);
  /* Some locales' spreadsheets split cells at semicolons and tabs too. */
  const bool quoted = strpbrk(text, ",;\t\"\r\n");
  if (quoted) fputc('"', out);
  if (is_text && needs_guard(text)) fputc('\'', out);
  while (*text) {
    if (*text == '"') fputc('"', out);
    text += text_write_character(out, text);
  }
  if (quoted) fputc('"', out);
}

void csv_write_row(FILE *out, json_object *row) {
  for (int i = 0; columns[i]; i++) {
    const char *key = NULL;
    json_object *owner = owner_of(row, columns[i], false, &key);
    json_object *value = json_get(owner, key);
    if (value) write_cell(out, value);
    fputc(columns[i + 1] ? ',' : '\n', out);
  }
}

typedef struct {
  char *next;
  char separator;
  int64_t line; /* where the last record began */
  int64_t lines_read;
  int count;
  char *cells[MAX_CELLS];
} csv_reader;

/* Unquotes one cell in place. Returns the character that ended it, or '"' if it never ended. */
static char read_cell(csv_reader *reader, char **cell) {
  char *from = reader->next + strspn(reader->next, " ");
  char *to = *cell = from;
  bool quoted = *from == '"';
  const bool bare = !quoted;
  for (from += quoted;
       *from && (quoted || !(*from == reader->separator || *from == '\r' || *from == '\n'));
       from++) {
    reader->lines_read += *from == '\n';
    if (quoted && *from == '"' && from[1] != '"') {
      quoted = false;
      continue;
    }
    from += quoted && *from == '"';
    *to++ = *from;
  }
  const char end = *from;
  reader->next = from + (end != '\0') + (end == '\r' && from[1] == '\n');
  while (bare && to > *cell && to[-1] == ' ') to--;
  *to = '\0';
  if (**cell == '\'' && needs_guard(*cell + 1)) ++*cell;
  return quoted ? '"' : end;
}

/* Reads the next record that has any text. At the end, `count` is 0. */
static bool read_record(csv_reader *reader, diagnostic *error) {
  for (bool blank = true; blank;) {
    reader->count = 0;
    if (!*reader->next) return true;
    reader->line = ++reader->lines_read;
    char end = reader->separator;
    while (end == reader->separator && reader->count < MAX_CELLS) {
      end = read_cell(reader, &reader->cells[reader->count]);
      blank &= !*reader->cells[reader->count++];
    }
    if (end == '"') return bad_input(error, "a quote is never closed");
    if (end == reader->separator) return bad_input(error, "more than %d columns", MAX_CELLS);
  }
  return true;
}

/* `order` gets the index in `columns` of each cell, or -1 for one with no name. */
static bool read_header(csv_reader *reader, int *order, diagnostic *error) {
  if (!read_record(reader, error)) return failed_at(error, "unknown layout");
  bool named = false;
  for (int i = 0; i < reader->count; i++) {
    order[i] = text_find(columns, reader->cells[i]);
    named |= order[i] == 0;
  }
  if (!named) {
    return bad_input(
        error, "unknown layout: this line neither starts JSON nor is a CSV header with 'name'");
  }
  bool seen[COUNT_OF(columns)] = {0};
  for (int i = 0; i < reader->count; i++) {
    const char *cell = reader->cells[i];
    if (!*cell) continue;
    if (order[i] < 0)
      return bad_input(error, "unknown column '%.60s'; `export` shows the names", cell);
    if (seen[order[i]]) return bad_input(error, "two columns are named '%s'", cell);
    seen[order[i]] = true;
  }
  return true;
}

static bool add_record(import_source *source, const csv_reader *reader, const int *order,
                       diagnostic *error) {
  json_object *row = json_object_new_object();
  for (int i = 0; i < reader->count; i++) {
    const char *cell = reader->cells[i];
    if (order[i] < 0 || !*cell) continue;
    const char *key = NULL;
    json_object *owner = owner_of(row, columns[order[i]], true, &key);
    const bool nested = strcmp(key, "case") == 0 || strcmp(key, "samples_us") == 0;
    json_object *value = nested ? json_tokener_parse(cell) : NULL;
    json_object_object_add(owner, key, value ? value : json_object_new_string(cell));
  }
  const bool ok = source_add_row(source, row, error);
  json_object_put(row);
  return ok;
}

bool csv_read(import_source *source, char *text, diagnostic *error) {
  /* No column's name holds a separator, so the first one in the file is the file's. */
  const char *separator = strpbrk(text, ",;\t");
  csv_reader reader = {.next = text, .separator = separator ? *separator : ','};
  int order[MAX_CELLS] = {0};
  bool ok = read_header(&reader, order, error);
  const int width = reader.count;
  while (ok && (ok = read_record(&reader, error)) && reader.count) {
    while (reader.count > width && !*reader.cells[reader.count - 1]) reader.count--;
    ok = reader.count <= width
             ? add_record(source, &reader, order, error)
             : bad_input(error, "%d cells, but the header has %d", reader.count, width);
  }
  return ok || failed_at(error, "%s:%lld", source->path, (long long)reader.line);
}
