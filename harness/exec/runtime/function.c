#include "harness/exec/runtime/function.h"

#include <string.h>
#include <sys/param.h>

/* Registers go to warps in units, from each of a multiprocessor's four partitions. */
enum { WARP = 32, REGISTER_UNIT = 256, PARTITIONS = 4, PORTABLE_CLUSTER = 8, LARGE_CLUSTER = 16 };

size_t function_shared_limit(cudaKernel_t kernel) {
  const size_t fixed = sim_static_shared_bytes(kernel->function);
  if (kernel->settings.has_shared_limit) return kernel->settings.shared_limit;
  return FUNCTION_DEFAULT_SHARED_BYTES - MIN(fixed, FUNCTION_DEFAULT_SHARED_BYTES);
}

static int warps_by_registers(cudaKernel_t kernel) {
  const int each = roundup(kernel->registers * WARP, REGISTER_UNIT);
  return runtime.limits.registers_per_multiprocessor / PARTITIONS / each * PARTITIONS;
}

int function_threads_by_registers(cudaKernel_t kernel) {
  return MIN(runtime.limits.threads_per_block, warps_by_registers(kernel) * WARP);
}

int function_cluster_limit(cudaKernel_t kernel) {
  return kernel->settings.large_clusters ? LARGE_CLUSTER : PORTABLE_CLUSTER;
}

void function_required_cluster(cudaKernel_t kernel, uint32_t cluster[3]) {
  sim_required_cluster(kernel->function, cluster);
  if (!cluster[0]) memcpy(cluster, kernel->settings.cluster, sizeof kernel->settings.cluster);
}

footprint function_footprint(cudaKernel_t kernel, const sim_launch_config *launch) {
  const uint64_t shared = launch->dynamic_shared_bytes + sim_static_shared_bytes(launch->function);
  return footprint_of_launch(launch->block, shared,
                             kernel->exact_registers ? kernel->registers : -1, -1);
}

int function_occupancy(cudaKernel_t kernel, int threads, size_t dynamic_shared_bytes) {
  const hr_limits *limits = &runtime.limits;
  if (threads < 1 || threads > limits->threads_per_block ||
      dynamic_shared_bytes > function_shared_limit(kernel)) {
    return 0;
  }
  const int warps = MIN(limits->threads_per_multiprocessor / WARP, warps_by_registers(kernel));
  const int blocks = MIN(limits->blocks_per_multiprocessor, warps / howmany(threads, WARP));
  const int shared = (int)(sim_static_shared_bytes(kernel->function) + dynamic_shared_bytes) +
                     limits->shared_reserved_per_block;
  if (!shared) return blocks;
  return MIN(blocks,
             limits->shared_per_multiprocessor / roundup(shared, limits->shared_granularity));
}

static struct cudaFuncAttributes attributes_of(cudaKernel_t kernel) {
  const int bound = (int)sim_thread_bound(kernel->function) ?: runtime.limits.threads_per_block;
  uint32_t cluster[3];
  function_required_cluster(kernel, cluster);
  return (struct cudaFuncAttributes){
      .sharedSizeBytes = sim_static_shared_bytes(kernel->function),
      .localSizeBytes = sim_local_frame_bytes(kernel->function),
      .maxThreadsPerBlock = MIN(bound, function_threads_by_registers(kernel)),
      .numRegs = kernel->registers,
      .ptxVersion = kernel->ptx_cc,
      .binaryVersion = runtime.limits.cc,
      .maxDynamicSharedSizeBytes = (int)function_shared_limit(kernel),
      .preferredShmemCarveout = kernel->settings.carveout,
      .clusterDimMustBeSet = cluster[0] != 0,
      .requiredClusterWidth = (int)cluster[0],
      .requiredClusterHeight = (int)cluster[1],
      .requiredClusterDepth = (int)cluster[2],
      .nonPortableClusterSizeAllowed = kernel->settings.large_clusters};
}

static cudaError_t set_shared_limit(cudaKernel_t kernel, int bytes) {
  const long total = (long)sim_static_shared_bytes(kernel->function) + bytes;
  if (bytes < 0 || total > runtime.limits.shared_per_block) {
    return runtime_refuse(
        cudaErrorInvalidValue,
        "kernel %.200s: needs %ld bytes of shared memory a block; the limit is %d "
        "on compute capability %d.%d",
        kernel->name, total, runtime.limits.shared_per_block, runtime.limits.cc / 10,
        runtime.limits.cc % 10);
  }
  kernel->settings.has_shared_limit = true;
  kernel->settings.shared_limit = bytes;
  return cudaSuccess;
}

static cudaError_t set_attribute(cudaKernel_t kernel, enum cudaFuncAttribute attribute, int value) {
  kernel_settings *settings = &kernel->settings;
  switch (attribute) {
    case cudaFuncAttributeMaxDynamicSharedMemorySize: return set_shared_limit(kernel, value);
    case cudaFuncAttributePreferredSharedMemoryCarveout:
      if (value < cudaSharedmemCarveoutDefault || value > 100) return cudaErrorInvalidValue;
      settings->carveout = value;
      return cudaSuccess;
    case cudaFuncAttributeRequiredClusterWidth:
    case cudaFuncAttributeRequiredClusterHeight:
    case cudaFuncAttributeRequiredClusterDepth:
      settings->cluster[attribute - cudaFuncAttributeRequiredClusterWidth] = value;
      return cudaSuccess;
    case cudaFuncAttributeNonPortableClusterSizeAllowed:
      settings->large_clusters = value;
      return cudaSuccess;
    case cudaFuncAttributeClusterSchedulingPolicyPreference: return cudaSuccess;
    default: return cudaErrorInvalidValue;
  }
}

static size_t available_shared(cudaKernel_t kernel, int blocks, int threads) {
  size_t bytes = function_shared_limit(kernel);
  while (bytes && function_occupancy(kernel, threads, bytes) < blocks) bytes--;
  return bytes;
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *function) {
  cudaKernel_t kernel = NULL;
  return RUNTIME_CALL(module_find_kernel(function, &kernel)
                          ?: RUNTIME_ANSWER(attributes, attributes_of(kernel)));
}

cudaError_t cudaFuncSetAttribute(const void *function, enum cudaFuncAttribute attribute,
                                 int value) {
  cudaKernel_t kernel = NULL;
  return RUNTIME_CALL(module_find_kernel(function, &kernel)
                          ?: set_attribute(kernel, attribute, value));
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, enum cudaFuncAttribute attribute,
                                            int value, int device) {
  return RUNTIME_CALL(runtime_check_ordinal(device))
             ?: cudaFuncSetAttribute(kernel, attribute, value);
}

cudaError_t cudaFuncGetName(const char **name, const void *function) {
  cudaKernel_t kernel = NULL;
  return RUNTIME_CALL(module_find_kernel(function, &kernel) ?: RUNTIME_ANSWER(name, kernel->name));
}

cudaError_t cudaFuncGetParamInfo(const void *function, size_t index, size_t *offset,
                                 size_t *bytes) {
  cudaKernel_t kernel = NULL;
  return RUNTIME_CALL(module_find_kernel(function, &kernel)
      ?: runtime_require(index < (size_t)sim_parameter_count(kernel->function))
      ?: RUNTIME_ANSWER(offset, sim_parameter_offset(kernel->function, (int)index))
      ?: RUNTIME_ANSWER(bytes, sim_parameter_bytes(kernel->function, (int)index)));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *function,
                                                          int threads, size_t shared_bytes) {
  cudaKernel_t kernel = NULL;
  return RUNTIME_CALL(module_find_kernel(function, &kernel)
                          ?: runtime_require(threads > 0)
                          ?: RUNTIME_ANSWER(blocks, function_occupancy(kernel, threads, shared_bytes)));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks,
                                                                   const void *function,
                                                                   int threads, size_t shared_bytes,
                                                                   unsigned flags) {
  (void)flags;
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, const void *function,
                                                      int blocks, int threads) {
  cudaKernel_t kernel = NULL;
  return RUNTIME_CALL(module_find_kernel(function, &kernel)
                          ?: runtime_require(blocks > 0 && threads > 0)
                          ?: RUNTIME_ANSWER(bytes, available_shared(kernel, blocks, threads)));
}
