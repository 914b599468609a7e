/* Tells the layouts apart. */
#include "harness/history/exchange/import.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/json_keys.h"
#include "harness/base/text.h"
#include "harness/history/exchange/csv.h"
#include "harness/history/exchange/own_rows.h"
#include "harness/history/exchange/tools/records.h"
#include "harness/history/exchange/tools/tools.h"

#define IMPORT_MAX_BYTES ((size_t)4 << 30)
#define BLANKS " \t\r\n"
#define READS                                                                      \
  "Headroom reads its own exports, and the results of Google Benchmark, nvbench, " \
  "pytest-benchmark, llama-bench and cuDNN's benchmarks"

/* llama-bench's lines are gathered in `records`, since it takes them all to name each. */
static bool read_line(import_source *source, const char *line, int64_t number, json_object *records,
                      diagnostic *error) {
  json_object *object = json_parse("", line, strlen(line), error);
  if (!object) return bad_input(error, "the line is not one whole JSON object");
  int line_within = 0;
  if (!json_keys_are_unique(line, strlen(line), &line_within, error)) {
    json_object_put(object);
    return false;
  }
  if (llama_is_record(object)) {
    records_append(records, object, number);
    return true;
  }
  const bool ok = own_rows_add_json(source, object, error);
  json_object_put(object);
  return ok;
}

static bool read_lines(import_source *source, char *text, diagnostic *error) {
  json_object *records = json_object_new_array();
  bool ok = true;
  int64_t number = 1;
  for (char *line; ok && (line = strsep(&text, "\n")); number++) {
    ok = !line[strspn(line, BLANKS)] || read_line(source, line, number, records, error) ||
         source_failed_at(source, number, error);
  }
  ok = ok && llama_read(source, records, error);
  json_object_put(records);
  return ok;
}

static bool read_rows(import_source *source, json_object *rows, diagnostic *error) {
  for (size_t i = 0; i < json_object_array_length(rows); i++) {
    if (!own_rows_add_json(source, json_object_array_get_idx(rows, i), error)) {
      return failed_at(error, "result %zu", i + 1);
    }
  }
  return true;
}

/* The file of `run --shard` says once, for all its rows, which part of the whole they are. */
static void mark_shard(json_object *rows, json_object *shard) {
  for (size_t i = 0; shard && i < json_object_array_length(rows); i++) {
    json_object *row = json_object_array_get_idx(rows, i);
    if (json_object_is_type(row, json_type_object) && !json_get(row, "run")) {
      json_object_object_add(row, "run", json_object_get(shard));
    }
  }
}

static bool is_row(json_object *object) {
  return (json_member(object, "name", json_type_string) ||
          json_member(object, "key", json_type_string) ||
          json_member(object, "card", json_type_object)) &&
         !json_member(object, "benchmarks", json_type_array) &&
         !json_member(object, "results", json_type_array);
}

static bool read_document(import_source *source, json_object *root, diagnostic *error) {
  if (is_row(root)) return own_rows_add_json(source, root, error);
  if (json_member(root, "benchmarks", json_type_array)) {
    if (json_get(root, "devices") || json_get(root, "meta")) {
      return nvbench_read(source, root, error);
    }
    return pytest_is_document(root) ? pytest_read(source, root, error)
                                    : gbench_read(source, root, error);
  }
  if (json_member(root, "results", json_type_array) && json_get(root, "schema")) {
    if (json_object_get_int(json_get(root, "schema")) != 1) {
      return bad_input(error, "unsupported schema; this Headroom reads schema 1");
    }
    mark_shard(json_get(root, "results"), json_member(root, "shard", json_type_object));
    return read_rows(source, json_get(root, "results"), error);
  }
  if (json_object_is_type(root, json_type_array) && is_row(json_object_array_get_idx(root, 0))) {
    return read_rows(source, root, error);
  }
  return bad_input(error, "unknown layout; " READS);
}

static bool read_json(import_source *source, json_object *root, diagnostic *error) {
  json_object *list = json_object_is_type(root, json_type_array) ? json_object_get(root) : NULL;
  if (!list) json_object_array_add(list = json_object_new_array(), json_object_get(root));
  const bool ok = llama_is_record(json_object_array_get_idx(list, 0))
                      ? llama_read(source, list, error)
                      : read_document(source, root, error) || source_failed_at(source, 0, error);
  json_object_put(list);
  return ok;
}

/* These tools' CSV lacks the machine or the errors that their JSON has. */
static const char *json_option_of(const table_line *header) {
  if (table_find(header, "real_time") >= 0 && table_find(header, "time_unit") >= 0) {
    return "Google Benchmark's --benchmark_out_format=json";
  }
  const bool nvbench = table_find(header, "Benchmark") == 0 && table_find(header, "Skipped") >= 0;
  return nvbench ? "nvbench's --json" : NULL;
}

static bool is_known_header(const table_line *header) {
  return csv_is_header(header) || llama_is_header(header) || cudnn_is_header(header) ||
         pytest_is_header(header) || json_option_of(header);
}

static bool read_text(import_source *source, char *text, diagnostic *error) {
  if (llama_is_text(text)) return llama_read_text(source, text, error);
  table from;
  if (!table_open(&from, source, text, is_known_header)) {
    const size_t length = strcspn(text, "\r\n");
    return bad_input(error,
                     "%s: unknown layout: '%.*s' does not start JSON, and no CSV header has 'name' "
                     "and one of 'time_us', 'samples_us' and 'status'; " READS,
                     source->path, length < 40 ? (int)length : 40, text);
  }
  if (llama_is_header(&from.header)) return records_read_table(&from, llama_read, error);
  if (cudnn_is_header(&from.header)) return records_read_table(&from, cudnn_read, error);
  if (csv_is_header(&from.header)) return csv_read(&from, error);
  if (pytest_is_header(&from.header)) return records_read_table(&from, pytest_read_csv, error);
  return bad_input(error, "%s: this tool's CSV is not read; use %s", source->path,
                   json_option_of(&from.header));
}

static bool starts_with_row(const char *text) {
  diagnostic ignored;
  const size_t length = strcspn(text, "\n");
  if (!text[length + strspn(text + length, BLANKS)]) return false; /* one line is a document */
  json_object *first = json_parse("", text, length, &ignored);
  const bool found =
      json_object_is_type(first, json_type_object) &&
      (is_row(first) || !(json_get(first, "benchmarks") || json_get(first, "results")));
  json_object_put(first);
  return found;
}

static bool read_any(import_source *source, file_contents *file, diagnostic *error) {
  const char *start = file->data + strspn(file->data, BLANKS);
  if (strlen(file->data) < file->bytes) {
    return bad_input(error, "%s: not UTF-8 text; for a database, use `merge`", source->path);
  }
  if (!*start) return true;
  if (*start != '{' && *start != '[') return read_text(source, file->data, error);
  source->own_keys = csv_column_set();
  if (starts_with_row(start)) return read_lines(source, file->data, error);
  json_object *root = json_parse(source->path, file->data, file->bytes, error);
  int line = 0;
  /* Google Benchmark repeats a key when a user's counter has the name of one of its own. */
  const bool ok = root &&
                  (json_get(root, "benchmarks") ||
                   json_keys_are_unique(file->data, file->bytes, &line, error) ||
                   source_failed_at(source, line, error)) &&
                  read_json(source, root, error);
  json_object_put(root);
  return ok;
}

bool import_file(importer *into, const char *path, diagnostic *error) {
  file_contents file;
  if (!file_read_text(path, IMPORT_MAX_BYTES, &file, error)) return false;
  const char *name = basename(path);
  import_source source = {.into = into, .path = path, .noted = json_object_new_object()};
  source.hash = text_hash(text_hash(TEXT_HASH_START, name, strlen(name)), file.data, file.bytes);
  const bool ok = own_rows_finish(&source, read_any(&source, &file, error), error) &&
                  source_end_run(&source, error);
  json_object_put(source.noted);
  json_object_put(source.own_keys);
  free(file.data);
  return ok && (source.row_count > 0 || bad_input(error, "%s holds no results", path));
}
