/* The branches of the caller's clone, and which of them is the default. */
#ifndef HARNESS_GATE_BRANCHES_H
#define HARNESS_GATE_BRANCHES_H

#include <stdbool.h>

#include "harness/base/diagnostic.h"

/* A local branch, or a remote's. */
typedef struct {
  const char *ref;  /* "refs/remotes/origin/main" */
  const char *name; /* "main" */
  const char *commit;
  const char *target; /* the ref that a remote's HEAD points to; else "" */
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

/* Whether a branch ends at that commit. */
bool branches_end_at(const branch_list *list, const char *commit);

#endif
