/* The options that the calls which load or link code take. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_CALLS_JIT_OPTIONS_H
#define HARNESS_DEVICES_CUDA_DRIVER_CALLS_JIT_OPTIONS_H

#include "harness/devices/cuda/driver/driver.h"

typedef struct {
  unsigned count;
  const CUjit_option *options;
  void **values;
} jit_options;

CUresult jit_check_options(jit_options jit);
/* Fills the logs that the options ask for, and returns `error`. */
CUresult jit_write_logs(jit_options jit, CUresult error);

#endif
