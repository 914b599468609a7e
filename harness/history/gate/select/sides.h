/* The two sets of runs that a gate compares, in one database. */
#ifndef HARNESS_HISTORY_GATE_SELECT_SIDES_H
#define HARNESS_HISTORY_GATE_SELECT_SIDES_H

#include "harness/history/gate/select/runs.h"

/* Whether uncommitted work has its own commit as the base, and what is known of that commit. */
typedef enum {
  OWN_COMMIT_UNUSED,
  OWN_COMMIT_ALONE,        /* on the default branch, where its parent has no results */
  OWN_COMMIT_AFTER_PARENT, /* on the default branch */
  OWN_COMMIT_IN_REQUEST,
} own_commit;

typedef struct {
  store *db; /* a scratch one if either side is a file */
  store_catalog catalog;
  run_set base;
  run_set head;
  run_set reproducers;   /* of the head's results; they count only where they fail */
  bool head_is_named;    /* else it stands for the checkout as it is */
  bool head_is_unplaced; /* it is no run of the checkout, which has runs too */
  bool was_committed;    /* the checkout's files were run before its commit was made */
  own_commit own;
  run_set missed;     /* of the base: jobs that the head should have run too */
  char stale[400];    /* if set, why the head is not of the code that is meant */
  char doubt[400];    /* if set, why the base may be a pull request's own commit */
  char left_out[200]; /* what the nearest base commit ran, and the head did not */
} gate_sides;

enum { SIDES_OUTPUT_COUNT = 3 };

typedef struct {
  const char *db_path;
  const char *base; /* runs, or a file that `import` reads; NULL for the default, as are the rest */
  const char *head;
  const char *default_branch;
  const char *policy_path;
  const char *const *outputs;
  bool skips_own_commit; /* as the base of uncommitted work */
  bool skips_unplaced;   /* as the head */
} sides_request;

/* Close the sides whether or not this succeeds. */
bool sides_open(const sides_request *request, gate_sides *sides, diagnostic *error);
void sides_close(gate_sides *sides);

#endif
