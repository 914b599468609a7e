#include "harness/devices/backends/gpu_call.h"

#include "harness/base/text.h"

typedef struct {
  CUresult code;
  result_status status;
  result_fault fault;
  bool recoverable; /* the context works afterwards */
  const char *note;
} error_class;

static const error_class error_classes[] = {
    {CUDA_ERROR_OUT_OF_MEMORY, STATUS_UNSUPPORTED, FAULT_NONE, true, ""},
    {CUDA_ERROR_PEER_ACCESS_UNSUPPORTED, STATUS_UNSUPPORTED, FAULT_NONE, true, ""},
    {CUDA_ERROR_INVALID_VALUE, STATUS_FAULT, FAULT_CRASH, true, ""},
    {CUDA_ERROR_INVALID_PTX, STATUS_FAULT, FAULT_CRASH, true, ""},
    {CUDA_ERROR_INVALID_IMAGE, STATUS_FAULT, FAULT_CRASH, true, ""},
    {CUDA_ERROR_NOT_FOUND, STATUS_FAULT, FAULT_CRASH, true, ""},
    {CUDA_ERROR_NO_BINARY_FOR_GPU, STATUS_FAULT, FAULT_UNSUPPORTED_ARCH, true, ""},
    {CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, STATUS_FAULT, FAULT_LAUNCH_LIMIT, true, ""},
    {CUDA_ERROR_INVALID_CLUSTER_SIZE, STATUS_FAULT, FAULT_LAUNCH_LIMIT, true, ""},
    {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, STATUS_UNCHECKED, FAULT_NONE, true,
     "; the driver is too old for this PTX"},
    {CUDA_ERROR_JIT_COMPILER_NOT_FOUND, STATUS_UNCHECKED, FAULT_NONE, true, ""},
    {CUDA_ERROR_JIT_COMPILATION_DISABLED, STATUS_UNCHECKED, FAULT_NONE, true, ""},
    {CUDA_ERROR_ILLEGAL_ADDRESS, STATUS_FAULT, FAULT_OUT_OF_BOUNDS, false,
     "; the simulator or compute-sanitizer can find the access"},
    {CUDA_ERROR_INVALID_ADDRESS_SPACE, STATUS_FAULT, FAULT_OUT_OF_BOUNDS, false, ""},
    {CUDA_ERROR_MISALIGNED_ADDRESS, STATUS_FAULT, FAULT_MISALIGNED, false, ""},
    {CUDA_ERROR_LAUNCH_TIMEOUT, STATUS_TIMEOUT, FAULT_NONE, false, ""},
    {CUDA_ERROR_ECC_UNCORRECTABLE, STATUS_FAULT, FAULT_CRASH, false, "; the card's memory failed"},
    {CUDA_ERROR_DEVICE_UNAVAILABLE, STATUS_FAULT, FAULT_CRASH, false, "; the card is busy or lost"},
    {CUDA_ERROR_NO_DEVICE, STATUS_FAULT, FAULT_CRASH, false, "; the card is lost"},
    {CUDA_ERROR_UNKNOWN, STATUS_FAULT, FAULT_CRASH, false,
     "; the card may be lost: look for an Xid in the kernel's log"},
};

static _Thread_local CUcontext current;

bool gpu_enter(device *gpu) {
  CUcontext context = ((gpu_device *)gpu)->context;
  if (gpu->poisoned) {
    if (gpu->failure.status == STATUS_PASS) {
      outcome_set(&gpu->failure, STATUS_UNCHECKED, FAULT_NONE, "an earlier error broke the device");
    }
    return false;
  }
  if (current != context && !gpu_check(gpu, driver.cuCtxSetCurrent(context), "cuCtxSetCurrent")) {
    return false;
  }
  current = context;
  return true;
}

void gpu_leave(void) { current = NULL; }

bool gpu_check(device *gpu, CUresult code, const char *call) {
  if (code == CUDA_SUCCESS) return true;
  /* A new process is cheap, so an error that is not listed is taken to be lasting. */
  error_class class = {code, STATUS_FAULT, FAULT_CRASH, false, ""};
  for (int i = 0; i < COUNT_OF(error_classes); i++) {
    if (error_classes[i].code == code) class = error_classes[i];
  }
  outcome_set(&gpu->failure, class.status, class.fault, "%s: %s%s", call, driver_error_text(code),
              class.note);
  gpu->poisoned = !class.recoverable;
  gpu->bad_launch = false;
  return false;
}

bool gpu_check_release(device *gpu, CUresult code, const char *call) {
  if (code == CUDA_SUCCESS) return true;
  if (gpu->failure.status == STATUS_PASS) gpu_check(gpu, code, call);
  gpu->poisoned = true;
  return false;
}
