#include "harness/history/exchange/export.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "harness/base/file.h"
#include "harness/base/text.h"
#include "harness/cli/command.h"
#include "harness/history/gate/select/runs.h"
#include "harness/history/store/cards.h"

static const char *out_path = "-";
static const char *format_name;

static struct poptOption options[] = {
    {"out", 0, POPT_ARG_STRING, &out_path, 0, "write here (default: standard output)", "FILE"},
    {"format", 0, POPT_ARG_STRING, &format_name, 0,
     "jsonl, csv or baseline (default: csv for a .csv file, else jsonl)", "FORMAT"},
    COMMAND_INCLUDE(command_db_option),
    POPT_TABLEEND};

static bool choose_format(export_format *format, diagnostic *error) {
  const char *extension = strrchr(out_path, '.');
  const char *name = extension && strcasecmp(extension, ".csv") == 0 ? "csv" : "jsonl";
  const int found = text_find(export_format_names, format_name ? format_name : name);
  *format = found;
  if (found >= 0) return true;
  diagnostic_set(error, EXIT_BAD_INPUT, "unknown format '%.40s'", format_name);
  text_append_suggestion(error->text, sizeof error->text, export_format_names, format_name);
  return false;
}

static bool choose_runs(const store_catalog *catalog, const char *names, export_format format,
                        run_set *set, diagnostic *error) {
  if (names) return runs_named(catalog, names, set, error);
  if (format == EXPORT_BASELINE) return runs_latest(catalog, set, error);
  for (int i = 0; i < catalog->run_count; i++) {
    if (!runs_add(set, &catalog->runs[i], error)) return false;
  }
  return true;
}

static bool write_runs(store *db, const run_set *set, export_format format, diagnostic *error) {
  file_output output;
  bool ok = file_create(out_path, &output, error);
  if (ok) export_begin(output.stream, format);
  for (int i = 0; ok && i < set->count; i++) {
    ok = export_run(output.stream, format, db, &set->runs[i]->about, error);
  }
  ok = ok && file_commit(&output, error);
  file_discard(&output);
  return ok;
}

static bool count_card(json_object *record, void *count, diagnostic *error) {
  (void)record;
  (void)error;
  ++*(int *)count;
  return true;
}

/* Only JSON Lines holds cards, and a baseline cannot say that its run was cut short. */
static bool note_omissions(store *db, const run_set *set, export_format format, diagnostic *error) {
  int cards = 0;
  for (int i = 0; format != EXPORT_JSONL && i < set->count; i++) {
    const store_run *run = &set->runs[i]->about;
    if (!store_each_card(db, run->id, count_card, &cards, error)) return false;
    if (format != EXPORT_BASELINE || run->finished_at) continue;
    fprintf(stderr, "headroom: note: run %ld is unfinished, so the baseline lacks cases\n",
            run->id);
  }
  if (cards) {
    fprintf(stderr, "headroom: note: %d qualified card%s left out; --format jsonl holds cards\n",
            cards, cards == 1 ? " is" : "s are");
  }
  return true;
}

static exit_code export_runs(const char *const *arguments, diagnostic *error) {
  export_format format;
  if (!choose_format(&format, error)) return error->code;
  store *db = store_open(command_db_path(), STORE_READ, error);
  store_catalog catalog = {0};
  run_set set = {0};
  const bool ok = db && store_read_catalog(db, &catalog, error) &&
                  choose_runs(&catalog, arguments[0], format, &set, error) &&
                  note_omissions(db, &set, format, error) && write_runs(db, &set, format, error);
  free(set.runs);
  store_free_catalog(&catalog);
  store_close(db);
  return ok ? EXIT_PASS : error->code;
}

const command export_command = {
    .name = "export",
    .usage = "[RUNS]",
    .summary = "Write results as JSON Lines, CSV or a baseline",
    .example = "export nightly --out nightly.csv",
    .options = options,
    .max_arguments = 1,
    .arguments_name_runs = true,
    .run = export_runs,
};
