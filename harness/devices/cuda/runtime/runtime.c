#include "harness/devices/cuda/runtime/runtime.h"

#include <stdio.h>

#include "harness/devices/cuda/driver/owner.h"

static _Thread_local cudaError_t last_error;

/* Only the thread whose launch was refused can read that error. A round lasts while the driver's
 * `unnoticed` is set, which a plugin's owner also clears. */
static _Thread_local CUresult unread_error;
static _Thread_local uint64_t unread_round;
static uint64_t refusal_round;
static int threads_yet_to_read;

static const char *error_name(CUresult error) { return cudaGetErrorName((cudaError_t)error); }

CUresult runtime_select_device(CUdevice device) {
  static uint64_t retained; /* a bit for each device */
  CUcontext primary = NULL;
  const CUresult error = context_primary(&primary, device);
  if (error) return error;
  if (!(retained >> device & 1) || !primary->references) primary->references++;
  retained |= UINT64_C(1) << device;
  return cuCtxSetCurrent(primary);
}

/* A context that the program has made current with the driver API is the one to use. */
static CUresult find_context(void) {
  if (!active) return cuInit(0) ?: runtime_select_device(0);
  return active == active->device->primary ? runtime_select_device(active->ordinal) : CUDA_SUCCESS;
}

CUresult runtime_enter(const char *call, driver_needs needs) {
  const CUresult error = driver_enter(call, NEEDS_NOTHING) ?: find_context();
  driver.error_name = error_name;
  return error ?: DRIVER_ENTRY(needs, CUDA_SUCCESS);
}

cudaError_t runtime_leave(CUresult error) {
  if (error && error != CUDA_ERROR_NOT_READY) last_error = (cudaError_t)error;
  driver_leave(__func__, CUDA_SUCCESS);
  return (cudaError_t)error;
}

void runtime_clear_last_error(void) { last_error = cudaSuccess; }

void runtime_watch_for_refusal(CUresult error) {
  if (!error || (active && active->sticky)) return;
  if (!driver.unnoticed) {
    const bool explained = error == driver.refused_with;
    driver.unnoticed = explained ? driver_refusal_fault() : SIM_INVALID;
    snprintf(driver.unnoticed_refusal, sizeof driver.unnoticed_refusal,
             "a launch was refused, and its error never read: %.900s",
             explained ? driver.refusal : cudaGetErrorString((cudaError_t)error));
    refusal_round++;
    threads_yet_to_read = 0;
  }
  threads_yet_to_read += unread_round != refusal_round;
  unread_round = refusal_round;
  unread_error = error;
}

static void note_error_read(void) {
  if (!driver.unnoticed || unread_round != refusal_round) return;
  if (last_error != (cudaError_t)unread_error) return; /* a later error has replaced it */
  unread_round = 0;
  if (--threads_yet_to_read == 0) driver.unnoticed = SIM_OK;
}

cudaError_t cudaPeekAtLastError(void) {
  driver_lock();
  note_error_read();
  CUcontext context = context_current() ?: (owner.device(0) ? owner.device(0)->primary : NULL);
  const cudaError_t error = context && context->sticky ? (cudaError_t)context->sticky : last_error;
  driver_unlock();
  return error;
}

cudaError_t cudaGetLastError(void) {
  const cudaError_t error = cudaPeekAtLastError();
  runtime_clear_last_error();
  return error;
}
