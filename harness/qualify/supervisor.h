/* The probes and watchers of a qualification, from the parent's side. */
#ifndef HARNESS_QUALIFY_SUPERVISOR_H
#define HARNESS_QUALIFY_SUPERVISOR_H

#include "harness/qualify/shared_card.h"
#include "harness/run/workers/pool.h"
#include "harness/run/workers/process.h"

typedef struct {
  schedule plan;
  const char *program;
  const atomic_int *interruption; /* the signal that has come, or 0 */
  int threads;
  int count;
  shared_card *shared_cards;
  int shared_file;
  process probes[CATALOG_MAX_DEVICES];
  process watchers[CATALOG_MAX_DEVICES];
  char stopped[32]; /* once a signal has come, such as "stopped by SIGINT" */
} supervisor;

/* From here to supervisor_close, SIGINT and SIGTERM only skip what is left. */
bool supervisor_open(supervisor *self, const pool *work, const schedule *plan, diagnostic *error);
void supervisor_close(supervisor *self);

typedef struct {
  process *by; /* it is started if need be */
  int card;
  int peer; /* the card again, except for a peer copy */
} assignment;

/* Runs assignments side by side, until `end` at the latest. On return their checks are all settled.
 */
void supervisor_run(supervisor *self, phase of, const assignment *assignments, int count,
                    double end);

/* Has each process end, within the time that `of` has left. */
void supervisor_stop_all(supervisor *self, process *all, phase of);

#endif
