/* A gate's outcome in words, for every kind of output. */
#ifndef HARNESS_HISTORY_GATE_OUTPUT_DESCRIBE_H
#define HARNESS_HISTORY_GATE_OUTPUT_DESCRIBE_H

#include <stddef.h>

#include "harness/history/gate/gate.h"

extern const char *const gate_verdict_names[];
extern const char *const gate_role_titles[];

typedef struct {
  const char *kind; /* for a finding: broke, lost, slower, counter or resource */
  char detail[1400];
  result row; /* its name, kernel, device and reproducer */
} change_words;

bool describe_change(const gate_outcome *outcome, const gate_change *change, change_words *words,
                     diagnostic *error);

/* One sentence, such as "2 findings in 140 results compared". */
void describe_verdict(const gate_outcome *outcome, char *text, size_t size);
/* How a side was chosen, and how many runs it has; "" if it was not found. */
void describe_side(const run_set *side, char *text, size_t size);
/* "sim:8.6" for a simulated device, else its model. */
const char *describe_device(const result_device *device);
/* Such as "12.3 ms". */
void describe_time(double time_us, char *text, size_t size);

/* The changes that have one role. */
const gate_change *gate_changes_in(const gate_outcome *outcome, change_role role);

#endif
