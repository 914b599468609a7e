#include "harness/devices/backends/gpu_module.h"

#include <stdlib.h>

#include "harness/base/text.h"
#include "kernels/common/images.h"

struct gpu_module {
  const hr_image *image;
  CUmodule handle;
  gpu_function *functions;
  gpu_module *next;
};

static void *allocate(device *gpu, size_t bytes) {
  void *memory = calloc(1, bytes);
  if (!memory) outcome_set(&gpu->failure, STATUS_UNCHECKED, FAULT_NONE, "out of host memory");
  return memory;
}

static bool load_ptx(device *gpu, const char *ptx, CUmodule *handle) {
  char log[640] = "";
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void *values[] = {log, (void *)(sizeof log - 1)};
  const CUresult code = driver.cuModuleLoadDataEx(handle, ptx, COUNT_OF(options), options, values);
  if (gpu_check(gpu, code, "cuModuleLoadDataEx")) return true;
  if (*log) TEXT_APPEND(gpu->failure.reason, ": %.*s", (int)strcspn(log, "\n"), log);
  if (code != CUDA_ERROR_INVALID_PTX && code != CUDA_ERROR_INVALID_IMAGE) return false;
  /* The driver calls PTX for a newer architecture invalid, like PTX that is malformed. */
  if (!target_runs_on(ptx_target(ptx), gpu->info.limits.cc)) {
    gpu->failure.fault = FAULT_UNSUPPORTED_ARCH;
  } else {
    gpu->bad_launch = true;
  }
  return false;
}

static bool load_image(device *gpu, const hr_image *image, CUmodule *handle) {
  const int cc = gpu->info.limits.cc;
  if (!device_check_target(gpu, image) || !gpu_enter(gpu)) return false;
  if (image->cubin && image->cc / 10 == cc / 10 && image->cc <= cc) {
    /* Embedded cards, and cubins for one exact architecture, are exceptions to that rule. */
    const CUresult code = driver.cuModuleLoadDataEx(handle, image->cubin, 0, NULL, NULL);
    if (code != CUDA_ERROR_NO_BINARY_FOR_GPU) return gpu_check(gpu, code, "cuModuleLoadDataEx");
  }
  if (image->ptx) return load_ptx(gpu, image->ptx, handle);
  outcome_set(&gpu->failure, STATUS_FAULT, FAULT_UNSUPPORTED_ARCH,
              "the module has no PTX, and no cubin for compute capability %d.%d", cc / 10, cc % 10);
  return false;
}

static gpu_module *find_module(device *gpu, const hr_image *image) {
  gpu_module **slot = &((gpu_device *)gpu)->modules;
  while (*slot && (*slot)->image != image) slot = &(*slot)->next;
  if (*slot) return *slot;
  gpu_module *module = allocate(gpu, sizeof *module);
  if (!module || !load_image(gpu, image, &module->handle)) {
    free(module);
    return NULL;
  }
  module->image = image;
  return *slot = module;
}

/* The driver would read past a short argument, or a short list, without a word. */
static bool read_parameters(device *gpu, gpu_function *function) {
  for (uint32_t i = 0; i <= HR_MAX_ARGUMENTS; i++) {
    size_t offset = 0;
    const CUresult code =
        driver.cuFuncGetParamInfo(function->handle, i, &offset, &function->parameter_bytes[i]);
    if (code == CUDA_ERROR_INVALID_VALUE) break; /* past the last */
    if (!gpu_check(gpu, code, "cuFuncGetParamInfo")) return false;
    function->parameter_count++;
  }
  return true;
}

static bool load_function(device *gpu, const gpu_module *module, gpu_function *function) {
  if (!gpu_enter(gpu)) return false;
  const CUresult code =
      driver.cuModuleGetFunction(&function->handle, module->handle, function->entry);
  if (!gpu_check(gpu, code, "cuModuleGetFunction")) {
    TEXT_APPEND(gpu->failure.reason, ": entry '%s'", function->entry);
    gpu->bad_launch = code == CUDA_ERROR_NOT_FOUND;
    return false;
  }
  return GPU_CALL(gpu, cuFuncGetAttribute, &function->max_threads,
                  CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function->handle) &&
         GPU_CALL(gpu, cuFuncGetAttribute, &function->static_shared_bytes,
                  CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function->handle) &&
         read_parameters(gpu, function);
}

gpu_function *gpu_find_function(device *gpu, const hr_image *image, const char *entry) {
  gpu_module *module = find_module(gpu, image);
  if (!module) return NULL;
  gpu_function **slot = &module->functions;
  while (*slot && strcmp((*slot)->entry, entry) != 0) slot = &(*slot)->next;
  if (*slot) return *slot;
  const size_t entry_bytes = strlen(entry) + 1;
  gpu_function *function = allocate(gpu, sizeof *function + entry_bytes);
  if (!function) return NULL;
  memcpy(function->entry, entry, entry_bytes);
  if (load_function(gpu, module, function)) return *slot = function;
  free(function);
  return NULL;
}

void gpu_unload_modules(device *gpu) {
  gpu_module **modules = &((gpu_device *)gpu)->modules;
  while (*modules) {
    gpu_module *module = *modules;
    *modules = module->next;
    while (module->functions) {
      gpu_function *function = module->functions;
      module->functions = function->next;
      free(function);
    }
    GPU_RELEASE(gpu, cuModuleUnload, module->handle);
    free(module);
  }
}
