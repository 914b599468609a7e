/* Streams, host code on them, events, and graphs made by capture. */
#include "harness/devices/cuda/driver/event.h"
#include "harness/devices/cuda/driver/graph.h"

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  return DRIVER_CALL(stream_create(stream, flags, 0));
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
  return DRIVER_CALL(stream_create(stream, flags, priority));
}

CUresult cuStreamDestroy(CUstream stream) { return DRIVER_CALL(stream_destroy(stream)); }

CUresult cuStreamSynchronize(CUstream stream) { return DRIVER_CALL(stream_synchronize(stream)); }

/* Work runs only when something waits for it, so asking about it has to count as waiting. */
CUresult cuStreamQuery(CUstream stream) { return DRIVER_CALL(stream_synchronize(stream)); }

CUresult cuStreamGetFlags(CUstream stream, unsigned *flags) {
  return DRIVER_CALL(stream_resolve(&stream) ?: DRIVER_ANSWER(flags, stream->flags));
}

CUresult cuStreamGetPriority(CUstream stream, int *priority) {
  return DRIVER_CALL(stream_resolve(&stream) ?: DRIVER_ANSWER(priority, stream->priority));
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id) {
  return DRIVER_CALL(stream_resolve(&stream) ?: DRIVER_ANSWER(id, stream->id));
}

CUresult cuStreamGetDevice(CUstream stream, CUdevice *device) {
  return DRIVER_CALL(stream_resolve(&stream) ?: DRIVER_ANSWER(device, active->ordinal));
}

CUresult cuStreamGetCtx(CUstream stream, CUcontext *context) {
  return DRIVER_CALL(stream_resolve(&stream) ?: DRIVER_ANSWER(context, active));
}

CUresult cuStreamGetCtx_v2(CUstream stream, CUcontext *context, CUgreenCtx *green) {
  return DRIVER_CALL(cuStreamGetCtx(stream, context) ?: DRIVER_OFFER(green, NULL));
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data) {
  const operation work = {OPERATION_CALL, "a host function", .function = function, .data = data};
  return DRIVER_CALL(driver_require(function) ?: stream_submit(stream, &work));
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback callback, void *data,
                             unsigned flags) {
  const operation work = {OPERATION_CALL, "a callback", .callback = callback,
                          .callback_stream = stream, .data = data};
  return DRIVER_CALL(driver_require(callback && !flags) ?: stream_submit(stream, &work));
}

CUresult cuEventCreate(CUevent *event, unsigned flags) {
  return DRIVER_CALL(event_create(event, flags));
}

CUresult cuEventDestroy(CUevent event) {
  return DRIVER_CALL(event_check_handle(event) ?: event_destroy(event));
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  return DRIVER_CALL(event_record(event, stream));
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  return DRIVER_CALL(driver_require(flags <= CU_EVENT_RECORD_EXTERNAL)
                         ?: event_record(event, stream));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return DRIVER_CALL(driver_require(flags <= CU_EVENT_WAIT_EXTERNAL) ?: stream_resolve(&stream) ?: event_check_handle(event) ?: event_make_wait(stream, event));
}

CUresult cuEventSynchronize(CUevent event) {
  return DRIVER_CALL(event_check_handle(event) ?: event_synchronize(event));
}

CUresult cuEventQuery(CUevent event) { return DRIVER_CALL(cuEventSynchronize(event)); }

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  return DRIVER_CALL(event_elapsed(milliseconds, start, end));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode) {
  return DRIVER_CALL(driver_require(mode <= CU_STREAM_CAPTURE_MODE_RELAXED)
                         ?: graph_begin_capture(stream));
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph) {
  return DRIVER_CALL(driver_require(graph) ?: stream_resolve(&stream) ?: graph_end_capture(stream, graph));
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status) {
  return DRIVER_CALL(stream_resolve(&stream)
                         ?: DRIVER_ANSWER(status, graph_capture_status(stream->capture)));
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
                                CUgraph *graph, const CUgraphNode **nodes,
                                const CUgraphEdgeData **edges, size_t *node_count) {
  const bool wants_more = id || graph || nodes || edges || node_count;
  return DRIVER_CALL(cuStreamIsCapturing(stream, status)
                         ?: *status && wants_more
                            ? driver_lacks("asking for the graph that is being captured")
                            : CUDA_SUCCESS);
}

CUresult cuGraphInstantiate(CUgraphExec *instance, CUgraph graph, unsigned long long flags) {
  (void)flags;
  return DRIVER_CALL(graph_instantiate(instance, graph));
}

CUresult cuGraphLaunch(CUgraphExec instance, CUstream stream) {
  return DRIVER_CALL(graph_launch((CUgraph)instance, stream));
}

CUresult cuGraphDestroy(CUgraph graph) { return DRIVER_CALL(graph_release(graph)); }

CUresult cuGraphExecDestroy(CUgraphExec instance) {
  return DRIVER_CALL(graph_release((CUgraph)instance));
}
