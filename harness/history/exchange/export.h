/* Writes results as text that `import` reads back. */
#ifndef HARNESS_HISTORY_EXCHANGE_EXPORT_H
#define HARNESS_HISTORY_EXCHANGE_EXPORT_H

#include <stdio.h>

#include "harness/base/json.h"
#include "harness/history/store/store.h"

typedef enum {
  EXPORT_JSONL,
  EXPORT_CSV,
  EXPORT_BASELINE, /* JSON Lines with only what the gate compares, so that its diffs are small */
} export_format;

extern const char *const export_format_names[];

json_object *export_run_json(const store_run *run);

void export_begin(FILE *out, export_format format);
bool export_run(FILE *out, export_format format, store *db, const store_run *run,
                diagnostic *error);

#endif
