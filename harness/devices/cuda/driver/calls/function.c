/* Functions and kernels: their attributes, occupancy and launches. */
#include "harness/devices/cuda/driver/launch.h"

static CUresult tell_parameter(CUfunction function, size_t index, size_t *offset, size_t *bytes) {
  return driver_require(index < (size_t)sim_parameter_count(function->code)) ?: DRIVER_ANSWER(offset, sim_parameter_offset(function->code, (int)index)) ?: DRIVER_OFFER(bytes, sim_parameter_bytes(function->code, (int)index));
}

static CUresult resolve_kernel(CUfunction *function, CUkernel kernel) {
  *function = (CUfunction)kernel;
  return library_check_kernel(kernel) ?: context_use_any() ?: module_resolve(function);
}

static CUresult set_everywhere(CUfunction function, CUfunction_attribute attribute, int value) {
  const CUresult error = function_set_attribute(function, attribute, value);
  if (!error) module_spread_settings(function->kernel, function->settings);
  return error;
}

/* The largest block of those that keep the most threads resident. */
static CUresult choose_block(int *grid, int *block, CUfunction function,
                             CUoccupancyB2DSize shared_for, size_t shared, int limit) {
  enum { WARP = 32 };
  int most = 0;
  const CUresult error =
      driver_require(grid && block && limit >= 0)
          ?: function_attribute(&most, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function);
  if (error) return error;
  if (limit && limit < most) most = limit;
  int best_blocks = 0;
  *block = 0;
  for (int threads = most; threads > 0; threads = (threads - 1) / WARP * WARP) {
    const int blocks =
        function_occupancy(function, threads, shared_for ? shared_for(threads) : shared);
    if (blocks * threads <= best_blocks * *block) continue;
    best_blocks = blocks;
    *block = threads;
  }
  *grid = best_blocks * active->limits->multiprocessors;
  return CUDA_SUCCESS;
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function) {
  return DRIVER_CALL(module_resolve(&function) ?: function_attribute(value, attribute, function));
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
  return DRIVER_CALL(module_resolve(&function)
                         ?: function_set_attribute(function, attribute, value));
}

CUresult cuFuncGetName(const char **name, CUfunction function) {
  return DRIVER_CALL(module_resolve(&function) ?: DRIVER_ANSWER(name, function->name));
}

CUresult cuFuncGetModule(CUmodule *module, CUfunction function) {
  return DRIVER_CALL(module_resolve(&function) ?: DRIVER_ANSWER(module, function->module));
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *bytes) {
  return DRIVER_CALL(module_resolve(&function) ?: tell_parameter(function, index, offset, bytes));
}

CUresult cuFuncLoad(CUfunction function) { return DRIVER_CALL(module_resolve(&function)); }

CUresult cuFuncIsLoaded(CUfunctionLoadingState *state, CUfunction function) {
  return DRIVER_CALL(module_resolve(&function)
                         ?: DRIVER_ANSWER(state, CU_FUNCTION_LOADING_STATE_LOADED));
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel) {
  return DRIVER_CALL(driver_require(function) ?: resolve_kernel(function, kernel));
}

CUresult cuKernelGetName(const char **name, CUkernel kernel) {
  return DRIVER_QUERY(library_check_kernel(kernel) ?: DRIVER_ANSWER(name, kernel->name));
}

CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel) {
  return DRIVER_QUERY(library_check_kernel(kernel) ?: DRIVER_ANSWER(library, kernel->library));
}

CUresult cuKernelGetAttribute(int *value, CUfunction_attribute attribute, CUkernel kernel,
                              CUdevice device) {
  CUfunction function = NULL;
  return DRIVER_QUERY(context_check_device(device) ?: resolve_kernel(&function, kernel) ?: function_attribute(value, attribute, function));
}

CUresult cuKernelSetAttribute(CUfunction_attribute attribute, int value, CUkernel kernel,
                              CUdevice device) {
  CUfunction function = NULL;
  return DRIVER_QUERY(context_check_device(device) ?: resolve_kernel(&function, kernel) ?: set_everywhere(function, attribute, value));
}

CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *bytes) {
  CUfunction function = NULL;
  return DRIVER_QUERY(resolve_kernel(&function, kernel)
                          ?: tell_parameter(function, index, offset, bytes));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, CUfunction function, int threads,
                                                     size_t shared) {
  return DRIVER_CALL(module_resolve(&function) ?: driver_require(threads > 0) ?: DRIVER_ANSWER(blocks, function_occupancy(function, threads, shared)));
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, CUfunction function,
                                                              int threads, size_t shared,
                                                              unsigned flags) {
  (void)flags;
  return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared);
}

CUresult cuOccupancyMaxPotentialBlockSize(int *grid, int *block, CUfunction function,
                                          CUoccupancyB2DSize shared_for, size_t shared, int limit) {
  return DRIVER_CALL(module_resolve(&function)
                         ?: choose_block(grid, block, function, shared_for, shared, limit));
}

CUresult cuOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, CUfunction function,
                                                   CUoccupancyB2DSize shared_for, size_t shared,
                                                   int limit, unsigned flags) {
  (void)flags;
  return cuOccupancyMaxPotentialBlockSize(grid, block, function, shared_for, shared, limit);
}

CUresult cuOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, CUfunction function, int blocks,
                                                 int threads) {
  return DRIVER_CALL(module_resolve(&function) ?: driver_require(blocks > 0 && threads > 0) ?: DRIVER_ANSWER(bytes, function_available_shared(function, blocks, threads)));
}

CUresult cuOccupancyMaxActiveClusters(int *count, CUfunction function,
                                      const CUlaunchConfig *config) {
  return DRIVER_CALL(driver_require(config) ?: module_resolve(&function) ?: launch_count_clusters(count, function, config));
}

CUresult cuOccupancyMaxPotentialClusterSize(int *blocks, CUfunction function,
                                            const CUlaunchConfig *config) {
  return DRIVER_CALL(driver_require(config && active->limits->tma) ?: module_resolve(&function) ?: DRIVER_ANSWER(blocks, function_cluster_limit(function)));
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **arguments,
                          void **extra) {
  return DRIVER_CALL(launch_kernel(config, function, arguments, extra));
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared,
                        CUstream stream, void **arguments, void **extra) {
  const CUlaunchConfig config = {grid_x,  grid_y, grid_z, block_x, block_y,
                                 block_z, shared, stream, NULL,    0};
  return DRIVER_CALL(launch_kernel(&config, function, arguments, extra));
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared, CUstream stream,
                                   void **arguments) {
  CUlaunchAttribute cooperative = {.id = CU_LAUNCH_ATTRIBUTE_COOPERATIVE, .value.cooperative = 1};
  const CUlaunchConfig config = {grid_x,  grid_y, grid_z, block_x,      block_y,
                                 block_z, shared, stream, &cooperative, 1};
  return DRIVER_CALL(launch_kernel(&config, function, arguments, NULL));
}
