/* Compares the head runs with a baseline. docs/gating.md gives the rules. */
#ifndef HARNESS_HISTORY_GATE_GATE_H
#define HARNESS_HISTORY_GATE_GATE_H

#include "harness/history/gate/policy.h"
#include "harness/history/gate/select/sides.h"
#include "harness/history/gate/stats/slowdown.h"

typedef enum { GATE_PASS, GATE_REGRESSION, GATE_INCONCLUSIVE } gate_verdict;

/* In the order in which changes are listed. */
typedef enum {
  ROLE_FINDING,
  ROLE_UNCHECKED,
  ROLE_ACCEPTED,
  ROLE_IMPROVEMENT,
  ROLE_SUSPECT, /* may be slower, but is within the noise */
  ROLE_COUNT,
} change_role;

/* A result that both sides timed. */
typedef struct {
  int pair;
  store_address address; /* the head's */
  double base;           /* microseconds */
  double head;
  double noise_percent;      /* between runs */
  double detectable_percent; /* the slowdown that would be a finding four times in five */
  slowdown_doubt doubt;
  bool hops;
  bool changed;
  bool suspect;
} gate_timed;

typedef struct {
  change_role role;
  int metric;
  store_address address; /* the head's result, or the base's if that is missing */
  store_address base_address;
  double base; /* microseconds, or the figure; 0 for a status or coverage */
  double head; /* NaN for an unchecked figure, which the head lacks */
  const policy_rule *accepted_by;
  const gate_timed *timed; /* for a change in time, else NULL */
  int pair;                /* the changes of one result share it */
  int cause;               /* of a finding */
  int next;                /* that cause's next finding, or -1 */
} gate_change;

/* Findings that belong together; most often one of them, mended, mends the rest. */
typedef struct {
  int first;   /* its gravest finding */
  int example; /* the finding to show: the smallest case that broke, or the gravest change */
  int result_count;
  char *where;          /* such as "window=17", which holds for all of them; or NULL */
  int unaffected_count; /* like results where that holds too, and all is well; -1 if not known */
  result *shrunk;       /* from `run --shrink`, or NULL */
} gate_cause;

typedef struct {
  const char *db_path;
  const char *base; /* these four may be NULL */
  const char *head;
  const char *policy_path;
  const char *default_branch;
  const char *outputs[SIDES_OUTPUT_COUNT]; /* the files that will be written; NULL for none */
  bool interleaved;                        /* the sides took turns on one host */
} gate_request;

enum { GATE_MAX_NOTES = 12, GATE_SHOWN_CAUSES = 40 };

typedef struct {
  gate_verdict verdict;
  char reason[1024]; /* why it is inconclusive */
  int change_count;
  gate_change *changes; /* by role, then the gravest first */
  int role_counts[ROLE_COUNT];
  int cause_count;
  gate_cause *causes;      /* the gravest first */
  int compared_count;      /* series that passed in the base and have a result in the head */
  int still_failing_count; /* on both sides */
  int timed_count;
  gate_timed *timed;    /* NULL if the gate ended before it came to them */
  double noise_percent; /* these two are the median case's */
  double detectable_percent;
  bool noise_assumed; /* too few runs to measure it */
  int note_count;
  char notes[GATE_MAX_NOTES][400];
  gate_sides sides;
  gate_policy policy;
} gate_outcome;

/* Whatever prevents a verdict makes the outcome inconclusive; false is bad input. Free the outcome
 * either way. */
bool gate_run(const gate_request *request, gate_outcome *outcome, diagnostic *error);
void gate_free(gate_outcome *outcome);

/* The growth from base to head; infinite from 0. */
double gate_change_percent(const gate_change *change);
slowdown_doubt gate_change_doubt(const gate_change *change);

#endif
