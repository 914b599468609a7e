/* A Python process that has imported the plugins for one device. headroom_gpu/plugins/serving.py
 * is its side. A request is a line of JSON, and so is its reply; buffers' bytes may follow each.
 *
 * Usually the server forks it. A GPU's worker is itself Python, so that a function can use the
 * worker's buffers and stream, and there a request is a plain call. */
#ifndef HARNESS_RUN_PYTHON_INTERPRETER_H
#define HARNESS_RUN_PYTHON_INTERPRETER_H

#include <stdio.h>

#include "harness/base/json.h"
#include "harness/run/python/server.h"

/* A zeroed one is not running. */
typedef struct {
  FILE *replies; /* on the socket that takes the requests */
  int lifeline, trace;
  bool is_this_process;
} interpreter;

/* Takes a request, and gives a reply that lasts until the next. */
typedef const char *interpreter_host(const char *request);
/* Says that this process is Python. */
void interpreter_set_host(interpreter_host *host);

/* From here on, false or NULL sets `failure` and leaves the interpreter stopped. */
bool interpreter_start(interpreter *self, python_server *server, bool for_gpu,
                       result_outcome *failure);
bool interpreter_is_running(const interpreter *self);
void interpreter_stop(interpreter *self);

/* Sends a request that has no bytes after it, and waits: `seconds` may be infinite. */
json_object *interpreter_ask(interpreter *self, const char *request, double seconds,
                             result_outcome *failure);

/* The parts of that, for a forked one. */
bool interpreter_send(interpreter *self, const void *data, size_t bytes, result_outcome *failure);
bool interpreter_receive(interpreter *self, void *data, size_t bytes, result_outcome *failure);

#endif
