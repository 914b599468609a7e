/* One piece of work for a stream, in a form that a graph can keep and submit again. */
#ifndef HARNESS_EXEC_RUNTIME_OPERATION_H
#define HARNESS_EXEC_RUNTIME_OPERATION_H

#include <sys/queue.h>

#include "harness/exec/runtime/runtime.h"

typedef enum {
  OPERATION_KERNEL,
  OPERATION_COPY,
  OPERATION_FILL,
  OPERATION_FREE,
  OPERATION_CALL,
} operation_kind;

/* One side of a copy or fill, on the device or the host. */
typedef struct {
  uint64_t address, row_pitch, slice_pitch;
} operation_side;

typedef struct operation {
  operation_kind kind;
  const char *name; /* for reports */
  bool blocking;    /* the host waits for it before its call returns */
  cudaKernel_t kernel;
  sim_launch_config launch;
  operation_side target, source;
  struct cudaExtent extent;
  uint8_t value;
  cudaHostFn_t function;
  cudaStreamCallback_t callback;
  cudaStream_t callback_stream;
  void *data;
  void *owned; /* in a clone: the kernel's arguments, or the bytes to copy */
  TAILQ_ENTRY(operation) link;
} operation;

typedef TAILQ_HEAD(operation_list, operation) operation_list;

/* A copy that no longer points at the caller's kernel arguments. NULL without memory. */
operation *operation_clone(const operation *work);
void operation_free(operation *work);

/* Queues a clone. A copy from pageable memory takes its bytes now, as a card's driver does. */
cudaError_t operation_queue(const operation *work, sim_stream *queue);
/* The simulator has dropped what was queued. */
void operations_abandon(void);

#endif
