#include "harness/history/gate/select/runs.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "harness/base/array.h"
#include "harness/base/git.h"
#include "harness/base/text.h"
#include "harness/history/gate/select/kinship.h"

enum { SHORTEST_COMMIT = 4 };

bool runs_add(run_set *set, const store_entry *run, diagnostic *error) {
  const store_entry **added = ARRAY_PUSH(set->runs, set->count);
  if (added) *added = run;
  return added || out_of_memory(error);
}

bool runs_contain(const run_set *set, const store_entry *run) {
  for (int i = 0; i < set->count; i++) {
    if (set->runs[i] == run) return true;
  }
  return false;
}

bool runs_have_suite(const run_set *set, const char *suite) {
  for (int i = 0; i < set->count; i++) {
    if (store_same_text(set->runs[i]->about.suite, suite)) return true;
  }
  return false;
}

const store_run *runs_newest(const run_set *set) { return &set->runs[set->count - 1]->about; }

bool runs_keep(run_set *set, runs_filter *keep, const void *data, diagnostic *error) {
  run_set kept = {0};
  bool ok = true;
  for (int i = 0; ok && i < set->count; i++) {
    if (keep(set->runs[i], set, data)) ok = runs_add(&kept, set->runs[i], error);
    if (i < set->first_current) kept.first_current = kept.count;
  }
  free(set->runs);
  set->runs = kept.runs;
  set->count = kept.count;
  set->first_current = kept.first_current;
  return ok;
}

/* In the order in which a name is tried. */
typedef enum { BY_LABEL, BY_ID, BY_COMMIT, BY_REVISION, WAYS } naming;

static bool answers_to(const store_run *run, naming way, const char *name) {
  int64_t id = 0;
  const size_t length = strlen(name);
  switch (way) {
    case BY_LABEL: return store_same_text(run->label, name);
    case BY_ID: return text_to_integer(name, &id) && id == run->id ? true : !strcmp(run->uid, name);
    default:
      return run->commit &&
             (strcmp(run->commit, name) == 0 ||
              (length >= SHORTEST_COMMIT && !strncasecmp(run->commit, name, length)));
  }
}

/* A commit stands for its clean runs, if it has any. */
static bool mark_matches(const store_catalog *catalog, naming way, const char *name, bool *marks) {
  bool found = false;
  for (int dirty = 0; dirty <= 1 && !found; dirty++) {
    for (int i = 0; i < catalog->run_count; i++) {
      const store_run *run = &catalog->runs[i].about;
      if (way >= BY_COMMIT && run->dirty != dirty) continue;
      if (answers_to(run, way, name)) found = marks[i] = true;
    }
  }
  return found;
}

static bool mark_name(const store_catalog *catalog, const char *name, bool *marks, run_set *set) {
  static const char *const kinds[] = {"label", "run", "commit", "commit"};
  git_commit commit;
  for (naming way = BY_LABEL; way < WAYS; way++) {
    if (way == BY_REVISION && !git_resolve(name, &commit)) return false;
    if (!mark_matches(catalog, way, way == BY_REVISION ? commit.text : name, marks)) continue;
    TEXT_APPEND(set->text, "%s%s %s", *set->text ? ", " : "", kinds[way], name);
    set->names_label |= way == BY_LABEL;
    set->names_commit |= way >= BY_COMMIT;
    return true;
  }
  return false;
}

static bool mark_list(const store_catalog *catalog, const char *names, bool *marks, run_set *set,
                      diagnostic *error) {
  if (mark_name(catalog, names, marks, set)) return true;
  char list[4096];
  TEXT_SET(list, "%s", names);
  for (char *rest = list, *name; (name = strsep(&rest, ","));) {
    if (mark_name(catalog, name, marks, set)) continue;
    return no_verdict(error, "no run has the label, id or commit '%s'; `runs` lists them", name);
  }
  return true;
}

bool runs_named(const store_catalog *catalog, const char *names, run_set *set, diagnostic *error) {
  bool *marks = calloc(catalog->run_count, sizeof *marks);
  bool ok = marks ? mark_list(catalog, names, marks, set, error) : out_of_memory(error);
  for (int i = 0; ok && i < catalog->run_count; i++) {
    if (marks[i]) ok = runs_add(set, &catalog->runs[i], error);
  }
  free(marks);
  return ok;
}

bool runs_add_shards(const store_catalog *catalog, run_set *set, diagnostic *error) {
  bool *wholes = calloc(catalog->run_count + 1, sizeof *wholes);
  if (!wholes) return out_of_memory(error);
  for (int i = 0; i < set->count; i++) wholes[set->runs[i]->whole] = true;
  set->count = 0;
  bool ok = true;
  for (int i = 0; ok && i < catalog->run_count; i++) {
    if (wholes[catalog->runs[i].whole]) ok = runs_add(set, &catalog->runs[i], error);
  }
  free(wholes);
  return ok;
}

/* Whether two runs are parts of one: shards, or files that were imported together. */
static bool belong_together(const store_entry *left, const store_entry *right) {
  const store_run *a = &left->about;
  const store_run *b = &right->about;
  if (left == right || a->shard_count > 1) return left->whole == right->whole;
  /* Files of one suite with no label may as well be a history as repeats. */
  return store_same_text(a->label, b->label) && store_same_text(a->commit, b->commit) &&
         strcmp(a->source, "run") != 0 && strcmp(a->started_at, b->started_at) == 0 &&
         (a->label || !store_same_text(a->suite, b->suite));
}

static int latest_but_reproducers(const run_set *among) {
  const store_run *latest = runs_newest(among);
  int wide = among->count - 1;
  while (wide > 0 && kinship_is_single_case(&among->runs[wide]->about)) wide--;
  const store_run *before = &among->runs[wide]->about;
  const bool passed_over =
      kinship_is_reproducer(latest, before) && !kinship_other_code(latest, before);
  return passed_over ? wide : among->count - 1;
}

/* Whether `run` did the same work as the `chosen` runs, on other devices. */
static bool is_on_other_devices(const store_catalog *catalog, const store_entry *run,
                                const run_set *chosen) {
  bool same_work = false;
  for (int i = 0; i < chosen->count; i++) {
    const store_run *other = &chosen->runs[i]->about;
    if (kinship_shares_device(catalog, chosen->runs[i], run)) return false;
    same_work |= store_same_checkout(other, &run->about) &&
                 store_same_text(other->label, run->about.label) &&
                 store_same_text(other->suite, run->about.suite);
  }
  return same_work && run->device_count;
}

static int oldest_first(const void *a, const void *b) {
  const store_entry *left = *(const store_entry *const *)a;
  const store_entry *right = *(const store_entry *const *)b;
  return (left > right) - (left < right);
}

bool runs_latest_among(const store_catalog *catalog, const run_set *among, run_set *set,
                       diagnostic *error) {
  if (!among->count) return no_verdict(error, "there is no run");
  const int latest = latest_but_reproducers(among);
  const store_run *about = &among->runs[latest]->about;
  TEXT_SET(set->text, "the latest run, %lld", (long long)about->id);
  if (about->label) TEXT_APPEND(set->text, " (%.100s)", about->label);
  for (int i = latest; i >= 0; i--) {
    const store_entry *run = among->runs[i];
    if (runs_contain(set, run) || kinship_is_reproducer(&run->about, about)) continue;
    if (set->count && !is_on_other_devices(catalog, run, set)) break;
    for (int j = 0; j <= i; j++) {
      if (belong_together(run, among->runs[j]) && !runs_add(set, among->runs[j], error)) {
        return false;
      }
    }
  }
  qsort(set->runs, set->count, sizeof *set->runs, oldest_first);
  if (set->count > 1) {
    TEXT_APPEND(set->text, ", with %s",
                about->shard_count > 1 ? "its other shards" : "those made with it");
  }
  return true;
}

bool runs_latest(const store_catalog *catalog, run_set *set, diagnostic *error) {
  run_set all = {0};
  bool ok = true;
  for (int i = 0; ok && i < catalog->run_count; i++) ok = runs_add(&all, &catalog->runs[i], error);
  ok = ok && runs_latest_among(catalog, &all, set, error);
  free(all.runs);
  return ok;
}
