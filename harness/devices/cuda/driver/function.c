#include "harness/devices/cuda/driver/function.h"

#include <string.h>
#include <sys/param.h>

#include "kernels/common/occupancy.h"

enum { WARP = 32, PORTABLE_CLUSTER = 8, LARGE_CLUSTER = 16 };

size_t function_shared_limit(CUfunction kernel) {
  const size_t fixed = sim_static_shared_bytes(kernel->code);
  if (kernel->settings.has_shared_limit) return kernel->settings.shared_limit;
  return FUNCTION_DEFAULT_SHARED_BYTES - MIN(fixed, FUNCTION_DEFAULT_SHARED_BYTES);
}

int function_threads_by_registers(CUfunction kernel) {
  const int warps = occupancy_warps_by_registers(active->limits, kernel->registers);
  return MIN(active->limits->threads_per_block, warps * WARP);
}

int function_cluster_limit(CUfunction kernel) {
  return kernel->settings.large_clusters ? LARGE_CLUSTER : PORTABLE_CLUSTER;
}

void function_required_cluster(CUfunction kernel, uint32_t cluster[3]) {
  sim_required_cluster(kernel->code, cluster);
  if (!cluster[0]) memcpy(cluster, kernel->settings.cluster, sizeof kernel->settings.cluster);
}

footprint function_footprint(CUfunction kernel, const sim_launch_config *launch) {
  const uint64_t shared = launch->dynamic_shared_bytes + sim_static_shared_bytes(launch->function);
  footprint taken = footprint_of_launch(launch->block, shared,
                                        kernel->exact_registers ? kernel->registers : -1, -1);
  taken.target = sim_function_target(launch->function, &taken.target_suffix);
  return taken;
}

int function_occupancy(CUfunction kernel, int threads, size_t dynamic_shared_bytes) {
  const hr_limits *limits = active->limits;
  if (threads < 1 || threads > limits->threads_per_block ||
      dynamic_shared_bytes > function_shared_limit(kernel)) {
    return 0;
  }
  const size_t shared = sim_static_shared_bytes(kernel->code) + dynamic_shared_bytes;
  return occupancy_of(limits, (block_needs){threads, kernel->registers, (int64_t)shared}).blocks;
}

static int most_threads(CUfunction kernel) {
  const int bound = (int)sim_thread_bound(kernel->code) ?: active->limits->threads_per_block;
  return MIN(bound, function_threads_by_registers(kernel));
}

CUresult function_attribute(int *value, CUfunction_attribute attribute, CUfunction kernel) {
  uint32_t cluster[3];
  function_required_cluster(kernel, cluster);
  const int values[CU_FUNC_ATTRIBUTE_MAX] = {
      [CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = most_threads(kernel),
      [CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES] = (int)sim_static_shared_bytes(kernel->code),
      [CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES] = (int)sim_local_frame_bytes(kernel->code),
      [CU_FUNC_ATTRIBUTE_NUM_REGS] = kernel->registers,
      [CU_FUNC_ATTRIBUTE_PTX_VERSION] = kernel->module->ptx_cc,
      [CU_FUNC_ATTRIBUTE_BINARY_VERSION] = active->limits->cc,
      [CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES] = (int)function_shared_limit(kernel),
      [CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT] = kernel->settings.carveout,
      [CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET] = cluster[0] != 0,
      [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = (int)cluster[0],
      [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT] = (int)cluster[1],
      [CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH] = (int)cluster[2],
      [CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED] = kernel->settings.large_clusters};
  return driver_require(attribute < CU_FUNC_ATTRIBUTE_MAX)
             ?: DRIVER_ANSWER(value, values[attribute]);
}

static CUresult set_shared_limit(CUfunction kernel, int bytes) {
  const long total = (long)sim_static_shared_bytes(kernel->code) + bytes;
  if (bytes < 0 || total > active->limits->shared_per_block) {
    return driver_refuse(CUDA_ERROR_INVALID_VALUE,
                         "kernel %.200s: needs %ld bytes of shared memory a block; the limit is %d "
                         "on compute capability %d.%d",
                         sim_function_name(kernel->code), total, active->limits->shared_per_block,
                         active->limits->cc / 10, active->limits->cc % 10);
  }
  kernel->settings.has_shared_limit = true;
  kernel->settings.shared_limit = bytes;
  return CUDA_SUCCESS;
}

CUresult function_set_attribute(CUfunction kernel, CUfunction_attribute attribute, int value) {
  kernel_settings *settings = &kernel->settings;
  switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return set_shared_limit(kernel, value);
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT:
      if (value < CU_SHAREDMEM_CARVEOUT_DEFAULT || value > 100) return CUDA_ERROR_INVALID_VALUE;
      settings->carveout = value;
      return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT:
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH:
      settings->cluster[attribute - CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH] = value;
      return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED:
      settings->large_clusters = value;
      return CUDA_SUCCESS;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SCHEDULING_POLICY_PREFERENCE: return CUDA_SUCCESS;
    default: return CUDA_ERROR_INVALID_VALUE;
  }
}

size_t function_available_shared(CUfunction kernel, int blocks, int threads) {
  size_t bytes = function_shared_limit(kernel);
  while (bytes && function_occupancy(kernel, threads, bytes) < blocks) bytes--;
  return bytes;
}
