#include "harness/devices/cuda/driver/driver.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <xmmintrin.h>

#include "harness/devices/cuda/driver/memory.h"
#include "harness/devices/cuda/driver/owner.h"

enum { DEFAULT_MXCSR = 0x1f80 };

driver_state driver;
_Thread_local bool driver_per_thread_call;

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static int lock_depth, call_depth;
static unsigned callers_mxcsr;

/* A program built with -ffast-math flushes subnormals, and the simulator must not. */
void driver_lock(void) {
  pthread_mutex_lock(&lock);
  if (lock_depth++) return;
  callers_mxcsr = _mm_getcsr();
  _mm_setcsr(DEFAULT_MXCSR);
}

void driver_unlock(void) {
  if (!--lock_depth) _mm_setcsr(callers_mxcsr);
  pthread_mutex_unlock(&lock);
}

uint64_t driver_thread(void) {
  static uint64_t last_thread;
  static _Thread_local uint64_t thread;
  if (!thread) thread = ++last_thread;
  return thread;
}

static CUresult check_needs(driver_needs needs) {
  if (needs >= NEEDS_INIT && !driver.initialized) return CUDA_ERROR_NOT_INITIALIZED;
  if (needs < NEEDS_CONTEXT) return CUDA_SUCCESS;
  const CUresult error = active ? context_open(active) : CUDA_ERROR_INVALID_CONTEXT;
  if (error || needs == NEEDS_CONTEXT) return error;
  return driver.in_callback ? CUDA_ERROR_NOT_PERMITTED : active->sticky;
}

CUresult driver_enter(const char *call, driver_needs needs) {
  driver_lock();
  driver.calls++;
  active = context_current();
  if (!call_depth++) {
    driver.call = call;
    driver.error_name = driver_error_name;
  }
  return OWNER_ASK(entering, call, needs) ?: check_needs(needs);
}

static CUresult as_the_driver_says(CUresult error) {
  return error == DRIVER_BAD_EXTENTS || error == DRIVER_BAD_PITCH ? CUDA_ERROR_INVALID_VALUE
                                                                  : error;
}

CUresult driver_leave(const char *call, CUresult error) {
  if (!--call_depth) {
    driver_per_thread_call = false;
    error = as_the_driver_says(error);
    OWNER_TELL(leaving, call, error);
  }
  driver_unlock();
  return error;
}

static CUresult card_error(sim_status fault) {
  switch (fault) {
    case SIM_OUT_OF_BOUNDS: return CUDA_ERROR_ILLEGAL_ADDRESS;
    case SIM_MISALIGNED: return CUDA_ERROR_MISALIGNED_ADDRESS;
    case SIM_ASSERT: return CUDA_ERROR_ASSERT;
    case SIM_UNSUPPORTED_ARCH: return CUDA_ERROR_ILLEGAL_INSTRUCTION;
    case SIM_DEADLOCK:
    case SIM_TIMEOUT: return CUDA_ERROR_LAUNCH_TIMEOUT;
    default: return CUDA_ERROR_LAUNCH_FAILED;
  }
}

CUresult driver_check(sim_status status) {
  if (!status || active->sticky) return active->sticky;
  const char *cause = sim_message(active->sim);
  if (status == SIM_UNCHECKED || status == SIM_NO_MEMORY) return driver_give_up("%s", cause);
  if (status == SIM_OUT_OF_BOUNDS && memory_is_pinned_elsewhere()) {
    return driver_give_up(
        "%s. That may be another context's pinned or managed memory, whose "
        "use is not simulated; allocate it in the context that uses it",
        cause);
  }
  active->sticky = card_error(status);
  owner.report(status, cause);
  operations_abandon();
  return active->sticky;
}

CUresult driver_give_up(const char *format, ...) {
  char text[2048];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  owner.report(SIM_UNCHECKED, text);
  if (active) active->sticky = CUDA_ERROR_NOT_SUPPORTED;
  return CUDA_ERROR_NOT_SUPPORTED;
}

CUresult driver_lacks(const char *what) {
  return driver_give_up(
      "%s is not simulated; docs/exec.md lists the calls that are. Do without it, or use a GPU",
      what);
}

CUresult driver_refuse(CUresult error, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(driver.refusal, sizeof driver.refusal, format, arguments);
  va_end(arguments);
  driver.refused_with = error;
  char note[sizeof driver.refusal + 64];
  snprintf(note, sizeof note, "%s: %s",
           driver.error_name(error) ?: driver.error_name(as_the_driver_says(error)),
           driver.refusal);
  OWNER_TELL(note, note);
  return error;
}

sim_status driver_refusal_fault(void) {
  return driver.refused_with == CUDA_ERROR_NO_BINARY_FOR_GPU ? SIM_UNSUPPORTED_ARCH
                                                             : SIM_LAUNCH_LIMIT;
}
