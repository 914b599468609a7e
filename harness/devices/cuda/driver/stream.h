/* Streams, and the order between them. Handles outlive a simulator; their queues do not. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_STREAM_H
#define HARNESS_DEVICES_CUDA_DRIVER_STREAM_H

#include "harness/devices/cuda/driver/operation.h"

enum { STREAM_LEGACY_ID = 1, STREAM_LENT_ID, STREAM_GREATEST_PRIORITY = -5 };

struct CUstream_st {
  sim_stream *queue;
  unsigned flags;
  int priority;
  unsigned long long id;
  uint64_t thread;       /* whose per-thread stream it is, or 0 */
  uint64_t steps;        /* counts what has been put on it */
  uint64_t steps_joined; /* of those, how many the legacy stream has waited for */
  uint64_t legacy_steps; /* how many of the legacy stream's it has waited for */
  uint64_t enqueue;      /* the latest of a plugin's enqueues whose start it has waited for */
  CUgraph capture;
  LIST_ENTRY(CUstream_st) link;
};

CUresult stream_create(CUstream *handle, unsigned flags, int priority);
CUresult stream_destroy(CUstream stream);
/* Replaces a handle, such as 0 or CU_STREAM_PER_THREAD, with its stream. */
CUresult stream_resolve(CUstream *stream);
/* Comes before anything is put on a resolved stream: adds the waits that the legacy one implies. */
CUresult stream_step(CUstream stream);
/* Queues or captures work on a handle, and waits for it if it is blocking. */
CUresult stream_submit(CUstream handle, const operation *work);
CUresult stream_synchronize(CUstream handle);
/* Runs a queue's work, or with NULL all of the context's. */
CUresult stream_wait(sim_stream *queue);
/* Ends the capture on every stream that takes part in it. */
void streams_end_capture(CUgraph graph);
void streams_detach(void);

#endif
