/* The errors' names and texts. Programs match on them, so they are the real runtime's.
 * One with no text here has the driver's. */
#include "harness/devices/cuda/runtime/runtime.h"

#define ERROR(code, text) \
  { code, #code, text }

typedef struct {
  cudaError_t code;
  const char *name, *text;
} error_text;

static const error_text errors[] = {
    ERROR(cudaSuccess, NULL),
    ERROR(cudaErrorInvalidValue, NULL),
    ERROR(cudaErrorMemoryAllocation, NULL),
    ERROR(cudaErrorInitializationError, NULL),
    ERROR(cudaErrorCudartUnloading, NULL),
    ERROR(cudaErrorInvalidConfiguration, "invalid configuration argument"),
    ERROR(cudaErrorInvalidPitchValue, "invalid pitch argument"),
    ERROR(cudaErrorInvalidSymbol, "invalid device symbol"),
    ERROR(cudaErrorInvalidDevicePointer, "invalid device pointer"),
    ERROR(cudaErrorInvalidMemcpyDirection, "invalid copy direction for memcpy"),
    ERROR(cudaErrorStubLibrary, NULL),
    ERROR(cudaErrorInsufficientDriver,
          "CUDA driver version is insufficient for CUDA runtime version"),
    ERROR(cudaErrorDevicesUnavailable, NULL),
    ERROR(cudaErrorMissingConfiguration, "__global__ function call is not configured"),
    ERROR(cudaErrorInvalidDeviceFunction, "invalid device function"),
    ERROR(cudaErrorNoDevice, NULL),
    ERROR(cudaErrorInvalidDevice, NULL),
    ERROR(cudaErrorInvalidKernelImage, NULL),
    ERROR(cudaErrorNoKernelImageForDevice, NULL),
    ERROR(cudaErrorUnsupportedLimit, NULL),
    ERROR(cudaErrorInvalidPtx, NULL),
    ERROR(cudaErrorInvalidResourceHandle, NULL),
    ERROR(cudaErrorIllegalState, NULL),
    ERROR(cudaErrorSymbolNotFound, NULL),
    ERROR(cudaErrorNotReady, NULL),
    ERROR(cudaErrorIllegalAddress, NULL),
    ERROR(cudaErrorLaunchOutOfResources, NULL),
    ERROR(cudaErrorLaunchTimeout, NULL),
    ERROR(cudaErrorPeerAccessAlreadyEnabled, NULL),
    ERROR(cudaErrorPeerAccessNotEnabled, NULL),
    ERROR(cudaErrorAssert, NULL),
    ERROR(cudaErrorHostMemoryAlreadyRegistered, NULL),
    ERROR(cudaErrorHostMemoryNotRegistered, NULL),
    ERROR(cudaErrorHardwareStackError, NULL),
    ERROR(cudaErrorIllegalInstruction, NULL),
    ERROR(cudaErrorMisalignedAddress, NULL),
    ERROR(cudaErrorInvalidAddressSpace, NULL),
    ERROR(cudaErrorInvalidPc, NULL),
    ERROR(cudaErrorLaunchFailure, NULL),
    ERROR(cudaErrorCooperativeLaunchTooLarge, NULL),
    ERROR(cudaErrorNotPermitted, NULL),
    ERROR(cudaErrorNotSupported, NULL),
    ERROR(cudaErrorStreamCaptureUnsupported, NULL),
    ERROR(cudaErrorStreamCaptureInvalidated, NULL),
    ERROR(cudaErrorStreamCaptureMerge, NULL),
    ERROR(cudaErrorStreamCaptureUnmatched, NULL),
    ERROR(cudaErrorStreamCaptureUnjoined, NULL),
    ERROR(cudaErrorStreamCaptureIsolation, NULL),
    ERROR(cudaErrorStreamCaptureImplicit, NULL),
    ERROR(cudaErrorCapturedEvent, NULL),
    ERROR(cudaErrorStreamCaptureWrongThread, NULL),
    ERROR(cudaErrorInvalidClusterSize, NULL),
    ERROR(cudaErrorDeviceUninitialized, NULL),
    ERROR(cudaErrorContextIsDestroyed, NULL),
    ERROR(cudaErrorUnknown, NULL),
};

static const error_text *describe(cudaError_t code) {
  static const error_text other = {0, "unrecognized error code", "unrecognized error code"};
  for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
    if (errors[i].code == code) return &errors[i];
  }
  return &other;
}

const char *cudaGetErrorName(cudaError_t error) { return describe(error)->name; }

const char *cudaGetErrorString(cudaError_t error) {
  return describe(error)->text ?: driver_error_meaning((CUresult)error);
}
