/* Thresholds and accepted changes, from a file under version control. See docs/gating.md. */
#ifndef HARNESS_HISTORY_GATE_POLICY_H
#define HARNESS_HISTORY_GATE_POLICY_H

#include "harness/history/store/history.h"

#define POLICY_DEFAULT_PATH "results/gate.yaml"

/* The growth that is allowed by default. No growth in spills is. */
enum { POLICY_PERCENT = 2 };

/* What a change is in: one of the store's figures, or one of these. */
enum { METRIC_TIME = FIGURE_COUNT, METRIC_STATUS, METRIC_COVERAGE, METRIC_COUNT };

const char *policy_metric_name(int metric);

typedef struct {
  bool accepts; /* else it is a threshold */
  int metric;
  char *name; /* shell patterns; NULL matches all */
  char *kernel;
  char *device;
  double percent; /* a threshold, or the most that is accepted */
  char *reason;
  int line;
  bool used;
} policy_rule;

typedef struct {
  const char *path;
  int rule_count;
  policy_rule *rules;
} gate_policy;

/* A NULL path is the default one, which need not exist. Free it whether or not this succeeds. */
bool policy_read(const char *path, gate_policy *policy, diagnostic *error);
void policy_free(gate_policy *policy);

/* The last threshold that matches wins. With a NULL `row`, the lowest that any row could get. */
double policy_threshold(const gate_policy *policy, int metric, const result *row);

/* The rule that accepts this change, which is then marked as used, or NULL. */
const policy_rule *policy_accept(gate_policy *policy, int metric, const result *row,
                                 double percent);

#endif
