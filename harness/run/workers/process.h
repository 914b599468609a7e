/* Starting and stopping a worker process. */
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

/* Runs `program command`. It is a fresh image, not a fork: a CUDA context does not survive one. */
bool process_start(process *self, const char *program, const char *command, diagnostic *error);
/* The same for any program, which is looked for on PATH. `inherited` is NULL, or the descriptors
 * that become its WORKER_TRACE and WORKER_PYTHON_SERVER. */
bool process_start_program(process *self, const char *program, const char *const *argv,
                           const int *inherited, diagnostic *error);

/* For the worker's side, which from then on dies with its parent. False if it has none. */
bool process_receive_first(void *packet, size_t bytes);

/* Closes the socket, waits a moment if `patient`, and then kills. */
void process_stop(process *self, bool patient);
/* The same for several, which share the wait. */
void process_stop_all(process *all, int count, double patience_seconds);

/* Whether it has something to read, or has been closed, within that time. */
bool socket_await(int socket, double seconds);

/* Says how a worker ended that was not meant to. */
void process_explain_end(const process *self, result_outcome *outcome);

#endif
