#include "harness/history/gate/select/mainline.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/gate/select/branches.h"

typedef struct {
  int count;
  git_commit items[MAINLINE_MAX_COMMITS + 3];
} commit_list;

typedef struct {
  commit_list ancestors; /* the head's, by all parents, sorted by hash */
  commit_list branch;    /* one branch's first parents */
  int parent_count;
  git_commit parents[2]; /* the head's */
  int shared_count;
  git_commit shared[MAINLINE_MAX_COMMITS]; /* the default branch's commits that the head has too */
} search;

static int by_hash(const void *a, const void *b) {
  return strcmp(((const git_commit *)a)->text, ((const git_commit *)b)->text);
}

static bool holds(const git_commit *commits, int count, const git_commit *sought) {
  for (int i = 0; i < count; i++) {
    if (by_hash(&commits[i], sought) == 0) return true;
  }
  return false;
}

/* A shallow clone lists no commit that it lacks, so the known parents are added. */
static void list_ancestors(search *state, const mainline *own) {
  commit_list *list = &state->ancestors;
  list->count = git_ancestors(own->commits[0].text, list->items, MAINLINE_MAX_COMMITS);
  state->parent_count = git_parents(own->commits[0].text, state->parents);
  for (int i = 0; i < state->parent_count; i++) list->items[list->count++] = state->parents[i];
  list->items[list->count++] = own->commits[own->count - 1];
  qsort(list->items, list->count, sizeof *list->items, by_hash);
}

/* The local branch and each remote's copy may lag, so the one that shares most with the head wins.
 */
static void try_branch(search *state, const branch *item, const git_commit *head) {
  const commit_list *ancestors = &state->ancestors;
  git_commit *commits = state->branch.items;
  int count = git_first_parents(item->commit, commits, MAINLINE_MAX_COMMITS);
  while (count && !bsearch(commits, ancestors->items, ancestors->count, sizeof *commits, by_hash)) {
    commits++;
    count--;
  }
  if (!count || holds(state->shared, state->shared_count, commits)) return;
  if (branches_in_request() && by_hash(commits, head) == 0) return; /* it is the request itself */
  memcpy(state->shared, commits, count * sizeof *commits);
  state->shared_count = count;
}

static void follow_shared(const search *state, const char *name, mainline *line) {
  if (by_hash(state->shared, line->commits) == 0) return; /* the head is on the default branch */
  memcpy(line->commits + 1, state->shared, state->shared_count * sizeof *state->shared);
  line->count = 1 + state->shared_count;
  TEXT_SET(line->branch, "%s", name);
}

static bool find(search *state, const branch_list *branches, const char *given, mainline *line,
                 diagnostic *error) {
  const char *name = given ? given : branches_default(branches);
  bool exists = false;
  list_ancestors(state, line);
  for (int i = 0; name && i < branches->count; i++) {
    if (!branch_is_copy_of(branches, &branches->items[i], name)) continue;
    exists = true;
    try_branch(state, &branches->items[i], line->commits);
  }
  if (state->shared_count) {
    follow_shared(state, name, line);
  } else if (state->parent_count == 2 &&
             branches_is_trial_merge(line->commits[0].text, state->parents)) {
    return true;
  } else if (exists) {
    TEXT_SET(line->doubt,
             "the clone does not show where the head left %.100s; fetch more history, or name a "
             "--base",
             name);
  } else if (given) {
    return no_verdict(error, "no baseline: the clone has no branch '%.100s'; fetch it", given);
  } else {
    TEXT_SET(line->doubt,
             "the clone does not show which branch is the default; fetch that branch and name it "
             "with --default-branch, or name a --base");
  }
  return true;
}

bool mainline_find(const char *head, const char *default_branch, mainline *line,
                   diagnostic *error) {
  *line = (mainline){.commits = calloc(MAINLINE_MAX_COMMITS + 1, sizeof *line->commits)};
  if (!line->commits) return out_of_memory(error);
  line->count = head ? git_first_parents(head, line->commits, MAINLINE_MAX_COMMITS) : 0;
  if (!line->count) return true;
  search *state = calloc(1, sizeof *state);
  branch_list branches = {0};
  const bool ok = (state || out_of_memory(error)) && branches_read(&branches, error) &&
                  find(state, &branches, default_branch, line, error);
  branches_free(&branches);
  free(state);
  return ok;
}
