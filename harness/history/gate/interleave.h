/* Runs two builds by turns, each time in a fresh process, so that drift falls on both alike. */
#ifndef HARNESS_HISTORY_GATE_INTERLEAVE_H
#define HARNESS_HISTORY_GATE_INTERLEAVE_H

#include <stdio.h>

#include "harness/history/gate/gate.h"

enum { INTERLEAVE_MAX_ROUNDS = 30, INTERLEAVE_MAX_WORDS = 128 };

typedef struct {
  const char *binaries[2];    /* base, head */
  const char *const *cases;   /* the suite and axis=value words; ends with NULL */
  const char *const *options; /* for every `run`; ends with NULL */
  const char *device;         /* these three may be NULL */
  const char *policy_path;
  const char *keep_path; /* a database that gets the runs */
  int rounds;
  FILE *progress;
} interleave_request;

/* Free the outcome whether or not this succeeds. */
bool interleave_run(const interleave_request *request, gate_outcome *outcome, diagnostic *error);

#endif
