#include "harness/gate/jobs.h"

#include <limits.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/gate/kinship.h"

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

typedef struct {
  int previous; /* the depth of the next commit that has runs */
  int last;     /* and of the next that ran this job; INT_MAX for none */
} habit;

static habit habit_of(const gate_sides *sides, const int *depths, const store_entry *job) {
  const store_catalog *catalog = &sides->catalog;
  const store_run *about = &job->about;
  const bool suite_tells = !may_be_trial(sides, job) && !kinship_is_of_files(about);
  habit found = {INT_MAX, INT_MAX};
  for (int i = 0; i < catalog->run_count; i++) {
    const store_run *run = &catalog->runs[i].about;
    if (depths[i] <= depths[job - catalog->runs] || run->dirty != about->dirty) continue;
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
  /* A job that has skipped commits before, as a nightly one does, may skip this one. */
  const habit seen = habit_of(sides, depths, run);
  return seen.last == INT_MAX ? !may_be_trial(sides, run) : seen.last == seen.previous;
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
