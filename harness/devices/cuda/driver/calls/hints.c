/* Calls that tune a card's speed and change no result. They are checked, and then ignored. */
#include "harness/devices/cuda/driver/graphs/instance.h"
#include "harness/devices/cuda/driver/memory.h"
#include "harness/devices/cuda/driver/module.h"
#include "harness/devices/cuda/driver/stream.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

CUresult cuMemPrefetchAsync(CUdeviceptr address, size_t bytes, CUmemLocation location,
                            unsigned flags, CUstream stream) {
  return DRIVER_CALL(memory_check_managed(address, bytes) ?: stream_pass(stream));
}

CUresult cuMemAdvise(CUdeviceptr address, size_t bytes, CUmem_advise advice,
                     CUmemLocation location) {
  return DRIVER_CALL(memory_check_managed(address, bytes));
}

CUresult cuStreamAttachMemAsync(CUstream stream, CUdeviceptr address, size_t bytes,
                                unsigned flags) {
  return DRIVER_CALL(memory_check_managed(address, bytes) ?: stream_pass(stream));
}

CUresult cuStreamSetAttribute(CUstream stream, CUstreamAttrID attribute,
                              const CUstreamAttrValue *value) {
  return DRIVER_CALL(stream_resolve(&stream) ?: driver_require(value));
}

CUresult cuGraphUpload(CUgraphExec instance, CUstream stream) {
  return DRIVER_CALL(instance_check(instance) ?: stream_pass(stream));
}

CUresult cuFuncSetCacheConfig(CUfunction function, CUfunc_cache preference) {
  return DRIVER_CALL(module_resolve(&function));
}

CUresult cuFuncSetSharedMemConfig(CUfunction function, CUsharedconfig banks) {
  return DRIVER_CALL(module_resolve(&function));
}

CUresult cuKernelSetCacheConfig(CUkernel kernel, CUfunc_cache preference, CUdevice device) {
  return DRIVER_QUERY(context_check_device(device) ?: library_check_kernel(kernel));
}

CUresult cuCtxSetCacheConfig(CUfunc_cache preference) {
  return DRIVER_CALL((active->cache_preference = preference, CUDA_SUCCESS));
}

CUresult cuCtxGetCacheConfig(CUfunc_cache *preference) {
  return DRIVER_CALL(DRIVER_ANSWER(preference, active->cache_preference));
}

CUresult cuCtxSetSharedMemConfig(CUsharedconfig banks) { return CUDA_SUCCESS; }

CUresult cuCtxResetPersistingL2Cache(void) { return CUDA_SUCCESS; }

CUresult cuProfilerStart(void) { return CUDA_SUCCESS; }

CUresult cuProfilerStop(void) { return CUDA_SUCCESS; }
