/* A kernel's attributes and occupancy. */
#include "harness/devices/cuda/driver/module.h"
#include "harness/devices/cuda/runtime/runtime.h"

static int attribute(CUfunction function, CUfunction_attribute which) {
  int value = 0;
  (void)cuFuncGetAttribute(&value, which, function);
  return value;
}

static struct cudaFuncAttributes attributes_of(CUfunction function) {
  return (struct cudaFuncAttributes){
      .sharedSizeBytes = attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
      .localSizeBytes = attribute(function, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES),
      .maxThreadsPerBlock = attribute(function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
      .numRegs = attribute(function, CU_FUNC_ATTRIBUTE_NUM_REGS),
      .ptxVersion = attribute(function, CU_FUNC_ATTRIBUTE_PTX_VERSION),
      .binaryVersion = attribute(function, CU_FUNC_ATTRIBUTE_BINARY_VERSION),
      .maxDynamicSharedSizeBytes =
          attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES),
      .preferredShmemCarveout =
          attribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT),
      .clusterDimMustBeSet = attribute(function, CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET),
      .requiredClusterWidth = attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
      .requiredClusterHeight = attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
      .requiredClusterDepth = attribute(function, CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH),
      .nonPortableClusterSizeAllowed =
          attribute(function, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED)};
}

cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *kernel) {
  CUfunction function = NULL;
  return RUNTIME_CALL(runtime_find_kernel(kernel, &function)
                          ?: DRIVER_ANSWER(attributes, attributes_of(function)));
}

cudaError_t cudaFuncSetAttribute(const void *kernel, enum cudaFuncAttribute which, int value) {
  CUfunction function = NULL;
  return RUNTIME_CALL(runtime_find_kernel(kernel, &function)
                          ?: cuFuncSetAttribute(function, (CUfunction_attribute)which, value));
}

cudaError_t cudaKernelSetAttributeForDevice(cudaKernel_t kernel, enum cudaFuncAttribute which,
                                            int value, int device) {
  CUfunction function = NULL;
  return RUNTIME_CALL(
      runtime_find_kernel(kernel, &function)
          ?: cuKernelSetAttribute((CUfunction_attribute)which, value, function->kernel, device));
}

cudaError_t cudaFuncGetName(const char **name, const void *kernel) {
  CUfunction function = NULL;
  return RUNTIME_CALL(runtime_find_kernel(kernel, &function) ?: cuFuncGetName(name, function));
}

cudaError_t cudaFuncGetParamInfo(const void *kernel, size_t index, size_t *offset, size_t *bytes) {
  CUfunction function = NULL;
  return RUNTIME_CALL(runtime_find_kernel(kernel, &function)
                          ?: cuFuncGetParamInfo(function, index, offset, bytes));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel,
                                                          int threads, size_t shared) {
  CUfunction function = NULL;
  return RUNTIME_CALL(
      runtime_find_kernel(kernel, &function)
          ?: cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *kernel,
                                                                   int threads, size_t shared,
                                                                   unsigned flags) {
  CUfunction function = NULL;
  return RUNTIME_CALL(runtime_find_kernel(kernel, &function)
                          ?: cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
                                 blocks, function, threads, shared, flags));
}

cudaError_t cudaOccupancyAvailableDynamicSMemPerBlock(size_t *bytes, const void *kernel, int blocks,
                                                      int threads) {
  CUfunction function = NULL;
  return RUNTIME_CALL(
      runtime_find_kernel(kernel, &function)
          ?: cuOccupancyAvailableDynamicSMemPerBlock(bytes, function, blocks, threads));
}
