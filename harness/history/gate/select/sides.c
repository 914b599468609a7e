#include "harness/history/gate/select/sides.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "harness/base/text.h"
#include "harness/history/exchange/import.h"
#include "harness/history/exchange/merge.h"
#include "harness/history/gate/select/baseline.h"
#include "harness/history/gate/select/head.h"
#include "harness/history/gate/select/jobs.h"
#include "harness/history/gate/select/kinship.h"
#include "harness/history/gate/select/stale.h"

/* More repeats than this add time, and no certainty. */
enum { MAX_REPEATS = 30 };

static bool is_file(const char *name) {
  struct stat status;
  return name && stat(name, &status) == 0 && !S_ISDIR(status.st_mode);
}

/* Leaves the set empty if the name is a file's and no run's. */
static bool find_named(const gate_sides *sides, const diagnostic *db_error, const char *name,
                       run_set *set, diagnostic *error) {
  diagnostic why = *db_error;
  if (!*why.text && runs_named(&sides->catalog, name, set, &why)) {
    return runs_add_shards(&sides->catalog, set, error);
  }
  if (!is_file(name)) *error = why;
  return is_file(name);
}

static bool is_outside(const store_entry *run, const run_set *set, const void *other) {
  (void)set;
  return !runs_contain(other, run);
}

static bool is_recent_repeat(const store_entry *run, const run_set *set, const void *catalog) {
  int later = 0;
  for (int i = set->count - 1; set->runs[i] != run && later < MAX_REPEATS; i--) {
    const store_run *other = &set->runs[i]->about;
    later += other->cases_hash && store_same_text(other->cases_hash, run->about.cases_hash) &&
             other->shard_index == run->about.shard_index &&
             kinship_covers_devices(catalog, set->runs[i], run);
  }
  return later < MAX_REPEATS;
}

static bool copy_runs(store *scratch, store *from, const run_set *set, diagnostic *error) {
  bool ok = store_begin_batch(scratch, error);
  for (int i = 0; ok && i < set->count; i++) {
    int64_t copy_id = 0;
    ok = merge_run(scratch, from, &set->runs[i]->about, &copy_id, error);
  }
  return store_end_batch(scratch, ok, error);
}

/* The label keeps the file's runs apart from the other side's, even if they are the same runs. */
static bool copy_side(store *scratch, store *from, const run_set *set, const char *path,
                      const char *label, diagnostic *error) {
  if (set->count) return copy_runs(scratch, from, set, error);
  importer into = {.db = scratch, .label = label, .notes = stderr};
  return import_finish(&into, import_file(&into, path, error), error);
}

static bool find_copies(const store_catalog *copy, const run_set *original, run_set *set,
                        diagnostic *error) {
  TEXT_SET(set->text, "%s", original->text);
  for (int i = 0; i < original->count; i++) {
    const store_entry *run = copy->runs;
    while (strcmp(run->about.uid, original->runs[i]->about.uid) != 0) run++;
    if (!runs_add(set, run, error)) return false;
  }
  return true;
}

static bool find_side(const store_catalog *copy, const run_set *original, const char *path,
                      const char *label, run_set *set, diagnostic *error) {
  if (original->count) return find_copies(copy, original, set, error);
  if (!runs_named(copy, label, set, error)) return false;
  TEXT_SET(set->text, "file %s", path);
  return true;
}

static bool move_to_scratch(gate_sides *sides, const char *base, const char *head,
                            diagnostic *error) {
  static const char base_label[] = "the base's file";
  static const char head_label[] = "the head's file";
  gate_sides copy = {.db = store_open_scratch(error),
                     .head_is_named = sides->head_is_named,
                     .was_committed = sides->was_committed,
                     .head_is_unplaced = sides->head_is_unplaced};
  TEXT_SET(copy.stale, "%s", sides->stale);
  const bool ok = copy.db && copy_side(copy.db, sides->db, &sides->base, base, base_label, error) &&
                  copy_side(copy.db, sides->db, &sides->head, head, head_label, error) &&
                  copy_runs(copy.db, sides->db, &sides->reproducers, error) &&
                  store_read_catalog(copy.db, &copy.catalog, error) &&
                  find_side(&copy.catalog, &sides->base, base, base_label, &copy.base, error) &&
                  find_side(&copy.catalog, &sides->head, head, head_label, &copy.head, error) &&
                  find_copies(&copy.catalog, &sides->reproducers, &copy.reproducers, error);
  sides_close(sides);
  *sides = copy;
  return ok;
}

static bool find_head(gate_sides *sides, const diagnostic *db_error, const sides_request *request,
                      const workspace *here, diagnostic *error) {
  if (request->head) return find_named(sides, db_error, request->head, &sides->head, error);
  if (*db_error->text) {
    *error = *db_error;
    return false;
  }
  const store_catalog *catalog = &sides->catalog;
  sides->head_is_unplaced = !request->skips_unplaced && head_is_unplaced(catalog, here);
  return head_choose(catalog, here, request->skips_unplaced, &sides->base, &sides->head, error);
}

/* A head is one version of the code, even under a label that has been used before. */
static bool narrow_head(gate_sides *sides, const workspace *here, diagnostic *error) {
  const store_catalog *catalog = &sides->catalog;
  const bool prefers_checkout = !sides->head_is_named || sides->head.names_label;
  run_set named = {0};
  bool ok = true;
  for (int i = 0; ok && sides->head_is_named && i < sides->head.count; i++) {
    ok = runs_add(&named, sides->head.runs[i], error);
  }
  ok = ok && head_keep_one_version(here, prefers_checkout, &sides->head, error) &&
       runs_keep(&sides->head, is_recent_repeat, catalog, error) &&
       head_trim(catalog, here, &sides->head, error) &&
       head_set_reproducers_aside(&sides->head, &sides->reproducers, error) &&
       stale_find(sides, here, &named, error);
  free(named.runs);
  return ok;
}

bool sides_open(const sides_request *request, gate_sides *sides, diagnostic *error) {
  diagnostic db_error = {0}; /* it does not matter if both sides are files */
  *sides = (gate_sides){.db = store_open(request->db_path, STORE_READ, &db_error),
                        .head_is_named = request->head};
  if (sides->db) store_read_catalog(sides->db, &sides->catalog, &db_error);
  workspace here;
  const char *const own_files[] = {request->db_path,    request->base,       request->policy_path,
                                   request->outputs[0], request->outputs[1], request->outputs[2]};
  edits_read(&here, &sides->catalog, own_files, COUNT_OF(own_files));
  sides->was_committed = here.was_committed;
  const bool found =
      (!request->base || find_named(sides, &db_error, request->base, &sides->base, error)) &&
      find_head(sides, &db_error, request, &here, error) && narrow_head(sides, &here, error);
  edits_free(&here);
  if (!found) return false;
  const bool has_file = !sides->head.count || (request->base && !sides->base.count);
  if (!request->base && has_file) return bad_input(error, "a file as --head needs a --base");
  if ((!request->base && !baseline_choose(sides, request, error)) ||
      (request->base && !has_file && !jobs_trim_named_base(sides, error)) ||
      (has_file && !move_to_scratch(sides, request->base, request->head, error))) {
    return false;
  }
  return runs_keep(&sides->base, is_outside, &sides->head, error) &&
         runs_keep(&sides->base, is_outside, &sides->reproducers, error) &&
         baseline_drop_reproducers(&sides->head, &sides->base, error) &&
         runs_keep(&sides->base, is_recent_repeat, &sides->catalog, error) &&
         runs_keep(&sides->head, is_recent_repeat, &sides->catalog, error) &&
         (sides->base.count > 0 ||
          no_verdict(error, "no baseline: the base and the head are the same runs"));
}

void sides_close(gate_sides *sides) {
  free(sides->base.runs);
  free(sides->head.runs);
  free(sides->missed.runs);
  free(sides->reproducers.runs);
  store_free_catalog(&sides->catalog);
  store_close(sides->db);
  *sides = (gate_sides){0};
}
