/* Kernel launches, refused with the errors that a card gives. */
#include <stdio.h>
#include <string.h>

#include "harness/exec/runtime/function.h"
#include "harness/exec/runtime/stream.h"

enum { MAX_NESTED_LAUNCHES = 16 };

static uint64_t volume(const uint32_t extents[3]) {
  return (uint64_t)extents[0] * extents[1] * extents[2];
}

static cudaError_t exceeds(cudaError_t error, cudaKernel_t kernel, uint64_t need, const char *what,
                           uint64_t limit, const char *because) {
  return runtime_refuse(error, "kernel %.200s: needs %lu %s; the limit is %lu%s", kernel->name,
                        need, what, limit, because);
}

/* Extents that no kernel may have are left to the simulator. */
static cudaError_t check_block(cudaKernel_t kernel, const sim_launch_config *launch,
                               size_t shared) {
  const uint64_t threads = volume(launch->block);
  const uint64_t bound = sim_thread_bound(kernel->function);
  if (shared > function_shared_limit(kernel)) {
    return exceeds(cudaErrorInvalidValue, kernel, shared, "bytes of dynamic shared memory",
                   function_shared_limit(kernel),
                   ", by its cudaFuncAttributeMaxDynamicSharedMemorySize");
  }
  if (threads > (uint64_t)runtime.limits.threads_per_block) return cudaSuccess;
  if (bound && threads > bound) {
    return exceeds(cudaErrorInvalidValue, kernel, threads, "threads in a block", bound,
                   ", by its __launch_bounds__");
  }
  if (kernel->exact_registers && threads > (uint64_t)function_threads_by_registers(kernel)) {
    return exceeds(cudaErrorLaunchOutOfResources, kernel, threads, "threads in a block",
                   function_threads_by_registers(kernel), ", by the registers that each uses");
  }
  return cudaSuccess;
}

static cudaError_t check_cluster(cudaKernel_t kernel, sim_launch_config *launch) {
  uint32_t required[3];
  uint32_t *cluster = launch->cluster;
  function_required_cluster(kernel, required);
  if (!volume(cluster)) memcpy(cluster, required, sizeof required);
  if (volume(cluster) <= 1 && !volume(required)) {
    memset(cluster, 0, sizeof required);
    return cudaSuccess;
  }
  const uint64_t limit = runtime.limits.tma ? function_cluster_limit(kernel) : 1;
  if (volume(cluster) > limit) {
    return exceeds(cudaErrorInvalidClusterSize, kernel, volume(cluster), "blocks in a cluster",
                   limit, "");
  }
  for (int i = 0; i < 3; i++) {
    const bool divides = cluster[i] && launch->grid[i] % cluster[i] == 0;
    if (divides && (!required[i] || required[i] == cluster[i])) continue;
    return runtime_refuse(cudaErrorInvalidClusterSize,
                          "kernel %.200s: a cluster of %u x %u x %u does not %s", kernel->name,
                          cluster[0], cluster[1], cluster[2],
                          divides ? "match its own" : "divide the grid");
  }
  return cudaSuccess;
}

static uint64_t resident_blocks(cudaKernel_t kernel, const sim_launch_config *launch) {
  return (uint64_t)runtime.limits.multiprocessors *
         function_occupancy(kernel, (int)volume(launch->block), launch->dynamic_shared_bytes);
}

static cudaError_t check_cooperation(cudaKernel_t kernel, const sim_launch_config *launch) {
  if (!launch->cooperative || volume(launch->grid) <= resident_blocks(kernel, launch))
    return cudaSuccess;
  return exceeds(cudaErrorCooperativeLaunchTooLarge, kernel, volume(launch->grid),
                 "blocks resident at once", resident_blocks(kernel, launch), "");
}

/* The other attributes are hints, or allow overlap that need not happen. */
static sim_launch_config translate(cudaKernel_t kernel, const cudaLaunchConfig_t *config) {
  sim_launch_config launch = {.function = kernel->function,
                              .grid = {config->gridDim.x, config->gridDim.y, config->gridDim.z},
                              .block = {config->blockDim.x, config->blockDim.y, config->blockDim.z},
                              .dynamic_shared_bytes = (uint32_t)config->dynamicSmemBytes};
  for (unsigned i = 0; i < config->numAttrs; i++) {
    const cudaLaunchAttribute *attribute = &config->attrs[i];
    if (attribute->id == cudaLaunchAttributeCooperative)
      launch.cooperative = attribute->val.cooperative;
    if (attribute->id == cudaLaunchAttributeClusterDimension)
      memcpy(launch.cluster, &attribute->val.clusterDim, sizeof launch.cluster);
  }
  return launch;
}

static cudaError_t record_events(const cudaLaunchConfig_t *config) {
  cudaError_t error = cudaSuccess;
  for (unsigned i = 0; i < config->numAttrs && !error; i++) {
    const cudaLaunchAttribute *attribute = &config->attrs[i];
    if (attribute->id == cudaLaunchAttributeProgrammaticEvent)
      error = event_record(attribute->val.programmaticEvent.event, config->stream);
    if (attribute->id == cudaLaunchAttributeLaunchCompletionEvent)
      error = event_record(attribute->val.launchCompletionEvent.event, config->stream);
  }
  return error;
}

static cudaError_t launch_kernel(const cudaLaunchConfig_t *config, const void *function,
                                 void **arguments) {
  cudaKernel_t kernel = NULL;
  const cudaError_t error = runtime_require(config) ?: module_find_kernel(function, &kernel);
  if (error) return error;
  operation work = {OPERATION_KERNEL, kernel->name, .kernel = kernel,
                    .launch = translate(kernel, config)};
  work.launch.arguments = arguments;
  return runtime_require(arguments || !sim_parameter_count(kernel->function))
             ?: check_block(kernel, &work.launch, config->dynamicSmemBytes)
             ?: check_cluster(kernel, &work.launch)
             ?: check_cooperation(kernel, &work.launch)
             ?: stream_submit(config->stream, &work)
             ?: record_events(config);
}

/* <<<>>> returns nothing, so a program that never asks would pass with a kernel that never ran. */
static cudaError_t watch_for_refusal(cudaError_t error) {
  if (!error || runtime.sticky || runtime.unnoticed) return error;
  const bool explained = error == runtime.refused_with;
  runtime.unnoticed = explained ? runtime_refusal_fault() : SIM_INVALID;
  snprintf(runtime.unnoticed_refusal, sizeof runtime.unnoticed_refusal,
           "a launch was refused, and its error never read: %.900s",
           explained ? runtime.refusal : cudaGetErrorString(error));
  return error;
}

/* A launch's arguments are evaluated after its push, and may launch kernels themselves. */
static _Thread_local cudaLaunchConfig_t pushed[MAX_NESTED_LAUNCHES];
static _Thread_local int pushed_count;

unsigned __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
  if (pushed_count == MAX_NESTED_LAUNCHES) return RUNTIME_QUERY(cudaErrorInvalidConfiguration);
  pushed[pushed_count++] = (cudaLaunchConfig_t){grid, block, shared, stream, NULL, 0};
  return 0;
}

cudaError_t __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared,
                                       cudaStream_t *stream) {
  if (!pushed_count) return RUNTIME_QUERY(cudaErrorMissingConfiguration);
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
  return RUNTIME_CALL(watch_for_refusal(launch_kernel(&config, kernel, arguments)));
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *function,
                                void **arguments) {
  return RUNTIME_CALL(launch_kernel(config, function, arguments));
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

static cudaError_t count_clusters(int *count, cudaKernel_t kernel,
                                  const cudaLaunchConfig_t *config) {
  sim_launch_config launch = translate(kernel, config);
  return check_cluster(kernel, &launch)
             ?: RUNTIME_ANSWER(
                    count, (int)(resident_blocks(kernel, &launch) / (volume(launch.cluster) ?: 1)));
}

cudaError_t cudaOccupancyMaxActiveClusters(int *count, const void *function,
                                           const cudaLaunchConfig_t *config) {
  cudaKernel_t kernel = NULL;
  return RUNTIME_CALL(runtime_require(config)
                          ?: module_find_kernel(function, &kernel)
                          ?: count_clusters(count, kernel, config));
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *blocks, const void *function,
                                                 const cudaLaunchConfig_t *config) {
  cudaKernel_t kernel = NULL;
  return RUNTIME_CALL(runtime_require(config && runtime.limits.tma)
                          ?: module_find_kernel(function, &kernel)
                          ?: RUNTIME_ANSWER(blocks, function_cluster_limit(kernel)));
}
