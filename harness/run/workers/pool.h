/* Runs every case on every device, in worker processes: one for each GPU, and `jobs` that share the
 * simulated devices. A worker that crashes, hangs or poisons its device costs only that row. */
#ifndef HARNESS_RUN_WORKERS_POOL_H
#define HARNESS_RUN_WORKERS_POOL_H

#include <stdatomic.h>

#include "harness/cases/suite/case_list.h"
#include "harness/devices/backends/catalog.h"
#include "harness/run/options.h"
#include "harness/run/workers/process.h"

enum { POOL_MAX_JOBS = 1024 };

/* A worker's process. A zeroed one has none. */
typedef struct {
  process process;
  int trace; /* for Python plugins, or else 0; see python/trace.h */
} pool_member;

void pool_member_release(pool_member *self);

typedef struct {
  const case_list *cases;
  const device_list *devices;
  const run_options *options;
  int jobs;
  double timeout_seconds; /* for one kernel on one case */
  const bool *skip;       /* by position, case * devices + device; may be NULL */

  /* Gets all the rows of one case on one device. Returning false ends the run. */
  bool (*deliver)(const result *rows, int count, void *data, diagnostic *error);
  void *data;
  double deadline; /* for the whole run, by clock_seconds; 0 for none */

  const char *program; /* the `headroom` command */
  int python_server;   /* its socket, where there are Python plugins */
  /* Ends the run once it is not 0. A positive one is the number of a signal. */
  const atomic_int *interruption;
  /* May be NULL. Keeps a worker between runs of one case, all with the same options and device. */
  pool_member *standby;
} pool;

/* False where the run ended early. No worker but the standby is left either way. */
bool pool_run(const pool *self, diagnostic *error);

#endif
