#include "harness/devices/cuda/driver/stream.h"

#include <stdlib.h>

#include "harness/devices/cuda/driver/graph.h"
#include "harness/devices/cuda/driver/owner.h"

static unsigned long long last_id = STREAM_LENT_ID;

CUresult stream_create(CUstream *handle, unsigned flags, int priority) {
  if (!handle || flags & ~CU_STREAM_NON_BLOCKING) return CUDA_ERROR_INVALID_VALUE;
  CUstream stream = calloc(1, sizeof *stream);
  if (!stream) return CUDA_ERROR_OUT_OF_MEMORY;
  stream->flags = flags;
  stream->priority = priority > 0                          ? 0
                     : priority < STREAM_GREATEST_PRIORITY ? STREAM_GREATEST_PRIORITY
                                                           : priority;
  stream->id = ++last_id;
  LIST_INSERT_HEAD(&active->streams, stream, link);
  *handle = stream;
  return CUDA_SUCCESS;
}

static bool belongs_to(CUcontext context, CUstream handle) {
  CUstream stream = LIST_FIRST(&context->streams);
  while (stream && stream != handle) stream = LIST_NEXT(stream, link);
  return stream != NULL;
}

static CUresult check_handle(CUstream handle) {
  if (belongs_to(active, handle)) return CUDA_SUCCESS;
  for (CUcontext other = contexts; other; other = other->next) {
    if (other->references && belongs_to(other, handle))
      return driver_lacks("using a stream while another context is current");
  }
  return CUDA_ERROR_INVALID_HANDLE;
}

static CUstream legacy_stream(void) {
  if (active->legacy) return active->legacy;
  active->legacy = calloc(1, sizeof *active->legacy);
  if (active->legacy) active->legacy->id = STREAM_LEGACY_ID;
  return active->legacy;
}

static CUstream threads_stream(void) {
  static uint64_t last_thread;
  static _Thread_local uint64_t thread;
  if (!thread) thread = ++last_thread;
  CUstream stream = LIST_FIRST(&active->streams);
  while (stream && stream->thread != thread) stream = LIST_NEXT(stream, link);
  if (!stream && !stream_create(&stream, 0, 0)) stream->thread = thread;
  return stream;
}

CUresult stream_resolve(CUstream *stream) {
  CUstream handle = *stream ?: driver_per_thread_call ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
  if (!legacy_stream()) return CUDA_ERROR_OUT_OF_MEMORY;
  if (handle == CU_STREAM_PER_THREAD) {
    handle = threads_stream();
    if (!handle) return CUDA_ERROR_OUT_OF_MEMORY;
  } else if (handle == CU_STREAM_LEGACY) {
    handle = active->legacy;
  } else if (active->lent && (sim_stream *)handle == active->lent->queue) {
    handle = active->lent;
  } else {
    const CUresult error = check_handle(handle);
    if (error) return error;
  }
  if (!handle->queue) handle->queue = sim_create_stream(active->sim);
  *stream = handle;
  return handle->queue ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY;
}

/* `waited` is how many of the leader's steps the follower has waited for already. */
static CUresult follow(CUstream follower, CUstream leader, uint64_t *waited) {
  if (*waited == leader->steps || !leader->queue) return CUDA_SUCCESS;
  *waited = leader->steps;
  if (!follower->queue) follower->queue = sim_create_stream(active->sim);
  sim_event *event = follower->queue ? sim_create_event(active->sim) : NULL;
  if (!event) return CUDA_ERROR_OUT_OF_MEMORY;
  const sim_status status = sim_record_event(active->sim, leader->queue, event)
                                ?: sim_wait_event(active->sim, follower->queue, event);
  sim_destroy_event(active->sim, event);
  if (leader->enqueue > follower->enqueue) follower->enqueue = leader->enqueue;
  return driver_check(status);
}

CUresult stream_step(CUstream stream) {
  stream->steps++;
  if (stream->flags & CU_STREAM_NON_BLOCKING) return CUDA_SUCCESS;
  if (stream != active->legacy) return follow(stream, active->legacy, &stream->legacy_steps);
  CUresult error = CUDA_SUCCESS;
  for (CUstream other = LIST_FIRST(&active->streams); other && !error;
       other = LIST_NEXT(other, link)) {
    if (other->flags & CU_STREAM_NON_BLOCKING) continue;
    if (other->capture) {
      graph_invalidate(other->capture);
      return CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
    }
    error = follow(active->legacy, other, &other->steps_joined);
  }
  return error;
}

CUresult stream_submit(CUstream handle, const operation *work) {
  CUstream stream = handle;
  CUresult error = stream_resolve(&stream);
  if (error) return error;
  if (stream->capture) return graph_add(stream->capture, work);
  operation admitted = *work;
  error = OWNER_ASK(queuing, &admitted, stream) ?: stream_step(stream)
      ?: operation_queue(&admitted, stream->queue) ?: OWNER_ASK(queued, &admitted, stream);
  return error || !admitted.blocking ? error : stream_wait(stream->queue);
}

CUresult stream_wait(sim_stream *queue) {
  const sim_status status = owner.waiting ? owner.waiting() : SIM_OK;
  if (status) return driver_check(status);
  return driver_check(queue ? sim_synchronize_stream(active->sim, queue)
                            : sim_synchronize(active->sim));
}

void streams_end_capture(CUgraph graph) {
  if (active->lent && active->lent->capture == graph) active->lent->capture = NULL;
  for (CUstream stream = LIST_FIRST(&active->streams); stream; stream = LIST_NEXT(stream, link)) {
    if (stream->capture == graph) stream->capture = NULL;
  }
}

void streams_detach(void) {
  if (active->legacy) active->legacy->queue = NULL;
  if (active->lent) active->lent->queue = NULL;
  for (CUstream stream = LIST_FIRST(&active->streams); stream; stream = LIST_NEXT(stream, link))
    stream->queue = NULL;
}

CUresult stream_destroy(CUstream stream) {
  CUresult error = check_handle(stream) ?: stream_resolve(&stream);
  if (error) return error;
  /* Its work still runs, and still comes before the legacy stream's next. */
  if (!(stream->flags & CU_STREAM_NON_BLOCKING))
    error = follow(active->legacy, stream, &stream->steps_joined);
  sim_destroy_stream(active->sim, stream->queue);
  LIST_REMOVE(stream, link);
  free(stream);
  return error;
}

CUresult stream_synchronize(CUstream handle) {
  CUstream stream = handle;
  const CUresult error = stream_resolve(&stream);
  if (error) return error;
  if (stream->capture) return graph_invalidate(stream->capture);
  return stream_step(stream) ?: stream_wait(stream->queue);
}
