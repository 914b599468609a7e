#include "harness/devices/cuda/driver/event.h"

#include <float.h>
#include <stdlib.h>

#include "harness/devices/cuda/driver/graphs/capture.h"
#include "harness/devices/cuda/driver/owner.h"
#include "harness/devices/cuda/driver/upload.h"

struct CUevent_st {
  sim_event *mark; /* NULL until it is recorded */
  unsigned flags;
  uint64_t enqueue; /* these three are its stream's, as they were then */
  capture *capture;
  edge_list last_nodes;
  bool captured;    /* it was last recorded in a capture, which may have ended */
  unsigned queries; /* that it has answered with "not ready" */
  int pending;      /* its readings of the clock that are queued */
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
  edges_clear(&event->last_nodes);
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

static CUresult queue_reading(CUevent event, CUstream stream, sim_stream *queue) {
  if (!owner.microseconds || event->flags & CU_EVENT_DISABLE_TIMING) return CUDA_SUCCESS;
  event->pending++;
  return stream_queue(stream, queue,
                      &(operation){OPERATION_TASK, driver.call, .task = read_clock, .data = event});
}

CUresult event_record_on(CUevent event, CUstream stream, sim_stream *queue, bool early) {
  if (!event->mark) event->mark = sim_create_event(active->sim);
  if (!event->mark) return CUDA_ERROR_OUT_OF_MEMORY;
  event->enqueue = stream->enqueue;
  event->capture = NULL;
  event->captured = false;
  return queue_reading(event, stream, queue)
             ?: driver_check((early ? sim_record_early_event : sim_record_event)(active->sim, queue,
                                                                                 event->mark));
}

static CUresult record_in_capture(CUevent event, CUstream stream, event_use use) {
  if (use == EVENT_EXTERNAL)
    return capture_node(
        stream, &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_EVENT_RECORD, .eventRecord = {event}});
  if (stream->capture->invalid) return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
  event->capture = stream->capture;
  event->captured = true;
  edge_list *last = &event->last_nodes;
  last->count = 0;
  const CUresult error = edges_add_all(last, &stream->last_nodes);
  for (size_t i = 0; use == EVENT_EARLY && i < last->count; i++) last->data[i] = EDGE_PROGRAMMATIC;
  return error;
}

CUresult event_record(CUevent event, CUstream handle, event_use use) {
  CUstream stream = handle;
  const CUresult error = event_check_handle(event) ?: stream_resolve(&stream);
  if (error) return error;
  if (stream->capture) return record_in_capture(event, stream, use);
  if (use == EVENT_EXTERNAL) return CUDA_ERROR_ILLEGAL_STATE;
  return stream_step(stream) ?: event_record_on(event, stream, stream->queue, use == EVENT_EARLY);
}

CUresult event_wait_on(CUevent event, CUstream stream, sim_stream *queue) {
  if (!event->mark) return CUDA_SUCCESS;
  upload_forget();
  if (event->enqueue > stream->enqueue) stream->enqueue = event->enqueue;
  return driver_check(sim_wait_event(active->sim, queue, event->mark));
}

CUresult event_make_wait(CUstream stream, CUevent event, event_use use) {
  if (stream->capture && use == EVENT_EXTERNAL)
    return capture_node(stream,
                        &(CUgraphNodeParams){CU_GRAPH_NODE_TYPE_WAIT_EVENT, .eventWait = {event}});
  if (event->capture) return capture_join(stream, event->capture, &event->last_nodes);
  if (event->captured) return CUDA_ERROR_CAPTURED_EVENT;
  if (!stream->capture) return stream_step(stream) ?: event_wait_on(event, stream, stream->queue);
  return event->mark ? capture_invalidate(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION)
                     : CUDA_SUCCESS;
}

static CUresult check_not_captured(CUevent event) {
  if (event->capture) return capture_invalidate(event->capture, CUDA_ERROR_CAPTURED_EVENT);
  return event->captured ? CUDA_ERROR_CAPTURED_EVENT : CUDA_SUCCESS;
}

/* Waits on a stream of its own, so that the owner sees every wait as one for a stream. */
static CUresult await(CUevent event) {
  if (!event->mark) return CUDA_SUCCESS;
  sim_stream *waiter = sim_create_stream(active->sim);
  if (!waiter) return CUDA_ERROR_OUT_OF_MEMORY;
  const CUresult error =
      driver_check(sim_wait_event(active->sim, waiter, event->mark)) ?: stream_wait(waiter);
  sim_destroy_stream(active->sim, waiter);
  return error;
}

static CUresult poll(CUevent event) {
  const bool is_pending = event->mark && sim_event_is_pending(active->sim, event->mark);
  return stream_defers_query(&event->queries, is_pending) ? CUDA_ERROR_NOT_READY : await(event);
}

CUresult event_synchronize(CUevent event) {
  return check_not_captured(event) ?: capture_check_unsafe_call() ?: await(event);
}

CUresult event_query(CUevent event) {
  return check_not_captured(event) ?: capture_check_unsafe_call() ?: poll(event);
}

static CUresult check_timed(CUevent event) {
  const CUresult error = event_check_handle(event) ?: check_not_captured(event);
  return error
             ?: event->mark && !(event->flags & CU_EVENT_DISABLE_TIMING)
                ? CUDA_SUCCESS
                : CUDA_ERROR_INVALID_HANDLE;
}

static CUresult check_ready(CUevent event) {
  if (!owner.microseconds) return poll(event);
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
  return check_timed(start) ?: check_timed(end) ?: check_ready(start) ?: check_ready(end) ?: DRIVER_ANSWER(milliseconds,
      owner.microseconds ? (float)((end->microseconds - start->microseconds) / 1e3) : no_time());
}

void events_end_capture(const capture *ended) {
  for (CUevent event = LIST_FIRST(&active->events); event; event = LIST_NEXT(event, link)) {
    if (event->capture == ended) event->capture = NULL;
  }
}

void events_detach(void) {
  for (CUevent event = LIST_FIRST(&active->events); event; event = LIST_NEXT(event, link)) {
    event->mark = NULL;
    event->pending = 0;
  }
}
