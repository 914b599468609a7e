/* Allocating, registering and freeing memory, and questions about it. */
#include "harness/devices/cuda/driver/memory.h"

#include <sys/param.h>

#include "harness/devices/cuda/driver/owner.h"

static CUresult allocate(CUdeviceptr *address, size_t bytes, memory_kind kind, unsigned flags) {
  void *pointer = NULL;
  return driver_require(address) ?: memory_allocate(&pointer, bytes, kind, flags) ?: DRIVER_ANSWER(address, (uintptr_t)pointer);
}

static CUresult tell_memory(size_t *available, size_t *total) {
  if (!available || !total) return CUDA_ERROR_INVALID_VALUE;
  *available = *total = active->limits->memory_bytes;
  for (CUcontext context = contexts; context; context = context->next) {
    if (context->device == active->device) *available -= MIN(*available, context->device_bytes);
  }
  OWNER_TELL(telling_memory, available, total);
  return CUDA_SUCCESS;
}

static CUresult tell_range(CUdeviceptr *start, size_t *bytes, CUdeviceptr address) {
  const memory_region *region = memory_region_at(address);
  if (region) return DRIVER_OFFER(start, region->address) ?: DRIVER_OFFER(bytes, region->bytes);
  if (memory_kind_at(address) != MEMORY_PAGEABLE)
    return driver_lacks("the range of memory that the program did not allocate");
  return memory_check_not_foreign(address) ?: CUDA_ERROR_NOT_FOUND;
}

/* Memory that CUDA does not know has zeros for its attributes. */
static CUresult tell_attribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
  const memory_kind kind = memory_kind_at(address);
  const bool known = kind != MEMORY_PAGEABLE;
  const unsigned type = kind == MEMORY_PINNED ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE;
  switch (attribute) {
    case CU_POINTER_ATTRIBUTE_CONTEXT:
      return DRIVER_ANSWER((CUcontext *)value, known ? active : NULL);
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return DRIVER_ANSWER((unsigned *)value, known ? type : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
      return DRIVER_ANSWER((CUdeviceptr *)value, known ? address : 0);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER:
      return DRIVER_ANSWER((void **)value, sim_is_device_address(address) ? NULL : (void *)address);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED:
      return DRIVER_ANSWER((unsigned *)value, kind == MEMORY_MANAGED);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
      return DRIVER_ANSWER((int *)value, known ? active->ordinal : CU_DEVICE_INVALID);
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR:
      return known ? tell_range(value, NULL, address) : DRIVER_ANSWER((CUdeviceptr *)value, 0);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE:
      return known ? tell_range(NULL, value, address) : DRIVER_ANSWER((size_t *)value, 0);
    default: return driver_lacks("that attribute of a pointer");
  }
}

static CUresult tell_attributes(unsigned count, const CUpointer_attribute *attributes,
                                void **values, CUdeviceptr address) {
  CUresult error = driver_require(attributes && values) ?: memory_check_not_foreign(address);
  for (unsigned i = 0; i < count && !error; i++)
    error = tell_attribute(values[i], attributes[i], address);
  return error;
}

static bool has_attribute(CUpointer_attribute attribute, CUdeviceptr address) {
  const memory_kind kind = memory_kind_at(address);
  return kind != MEMORY_PAGEABLE &&
         (kind != MEMORY_DEVICE || attribute != CU_POINTER_ATTRIBUTE_HOST_POINTER);
}

CUresult cuMemAlloc(CUdeviceptr *address, size_t bytes) {
  return DRIVER_CALL(driver_require(bytes) ?: allocate(address, bytes, MEMORY_DEVICE, 0));
}

CUresult cuMemAllocAsync(CUdeviceptr *address, size_t bytes, CUstream stream) {
  return DRIVER_CALL(memory_allocate_in_order(address, bytes, stream));
}

CUresult cuMemAllocPitch(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                         unsigned element_bytes) {
  void *pointer = NULL;
  const bool is_element = element_bytes == 4 || element_bytes == 8 || element_bytes == 16;
  return DRIVER_CALL(driver_require(address && width && height && is_element) ?: memory_allocate_rows(&pointer, pitch, width, height, 1) ?: DRIVER_ANSWER(address, (uintptr_t)pointer));
}

CUresult cuMemAllocManaged(CUdeviceptr *address, size_t bytes, unsigned flags) {
  return DRIVER_CALL(
      driver_require(bytes && (flags == CU_MEM_ATTACH_GLOBAL || flags == CU_MEM_ATTACH_HOST))
          ?: allocate(address, bytes, MEMORY_MANAGED, flags));
}

CUresult cuMemHostAlloc(void **pointer, size_t bytes, unsigned flags) {
  return DRIVER_CALL(memory_allocate(pointer, bytes, MEMORY_PINNED, flags));
}

CUresult cuMemAllocHost(void **pointer, size_t bytes) {
  return DRIVER_CALL(cuMemHostAlloc(pointer, bytes, 0));
}

CUresult cuMemHostRegister(void *pointer, size_t bytes, unsigned flags) {
  return DRIVER_CALL(memory_register(pointer, bytes, flags));
}

CUresult cuMemHostUnregister(void *pointer) { return DRIVER_CALL(memory_unregister(pointer)); }

CUresult cuMemFree(CUdeviceptr address) { return DRIVER_CALL(memory_free((void *)address, false)); }

CUresult cuMemFreeHost(void *pointer) { return DRIVER_CALL(memory_free(pointer, true)); }

CUresult cuMemFreeAsync(CUdeviceptr address, CUstream stream) {
  return DRIVER_CALL(memory_free_in_order((void *)address, stream));
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *address, void *host, unsigned flags) {
  return DRIVER_CALL(driver_require(!flags) ?: memory_check_mapped(host) ?: DRIVER_ANSWER(address, (uintptr_t)host));
}

CUresult cuMemHostGetFlags(unsigned *flags, void *host) {
  return DRIVER_CALL(driver_require(memory_kind_at((uintptr_t)host) == MEMORY_PINNED)
                         ?: DRIVER_ANSWER(flags, memory_region_at((uintptr_t)host)->flags));
}

CUresult cuMemGetInfo(size_t *available, size_t *total) {
  return DRIVER_CALL(tell_memory(available, total));
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *bytes, CUdeviceptr address) {
  return DRIVER_CALL(tell_range(start, bytes, address));
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr address) {
  return DRIVER_CALL(memory_check_not_foreign(address) ?: driver_require(has_attribute(attribute, address)) ?: tell_attribute(value, attribute, address));
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **values,
                                CUdeviceptr address) {
  return DRIVER_CALL(tell_attributes(count, attributes, values, address));
}
