#include "harness/devices/cuda/driver/launch.h"

#include <stdlib.h>
#include <string.h>

#include "harness/devices/cuda/driver/event.h"

static uint64_t volume(const uint32_t extents[3]) {
  return (uint64_t)extents[0] * extents[1] * extents[2];
}

static CUresult exceeds(CUresult error, CUfunction kernel, uint64_t need, const char *what,
                        uint64_t limit, const char *because) {
  return driver_refuse(error, "kernel %.200s: needs %lu %s; the limit is %lu%s",
                       sim_function_name(kernel->code), need, what, limit, because);
}

/* Extents that no kernel may have are left to the simulator. */
static CUresult check_block(CUfunction kernel, const sim_launch_config *launch, size_t shared) {
  const uint64_t threads = volume(launch->block);
  const uint64_t bound = sim_thread_bound(kernel->code);
  if (shared > function_shared_limit(kernel)) {
    return exceeds(CUDA_ERROR_INVALID_VALUE, kernel, shared, "bytes of dynamic shared memory",
                   function_shared_limit(kernel), ", by its MaxDynamicSharedMemorySize attribute");
  }
  if (threads > (uint64_t)active->limits->threads_per_block) return CUDA_SUCCESS;
  if (bound && threads > bound) {
    return exceeds(CUDA_ERROR_INVALID_VALUE, kernel, threads, "threads in a block", bound,
                   ", by its __launch_bounds__");
  }
  if (kernel->exact_registers && threads > (uint64_t)function_threads_by_registers(kernel)) {
    return exceeds(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, kernel, threads, "threads in a block",
                   function_threads_by_registers(kernel), ", by the registers that each uses");
  }
  return CUDA_SUCCESS;
}

static CUresult check_cluster(CUfunction kernel, sim_launch_config *launch) {
  uint32_t required[3];
  uint32_t *cluster = launch->cluster;
  function_required_cluster(kernel, required);
  if (!volume(cluster)) memcpy(cluster, required, sizeof required);
  if (volume(cluster) <= 1 && !volume(required)) {
    memset(cluster, 0, sizeof required);
    return CUDA_SUCCESS;
  }
  const uint64_t limit = active->limits->tma ? function_cluster_limit(kernel) : 1;
  if (volume(cluster) > limit) {
    return exceeds(CUDA_ERROR_INVALID_CLUSTER_SIZE, kernel, volume(cluster), "blocks in a cluster",
                   limit, "");
  }
  for (int i = 0; i < 3; i++) {
    const bool divides = cluster[i] && launch->grid[i] % cluster[i] == 0;
    if (divides && (!required[i] || required[i] == cluster[i])) continue;
    return driver_refuse(CUDA_ERROR_INVALID_CLUSTER_SIZE,
                         "kernel %.200s: a cluster of %u x %u x %u does not %s",
                         sim_function_name(kernel->code), cluster[0], cluster[1], cluster[2],
                         divides ? "match its own" : "divide the grid");
  }
  return CUDA_SUCCESS;
}

static uint64_t resident_blocks(CUfunction kernel, const sim_launch_config *launch) {
  return (uint64_t)active->limits->multiprocessors *
         function_occupancy(kernel, (int)volume(launch->block), launch->dynamic_shared_bytes);
}

static CUresult check_cooperation(CUfunction kernel, const sim_launch_config *launch) {
  if (!launch->cooperative || volume(launch->grid) <= resident_blocks(kernel, launch))
    return CUDA_SUCCESS;
  return exceeds(CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE, kernel, volume(launch->grid),
                 "blocks resident at once", resident_blocks(kernel, launch), "");
}

/* The other attributes are hints, or events. */
static sim_launch_config translate(CUfunction kernel, const CUlaunchConfig *config) {
  sim_launch_config launch = {.function = kernel->code,
                              .grid = {config->gridDimX, config->gridDimY, config->gridDimZ},
                              .block = {config->blockDimX, config->blockDimY, config->blockDimZ},
                              .dynamic_shared_bytes = (uint32_t)config->sharedMemBytes,
                              .registers = kernel->exact_registers ? kernel->registers : 0};
  for (unsigned i = 0; i < config->numAttrs; i++) {
    const CUlaunchAttribute *attribute = &config->attrs[i];
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE)
      launch.cooperative = attribute->value.cooperative;
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION)
      memcpy(launch.cluster, &attribute->value.clusterDim, sizeof launch.cluster);
    if (attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
      launch.dependent = attribute->value.programmaticStreamSerializationAllowed;
  }
  return launch;
}

/* One that says only that the kernel has started orders nothing that the kernel does. */
static CUresult record_events(const CUlaunchConfig *config, bool is_queued) {
  CUresult error = CUDA_SUCCESS;
  for (unsigned i = 0; i < config->numAttrs && !error; i++) {
    const CUlaunchAttribute *attribute = &config->attrs[i];
    if (is_queued && attribute->id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_EVENT)
      error = event_record(attribute->value.programmaticEvent.event, config->hStream, EVENT_EARLY);
    if (!is_queued && attribute->id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
      error =
          event_record(attribute->value.launchCompletionEvent.event, config->hStream, EVENT_PLAIN);
  }
  return error;
}

static CUresult submit(const CUlaunchConfig *config, CUfunction kernel, void **arguments) {
  operation work = {OPERATION_KERNEL, sim_function_name(kernel->code), .kernel = kernel,
                    .launch = translate(kernel, config)};
  work.launch.arguments = arguments;
  return driver_require(arguments || !sim_parameter_count(kernel->code))
             ?: check_block(kernel, &work.launch, config->sharedMemBytes)
             ?: check_cluster(kernel, &work.launch)
             ?: check_cooperation(kernel, &work.launch)
             ?: record_events(config, false) ?: stream_submit(config->hStream, &work)
             ?: record_events(config, true);
}

static CUresult submit_buffer(const CUlaunchConfig *config, CUfunction kernel, void **extra) {
  char *buffer = NULL;
  const size_t *bytes = NULL;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) {
      buffer = extra[1];
    } else if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) {
      bytes = extra[1];
    } else {
      return CUDA_ERROR_INVALID_VALUE;
    }
  }
  const int count = sim_parameter_count(kernel->code);
  if (!count) return submit(config, kernel, NULL);
  const size_t needed =
      sim_parameter_offset(kernel->code, count - 1) + sim_parameter_bytes(kernel->code, count - 1);
  const size_t given = buffer && bytes ? *bytes : 0;
  if (given < needed)
    return exceeds(CUDA_ERROR_INVALID_VALUE, kernel, needed, "bytes of arguments", given,
                   ", by the buffer's size");
  void **arguments = malloc(count * sizeof *arguments);
  if (!arguments) return CUDA_ERROR_OUT_OF_MEMORY;
  for (int i = 0; i < count; i++) arguments[i] = buffer + sim_parameter_offset(kernel->code, i);
  const CUresult error = submit(config, kernel, arguments);
  free(arguments);
  return error;
}

CUresult launch_kernel(const CUlaunchConfig *config, CUfunction kernel, void **arguments,
                       void **extra) {
  const bool has_buffer = extra && *extra != CU_LAUNCH_PARAM_END;
  const CUresult error =
      driver_require(config && (config->attrs || !config->numAttrs) && !(arguments && has_buffer))
          ?: module_resolve(&kernel);
  if (error) return error;
  return has_buffer ? submit_buffer(config, kernel, extra) : submit(config, kernel, arguments);
}

CUresult launch_count_clusters(int *count, CUfunction kernel, const CUlaunchConfig *config) {
  sim_launch_config launch = translate(kernel, config);
  return check_cluster(kernel, &launch)
             ?: DRIVER_ANSWER(
                    count, (int)(resident_blocks(kernel, &launch) / (volume(launch.cluster) ?: 1)));
}
