/* Each series' results along the line of history that ends in the head. Addresses are the gate's.
 */
#ifndef HARNESS_HISTORY_REPORT_PAST_PAST_H
#define HARNESS_HISTORY_REPORT_PAST_PAST_H

#include "harness/history/gate/gate.h"

enum { PAST_MAX_HISTORIES = 120 };

typedef struct {
  /* The log of the time; for an untimed series, a digest of its figures. NaN if it did not pass, or
   * was not measured like the newest that did. */
  double value;
  int64_t position;
  int run;  /* into the line */
  int next; /* the next newer one, from 1; 0 ends the list */
} past_result;

typedef struct {
  int oldest; /* into `results`, from 1 */
  uint32_t mode;
  uint8_t count;
  bool has_value;
  bool timed;
  bool has_finding;
} past_series;

typedef struct {
  run_set line; /* see lineage.h */
  int result_count;
  past_result *results;
  int64_t series_count;
  past_series *series; /* by id */
  /* The findings whose histories are drawn: each cause's example, and then the gravest others. */
  int drawn_count;
  const gate_change *drawn[PAST_MAX_HISTORIES];
} report_past;

/* Free the past whether or not this succeeds. */
bool past_read(const gate_outcome *gate, report_past *self, diagnostic *error);
void past_free(report_past *self);

/* The finding's place in `drawn`, or -1. */
int past_find_drawn(const report_past *self, const gate_change *finding);

/* Appends the run's short commit, with a + for uncommitted changes; or else its label or id. Labels
 * come first where the whole line is one commit. */
void past_name_run(const report_past *self, int run, char *text, size_t size);

#endif
