#include "harness/history/exchange/merge.h"

#include <inttypes.h>
#include <stdlib.h>

#include "harness/base/file.h"
#include "harness/base/json.h"
#include "harness/cli/command.h"
#include "harness/history/exchange/shards.h"

static struct poptOption options[] = {COMMAND_INCLUDE(command_db_option),
                                      COMMAND_INCLUDE(command_json_option), POPT_TABLEEND};

/* False too where a shard is missing or unfinished, though what was merged is kept. */
static bool sum_up(store *db, const merged_runs *runs, diagnostic *error) {
  const int64_t added = store_added_count(db);
  FILE *out = command_text_stream();
  fprintf(out, "%" PRId64 " new result%s, from %d run%s\n", added, added == 1 ? "" : "s",
          runs->count, runs->count == 1 ? "" : "s");
  json_object *counts = json_object_new_object(), *gaps = json_object_new_array();
  json_set_integer(counts, "runs", runs->count);
  json_set_integer(counts, "added", added);
  bool ok = shards_find_gaps(db, runs->ids, runs->count, out, gaps, error);
  const bool whole = json_object_array_length(gaps) == 0;
  if (!whole) json_object_object_add(counts, "incomplete", json_object_get(gaps));
  ok = ok && (!command_json_path() || json_write_file(command_json_path(), counts, error));
  fflush(out);
  json_object_put(gaps);
  json_object_put(counts);
  return ok && (whole || no_verdict(error, "shards are lacking; the others have been merged"));
}

static exit_code merge(const char *const *paths, diagnostic *error) {
  store *db = store_open(command_db_path(), STORE_WRITE, error);
  merged_runs runs = {0};
  bool ok = db && store_begin_batch(db, error);
  for (; ok && *paths; paths++) {
    /* `merge *.db` takes in the target too. */
    if (!file_is_same(*paths, command_db_path())) ok = merge_file(db, *paths, &runs, error);
  }
  ok = db && store_end_batch(db, ok, error) && sum_up(db, &runs, error);
  store_close(db);
  free(runs.ids);
  return ok ? EXIT_PASS : error->code;
}

const command merge_command = {
    .name = "merge",
    .usage = "DATABASE...",
    .summary = "Copy other databases' runs into this one; repeating it adds nothing twice",
    .example = "merge shard-1.db shard-2.db --db all.db",
    .options = options,
    .min_arguments = 1,
    .max_arguments = COMMAND_ANY_NUMBER,
    .run = merge,
};
