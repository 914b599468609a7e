/* What the parent and a worker say to each other, one struct a packet. The first packet that a
 * worker gets is the run_options. Both ends are the same binary. */
#ifndef HARNESS_RUN_WORKERS_PROTOCOL_H
#define HARNESS_RUN_WORKERS_PROTOCOL_H

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "harness/run/check/case_runner.h"

/* A worker's descriptors. It has the middle two only with Python plugins. */
enum { WORKER_SOCKET = 3, WORKER_TRACE, WORKER_PYTHON_SERVER, WORKER_FIRST_FREE };

typedef struct {
  int64_t position;
  char op[32]; /* in place of the case's pointer, which means nothing in another process */
  test_case spec;
  bool gpu_only;
  int first_kernel;
  int device_index;
  device_info device;
} worker_task;

typedef enum {
  REPORT_BEGIN,    /* the row's kernel is about to run */
  REPORT_LOADING,  /* cuBLAS or Python is being loaded; should that never end, the row says so */
  REPORT_WITNESS,  /* the row's witness is about to run; likewise */
  REPORT_RESUMED,  /* the worker has started, or the loading is over */
  REPORT_REFUSED,  /* the worker cannot load the kernels, and the row's reason says why */
  REPORT_ROW,      /* a finished row */
  REPORT_DONE,     /* the task has no more rows */
  REPORT_POISONED, /* the worker is leaving; kernels may remain */
} report_kind;

typedef struct {
  report_kind kind;
  bool baseline;
  result row;
} worker_report;

static inline bool packet_send(int socket, const void *packet, size_t bytes) {
  return TEMP_FAILURE_RETRY(send(socket, packet, bytes, MSG_NOSIGNAL)) == (ssize_t)bytes;
}

static inline bool packet_receive(int socket, void *packet, size_t bytes) {
  return TEMP_FAILURE_RETRY(recv(socket, packet, bytes, 0)) == (ssize_t)bytes;
}

/* The worker's whole life: serves WORKER_SOCKET until the parent closes it. */
bool worker_serve(diagnostic *error);

#endif
