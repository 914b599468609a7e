/* Qualifies cards, side by side. docs/qualification.md gives the checks and the verdicts. */
#ifndef HARNESS_QUALIFY_QUALIFY_H
#define HARNESS_QUALIFY_QUALIFY_H

#include "harness/history/store/store.h"
#include "harness/qualify/card.h"
#include "harness/qualify/profile.h"
#include "harness/qualify/schedule.h"
#include "harness/run/workers/pool.h"

typedef struct {
  const pool *work; /* the devices, and the cases for the ops */
  schedule plan;
  const profile *limits;
  FILE *progress;
  store *db;
  store_run about; /* its label, suite and command */
} qualify_request;

/* Fills in a record for each device, and stores them as one run. A signal skips what is left. */
bool qualify_run(const qualify_request *request, card *records, int64_t *run_id, diagnostic *error);

#endif
