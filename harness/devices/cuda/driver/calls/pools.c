/* Pools of stream-ordered memory. None keeps anything back, so that a use after a free is seen. */
#include <stdlib.h>

#include "harness/devices/cuda/driver/memory.h"

struct CUmemPoolHandle_st {
  CUmemoryPool next;
  uint64_t release_threshold;
};

static struct CUmemPoolHandle_st default_pool; /* the created ones follow it */
static CUmemoryPool current_pool = &default_pool;

static CUresult check_pool(CUmemoryPool pool) {
  CUmemoryPool known = &default_pool;
  while (known && known != pool) known = known->next;
  return driver_require(known);
}

static CUresult create(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  if (properties->allocType == CU_MEM_ALLOCATION_TYPE_INVALID ||
      properties->location.type == CU_MEM_LOCATION_TYPE_INVALID)
    return CUDA_ERROR_INVALID_VALUE;
  if (properties->allocType != CU_MEM_ALLOCATION_TYPE_PINNED ||
      properties->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
    return driver_lacks("a pool of host or managed memory");
  if (context_check_device(properties->location.id)) return CUDA_ERROR_INVALID_VALUE;
  *pool = calloc(1, sizeof **pool);
  if (!*pool) return CUDA_ERROR_OUT_OF_MEMORY;
  (*pool)->next = default_pool.next;
  default_pool.next = *pool;
  return CUDA_SUCCESS;
}

/* What was allocated from it lasts until it is freed. */
static CUresult destroy(CUmemoryPool pool) {
  CUmemoryPool *link = &default_pool.next;
  while (*link && *link != pool) link = &(*link)->next;
  if (!*link) return CUDA_ERROR_INVALID_VALUE;
  *link = pool->next;
  if (current_pool == pool) current_pool = &default_pool;
  free(pool);
  return CUDA_SUCCESS;
}

static CUresult set_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, const void *value) {
  if (attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
    pool->release_threshold = *(const uint64_t *)value;
  return CUDA_SUCCESS;
}

static CUresult tell_attribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  if (attribute < CU_MEMPOOL_ATTR_RELEASE_THRESHOLD)
    return DRIVER_ANSWER((int *)value, 0); /* the policies of reuse */
  return DRIVER_ANSWER((uint64_t *)value, attribute == CU_MEMPOOL_ATTR_RELEASE_THRESHOLD
                                              ? pool->release_threshold
                                              : active->device_bytes);
}

CUresult cuMemPoolCreate(CUmemoryPool *pool, const CUmemPoolProps *properties) {
  return DRIVER_QUERY(driver_require(pool && properties) ?: create(pool, properties));
}

CUresult cuMemPoolDestroy(CUmemoryPool pool) { return DRIVER_QUERY(destroy(pool)); }

CUresult cuDeviceGetDefaultMemPool(CUmemoryPool *pool, CUdevice device) {
  return DRIVER_QUERY(context_check_device(device) ?: DRIVER_ANSWER(pool, &default_pool));
}

CUresult cuDeviceGetMemPool(CUmemoryPool *pool, CUdevice device) {
  return DRIVER_QUERY(context_check_device(device) ?: DRIVER_ANSWER(pool, current_pool));
}

CUresult cuDeviceSetMemPool(CUdevice device, CUmemoryPool pool) {
  return DRIVER_QUERY(context_check_device(device) ?: check_pool(pool) ?: (current_pool = pool, CUDA_SUCCESS));
}

CUresult cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t bytes, CUmemoryPool pool,
                                 CUstream stream) {
  return DRIVER_CALL(check_pool(pool) ?: cuMemAllocAsync(address, bytes, stream));
}

CUresult cuMemPoolSetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  return DRIVER_CALL(check_pool(pool) ?: driver_require(value) ?: set_attribute(pool, attribute, value));
}

CUresult cuMemPoolGetAttribute(CUmemoryPool pool, CUmemPool_attribute attribute, void *value) {
  return DRIVER_CALL(check_pool(pool) ?: tell_attribute(pool, attribute, value));
}

CUresult cuMemPoolTrimTo(CUmemoryPool pool, size_t bytes) {
  (void)bytes;
  return DRIVER_CALL(check_pool(pool));
}
