/* The branches of the caller's clone, and which of them is the default. */
#ifndef HARNESS_HISTORY_GATE_SELECT_BRANCHES_H
#define HARNESS_HISTORY_GATE_SELECT_BRANCHES_H

#include <stdbool.h>

#include "harness/base/diagnostic.h"
#include "harness/base/git.h"

/* A local branch, or a remote's. */
typedef struct {
  const char *ref;  /* "refs/remotes/origin/main" */
  const char *name; /* "main" */
  const char *commit;
  const char *target;   /* the ref that a remote's HEAD points to; else "" */
  const char *upstream; /* the ref that a local branch follows; else "" */
  bool is_remote;
} branch;

typedef struct {
  int count;
  branch *items;
  char *text; /* that the items point into */
} branch_list;

/* Free the list whether or not this succeeds. */
bool branches_read(branch_list *list, diagnostic *error);
void branches_free(branch_list *list);

/* Whether the branch goes by that name: "main", "origin/main" or a whole ref. */
bool branch_is_called(const branch *item, const char *name);

/* The name of the branch that changes are merged into, or NULL if the clone does not have it. */
const char *branches_default(const branch_list *list);

/* Whether the branch is the project's own copy of `name`, and not a fork's of the same name. */
bool branch_is_copy_of(const branch_list *list, const branch *item, const char *name);

/* Whether a CI service says that this job is for a pull request. */
bool branches_in_request(void);

/* Whether a CI service made this merge to try a pull request; then its first parent is the target.
 */
bool branches_is_trial_merge(const char *commit, const git_commit parents[2]);

#endif
