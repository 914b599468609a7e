/* The CUDA driver API. To use another call, add it to the list, and to tests/standin. */
#ifndef HARNESS_DEVICES_BACKENDS_DRIVER_H
#define HARNESS_DEVICES_BACKENDS_DRIVER_H

#include <cuda.h>

#include "harness/base/diagnostic.h"
#include "reference/cublas/dynamic_library.h"

#define DRIVER_CALLS(X)        \
  X(cuCtxDisablePeerAccess)    \
  X(cuCtxEnablePeerAccess)     \
  X(cuCtxSetCurrent)           \
  X(cuDeviceCanAccessPeer)     \
  X(cuDeviceGet)               \
  X(cuDeviceGetAttribute)      \
  X(cuDeviceGetCount)          \
  X(cuDeviceGetName)           \
  X(cuDeviceGetPCIBusId)       \
  X(cuDeviceGetUuid)           \
  X(cuDevicePrimaryCtxRelease) \
  X(cuDevicePrimaryCtxRetain)  \
  X(cuDeviceTotalMem)          \
  X(cuDriverGetVersion)        \
  X(cuEventCreate)             \
  X(cuEventDestroy)            \
  X(cuEventElapsedTime)        \
  X(cuEventRecord)             \
  X(cuFuncGetAttribute)        \
  X(cuFuncGetParamInfo)        \
  X(cuFuncSetAttribute)        \
  X(cuGetErrorName)            \
  X(cuGetErrorString)          \
  X(cuGraphDestroy)            \
  X(cuGraphExecDestroy)        \
  X(cuGraphInstantiate)        \
  X(cuGraphLaunch)             \
  X(cuInit)                    \
  X(cuLaunchKernel)            \
  X(cuLaunchKernelEx)          \
  X(cuMemAlloc)                \
  X(cuMemFree)                 \
  X(cuMemFreeHost)             \
  X(cuMemGetInfo)              \
  X(cuMemHostAlloc)            \
  X(cuMemHostGetDevicePointer) \
  X(cuMemcpyDtoDAsync)         \
  X(cuMemcpyDtoHAsync)         \
  X(cuMemcpyHtoDAsync)         \
  X(cuMemcpyPeerAsync)         \
  X(cuMemsetD8Async)           \
  X(cuModuleGetFunction)       \
  X(cuModuleLoadDataEx)        \
  X(cuModuleUnload)            \
  X(cuStreamBeginCapture)      \
  X(cuStreamCreate)            \
  X(cuStreamDestroy)           \
  X(cuStreamEndCapture)        \
  X(cuStreamSynchronize)       \
  X(cuTensorMapEncodeTiled)

typedef struct {
  DRIVER_CALLS(DYNAMIC_MEMBER)
} driver_calls;

extern driver_calls driver;

typedef enum { DRIVER_READY, DRIVER_NO_GPU, DRIVER_UNUSABLE } driver_state;

/* Opens and initializes the driver. A process that has called this must exec after a fork.
 * `version` is the newest CUDA that it runs, as 13000 for 13.0. */
driver_state driver_start(int *version, diagnostic *why);

/* Such as "CUDA_ERROR_NO_DEVICE (no CUDA-capable device is detected)"; valid until the next call.
 */
const char *driver_error_text(CUresult code);

#endif
