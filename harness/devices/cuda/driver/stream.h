/* Streams, and the order between them. Handles outlive a simulator; their queues do not. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_STREAM_H
#define HARNESS_DEVICES_CUDA_DRIVER_STREAM_H

#include "harness/devices/cuda/driver/graphs/edges.h"
#include "harness/devices/cuda/driver/operation.h"

enum { STREAM_LEGACY_ID = 1, STREAM_LENT_ID, STREAM_GREATEST_PRIORITY = -5 };

typedef struct capture capture;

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
  unsigned queries;      /* that it has answered with "not ready" */
  capture *capture;
  edge_list last_nodes;  /* what the next node that it captures depends on */
  sim_stream **branches; /* further queues, for the graphs that are launched on it */
  size_t branch_count;
  LIST_ENTRY(CUstream_st) link;
};

/* Work that is submitted to this stream is only kept, for stream_take_recorded to hand over. */
extern struct CUstream_st stream_recorder;
operation *stream_take_recorded(void);

CUresult stream_create(CUstream *handle, unsigned flags, int priority);
CUresult stream_destroy(CUstream stream);
/* Replaces a handle, such as 0 or CU_STREAM_PER_THREAD, with its stream. */
CUresult stream_resolve(CUstream *stream);
/* Comes before anything is put on a resolved stream: adds the waits that the legacy one implies. */
CUresult stream_step(CUstream stream);
/* Queues or captures work on a handle, and waits for it if it is blocking. */
CUresult stream_submit(CUstream handle, const operation *work);
/* Puts work on a resolved stream's own queue, or on one of its branches. */
CUresult stream_queue(CUstream stream, sim_stream *queue, const operation *work);
/* Makes that branch if it is the next. NULL without memory. */
sim_stream *stream_branch(CUstream stream, size_t index);
/* For a call that does nothing here, but takes its place in the stream. */
CUresult stream_pass(CUstream handle);
CUresult stream_synchronize(CUstream handle);
CUresult stream_query(CUstream handle);
/* Work runs only when something waits for it, so a poll has to become a wait. This counts one in
 * `queries`, and says whether to answer it with "not ready" instead. */
bool stream_defers_query(unsigned *queries, bool is_pending);
/* Runs a queue's work, or with NULL all of the context's. */
CUresult stream_wait(sim_stream *queue);

/* The context's streams, but for the legacy one. */
CUstream streams_first(void);
CUstream streams_next(CUstream stream);
void streams_detach(void);

#endif
