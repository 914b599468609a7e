/* Allocating, registering and freeing memory. Unlike the driver API, this one allows 0 bytes. */
#include "harness/devices/cuda/driver/memory.h"

#include "harness/devices/cuda/runtime/runtime.h"

static struct cudaPointerAttributes attributes_of(const void *pointer) {
  const memory_kind kind = memory_kind_at((uintptr_t)pointer);
  const bool known = kind != MEMORY_PAGEABLE;
  return (struct cudaPointerAttributes){
      .type = (enum cudaMemoryType)kind,
      .device = known ? active->ordinal : cudaInvalidDeviceId,
      .devicePointer = known ? (void *)pointer : NULL,
      .hostPointer = sim_is_device_address((uintptr_t)pointer) ? NULL : (void *)pointer};
}

cudaError_t cudaMalloc(void **pointer, size_t bytes) {
  return RUNTIME_CALL(memory_allocate(pointer, bytes, MEMORY_DEVICE, 0));
}

cudaError_t cudaMallocAsync(void **pointer, size_t bytes, cudaStream_t stream) {
  return RUNTIME_CALL(cuMemAllocAsync((CUdeviceptr *)pointer, bytes, stream));
}

cudaError_t cudaMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height) {
  return RUNTIME_CALL(memory_allocate_rows(pointer, pitch, width, height, 1));
}

cudaError_t cudaMalloc3D(struct cudaPitchedPtr *pitched, struct cudaExtent extent) {
  if (!pitched) return RUNTIME_CALL(CUDA_ERROR_INVALID_VALUE);
  *pitched = (struct cudaPitchedPtr){.xsize = extent.width, .ysize = extent.height};
  return RUNTIME_CALL(memory_allocate_rows(&pitched->ptr, &pitched->pitch, extent.width,
                                           extent.height, extent.depth));
}

cudaError_t cudaMallocManaged(void **pointer, size_t bytes, unsigned flags) {
  return RUNTIME_CALL(driver_require(flags == cudaMemAttachGlobal || flags == cudaMemAttachHost)
                          ?: memory_allocate(pointer, bytes, MEMORY_MANAGED, flags));
}

cudaError_t cudaHostAlloc(void **pointer, size_t bytes, unsigned flags) {
  return RUNTIME_CALL(cuMemHostAlloc(pointer, bytes, flags));
}

cudaError_t cudaMallocHost(void **pointer, size_t bytes) {
  return cudaHostAlloc(pointer, bytes, cudaHostAllocDefault);
}

cudaError_t cudaHostRegister(void *pointer, size_t bytes, unsigned flags) {
  return RUNTIME_CALL(cuMemHostRegister(pointer, bytes, flags));
}

cudaError_t cudaHostUnregister(void *pointer) { return RUNTIME_CALL(cuMemHostUnregister(pointer)); }

cudaError_t cudaFree(void *pointer) { return RUNTIME_CALL(cuMemFree((uintptr_t)pointer)); }

cudaError_t cudaFreeHost(void *pointer) { return RUNTIME_CALL(cuMemFreeHost(pointer)); }

cudaError_t cudaFreeAsync(void *pointer, cudaStream_t stream) {
  return RUNTIME_CALL(cuMemFreeAsync((uintptr_t)pointer, stream));
}

cudaError_t cudaHostGetDevicePointer(void **mapped, void *host, unsigned flags) {
  return RUNTIME_CALL(cuMemHostGetDevicePointer((CUdeviceptr *)mapped, host, flags));
}

cudaError_t cudaHostGetFlags(unsigned *flags, void *host) {
  return RUNTIME_CALL(cuMemHostGetFlags(flags, host));
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes,
                                     const void *pointer) {
  return RUNTIME_CALL(memory_check_not_foreign((uintptr_t)pointer)
                          ?: DRIVER_ANSWER(attributes, attributes_of(pointer)));
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
  return RUNTIME_CALL(cuMemGetInfo(available, total));
}
