#include "harness/history/gate/select/jobs.h"

#include <limits.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/gate/select/kinship.h"

static bool shares_head_device(const gate_sides *sides, const store_entry *run) {
  for (int i = 0; i < sides->head.count; i++) {
    if (kinship_shares_device(&sides->catalog, sides->head.runs[i], run)) return true;
  }
  return false;
}

/* Typed cases, the head's own suite with other options, or a card's qualification: as likely to
 * be done once as to be a job. */
static bool may_be_trial(const gate_sides *sides, const store_entry *run) {
  if (kinship_is_of_files(&run->about)) return false;
  if (store_same_text(run->about.suite, "qualify")) return true;
  return runs_have_suite(&sides->head, run->about.suite) ? shares_head_device(sides, run)
                                                         : !run->about.suite;
}

/* What came before a commit, as depths; INT_MAX for none. */
typedef struct {
  int previous; /* the next commit that has runs */
  int last;     /* and the next that ran this job */
} habit;

static habit habit_of(const gate_sides *sides, const int *depths, const store_entry *job,
                      int depth) {
  const store_catalog *catalog = &sides->catalog;
  const store_run *about = &job->about;
  const bool suite_tells = !may_be_trial(sides, job) && !kinship_is_of_files(about);
  habit found = {INT_MAX, INT_MAX};
  for (int i = 0; i < catalog->run_count; i++) {
    const store_run *run = &catalog->runs[i].about;
    if (depths[i] <= depth || run->dirty != about->dirty) continue;
    if (depths[i] < found.previous) found.previous = depths[i];
    if (depths[i] < found.last && store_same_text(run->suite, about->suite) &&
        kinship_shares_device(catalog, &catalog->runs[i], job) &&
        (suite_tells || store_same_text(run->cases_hash, about->cases_hash) ||
         store_same_text(run->command, about->command))) {
      found.last = depths[i];
    }
  }
  return found;
}

static bool has_card(const store_catalog *catalog, const store_entry *run) {
  for (int i = 0; i < run->device_count; i++) {
    if (!catalog->devices[run->devices[i]].identity.simulated) return true;
  }
  return false;
}

/* Which card a job lands on is chance. */
static bool ran_on_other_card(const gate_sides *sides, const store_entry *run) {
  const store_catalog *catalog = &sides->catalog;
  if (!has_card(catalog, run) || shares_head_device(sides, run)) return false;
  for (int i = 0; i < sides->head.count; i++) {
    const store_entry *other = sides->head.runs[i];
    if (store_same_text(other->about.suite, run->about.suite) && has_card(catalog, other))
      return true;
  }
  return false;
}

static bool is_due(const gate_sides *sides, const int *depths, const store_entry *run) {
  if (sides->head_is_named || depths[run - sides->catalog.runs] <= 0 ||
      ran_on_other_card(sides, run))
    return false;
  /* A file may be imported for any reason, so only another device of the head's suite is a job. */
  if (strcmp(run->about.source, "run") != 0 &&
      (shares_head_device(sides, run) || !runs_have_suite(&sides->head, run->about.suite))) {
    return false;
  }
  const habit seen = habit_of(sides, depths, run, depths[run - sides->catalog.runs]);
  if (seen.previous == INT_MAX) return !may_be_trial(sides, run);
  if (seen.last != seen.previous) return false;
  /* A suite that comes and goes, as a nightly one does, may land on two commits in a row. */
  const habit before = habit_of(sides, depths, run, seen.last);
  return may_be_trial(sides, run) || before.last == INT_MAX || before.last == before.previous;
}

static void list_job(gate_sides *sides, const store_entry *run) {
  char words[200];
  const store_run *about = &run->about;
  TEXT_SET(words, "%.60s", about->suite ? about->suite : "cases");
  if (runs_have_suite(&sides->head, about->suite) && shares_head_device(sides, run)) {
    TEXT_SET(words, "other cases%s%.60s", about->suite ? " of " : "",
             about->suite ? about->suite : "");
  }
  TEXT_APPEND(words, " on %s", sides->catalog.devices[run->devices[0]].identity.name);
  if (strstr(sides->left_out, words)) return;
  TEXT_APPEND(sides->left_out, "%s%s", *sides->left_out ? "; " : "", words);
}

static bool head_has_cases(const gate_sides *sides, const store_entry *run) {
  for (int i = 0; run->about.cases_hash && i < sides->head.count; i++) {
    const store_entry *other = sides->head.runs[i];
    if (store_same_text(other->about.cases_hash, run->about.cases_hash) &&
        kinship_covers_devices(&sides->catalog, other, run)) {
      return true;
    }
  }
  return false;
}

bool jobs_find_left_out(gate_sides *sides, const int *depths, diagnostic *error) {
  const store_catalog *catalog = &sides->catalog;
  const store_run *nearest = runs_newest(&sides->base);
  for (const store_entry *run = catalog->runs; run < catalog->runs + catalog->run_count; run++) {
    if (!store_same_checkout(&run->about, nearest) || !run->device_count ||
        kinship_is_single_case(&run->about) || runs_contain(&sides->base, run) ||
        head_has_cases(sides, run)) {
      continue;
    }
    list_job(sides, run);
    if (is_due(sides, depths, run) &&
        !(runs_add(&sides->missed, run, error) && runs_add(&sides->base, run, error))) {
      return false;
    }
  }
  return true;
}

static bool is_not_retired(const store_entry *run, const run_set *base, const void *head) {
  const store_run *about = &run->about;
  if (!about->label || !about->commit || !about->suite || runs_have_suite(head, about->suite)) {
    return true;
  }
  int last = base->count - 1;
  while (!store_same_text(base->runs[last]->about.label, about->label)) last--;
  return store_same_text(base->runs[last]->about.commit, about->commit);
}

/* Cards stay, so that a note names those that only the base has. */
static bool is_of_this_job(const store_entry *run, const run_set *base, const void *sides) {
  (void)base;
  return shares_head_device(sides, run) || has_card(&((const gate_sides *)sides)->catalog, run);
}

bool jobs_trim_named_base(gate_sides *sides, diagnostic *error) {
  run_set *base = &sides->base;
  if (!base->names_commit) {
    return !base->names_label || runs_keep(base, is_not_retired, &sides->head, error);
  }
  bool any_shared = false;
  for (int i = 0; i < base->count; i++) any_shared |= shares_head_device(sides, base->runs[i]);
  if (!any_shared || (sides->head_is_named && !sides->head.names_commit)) return true;
  for (int i = 0; i < base->count; i++) {
    const store_entry *run = base->runs[i];
    if (!run->device_count || shares_head_device(sides, run) || has_card(&sides->catalog, run) ||
        kinship_is_single_case(&run->about)) {
      continue;
    }
    list_job(sides, run);
    if (!sides->head_is_named && !runs_add(&sides->missed, run, error)) return false;
  }
  return !sides->head_is_named || runs_keep(base, is_of_this_job, sides, error);
}
