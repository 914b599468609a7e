/* One piece of work for a stream, in a form that a graph can keep and submit again. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_OPERATION_H
#define HARNESS_DEVICES_CUDA_DRIVER_OPERATION_H

#include <sys/queue.h>

#include "harness/devices/cuda/driver/driver.h"

typedef enum {
  OPERATION_KERNEL,
  OPERATION_COPY,
  OPERATION_FILL,
  OPERATION_ALLOCATE,
  OPERATION_FREE,
  OPERATION_CALL, /* the program's own host code */
  OPERATION_TASK, /* ours */
} operation_kind;

/* One side of a copy or fill, on the device or the host. */
typedef struct {
  uint64_t address, row_pitch, slice_pitch;
} operation_side;

typedef struct {
  size_t width, height, depth; /* the width is in bytes */
} operation_extent;

typedef struct operation {
  operation_kind kind;
  const char *name; /* for reports */
  bool blocking;    /* the host waits for it before its call returns */
  bool synchronous; /* that call is no Async one, so it cannot be captured */
  bool staged;      /* a copy that takes its bytes when it is queued */
  bool skipped;     /* it keeps its place in the stream, and does nothing */
  CUfunction kernel;
  sim_launch_config launch;
  operation_side target, source;
  operation_extent extent;
  CUcontext peer; /* the target's, in a copy to another device */
  uint32_t value; /* a fill repeats these four bytes */
  unsigned element_bytes;
  CUhostFn function;
  CUstreamCallback callback;
  CUstream callback_stream;
  sim_status (*task)(void *data);
  void *data;
  size_t data_bytes; /* if not 0, a clone has its own copy of the data */
  void *owned;       /* in a clone: the kernel's arguments, the data, or the bytes to copy */
  TAILQ_ENTRY(operation) link;
} operation;

typedef struct operation_list operation_list;

/* A copy that no longer points at the caller's kernel arguments. NULL without memory. */
operation *operation_clone(const operation *work);
void operation_free(operation *work);

/* Refuses a launch that is beyond the device's limits. */
CUresult operation_check(const operation *work);
/* Queues a clone. */
CUresult operation_queue(const operation *work, sim_stream *queue);
/* The simulator has dropped what was queued. */
void operations_abandon(void);

static inline size_t operation_row_count(const operation *work) {
  return work->extent.height * work->extent.depth;
}

static inline uint64_t operation_row_address(const operation *work, const operation_side *side,
                                             size_t row) {
  return side->address + row / work->extent.height * side->slice_pitch +
         row % work->extent.height * side->row_pitch;
}

#endif
