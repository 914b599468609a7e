/* The two sets of runs that a gate compares, in one database. */
#ifndef HARNESS_GATE_SIDES_H
#define HARNESS_GATE_SIDES_H

#include "harness/gate/runs.h"

typedef struct {
  store *db; /* a scratch one if either side is a file */
  store_catalog catalog;
  run_set base;
  run_set head;
  run_set reproducers; /* of the head's results; they count only where they fail */
  bool head_is_named;  /* else it stands for the checkout as it is */
  char doubt[400];     /* if set, why the base may be a pull request's own commit */
  char left_out[200];  /* what the nearest base commit ran, and the head did not */
} gate_sides;

typedef struct {
  const char *db_path;
  const char *base; /* runs, or a file that `import` reads; NULL for the default, as are the rest */
  const char *head;
  const char *default_branch;
} sides_request;

/* Close the sides whether or not this succeeds. */
bool sides_open(const sides_request *request, gate_sides *sides, diagnostic *error);
void sides_close(gate_sides *sides);

#endif
