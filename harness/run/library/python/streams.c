/* Streams and events. A null stream is the default one. */
#include "harness/run/library/python/device.h"

/* As PyTorch's streams, it does not wait for the default one. */
const char *hr_py_create_stream(python_device *self, CUstream *stream) {
  return PYTHON_CALL(self, cuStreamCreate(stream, CU_STREAM_NON_BLOCKING));
}

const char *hr_py_destroy_stream(python_device *self, CUstream stream) {
  return PYTHON_CALL(self, cuStreamDestroy(stream));
}

const char *hr_py_create_event(python_device *self, CUevent *event) {
  return PYTHON_CALL(self, cuEventCreate(event, CU_EVENT_DISABLE_TIMING));
}

const char *hr_py_destroy_event(python_device *self, CUevent event) {
  return PYTHON_CALL(self, cuEventDestroy(event));
}

const char *hr_py_record_event(python_device *self, CUevent event, CUstream stream) {
  return PYTHON_CALL(self, cuEventRecord(event, stream));
}

const char *hr_py_wait_event(python_device *self, CUstream stream, CUevent event) {
  return PYTHON_CALL(self, cuStreamWaitEvent(stream, event, 0));
}

const char *hr_py_synchronize(python_device *self) { return PYTHON_CALL(self, cuCtxSynchronize()); }

const char *hr_py_synchronize_stream(python_device *self, CUstream stream) {
  return PYTHON_CALL(self, cuStreamSynchronize(stream));
}

const char *hr_py_synchronize_event(python_device *self, CUevent event) {
  return PYTHON_CALL(self, cuEventSynchronize(event));
}
