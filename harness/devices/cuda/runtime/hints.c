/* Calls that tune a card's speed and change no result. */
#include "harness/devices/cuda/runtime/runtime.h"

static CUmemLocation location_of(struct cudaMemLocation location) {
  return (CUmemLocation){.type = (CUmemLocationType)location.type, .id = location.id};
}

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t bytes, struct cudaMemLocation location,
                                 unsigned flags, cudaStream_t stream) {
  return RUNTIME_CALL(
      cuMemPrefetchAsync((uintptr_t)pointer, bytes, location_of(location), flags, stream));
}

cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, enum cudaMemoryAdvise advice,
                          struct cudaMemLocation location) {
  return RUNTIME_CALL(
      cuMemAdvise((uintptr_t)pointer, bytes, (CUmem_advise)advice, location_of(location)));
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t bytes,
                                     unsigned flags) {
  return RUNTIME_CALL(cuStreamAttachMemAsync(stream, (uintptr_t)pointer, bytes, flags));
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID attribute,
                                   const cudaStreamAttrValue *value) {
  return RUNTIME_CALL(
      cuStreamSetAttribute(stream, (CUstreamAttrID)attribute, (const CUstreamAttrValue *)value));
}

cudaError_t cudaGraphUpload(cudaGraphExec_t instance, cudaStream_t stream) {
  return RUNTIME_CALL(cuGraphUpload(instance, stream));
}

cudaError_t cudaFuncSetCacheConfig(const void *kernel, enum cudaFuncCache preference) {
  CUfunction function = NULL;
  return RUNTIME_CALL(runtime_find_kernel(kernel, &function)
                          ?: cuFuncSetCacheConfig(function, (CUfunc_cache)preference));
}

cudaError_t cudaFuncSetSharedMemConfig(const void *kernel, enum cudaSharedMemConfig banks) {
  (void)banks;
  return cudaFuncSetCacheConfig(kernel, cudaFuncCachePreferNone);
}

cudaError_t cudaDeviceSetCacheConfig(enum cudaFuncCache preference) {
  return RUNTIME_CALL(cuCtxSetCacheConfig((CUfunc_cache)preference));
}

cudaError_t cudaDeviceGetCacheConfig(enum cudaFuncCache *preference) {
  return RUNTIME_CALL(cuCtxGetCacheConfig((CUfunc_cache *)preference));
}

cudaError_t cudaDeviceSetSharedMemConfig(enum cudaSharedMemConfig banks) {
  (void)banks;
  return cudaSuccess;
}

cudaError_t cudaCtxResetPersistingL2Cache(void) { return cudaSuccess; }

cudaError_t cudaProfilerStart(void) { return cudaSuccess; }

cudaError_t cudaProfilerStop(void) { return cudaSuccess; }
