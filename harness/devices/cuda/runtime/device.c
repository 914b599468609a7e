/* The device: its properties, attributes and limits. */
#include "harness/devices/cuda/runtime/runtime.h"

static int attribute(enum cudaDeviceAttr which, int device) {
  int value = 0;
  (void)cuDeviceGetAttribute(&value, (CUdevice_attribute)which, device);
  return value;
}

static CUresult describe(struct cudaDeviceProp *result, int device) {
  *result = (struct cudaDeviceProp){
      .maxThreadsPerBlock = attribute(cudaDevAttrMaxThreadsPerBlock, device),
      .maxThreadsDim[0] = attribute(cudaDevAttrMaxBlockDimX, device),
      .maxThreadsDim[1] = attribute(cudaDevAttrMaxBlockDimY, device),
      .maxThreadsDim[2] = attribute(cudaDevAttrMaxBlockDimZ, device),
      .maxGridSize[0] = attribute(cudaDevAttrMaxGridDimX, device),
      .maxGridSize[1] = attribute(cudaDevAttrMaxGridDimY, device),
      .maxGridSize[2] = attribute(cudaDevAttrMaxGridDimZ, device),
      .sharedMemPerBlock = attribute(cudaDevAttrMaxSharedMemoryPerBlock, device),
      .sharedMemPerBlockOptin = attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
      .sharedMemPerMultiprocessor = attribute(cudaDevAttrMaxSharedMemoryPerMultiprocessor, device),
      .reservedSharedMemPerBlock = attribute(cudaDevAttrReservedSharedMemoryPerBlock, device),
      .totalConstMem = attribute(cudaDevAttrTotalConstantMemory, device),
      .warpSize = attribute(cudaDevAttrWarpSize, device),
      .memPitch = attribute(cudaDevAttrMaxPitch, device),
      .regsPerBlock = attribute(cudaDevAttrMaxRegistersPerBlock, device),
      .regsPerMultiprocessor = attribute(cudaDevAttrMaxRegistersPerMultiprocessor, device),
      .maxThreadsPerMultiProcessor = attribute(cudaDevAttrMaxThreadsPerMultiProcessor, device),
      .maxBlocksPerMultiProcessor = attribute(cudaDevAttrMaxBlocksPerMultiprocessor, device),
      .multiProcessorCount = attribute(cudaDevAttrMultiProcessorCount, device),
      .major = attribute(cudaDevAttrComputeCapabilityMajor, device),
      .minor = attribute(cudaDevAttrComputeCapabilityMinor, device),
      .textureAlignment = attribute(cudaDevAttrTextureAlignment, device),
      .texturePitchAlignment = attribute(cudaDevAttrTexturePitchAlignment, device),
      .l2CacheSize = attribute(cudaDevAttrL2CacheSize, device),
      .memoryBusWidth = attribute(cudaDevAttrGlobalMemoryBusWidth, device),
      .asyncEngineCount = attribute(cudaDevAttrAsyncEngineCount, device),
      .clusterLaunch = attribute(cudaDevAttrClusterLaunch, device),
      .canMapHostMemory = attribute(cudaDevAttrCanMapHostMemory, device),
      .canUseHostPointerForRegisteredMem =
          attribute(cudaDevAttrCanUseHostPointerForRegisteredMem, device),
      .computePreemptionSupported = attribute(cudaDevAttrComputePreemptionSupported, device),
      .concurrentKernels = attribute(cudaDevAttrConcurrentKernels, device),
      .concurrentManagedAccess = attribute(cudaDevAttrConcurrentManagedAccess, device),
      .cooperativeLaunch = attribute(cudaDevAttrCooperativeLaunch, device),
      .globalL1CacheSupported = attribute(cudaDevAttrGlobalL1CacheSupported, device),
      .hostRegisterSupported = attribute(cudaDevAttrHostRegisterSupported, device),
      .localL1CacheSupported = attribute(cudaDevAttrLocalL1CacheSupported, device),
      .managedMemory = attribute(cudaDevAttrManagedMemory, device),
      .memoryPoolsSupported = attribute(cudaDevAttrMemoryPoolsSupported, device),
      .streamPrioritiesSupported = attribute(cudaDevAttrStreamPrioritiesSupported, device),
      .unifiedAddressing = attribute(cudaDevAttrUnifiedAddressing, device)};
  return cuDeviceGetName(result->name, sizeof result->name, device) ?: cuDeviceGetUuid(&result->uuid, device) ?: cuDeviceTotalMem(&result->totalGlobalMem, device);
}

static CUresult reset(void) {
  const CUresult error = cuDevicePrimaryCtxReset(active->ordinal);
  if (error) return error;
  runtime_reset_kernels();
  runtime_clear_last_error();
  return CUDA_SUCCESS;
}

cudaError_t cudaGetDeviceCount(int *count) { return RUNTIME_QUERY(cuDeviceGetCount(count)); }

cudaError_t cudaGetDevice(int *device) {
  return RUNTIME_QUERY(DRIVER_ANSWER(device, active->ordinal));
}

cudaError_t cudaSetDevice(int device) { return RUNTIME_QUERY(runtime_select_device(device)); }

cudaError_t cudaChooseDevice(int *device, const struct cudaDeviceProp *wanted) {
  return RUNTIME_QUERY(driver_require(wanted) ?: DRIVER_ANSWER(device, 0));
}

cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *result, int device) {
  return RUNTIME_QUERY(context_check_device(device) ?: driver_require(result) ?: describe(result, device));
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr which, int device) {
  return RUNTIME_QUERY(cuDeviceGetAttribute(value, (CUdevice_attribute)which, device));
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int size, int device) {
  return RUNTIME_QUERY(cuDeviceGetPCIBusId(text, size, device));
}

cudaError_t cudaDeviceCanAccessPeer(int *can, int device, int peer) {
  return RUNTIME_QUERY(cuDeviceCanAccessPeer(can, device, peer));
}

cudaError_t cudaSetDeviceFlags(unsigned flags) { return RUNTIME_QUERY(cuCtxSetFlags(flags)); }

cudaError_t cudaGetDeviceFlags(unsigned *flags) {
  return RUNTIME_QUERY(DRIVER_ANSWER(flags, active->flags | cudaDeviceMapHost));
}

cudaError_t cudaInitDevice(int device, unsigned flags, unsigned use) {
  return cudaSetDevice(device)
             ?: use & cudaInitDeviceFlagsAreValid ? cudaSetDeviceFlags(flags)
                                                  : cudaSuccess;
}

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value) {
  return RUNTIME_CALL(cuCtxSetLimit((CUlimit)limit, value));
}

cudaError_t cudaDeviceGetLimit(size_t *value, enum cudaLimit limit) {
  return RUNTIME_CALL(cuCtxGetLimit(value, (CUlimit)limit));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  return RUNTIME_QUERY(cuCtxGetStreamPriorityRange(least, greatest));
}

cudaError_t cudaDeviceSynchronize(void) { return RUNTIME_CALL(cuCtxSynchronize()); }

cudaError_t cudaDeviceReset(void) { return RUNTIME_QUERY(reset()); }

cudaError_t cudaRuntimeGetVersion(int *version) {
  return (cudaError_t)DRIVER_ANSWER(version, CUDART_VERSION);
}

cudaError_t cudaDriverGetVersion(int *version) { return cudaRuntimeGetVersion(version); }
