#include "harness/devices/backends/driver.h"

#include <dlfcn.h>

#include "harness/base/text.h"

driver_calls driver;

const char *driver_error_text(CUresult code) {
  static _Thread_local char text[256];
  const char *name = NULL;
  const char *meaning = NULL;
  if (driver.cuGetErrorName(code, &name) == CUDA_SUCCESS &&
      driver.cuGetErrorString(code, &meaning) == CUDA_SUCCESS) {
    TEXT_SET(text, "%s (%s)", name, meaning);
  } else {
    TEXT_SET(text, "CUDA error %d", code);
  }
  return text;
}

static driver_state refuse(driver_state state, const char *what, const char *cause,
                           diagnostic *why) {
  diagnostic_set(why, EXIT_NO_VERDICT, "%s: %s", what, cause);
  return state;
}

driver_state driver_start(int *version, diagnostic *why) {
  static const char *const names[] = {DRIVER_CALLS(DYNAMIC_NAME) NULL};
  if (dlsym(RTLD_DEFAULT, "headroom_bridge")) {
    return refuse(DRIVER_NO_GPU, "no NVIDIA driver",
                  "a plugin has made this process load the simulator's in its place", why);
  }
  hr_reason cause;
  const dynamic_status loaded = dynamic_load("libcuda.so.1", names, &driver, &cause);
  if (loaded == DYNAMIC_ABSENT) return refuse(DRIVER_NO_GPU, "no NVIDIA driver", cause.text, why);

  /* An old driver lacks newer calls. These four are enough to say that it is old. */
  if (!driver.cuInit || !driver.cuDriverGetVersion || !driver.cuGetErrorName ||
      !driver.cuGetErrorString) {
    return refuse(DRIVER_UNUSABLE, "the NVIDIA driver cannot be used", cause.text, why);
  }
  CUresult code = driver.cuInit(0);
  if (code != CUDA_SUCCESS) {
    const bool no_gpu = code == CUDA_ERROR_NO_DEVICE || code == CUDA_ERROR_STUB_LIBRARY;
    return refuse(no_gpu ? DRIVER_NO_GPU : DRIVER_UNUSABLE, "cuInit", driver_error_text(code), why);
  }
  code = driver.cuDriverGetVersion(version);
  if (code != CUDA_SUCCESS) {
    return refuse(DRIVER_UNUSABLE, "cuDriverGetVersion", driver_error_text(code), why);
  }
  /* Cubins run on any driver of their toolkit's major version. */
  if (*version / 1000 < CUDA_VERSION / 1000) {
    diagnostic_set(why, EXIT_NO_VERDICT,
                   "the NVIDIA driver is too old: it runs CUDA %d.%d, and this build needs %d.0",
                   *version / 1000, *version % 1000 / 10, CUDA_VERSION / 1000);
    return DRIVER_UNUSABLE;
  }
  if (loaded == DYNAMIC_LOADED) return DRIVER_READY;
  return refuse(DRIVER_UNUSABLE, "the NVIDIA driver is too old", cause.text, why);
}
