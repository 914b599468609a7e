/* A cause in words, for every kind of output. */
#ifndef HARNESS_HISTORY_GATE_OUTPUT_DESCRIBE_CAUSE_H
#define HARNESS_HISTORY_GATE_OUTPUT_DESCRIBE_CAUSE_H

#include "harness/history/gate/output/describe.h"

typedef struct {
  char summary[400]; /* "12 results of prefill, only where window=17"; "" for a single result */
  char kernels[200]; /* comma lists, cut short if there are many */
  char devices[200];
  change_words example;                          /* with every figure that changed in that result */
  char command[sizeof((result *)0)->reproducer]; /* runs the shrunk case, or else the example */
} cause_words;

bool describe_cause(const gate_outcome *outcome, const gate_cause *cause, cause_words *words,
                    diagnostic *error);

/* Such as "commit 0123456789 with uncommitted changes"; "" if the head has no commit. */
void describe_head_commit(const gate_outcome *outcome, char *text, size_t size);

#endif
