/* Streams, host code on them, and events. */
#include "harness/devices/cuda/runtime/runtime.h"

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
  return RUNTIME_CALL(cuStreamCreate(stream, 0));
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  return RUNTIME_CALL(cuStreamCreate(stream, flags));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
  return RUNTIME_CALL(cuStreamCreateWithPriority(stream, flags, priority));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) { return RUNTIME_CALL(cuStreamDestroy(stream)); }

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return RUNTIME_CALL(cuStreamSynchronize(stream));
}

cudaError_t cudaStreamQuery(cudaStream_t stream) { return RUNTIME_CALL(cuStreamQuery(stream)); }

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
  return RUNTIME_CALL(cuStreamGetFlags(stream, flags));
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority) {
  return RUNTIME_CALL(cuStreamGetPriority(stream, priority));
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id) {
  return RUNTIME_CALL(cuStreamGetId(stream, id));
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device) {
  return RUNTIME_CALL(cuStreamGetDevice(stream, device));
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
  return RUNTIME_CALL(cuLaunchHostFunc(stream, function, data));
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data,
                                  unsigned flags) {
  return RUNTIME_CALL(cuStreamAddCallback(stream, (CUstreamCallback)callback, data, flags));
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return RUNTIME_CALL(cuEventCreate(event, 0)); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  return RUNTIME_CALL(cuEventCreate(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) { return RUNTIME_CALL(cuEventDestroy(event)); }

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return RUNTIME_CALL(cuEventRecord(event, stream));
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return RUNTIME_CALL(cuEventRecordWithFlags(event, stream, flags));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return RUNTIME_CALL(cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return RUNTIME_CALL(cuEventSynchronize(event));
}

cudaError_t cudaEventQuery(cudaEvent_t event) { return RUNTIME_CALL(cuEventQuery(event)); }

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return RUNTIME_CALL(cuEventElapsedTime(milliseconds, start, end));
}
