#include "harness/devices/cuda/driver/calls/jit_options.h"

#include <stdio.h>
#include <string.h>

/* The others tune the machine code, of which the simulator has none. */
CUresult jit_check_options(jit_options jit) {
  driver.refusal[0] = '\0';
  if (jit.count && (!jit.options || !jit.values)) return CUDA_ERROR_INVALID_VALUE;
  for (unsigned i = 0; i < jit.count; i++) {
    if (jit.options[i] == CU_JIT_GLOBAL_SYMBOL_COUNT)
      return driver_lacks("CU_JIT_GLOBAL_SYMBOL_COUNT");
  }
  return CUDA_SUCCESS;
}

static void write_log(jit_options jit, CUjit_option buffer, CUjit_option size, const char *text) {
  char *log = NULL;
  void **room = NULL;
  for (unsigned i = 0; i < jit.count; i++) {
    if (jit.options[i] == buffer) log = jit.values[i];
    if (jit.options[i] == size) room = &jit.values[i];
  }
  if (!log || !room || !(unsigned)(uintptr_t)*room) return;
  snprintf(log, (unsigned)(uintptr_t)*room, "%s", text);
  *room = (void *)strlen(log);
}

CUresult jit_write_logs(jit_options jit, CUresult error) {
  write_log(jit, CU_JIT_INFO_LOG_BUFFER, CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES, "");
  write_log(jit, CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
            error ? driver.refusal : "");
  return error;
}
