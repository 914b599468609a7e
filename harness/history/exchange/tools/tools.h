/* The readers of other tools' results. docs/importing.md says what each takes from its files. */
#ifndef HARNESS_HISTORY_EXCHANGE_TOOLS_TOOLS_H
#define HARNESS_HISTORY_EXCHANGE_TOOLS_TOOLS_H

#include <string.h>

#include "harness/history/exchange/table.h"

/* Outside a checkout, tools write a word such as "unknown" in place of the hash. */
static inline bool tools_is_commit(const char *text) {
  return strlen(text) >= 7 && !text[strspn(text, "0123456789abcdef")];
}

/* Whole JSON documents. Their errors lack the file's name. */
bool gbench_read(import_source *source, json_object *root, diagnostic *error);
bool nvbench_read(import_source *source, json_object *root, diagnostic *error);
bool pytest_is_document(json_object *root);
bool pytest_read(import_source *source, json_object *root, diagnostic *error);

/* Arrays of records; see records.h. */
bool pytest_is_header(const table_line *header);
bool pytest_read_csv(import_source *source, json_object *records, diagnostic *error);
bool cudnn_is_header(const table_line *header);
bool cudnn_read(import_source *source, json_object *records, diagnostic *error);
bool llama_is_header(const table_line *header);
bool llama_is_record(json_object *object);
bool llama_read(import_source *source, json_object *records, diagnostic *error);

/* llama-bench's Markdown and SQL. */
bool llama_is_text(const char *text);
bool llama_read_text(import_source *source, char *text, diagnostic *error);

#endif
