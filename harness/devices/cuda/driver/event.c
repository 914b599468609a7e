#include "harness/devices/cuda/driver/event.h"

#include <float.h>
#include <stdlib.h>

#include "harness/devices/cuda/driver/owner.h"

struct CUevent_st {
  sim_event *mark; /* NULL until it is recorded */
  unsigned flags;
  uint64_t enqueue; /* these two are its stream's, as they were then */
  CUgraph capture;
  int pending; /* its readings of the clock that are queued */
  double microseconds;
  LIST_ENTRY(CUevent_st) link;
};

static bool belongs_to(CUcontext context, CUevent handle) {
  CUevent event = LIST_FIRST(&context->events);
  while (event && event != handle) event = LIST_NEXT(event, link);
  return event != NULL;
}

CUresult event_check_handle(CUevent handle) {
  if (belongs_to(active, handle)) return CUDA_SUCCESS;
  for (CUcontext other = contexts; other; other = other->next) {
    if (other->references && belongs_to(other, handle))
      return driver_lacks("using an event while another context is current");
  }
  return CUDA_ERROR_INVALID_HANDLE;
}

CUresult event_create(CUevent *handle, unsigned flags) {
  if (!handle ||
      flags & ~(CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING | CU_EVENT_INTERPROCESS))
    return CUDA_ERROR_INVALID_VALUE;
  CUevent event = calloc(1, sizeof *event);
  if (!event) return CUDA_ERROR_OUT_OF_MEMORY;
  event->flags = flags;
  LIST_INSERT_HEAD(&active->events, event, link);
  *handle = event;
  return CUDA_SUCCESS;
}

CUresult event_destroy(CUevent event) {
  const CUresult error = event->pending ? stream_wait(NULL) : CUDA_SUCCESS;
  if (error) return error;
  sim_destroy_event(active->sim, event->mark);
  LIST_REMOVE(event, link);
  free(event);
  return CUDA_SUCCESS;
}

static sim_status read_clock(void *data) {
  CUevent event = data;
  event->pending--;
  event->microseconds = owner.microseconds();
  return SIM_OK;
}

static CUresult queue_reading(CUevent event, CUstream handle, CUstream stream) {
  if (!owner.microseconds || stream->capture) return CUDA_SUCCESS;
  event->pending++;
  return stream_submit(
      handle, &(operation){OPERATION_TASK, driver.call, .task = read_clock, .data = event});
}

CUresult event_record(CUevent event, CUstream handle) {
  CUstream stream = handle;
  const CUresult error = event_check_handle(event) ?: stream_resolve(&stream) ?: queue_reading(event, handle, stream) ?: stream_step(stream);
  if (error) return error;
  if (!event->mark) event->mark = sim_create_event(active->sim);
  if (!event->mark) return CUDA_ERROR_OUT_OF_MEMORY;
  event->enqueue = stream->enqueue;
  event->capture = stream->capture;
  return driver_check(sim_record_event(active->sim, stream->queue, event->mark));
}

CUresult event_make_wait(CUstream stream, CUevent event) {
  if (event->capture) stream->capture = event->capture;
  if (!event->mark || stream->capture) return CUDA_SUCCESS;
  if (event->enqueue > stream->enqueue) stream->enqueue = event->enqueue;
  return stream_step(stream)
             ?: driver_check(sim_wait_event(active->sim, stream->queue, event->mark));
}

/* Waits on a stream of its own, so that the owner sees every wait as one for a stream. */
CUresult event_synchronize(CUevent event) {
  if (event->capture) return CUDA_ERROR_CAPTURED_EVENT;
  if (!event->mark) return CUDA_SUCCESS;
  sim_stream *waiter = sim_create_stream(active->sim);
  if (!waiter) return CUDA_ERROR_OUT_OF_MEMORY;
  const CUresult error =
      driver_check(sim_wait_event(active->sim, waiter, event->mark)) ?: stream_wait(waiter);
  sim_destroy_stream(active->sim, waiter);
  return error;
}

static CUresult check_timed(CUevent event) {
  const CUresult error = event_check_handle(event);
  if (error) return error;
  if (!event->mark || event->flags & CU_EVENT_DISABLE_TIMING) return CUDA_ERROR_INVALID_HANDLE;
  if (!owner.microseconds) return event_synchronize(event);
  return event->pending ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

/* It prints as 0 and no rate made from it is believable, yet a check for `> 0` passes. */
static float no_time(void) {
  static bool noted;
  if (!noted) OWNER_TELL(note, "times are not measured on the simulator: the elapsed time is 0");
  noted = true;
  return FLT_MIN;
}

CUresult event_elapsed(float *milliseconds, CUevent start, CUevent end) {
  return check_timed(start) ?: check_timed(end) ?: DRIVER_ANSWER(milliseconds,
      owner.microseconds ? (float)((end->microseconds - start->microseconds) / 1e3) : no_time());
}

void events_end_capture(CUgraph graph) {
  for (CUevent event = LIST_FIRST(&active->events); event; event = LIST_NEXT(event, link)) {
    if (event->capture == graph) event->capture = NULL;
  }
}

void events_detach(void) {
  for (CUevent event = LIST_FIRST(&active->events); event; event = LIST_NEXT(event, link)) {
    event->mark = NULL;
    event->pending = 0;
  }
}
