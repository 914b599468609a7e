/* Turns llama-bench's Markdown table, which is its default, and its SQL into its records. */
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/exchange/tools/records.h"
#include "harness/history/exchange/tools/tools.h"

#define INSERT "INSERT INTO "
#define VALUES ") VALUES ('"

typedef struct {
  import_source *source;
  json_object *records;
  int64_t line;
  table_line header;
  size_t first_without_build; /* a table's build is named below it */
  char cards[512];            /* from the log above it, if that was saved too */
  bool in_create;             /* inside SQL's CREATE TABLE */
} text_reader;

bool llama_is_text(const char *text) {
  for (const char *line = text; *line; line += strspn(line, " \r\n")) {
    const size_t length = strcspn(line, "\r\n");
    if (*line == '|' && memmem(line, length, "t/s", 3) && memmem(line, length, "test", 4))
      return true;
    if (strncmp(line, INSERT, strlen(INSERT)) == 0 && memmem(line, length, "n_gen", 5)) return true;
    line += length;
  }
  return false;
}

static char *trim(char *text) {
  text += strspn(text, " \t");
  for (char *end = text + strlen(text); end > text && strchr(" \t\r", end[-1]);) *--end = '\0';
  return text;
}

static void split(char *text, const char *separator, table_line *line) {
  for (line->count = 0; text && line->count < TABLE_MAX_COLUMNS; line->count++) {
    char *end = strstr(text, separator);
    if (end) *end = '\0';
    line->cells[line->count] = trim(text);
    text = end ? end + strlen(separator) : NULL;
  }
}

static json_object *new_record(text_reader *self, const table_line *row, diagnostic *error) {
  if (row->count != self->header.count) {
    diagnostic_set(error, EXIT_BAD_INPUT, "%d values for %d columns", row->count,
                   self->header.count);
    return NULL;
  }
  json_object *record = json_object_new_object();
  records_append(self->records, record, self->line);
  return record;
}

/* The tool escapes nothing in its values, so they end at the separator and not at a quote. */
static bool read_insert(text_reader *self, char *line, diagnostic *error) {
  char *columns = strchr(line, '(');
  char *values = columns ? strstr(columns, VALUES) : NULL;
  char *end = line + strlen(line) - 3;
  if (!values || end < values + strlen(VALUES) || strcmp(end, "');") != 0) {
    return bad_input(error, "the statement is not whole");
  }
  *values = *end = '\0';
  table_line row;
  split(columns + 1, ",", &self->header);
  split(values + strlen(VALUES), "', '", &row);
  json_object *record = new_record(self, &row, error);
  for (int i = 0; record && i < row.count; i++)
    record_set(record, self->header.cells[i], row.cells[i]);
  return record;
}

static const char *field_of(const char *heading) {
  // clang-format off
  static const char *const fields[][2] = {
      {"model", "model_type"}, {"size", "model_size"}, {"backend", "backends"},
      {"ngl", "n_gpu_layers"}, {"sm", "split_mode"}, {"threads", "n_threads"},
      {"nkvo", "no_kv_offload"}, {"fa", "flash_attn"}, {"mmq", "mul_mat_q"}, {"mmap", "use_mmap"},
      {"dio", "use_direct_io"}, {"lm", "load_mode"}, {"embd", "embeddings"},
      {"nopo", "no_op_offload"}, {"noh", "no_host"}, {"rpk", "repack"}, {"dev", "devices"},
      {"ts", "tensor_split"}, {"ot", "tensor_buft_overrides"}, {"fitt", "fit_target"},
      {"fitc", "fit_min_ctx"}};
  // clang-format on
  for (int i = 0; i < COUNT_OF(fields); i++) {
    if (strcmp(heading, fields[i][0]) == 0) return fields[i][1];
  }
  return heading;
}

/* "pp512", "tg 128" or "pp512+tg128 @ d4096". */
static bool read_test(const char *test, json_object *record, diagnostic *error) {
  static const char *const parts[][2] = {{"pp", "n_prompt"}, {"tg", "n_gen"}, {"d", "n_depth"}};
  const char *at = test;
  for (int i = 0; i < COUNT_OF(parts); i++) {
    char *end = NULL;
    if (strncmp(at, parts[i][0], strlen(parts[i][0])) != 0) continue;
    json_set_integer(record, parts[i][1], strtoll(at + strlen(parts[i][0]), &end, 10));
    at = end + strspn(end, " +@");
  }
  return !*at || bad_input(error, "unknown test '%.40s'", test);
}

/* "7340.20 ± 23.45", where a console may have spoilt the sign. */
static void read_rate(char *cell, json_object *record) {
  const char *last = strrchr(cell, ' ');
  if (last) record_set(record, "stddev_ts", last + 1);
  record_set(record, "avg_ts", strsep(&cell, " "));
}

static bool read_table_line(text_reader *self, char *line, diagnostic *error) {
  if (!line[strspn(line, "|-: ")]) return true;
  const bool is_header = strstr(line, " t/s");
  table_line row;
  split(line + 1, "|", is_header ? &self->header : &row);
  if (is_header) return true;
  json_object *record = new_record(self, &row, error);
  if (!record) return false;
  record_set(record, "gpu_info", self->cards);
  for (int i = 0; i < row.count; i++) {
    const char *heading = self->header.cells[i];
    char *unit = NULL;
    if (strcmp(heading, "test") == 0) {
      if (!read_test(row.cells[i], record, error)) return false;
    } else if (strcmp(heading, "t/s") == 0) {
      read_rate(row.cells[i], record);
    } else if (strcmp(heading, "params") == 0) {
      const double count = strtod(row.cells[i], &unit);
      json_set_real(record, "model_n_params", count * (strchr(unit, 'M') ? 1e6 : 1e9));
    } else if (*heading) {
      record_set(record, field_of(heading), row.cells[i]);
    }
  }
  return true;
}

static void read_build(text_reader *self, const char *commit) {
  size_t *next = &self->first_without_build;
  for (; *next < json_object_array_length(self->records); ++*next) {
    record_set(json_object_array_get_idx(self->records, *next), "build_commit", commit);
  }
}

static bool read_line(text_reader *self, char *line, diagnostic *error) {
  char number[8], word[128];
  int end = 0;
  if (*line == '|') return read_table_line(self, line, error);
  if (strncmp(line, INSERT, strlen(INSERT)) == 0) return read_insert(self, line, error);
  if (self->in_create || strncmp(line, "CREATE TABLE", 12) == 0) {
    self->in_create = !strchr(line, ';');
  } else if (sscanf(line, "build: %127s", word) == 1) {
    read_build(self, word);
  } else if (sscanf(line, "Device %7[0-9]: %127[^,], compute%n", number, word, &end) == 2 && end) {
    if (strcmp(number, "0") == 0) *self->cards = '\0';
    TEXT_APPEND(self->cards, "%s%s", *self->cards ? ", " : "", word);
  } else if (*line) {
    source_note(self->source, "line %lld was not read: %.200s", (long long)self->line, line);
  }
  return true;
}

bool llama_read_text(import_source *source, char *text, diagnostic *error) {
  text_reader self = {.source = source, .records = json_object_new_array()};
  bool ok = true;
  for (char *line; ok && (line = strsep(&text, "\n"));) {
    self.line++;
    ok = read_line(&self, trim(line), error) || source_failed_at(source, self.line, error);
  }
  if (ok && !*self.cards && table_find(&self.header, "test") >= 0) {
    source_note(source, "the table names no device, so any two machines look alike; use -o jsonl");
  }
  ok = ok && llama_read(source, self.records, error);
  json_object_put(self.records);
  return ok;
}
