#include "harness/history/gate/select/stale.h"

#include <string.h>

#include "harness/base/text.h"
#include "harness/history/gate/select/kinship.h"

#define REMEDY "run again, or name the run with --head"

/* After an edit that does not build, `run` stores nothing, and the run before it is the latest. */
static void check_edits(gate_sides *sides, const workspace *here) {
  for (int i = 0; !*sides->stale && i < sides->head.count; i++) {
    char path[PATH_MAX];
    const store_run *run = &sides->head.runs[i]->about;
    if (run->commit && edits_differ(here, run, path, sizeof path)) {
      TEXT_SET(sides->stale, "%.200s was changed after the head ran; " REMEDY, path);
    }
  }
}

static bool is_in_this_repository(const char *commit) {
  git_commit found[2];
  if (git_resolve(commit, found)) return true;
  return git_parents("HEAD", found) && store_same_text(found[0].text, commit);
}

/* Imports under two labels are a comparison made by hand, until a label recurs at another commit.
 */
static bool is_one_comparison(const gate_sides *sides) {
  const store_run *head = runs_newest(&sides->head);
  if (!sides->base.names_label || strcmp(head->source, "run") == 0) return false;
  for (int i = 0; i < sides->catalog.run_count; i++) {
    const store_run *run = &sides->catalog.runs[i].about;
    if (store_same_text(run->label, head->label) && !store_same_text(run->commit, head->commit)) {
      return false;
    }
  }
  return true;
}

/* A job gives each commit's run the same label, so when it stores nothing, the last one answers. */
static void check_label(gate_sides *sides, const workspace *here) {
  const char *commit = runs_newest(&sides->head)->commit;
  if (!sides->head.names_label || !here->as_run.commit || !git_is_hash(commit)) return;
  for (int i = 0; i < sides->catalog.run_count; i++) {
    if (store_same_text(sides->catalog.runs[i].about.commit, here->as_run.commit)) return;
  }
  if (is_one_comparison(sides) || !is_in_this_repository(commit)) return;
  TEXT_SET(sides->stale,
           "the checkout's commit, %.10s, has no run, and the label is of %.10s; to gate that "
           "commit, give --head %.10s",
           here->as_run.commit, commit, commit);
}

static bool is_same_job(const gate_sides *sides, const store_entry *other, const store_entry *run) {
  return store_same_text(other->about.commit, run->about.commit) &&
         store_same_text(other->about.suite, run->about.suite) &&
         !kinship_is_single_case(&other->about) &&
         (!kinship_is_of_files(&run->about) ||
          store_same_text(other->about.command, run->about.command) ||
          store_same_text(other->about.cases_hash, run->about.cases_hash)) &&
         kinship_shares_device(&sides->catalog, other, run);
}

static bool ran_on(const store_catalog *catalog, const store_entry *run, int model) {
  for (int i = 0; i < run->device_count; i++) {
    if (catalog->devices[run->devices[i]].model == model) return true;
  }
  return false;
}

/* The first of the run's devices on which neither the head nor later code has done its job. */
static const store_device *find_not_redone(const gate_sides *sides, const store_entry *run) {
  const store_catalog *catalog = &sides->catalog;
  for (int i = 0; i < run->device_count; i++) {
    const store_device *device = &catalog->devices[run->devices[i]];
    bool redone = false;
    for (int j = catalog->run_count - 1; !redone && j >= 0; j--) {
      const store_entry *other = &catalog->runs[j];
      redone = is_same_job(sides, other, run) && ran_on(catalog, other, device->model) &&
               kinship_other_code(&other->about, &run->about) &&
               (other > run || runs_contain(&sides->head, other));
    }
    if (!redone) return device;
  }
  return NULL;
}

/* An edit drops the runs before it from the head, but it may have mended nothing. So what failed
 * must be run again, and so must the other devices of the uncommitted work's suites. */
static bool check_dropped(gate_sides *sides, const store_entry *run, diagnostic *error) {
  const store_run *head = runs_newest(&sides->head);
  const store_run *about = &run->about;
  if (!head->dirty || !store_same_text(about->commit, head->commit) ||
      !kinship_other_code(about, head) || kinship_is_single_case(about) ||
      runs_contain(&sides->base, run)) {
    return true;
  }
  const store_device *device = find_not_redone(sides, run);
  store_tally tally = {0};
  if (!device) return true;
  if (!store_tally_run(sides->db, about->id, &tally, error)) return false;
  if (!tally.failed && !(about->dirty && runs_have_suite(&sides->head, about->suite))) return true;
  char path[PATH_MAX];
  edits_name_difference(about, head, path, sizeof path);
  TEXT_SET(sides->stale, "%.100s was changed after run %lld (%.60s on %.60s)%s; " REMEDY,
           *path ? path : "a file", (long long)about->id, about->suite ? about->suite : "cases",
           device->identity.name, tally.failed ? ", which has failures" : "");
  return true;
}

bool stale_find(gate_sides *sides, const workspace *here, const run_set *named, diagnostic *error) {
  if (!sides->head.count) return true;
  if (sides->head_is_named) {
    check_label(sides, here);
  } else {
    check_edits(sides, here);
  }
  const int count = sides->head_is_named ? named->count : sides->catalog.run_count;
  for (int i = count - 1; !*sides->stale && i >= 0; i--) {
    const store_entry *run = sides->head_is_named ? named->runs[i] : &sides->catalog.runs[i];
    if (!check_dropped(sides, run, error)) return false;
  }
  return true;
}
