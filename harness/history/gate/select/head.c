#include "harness/history/gate/select/head.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/git.h"
#include "harness/base/text.h"
#include "harness/history/gate/select/kinship.h"

static const store_entry *last_of_commit(const store_catalog *catalog, const char *commit) {
  for (int i = catalog->run_count - 1; commit && i >= 0; i--) {
    if (store_same_text(catalog->runs[i].about.commit, commit)) return &catalog->runs[i];
  }
  return NULL;
}

bool head_is_unplaced(const store_catalog *catalog, const workspace *here) {
  return !git_is_hash(catalog->runs[catalog->run_count - 1].about.commit) &&
         last_of_commit(catalog, here->as_run.commit);
}

/* The latest run of what the checkout holds, else of its commit, or where that is not known, the
 * latest of all. */
static const store_entry *find_latest(const store_catalog *catalog, const workspace *here,
                                      bool only_checkout, diagnostic *error) {
  const store_entry *latest = &catalog->runs[catalog->run_count - 1];
  const store_run *now = &here->as_run;
  if (!now->commit || !(only_checkout || git_is_hash(latest->about.commit))) return latest;
  for (int i = catalog->run_count - 1; i >= 0; i--) {
    if (store_same_checkout(&catalog->runs[i].about, now)) return &catalog->runs[i];
  }
  const store_entry *edited = last_of_commit(catalog, now->commit);
  if (edited && here->state.dirty) return edited;
  if (edited) {
    diagnostic_set(error, EXIT_NO_VERDICT,
                   "no head: the checkout's commit, %.10s, was run only with uncommitted changes "
                   "that it no longer has. Run again, or give --head %.10s",
                   now->commit, now->commit);
  } else {
    diagnostic_set(error, EXIT_NO_VERDICT,
                   "no head: the checkout's commit, %.10s, has no run. The latest run is of %.10s; "
                   "to gate that one, give --head %lld",
                   now->commit, latest->about.commit, (long long)latest->about.id);
  }
  return NULL;
}

static bool is_named_as_base(const run_set *base, const store_entry *run) {
  return !base->names_commit && runs_contain(base, run);
}

static bool is_recorded(const store_entry *run, const run_set *set, const void *data) {
  (void)set, (void)data;
  return edits_are_recorded(&run->about);
}

/* Uncommitted work that is not recorded starts anew after each run of the clean commit. */
static bool gather_checkout(const store_catalog *catalog, const store_entry *latest,
                            const run_set *base, run_set *all, bool *holds_base,
                            diagnostic *error) {
  for (const store_entry *run = catalog->runs; run <= latest; run++) {
    if (!store_same_text(run->about.commit, latest->about.commit)) continue;
    if (kinship_other_code(&run->about, &latest->about)) {
      if (!run->about.dirty && !runs_keep(all, is_recorded, NULL, error)) return false;
    } else if (run != latest && is_named_as_base(base, run)) {
      *holds_base = true;
    } else if (!runs_add(all, run, error)) {
      return false;
    }
  }
  return true;
}

bool head_choose(const store_catalog *catalog, const workspace *here, bool only_checkout,
                 const run_set *base, run_set *head, diagnostic *error) {
  const store_entry *latest = find_latest(catalog, here, only_checkout, error);
  run_set all = {0};
  bool holds_base = false;
  bool ok = latest && gather_checkout(catalog, latest, base, &all, &holds_base, error) &&
            runs_latest_among(catalog, &all, head, error);
  /* With no commit, or with the base on the same one, a commit does not tell what is the head's. */
  const bool takes_all = ok && latest->about.commit && !holds_base;
  if (takes_all && all.count > head->count) {
    TEXT_SET(head->text, "the runs of commit %.10s%s", latest->about.commit,
             latest->about.dirty ? " with uncommitted changes" : "");
  }
  const store_entry *last_chosen = ok ? head->runs[head->count - 1] : NULL;
  if (takes_all) head->count = 0;
  for (int i = 0; ok && i < all.count; i++) {
    if (takes_all || all.runs[i] > last_chosen) ok = runs_add(head, all.runs[i], error);
  }
  free(all.runs);
  return ok;
}

static bool is_reproducer_in(const store_entry *run, const run_set *set) {
  for (int i = 0; kinship_is_single_case(&run->about) && i < set->count; i++) {
    if (kinship_is_reproducer(&run->about, &set->runs[i]->about)) return true;
  }
  return false;
}

static bool is_no_reproducer(const store_entry *run, const run_set *set, const void *data) {
  (void)data;
  return !is_reproducer_in(run, set);
}

bool head_set_reproducers_aside(run_set *head, run_set *reproducers, diagnostic *error) {
  for (int i = 0; i < head->count; i++) {
    const store_entry *run = head->runs[i];
    if (!is_reproducer_in(run, head)) {
      /* Those before it may be of earlier code. */
      if (!kinship_same_code(&run->about, &run->about)) reproducers->count = 0;
    } else if (!runs_add(reproducers, run, error)) {
      return false;
    }
  }
  return runs_keep(head, is_no_reproducer, NULL, error);
}

/* Whether `later` set out to do the work of `run` again. */
static bool repeats(const store_catalog *catalog, const store_entry *later,
                    const store_entry *run) {
  const store_run *a = &later->about;
  const store_run *b = &run->about;
  if (later->whole == run->whole) return false;
  const bool same_cases = a->cases_hash && store_same_text(a->cases_hash, b->cases_hash);
  const bool same_suite = b->dirty && a->suite && store_same_text(a->suite, b->suite) &&
                          (a->pair_count >= b->pair_count || kinship_other_code(a, b));
  return (same_cases || same_suite) && kinship_covers_devices(catalog, later, run);
}

/* One command gives other cases only once its suite, or a model's config, has been edited. */
static bool follows_edit(const store_run *later, const store_run *run) {
  return strcmp(run->source, "run") == 0 && run->command &&
         store_same_text(later->command, run->command) &&
         !store_same_text(later->cases_hash, run->cases_hash);
}

typedef struct {
  const store_catalog *catalog;
  const workspace *here;
} trimmer;

/* A build's hash also covers its cards and options, so all of those must be as they were. */
static bool is_same_command(const store_entry *later, const store_entry *run) {
  const store_run *a = &later->about;
  const store_run *b = &run->about;
  return later->build_hash && run->build_hash && store_same_text(a->command, b->command) &&
         store_same_text(a->cases_hash, b->cases_hash) && store_same_text(a->label, b->label) &&
         store_same_text(a->host, b->host) && store_same_text(a->toolkit, b->toolkit) &&
         a->shard_index == b->shard_index && later->device_count == run->device_count &&
         memcmp(later->devices, run->devices, run->device_count * sizeof *run->devices) == 0;
}

/* Whether the run's command was last given to another binary or plugin, which git may not see. */
static bool was_rebuilt(const store_entry *run, const run_set *set) {
  for (int i = set->count - 1; run->device_count && set->runs[i] != run; i--) {
    const store_entry *later = set->runs[i];
    if (is_same_command(later, run)) return strcmp(later->build_hash, run->build_hash) != 0;
  }
  return false;
}

static bool replaces(const trimmer *self, const store_entry *later, const store_entry *run) {
  const store_catalog *catalog = self->catalog;
  const store_run *a = &later->about;
  const store_run *b = &run->about;
  if (follows_edit(a, b)) return kinship_shares_device(catalog, later, run);
  if (b->dirty && edits_came_after(self->here, b) && !edits_came_after(self->here, a)) {
    return kinship_covers_devices(catalog, later, run);
  }
  /* An edit may be run once before it is built, and once after. */
  if (b->dirty && later->build_hash && run->build_hash && later->whole != run->whole &&
      a->shard_index == b->shard_index && store_same_text(a->cases_hash, b->cases_hash) &&
      strcmp(later->build_hash, run->build_hash) != 0) {
    return kinship_covers_devices(catalog, later, run);
  }
  if (kinship_other_code(a, b)) return repeats(catalog, later, run);
  /* Of unrecorded edits, only a label says that two runs may be repeats. */
  return b->dirty && !kinship_same_code(a, b) &&
         !(a->label && store_same_text(a->label, b->label)) && repeats(catalog, later, run);
}

static bool is_not_replaced(const store_entry *run, const run_set *set, const void *self) {
  for (int i = set->count - 1; set->runs[i] != run; i--) {
    if (replaces(self, set->runs[i], run)) return false;
  }
  return !was_rebuilt(run, set);
}

static bool is_of_version(const store_entry *run, const run_set *set, const void *version) {
  (void)set;
  return store_same_checkout(&run->about, version);
}

static bool keep_current(run_set *head, runs_filter *keep, const void *data, diagnostic *error) {
  static const char words[] = ", less the runs of other code";
  const int before = head->count;
  if (!runs_keep(head, keep, data, error)) return false;
  if (head->count < before && !strstr(head->text, words)) TEXT_APPEND(head->text, "%s", words);
  return true;
}

bool head_keep_one_version(const workspace *here, bool prefers_checkout, run_set *head,
                           diagnostic *error) {
  if (head->count < 2) return true;
  const store_run *version = runs_newest(head);
  for (int i = 0; prefers_checkout && here->as_run.commit && i < head->count; i++) {
    if (is_of_version(head->runs[i], head, &here->as_run)) version = &here->as_run;
  }
  return keep_current(head, is_of_version, version, error);
}

bool head_trim(const store_catalog *catalog, const workspace *here, run_set *head,
               diagnostic *error) {
  const trimmer self = {catalog, here};
  return keep_current(head, is_not_replaced, &self, error);
}

bool head_is_repeated(const store_catalog *catalog, const run_set *head, const store_entry *run) {
  for (int i = head->count - 1; run->about.dirty && head->runs[i] != run; i--) {
    const store_entry *later = head->runs[i];
    const bool one_import = strcmp(later->about.started_at, run->about.started_at) == 0;
    if (!one_import && !kinship_same_code(&later->about, &run->about) &&
        repeats(catalog, later, run)) {
      return true;
    }
  }
  return false;
}
