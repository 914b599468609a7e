/* Kernel launches, by <<<>>> and by call. */
#include <sys/param.h>

#include "harness/devices/cuda/runtime/runtime.h"

enum { MAX_NESTED_LAUNCHES = 16 };

_Static_assert(sizeof(cudaLaunchAttribute) == sizeof(CUlaunchAttribute), "the APIs share them");

/* More shared memory than the driver's field holds must still be too much. */
static CUlaunchConfig translate(const cudaLaunchConfig_t *config) {
  const dim3 grid = config->gridDim, block = config->blockDim;
  return (CUlaunchConfig){grid.x,
                          grid.y,
                          grid.z,
                          block.x,
                          block.y,
                          block.z,
                          (unsigned)MIN(config->dynamicSmemBytes, UINT32_MAX),
                          config->stream,
                          (CUlaunchAttribute *)config->attrs,
                          config->numAttrs};
}

static CUresult prepare(const cudaLaunchConfig_t *config, const void *kernel,
                        CUlaunchConfig *translated, CUfunction *function) {
  if (!config) return CUDA_ERROR_INVALID_VALUE;
  *translated = translate(config);
  return runtime_find_kernel(kernel, function);
}

static CUresult launch(const cudaLaunchConfig_t *config, const void *kernel, void **arguments) {
  CUlaunchConfig translated;
  CUfunction function = NULL;
  return prepare(config, kernel, &translated, &function)
             ?: cuLaunchKernelEx(&translated, function, arguments, NULL);
}

/* A launch's arguments are evaluated after its push, and may launch kernels themselves. */
static _Thread_local cudaLaunchConfig_t pushed[MAX_NESTED_LAUNCHES];
static _Thread_local int pushed_count;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  if (pushed_count == MAX_NESTED_LAUNCHES)
    return RUNTIME_QUERY((CUresult)cudaErrorInvalidConfiguration);
  pushed[pushed_count++] = (cudaLaunchConfig_t){grid, block, shared, stream, NULL, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream) {
  if (!pushed_count) return RUNTIME_QUERY((CUresult)cudaErrorMissingConfiguration);
  const cudaLaunchConfig_t *config = &pushed[--pushed_count];
  *grid = config->gridDim;
  *block = config->blockDim;
  *shared = config->dynamicSmemBytes;
  *stream = config->stream;
  return cudaSuccess;
}

cudaError_t __cudaLaunchKernel(cudaKernel_t kernel, dim3 grid, dim3 block, void **arguments,
                               size_t shared, cudaStream_t stream) {
  const cudaLaunchConfig_t config = {grid, block, shared, stream, NULL, 0};
  const CUresult error =
      runtime_enter(__func__, NEEDS_WORKING_CONTEXT) ?: launch(&config, kernel, arguments);
  runtime_watch_for_refusal(error);
  return runtime_leave(error);
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function,
                                void **arguments) {
  return RUNTIME_CALL(launch(config, function, arguments));
}

cudaError_t cudaLaunchKernel(const void *function, dim3 grid, dim3 block, void **arguments,
                             size_t shared, cudaStream_t stream) {
  const cudaLaunchConfig_t config = {grid, block, shared, stream, NULL, 0};
  return cudaLaunchKernelExC(&config, function, arguments);
}

cudaError_t cudaLaunchCooperativeKernel(const void *function, dim3 grid, dim3 block,
                                        void **arguments, size_t shared, cudaStream_t stream) {
  cudaLaunchAttribute cooperative = {.id = cudaLaunchAttributeCooperative, .val.cooperative = 1};
  const cudaLaunchConfig_t config = {grid, block, shared, stream, &cooperative, 1};
  return cudaLaunchKernelExC(&config, function, arguments);
}

cudaError_t cudaOccupancyMaxActiveClusters(int *count, const void *kernel,
                                           const cudaLaunchConfig_t *config) {
  CUlaunchConfig translated;
  CUfunction function = NULL;
  return RUNTIME_CALL(prepare(config, kernel, &translated, &function)
                          ?: cuOccupancyMaxActiveClusters(count, function, &translated));
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *blocks, const void *kernel,
                                                 const cudaLaunchConfig_t *config) {
  CUlaunchConfig translated;
  CUfunction function = NULL;
  return RUNTIME_CALL(prepare(config, kernel, &translated, &function)
                          ?: cuOccupancyMaxPotentialClusterSize(blocks, function, &translated));
}
