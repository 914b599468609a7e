/* Streams, host code on them, and events. */
#include "harness/devices/cuda/driver/event.h"

CUresult cuStreamCreate(CUstream *stream, unsigned flags) {
  return DRIVER_CALL(stream_create(stream, flags, 0));
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned flags, int priority) {
  return DRIVER_CALL(stream_create(stream, flags, priority));
}

CUresult cuStreamDestroy(CUstream stream) { return DRIVER_CALL(stream_destroy(stream)); }

CUresult cuStreamSynchronize(CUstream stream) { return DRIVER_CALL(stream_synchronize(stream)); }

CUresult cuStreamQuery(CUstream stream) { return DRIVER_CALL(stream_query(stream)); }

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
  return DRIVER_CALL(event_record(event, stream, EVENT_PLAIN));
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned flags) {
  return DRIVER_CALL(driver_require(flags <= CU_EVENT_RECORD_EXTERNAL)
                         ?: event_record(event, stream, flags ? EVENT_EXTERNAL : EVENT_PLAIN));
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned flags) {
  return DRIVER_CALL(driver_require(flags <= CU_EVENT_WAIT_EXTERNAL) ?: stream_resolve(&stream) ?: event_check_handle(event) ?: event_make_wait(stream, event, flags ? EVENT_EXTERNAL : EVENT_PLAIN));
}

CUresult cuEventSynchronize(CUevent event) {
  return DRIVER_CALL(event_check_handle(event) ?: event_synchronize(event));
}

CUresult cuEventQuery(CUevent event) {
  return DRIVER_CALL(event_check_handle(event) ?: event_query(event));
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end) {
  return DRIVER_CALL(event_elapsed(milliseconds, start, end));
}
