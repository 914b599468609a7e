#include <inttypes.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/cli/command.h"
#include "harness/history/exchange/export.h"
#include "harness/history/gate/output/describe.h"

enum { DEFAULT_LIMIT = 30 };

static int limit = -1;

static struct poptOption options[] = {
    {"limit", 0, POPT_ARG_INT, &limit, 0,
     "list the newest N, or all for 0 (default: 30, but all with --json)", "N"},
    COMMAND_INCLUDE(command_db_option),
    COMMAND_INCLUDE(command_json_option),
    POPT_TABLEEND};

static void print_run(FILE *out, const store_catalog *catalog, const store_entry *entry,
                      const store_tally *tally) {
  const store_run *run = &entry->about;
  char commit[16];
  TEXT_SET(commit, "%.10s%s", run->commit ? run->commit : "-", run->dirty ? "+" : "");
  char line[1024];
  TEXT_SET(line, "%4" PRId64 "  %.10s %.5s  %-11s %6" PRId64 " %6" PRId64 " %6" PRId64 "  %-12s ",
           run->id, run->started_at, strlen(run->started_at) > 11 ? run->started_at + 11 : "",
           commit, tally->passed, tally->failed, tally->results - tally->passed - tally->failed,
           run->label ? run->label : "-");
  if (run->suite) TEXT_APPEND(line, "%s on ", run->suite);
  if (entry->device_count) {
    TEXT_APPEND(line, "%s", describe_device(&catalog->devices[entry->devices[0]].identity));
  }
  if (entry->device_count > 1) TEXT_APPEND(line, " and %d more", entry->device_count - 1);
  if (run->shard_count > 1) TEXT_APPEND(line, ", shard %d/%d", run->shard_index, run->shard_count);
  if (!run->finished_at) {
    TEXT_APPEND(line, " (unfinished: %" PRId64 " of %" PRId64 ")", tally->pairs_done,
                run->pair_count);
  }
  text_write_line(out, line);
  fputc('\n', out);
}

static json_object *run_json(const store_run *run, const store_tally *tally) {
  json_object *object = export_run_json(run);
  json_set_integer(object, "id", run->id);
  json_set_integer(object, "results", tally->results);
  json_set_integer(object, "passed", tally->passed);
  json_set_integer(object, "failed", tally->failed);
  json_set_integer(object, "refused", tally->refused);
  json_set_integer(object, "unchecked", tally->unchecked);
  json_set_integer(object, "pairs_done", tally->pairs_done);
  return object;
}

static bool list_catalog(store *db, const store_catalog *catalog, json_object *list,
                         diagnostic *error) {
  FILE *out = command_text_stream();
  if (limit < 0) command_note_no_effect("limit", "it is negative");
  if (limit < 0) limit = command_json_path() ? 0 : DEFAULT_LIMIT;
  const int first = limit && catalog->run_count > limit ? catalog->run_count - limit : 0;
  if (first) fprintf(out, "%d older runs are not shown; --limit 0 lists all.\n", first);
  fputs(" run  started (UTC)     commit      passed failed  other  label        what\n", out);
  for (int i = first; i < catalog->run_count; i++) {
    store_tally tally;
    if (!store_tally_run(db, catalog->runs[i].about.id, &tally, error)) return false;
    print_run(out, catalog, &catalog->runs[i], &tally);
    json_object_array_add(list, run_json(&catalog->runs[i].about, &tally));
  }
  return true;
}

static exit_code list_runs(const char *const *arguments, diagnostic *error) {
  (void)arguments;
  store *db = store_open(command_db_path(), STORE_READ, error);
  store_catalog catalog = {0};
  json_object *root = json_object_new_object();
  json_object *list = json_object_new_array();
  json_set_integer(root, "schema", 1);
  json_object_object_add(root, "runs", list);
  const bool ok = db && store_read_catalog(db, &catalog, error) &&
                  list_catalog(db, &catalog, list, error) &&
                  (!command_json_path() || json_write_file(command_json_path(), root, error));
  json_object_put(root);
  store_free_catalog(&catalog);
  store_close(db);
  return ok ? EXIT_PASS : error->code;
}

const command runs_command = {
    .name = "runs",
    .usage = "",
    .summary = "List the stored runs",
    .example = "runs --limit 5",
    .options = options,
    .run = list_runs,
};
