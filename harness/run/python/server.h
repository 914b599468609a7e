/* A Python that imports PyTorch once, and forks an interpreter for whoever asks: this process or a
 * worker. Starting one then takes no seconds. headroom_gpu/plugins/forking.py is its side. */
#ifndef HARNESS_RUN_PYTHON_SERVER_H
#define HARNESS_RUN_PYTHON_SERVER_H

#include "harness/run/workers/process.h"

typedef struct {
  process process; /* a worker has only the socket */
  int trace;       /* where the interpreters that this process asks for write their stacks */
} python_server;

/* The server must be stopped, even where this fails. */
bool python_server_start(python_server *self, diagnostic *error);
/* In a worker: the one that the parent has handed down. */
python_server python_server_inherited(void);
void python_server_stop(python_server *self);

/* Gives two sockets. `socket` leads to the interpreter. Closing `lifeline` ends that, and its wait
 * status comes there. */
bool python_server_fork(python_server *self, int *socket, int *lifeline, result_outcome *failure);

/* Starts a worker that is itself Python. */
bool python_server_start_worker(process *worker, const int *inherited, diagnostic *error);

#endif
