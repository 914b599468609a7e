#include "harness/history/gate/select/baseline.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/git.h"
#include "harness/base/text.h"
#include "harness/history/gate/select/jobs.h"
#include "harness/history/gate/select/kinship.h"
#include "harness/history/gate/select/mainline.h"

enum { MAX_COMMITS = 20 };

static int by_hash(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static void place_runs(const store_catalog *catalog, const git_commit *commits, int count,
                       int *depths) {
  const char *sorted[MAINLINE_MAX_COMMITS + 1];
  for (int i = 0; i < count; i++) sorted[i] = commits[i].text;
  qsort(sorted, count, sizeof *sorted, by_hash);
  for (int i = 0; i < catalog->run_count; i++) {
    const char *const *own = &catalog->runs[i].about.commit;
    const char **found = *own ? bsearch(own, sorted, count, sizeof *sorted, by_hash) : NULL;
    depths[i] = found ? (int)((const git_commit *)*found - commits) : -1;
  }
}

int baseline_depths(const store_catalog *catalog, const char *commit, int *depths) {
  git_commit *ancestors = calloc(MAINLINE_MAX_COMMITS, sizeof *ancestors);
  if (!ancestors) return -1;
  const int count = git_ancestors(commit, ancestors, MAINLINE_MAX_COMMITS);
  place_runs(catalog, ancestors, count, depths);
  free(ancestors);
  return count;
}

typedef struct {
  const store_catalog *catalog;
  const run_set *head;
  const store_run *newest;
  int *depths;       /* by run, on the mainline */
  bool *head_models; /* by device */
  bool takes_own_commit;
  mainline line;
} search;

static int depth_of(const search *state, const store_entry *run) {
  return state->depths[run - state->catalog->runs];
}

static int model_of(const search *state, const store_entry *run, int index) {
  return state->catalog->devices[run->devices[index]].model;
}

static bool is_on_like_device(const search *state, const store_entry *run) {
  for (int i = 0; i < run->device_count; i++) {
    if (state->head_models[model_of(state, run, i)]) return true;
  }
  return false;
}

/* Uncommitted work is compared with the commit that it started from. */
static bool is_ancestor(const store_entry *run, const run_set *set, const void *data) {
  (void)set;
  const search *state = data;
  const int depth = depth_of(state, run);
  return depth > 0 || (depth == 0 && state->takes_own_commit && !run->about.dirty);
}

/* A run that git places on another line of history is never a baseline, nor is the head's own
 * commit, but for uncommitted work on it. */
static bool is_earlier(const store_entry *run, const run_set *set, const void *data) {
  (void)set;
  const search *state = data;
  const store_run *about = &run->about;
  if (run > state->head->runs[state->head->count - 1]) return false;
  if (!about->commit) return run < state->head->runs[0];
  if (!store_same_text(about->commit, state->newest->commit)) {
    return !state->line.count && run < state->head->runs[0];
  }
  return state->takes_own_commit && !about->dirty;
}

static bool is_clean(const store_entry *run, const run_set *set, const void *data) {
  (void)set, (void)data;
  return !run->about.dirty;
}

/* The first of the head's runs that is of the same suite, or the count of them. */
static int suite_index(const run_set *head, const store_entry *run) {
  int i = 0;
  while (i < head->count && !store_same_text(head->runs[i]->about.suite, run->about.suite)) i++;
  return i;
}

static bool has_head_suite(const store_entry *run, const run_set *set, const void *data) {
  (void)set;
  const run_set *head = ((const search *)data)->head;
  return suite_index(head, run) < head->count;
}

static bool has_same_cases(const store_entry *a, const store_entry *b) {
  return a->about.cases_hash && store_same_text(a->about.cases_hash, b->about.cases_hash);
}

static bool commit_ran(const search *state, const run_set *base, int depth,
                       const store_entry *head_run) {
  for (int i = 0; i < base->count; i++) {
    const store_entry *run = base->runs[i];
    if (depth_of(state, run) == depth && has_same_cases(run, head_run) && run->is_complete) {
      return true;
    }
  }
  return false;
}

/* Where a commit ran the head's very cases, its other runs of that suite were other experiments. */
static bool is_best_of_commit(const store_entry *run, const run_set *set, const void *data) {
  const search *state = data;
  const run_set *head = state->head;
  for (int i = 0; i < head->count; i++) {
    if (has_same_cases(run, head->runs[i])) return true;
  }
  for (int i = 0; i < head->count; i++) {
    if (!store_same_text(head->runs[i]->about.suite, run->about.suite)) continue;
    if (!commit_ran(state, set, depth_of(state, run), head->runs[i])) return true;
  }
  return !has_head_suite(run, set, state);
}

static bool any_passes(const run_set *set, runs_filter *test, const search *state) {
  for (int i = 0; i < set->count; i++) {
    if (test(set->runs[i], set, state)) return true;
  }
  return false;
}

static bool prefer(run_set *set, runs_filter *test, const search *state, diagnostic *error) {
  return !any_passes(set, test, state) || runs_keep(set, test, state, error);
}

static int farthest_first(const void *a, const void *b, void *data) {
  const store_entry *left = *(const store_entry *const *)a;
  const store_entry *right = *(const store_entry *const *)b;
  const int nearer = depth_of(data, right) - depth_of(data, left);
  return nearer ? nearer : (left > right) - (left < right);
}

typedef struct {
  int commits, depth;
} commits_seen;

/* Drops the runs beyond the nearest commits of each suite and kind of device. */
static bool keep_nearest(const search *state, run_set *base, diagnostic *error) {
  commits_seen *all =
      calloc((size_t)(state->head->count + 1) * state->catalog->device_count, sizeof *all);
  if (!all) return out_of_memory(error);
  int first = base->count;
  for (int i = base->count - 1; i >= 0; i--) {
    const store_entry *run = base->runs[i];
    commits_seen *seen = all + (size_t)suite_index(state->head, run) * state->catalog->device_count;
    bool near = false;
    for (int j = 0; j < run->device_count; j++) {
      const int model = model_of(state, run, j);
      seen[model].commits += !seen[model].commits || seen[model].depth != depth_of(state, run);
      seen[model].depth = depth_of(state, run);
      near |= state->head_models[model] && seen[model].commits <= MAX_COMMITS;
    }
    if (near) base->runs[--first] = run;
  }
  base->count -= first;
  memmove(base->runs, base->runs + first, base->count * sizeof *base->runs);
  free(all);
  return true;
}

static bool choose_ancestors(search *state, run_set *base, diagnostic *error) {
  if (!runs_keep(base, is_ancestor, state, error) || !prefer(base, has_head_suite, state, error) ||
      !prefer(base, is_clean, state, error)) {
    return false;
  }
  qsort_r(base->runs, base->count, sizeof *base->runs, farthest_first, state);
  if (!keep_nearest(state, base, error) || !runs_keep(base, is_best_of_commit, state, error)) {
    return false;
  }
  const store_run *nearest = runs_newest(base);
  const bool more = strcmp(base->runs[0]->about.commit, nearest->commit) != 0;
  const bool on_branch = *state->line.branch && strcmp(nearest->commit, state->newest->commit) != 0;
  TEXT_SET(base->text, "the nearest ancestor%s%.100s with results, %.10s%s%s",
           on_branch ? " on " : "", on_branch ? state->line.branch : "", nearest->commit,
           nearest->dirty ? " (with uncommitted changes)" : "",
           more ? ", and those before it" : "");
  return true;
}

static bool has_other_label(const store_entry *run, const run_set *set, const void *data) {
  (void)set;
  return !store_same_text(run->about.label, ((const search *)data)->newest->label);
}

/* A label that few runs share marks repeats of the head; one that most share marks its history. */
static bool drop_repeats_of_head(const search *state, run_set *base, diagnostic *error) {
  int others = 0;
  for (int i = 0; i < base->count; i++) others += has_other_label(base->runs[i], base, state);
  return !state->newest->label || 2 * others <= base->count ||
         runs_keep(base, has_other_label, state, error);
}

static bool choose_earlier(const search *state, run_set *base, diagnostic *error) {
  if (!runs_keep(base, is_earlier, state, error) || !prefer(base, has_head_suite, state, error) ||
      !drop_repeats_of_head(state, base, error)) {
    return false;
  }
  const mainline *line = &state->line;
  if (!base->count) {
    return no_verdict(error,
                      "no baseline: no %s%s%.100s has results on a like device. Name one with "
                      "--base%s",
                      line->count ? "ancestor commit" : "earlier run", *line->branch ? " on " : "",
                      line->branch,
                      line->count ? ", or fetch more history if the clone is shallow" : "");
  }
  run_set previous = {0};
  const bool ok = runs_latest_among(state->catalog, base, &previous, error);
  while (ok && base->runs[base->first_current] != previous.runs[0]) base->first_current++;
  free(previous.runs);
  TEXT_SET(base->text, "the earlier run %lld%s, since %s", (long long)runs_newest(base)->id,
           base->count > 1 ? ", and those before it" : "",
           line->count ? "no ancestor commit has results" : "git knows no ancestors");
  return ok;
}

static bool is_wider_than_reproducer(const store_entry *run, const run_set *set, const void *data) {
  const run_set *head = data;
  if (!kinship_is_single_case(&run->about)) return true;
  for (int i = 0; i < head->count; i++) {
    if (kinship_is_single_case(&head->runs[i]->about)) return true;
  }
  for (int i = 0; i < set->count; i++) {
    if (kinship_is_reproducer(&run->about, &set->runs[i]->about)) return false;
  }
  return true;
}

bool baseline_drop_reproducers(const run_set *head, run_set *base, diagnostic *error) {
  return runs_keep(base, is_wider_than_reproducer, head, error);
}

static own_commit place_own_commit(const search *state, const run_set *base) {
  if (*state->line.branch || *state->line.doubt) return OWN_COMMIT_IN_REQUEST;
  for (int i = 0; i < base->count; i++) {
    if (depth_of(state, base->runs[i]) == 1) return OWN_COMMIT_AFTER_PARENT;
  }
  return OWN_COMMIT_ALONE;
}

static bool choose(search *state, gate_sides *sides, diagnostic *error) {
  const store_catalog *catalog = state->catalog;
  run_set *base = &sides->base;
  place_runs(catalog, state->line.commits, state->line.count, state->depths);
  for (int i = 0; i < state->head->count; i++) {
    const store_entry *run = state->head->runs[i];
    for (int j = 0; j < run->device_count; j++) state->head_models[model_of(state, run, j)] = true;
  }
  for (int i = 0; i < catalog->run_count; i++) {
    const store_entry *run = &catalog->runs[i];
    if (!is_on_like_device(state, run) || runs_contain(state->head, run)) continue;
    if (!runs_contain(&sides->reproducers, run) && !runs_add(base, run, error)) return false;
  }
  if (!baseline_drop_reproducers(state->head, base, error)) return false;
  if (!any_passes(base, is_ancestor, state)) return choose_earlier(state, base, error);
  if (!choose_ancestors(state, base, error)) return false;
  if (depth_of(state, base->runs[base->count - 1]) > 0) {
    TEXT_SET(sides->doubt, "%s", state->line.doubt);
  } else {
    sides->own = place_own_commit(state, base);
  }
  return jobs_find_left_out(sides, state->depths, error);
}

bool baseline_choose(gate_sides *sides, const sides_request *request, diagnostic *error) {
  const store_catalog *catalog = &sides->catalog;
  search state = {.catalog = catalog,
                  .head = &sides->head,
                  .newest = runs_newest(&sides->head),
                  .depths = calloc(catalog->run_count, sizeof(int)),
                  .head_models = calloc(catalog->device_count + 1, sizeof(bool))};
  state.takes_own_commit = state.newest->dirty && !request->skips_own_commit;
  const bool ok =
      ((state.depths && state.head_models) || out_of_memory(error)) &&
      mainline_find(state.newest->commit, request->default_branch, &state.line, error) &&
      choose(&state, sides, error);
  free(state.line.commits);
  free(state.depths);
  free(state.head_models);
  return ok;
}
