/* A worker process, from the parent's side. */
#ifndef HARNESS_RUN_WORKERS_PROCESS_H
#define HARNESS_RUN_WORKERS_PROCESS_H

#include <sys/types.h>

#include "harness/base/diagnostic.h"
#include "harness/result/result.h"

enum { PROCESS_PATIENCE_SECONDS = 5 };

/* A zeroed one is not running. */
typedef struct {
  pid_t pid;
  int socket;
  int status; /* from waitpid, once it has been stopped */
} process;

/* The worker is a fresh image, not a fork: a CUDA context does not survive one. It dies with us. */
bool process_start(process *self, const char *command, diagnostic *error);

/* Closes the socket, waits a moment if `patient`, and then kills. */
void process_stop(process *self, bool patient);
/* The same for several, which share the wait. */
void process_stop_all(process *all, int count, double patience_seconds);

/* Says how a worker ended that was not meant to. */
void process_explain_end(const process *self, result_outcome *outcome);

#endif
