#include "harness/history/exchange/export.h"

#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/history/exchange/csv.h"
#include "harness/history/store/cards.h"
#include "harness/result/fields.h"
#include "harness/result/result_json.h"

const char *const export_format_names[] = {"jsonl", "csv", "baseline", NULL};

json_object *export_run_json(const store_run *run) {
  json_object *object = json_object_new_object();
  json_set_text(object, "uid", run->uid);
  json_set_text(object, "started_at", run->started_at);
  json_set_text(object, "finished_at", run->finished_at);
  json_set_text(object, "label", run->label);
  json_set_text(object, "suite", run->suite);
  json_set_text(object, "command", run->command);
  json_set_text(object, "source", run->source);
  json_set_text(object, "commit", run->commit);
  json_set_bool(object, "dirty", run->dirty);
  json_set_text(object, "host", run->host);
  json_set_text(object, "toolkit", run->toolkit);
  json_set_text(object, "cases_hash", run->cases_hash);
  json_set_integer(object, "shard_index", run->shard_index);
  json_set_integer(object, "shard_count", run->shard_count);
  json_set_integer(object, "pair_count", run->pair_count);
  return object;
}

/* A new object with those of `keys` that are not null; NULL if `object` is. */
static json_object *pick(json_object *object, const char *const *keys) {
  json_object *picked = object ? json_object_new_object() : NULL;
  for (; object && *keys; keys++) {
    json_object *value = json_get(object, *keys);
    if (value) json_object_object_add(picked, *keys, json_object_get(value));
  }
  return picked;
}

static void narrow(json_object *row, const char *key, const char *const *keys) {
  json_object_object_add(row, key, pick(json_get(row, key), keys));
}

static void write_baseline_row(FILE *out, json_object *row) {
  /* A GPU's times are compared run by run. A simulated line need not change with each run. */
  if (json_object_get_boolean(json_get(row, "simulated"))) json_object_object_del(row, "run");
  narrow(row, "run", (const char *[]){"uid", NULL});
  narrow(row, "timing", (const char *[]){"mode", "noise", NULL});
  const char *compared[FIGURE_COUNT - COUNTER_COUNT + 1] = {0};
  for (int i = COUNTER_COUNT; i < FIGURE_COUNT; i++)
    compared[i - COUNTER_COUNT] = result_figure_name(i);
  narrow(row, "resources", compared);
  json_object *line = pick(row, (const char *[]){"name", "kernel", "device", "status", "resources",
                                                 "counters", "time_us", "timing", "op", "key",
                                                 "device_name", "cc", "simulated", "run", NULL});
  fprintf(out, "%s\n", json_line(line));
  json_object_put(line);
}

typedef struct {
  FILE *out;
  export_format format;
  json_object *run;
} writer;

static void write_row(const result *row, void *data) {
  const writer *to = data;
  json_object *object = result_to_json(row);
  json_set_text(object, "op", row->op);
  json_set_integer(object, "position", row->position);
  json_object_object_add(object, "samples_us", result_samples_to_json(&row->timing));
  json_object_object_add(object, "run", json_object_get(to->run));
  switch (to->format) {
    case EXPORT_JSONL: fprintf(to->out, "%s\n", json_line(object)); break;
    case EXPORT_CSV: csv_write_row(to->out, object); break;
    case EXPORT_BASELINE: write_baseline_row(to->out, object); break;
  }
  json_object_put(object);
}

static bool write_card(json_object *record, void *data, diagnostic *error) {
  (void)error;
  const writer *to = data;
  json_object *line = json_object_new_object();
  json_object_object_add(line, "card", json_object_get(record));
  json_object_object_add(line, "run", json_object_get(to->run));
  fprintf(to->out, "%s\n", json_line(line));
  json_object_put(line);
  return true;
}

void export_begin(FILE *out, export_format format) {
  if (format == EXPORT_CSV) csv_write_header(out);
}

bool export_run(FILE *out, export_format format, store *db, const store_run *run,
                diagnostic *error) {
  writer to = {out, format, export_run_json(run)};
  const bool ok = store_each_result(db, run->id, write_row, &to, error) &&
                  (format != EXPORT_JSONL || store_each_card(db, run->id, write_card, &to, error));
  json_object_put(to.run);
  return ok;
}
