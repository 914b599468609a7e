/* The modules and functions that a GPU has loaded. Each is loaded once, at its first launch. */
#ifndef HARNESS_DEVICES_BACKENDS_GPU_MODULE_H
#define HARNESS_DEVICES_BACKENDS_GPU_MODULE_H

#include "harness/devices/backends/gpu_call.h"

typedef struct gpu_function gpu_function;

struct gpu_function {
  CUfunction handle;
  int max_threads; /* by its registers and launch bounds */
  int static_shared_bytes;
  int dynamic_shared_bytes; /* what it has been opted in to */
  uint32_t parameter_count;
  size_t parameter_bytes[HR_MAX_ARGUMENTS + 1];
  gpu_function *next;
  char entry[];
};

/* Returns NULL on failure. */
gpu_function *gpu_find_function(device *gpu, const hr_image *image, const char *entry);
void gpu_unload_modules(device *gpu);

#endif
