#include "harness/history/exchange/import.h"

#include <inttypes.h>
#include <stdlib.h>

#include "harness/base/checkout.h"
#include "harness/base/json.h"
#include "harness/cli/command.h"

static const char *label;
static const char *commit;

static struct poptOption options[] = {
    {"label", 0, POPT_ARG_STRING, &label, 0, "a name for these runs", "L"},
    {"commit", 0, POPT_ARG_STRING, &commit, 0,
     "the commit that they measured (default: the file's own, else this checkout's)", "COMMIT"},
    COMMAND_INCLUDE(command_db_option),
    COMMAND_INCLUDE(command_json_option),
    POPT_TABLEEND};

static bool print_counts(const importer *into, diagnostic *error) {
  FILE *out = command_text_stream();
  fprintf(out, "%" PRId64 " imported, %" PRId64 " skipped", into->imported, into->skipped);
  if (into->known) fprintf(out, " (%" PRId64 " already there)", into->known);
  fprintf(out, ", in %" PRId64 " run%s\n", into->run_count, into->run_count == 1 ? "" : "s");
  json_object *counts = json_object_new_object();
  json_set_integer(counts, "imported", into->imported);
  json_set_integer(counts, "skipped", into->skipped);
  const bool ok = !command_json_path() || json_write_file(command_json_path(), counts, error);
  json_object_put(counts);
  return ok;
}

static exit_code import(const char *const *paths, diagnostic *error) {
  importer into = {
      .label = label, .command = command_line(), .notes = stderr, .db_path = command_db_path()};
  git_commit named;
  checkout here;
  if (commit) into.commit = git_resolve(commit, &named) ? named.text : commit;
  if (checkout_read(&here)) into.checkout_commit = here.commit.text;
  into.checkout_dirty = here.dirty;
  into.checkout_edits = here.edits;
  bool ok = true;
  for (; ok && *paths; paths++) ok = import_file(&into, *paths, error);
  ok = import_finish(&into, ok, error) && print_counts(&into, error);
  store_close(into.db);
  free(here.edits);
  return ok ? EXIT_PASS : error->code;
}

const command import_command = {
    .name = "import",
    .usage = "FILE...",
    .summary = "Store results from an export, or from another benchmark tool",
    .example = "import before-1.json before-2.json --label base",
    .options = options,
    .min_arguments = 1,
    .max_arguments = COMMAND_ANY_NUMBER,
    .run = import,
};
