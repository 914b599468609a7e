/* Contexts: making them, making them current, their settings, and access between them. */
#include "harness/devices/cuda/driver/graphs/capture.h"
#include "harness/devices/cuda/driver/owner.h"
#include "harness/devices/cuda/driver/stream.h"

static CUresult create(CUcontext *context, const CUctxCreateParams *parameters, unsigned flags,
                       CUdevice device) {
  if (parameters && (parameters->numExecAffinityParams || parameters->cigParams))
    return driver_lacks("a context with execution affinity, or one shared with graphics,");
  const CUresult error = driver_require(context && !(flags & ~CU_CTX_FLAGS_MASK)) ?: (owner.creating_context ? owner.creating_context() : CUDA_SUCCESS) ?: context_create(context, device, flags);
  if (error) return error;
  (*context)->references = 1;
  return context_push(*context);
}

static CUresult destroy(CUcontext context) {
  const CUresult error =
      context == context->device->primary ? CUDA_ERROR_INVALID_CONTEXT : context_reset(context);
  if (error) return error;
  context->references = 0;
  if (context_current() == context) context_pop();
  return CUDA_SUCCESS;
}

static CUresult retain(CUcontext *context, CUdevice device) {
  const CUresult error = driver_require(context) ?: context_primary(context, device);
  if (!error) (*context)->references++;
  return error;
}

static CUresult release(CUcontext context) {
  const CUresult error = context_check_live(context)
                             ?: context->references == 1 ? context_reset(context)
                                                         : CUDA_SUCCESS;
  if (!error) context->references--;
  return error;
}

static CUresult set_current(CUcontext context) {
  const CUresult error = context ? context_check_live(context) : CUDA_SUCCESS;
  if (error) return error;
  context_pop();
  return context ? context_push(context) : CUDA_SUCCESS;
}

static CUresult pop(CUcontext *context) {
  CUcontext top = context_pop();
  return top ? DRIVER_OFFER(context, top) : CUDA_ERROR_INVALID_CONTEXT;
}

static CUresult set_flags(CUcontext context, unsigned flags) {
  return driver_require(!(flags & ~CU_CTX_FLAGS_MASK)) ?: (context->flags = flags, CUDA_SUCCESS);
}

static CUresult check_limit(CUlimit limit) {
  return (unsigned)limit < CONTEXT_LIMITS ? CUDA_SUCCESS : CUDA_ERROR_UNSUPPORTED_LIMIT;
}

/* Devices of one compute capability can reach each other. */
static bool can_reach(const driver_device *from, const driver_device *to) {
  return from != to && from->limits.cc == to->limits.cc;
}

static CUresult set_access(CUcontext peer, bool enabled) {
  const uint64_t bit = UINT64_C(1) << peer->ordinal;
  if (enabled && !can_reach(active->device, peer->device))
    return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  if (enabled == !!(active->peers & bit))
    return enabled ? CUDA_ERROR_PEER_ACCESS_ALREADY_ENABLED : CUDA_ERROR_PEER_ACCESS_NOT_ENABLED;
  active->peers ^= bit;
  return CUDA_SUCCESS;
}

CUresult cuCtxCreate(CUcontext *context, CUctxCreateParams *parameters, unsigned flags,
                     CUdevice device) {
  return DRIVER_QUERY(create(context, parameters, flags, device));
}

CUresult cuCtxDestroy(CUcontext context) {
  return DRIVER_QUERY(driver_require(context) ?: context_check_live(context) ?: destroy(context));
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device) {
  return DRIVER_QUERY(retain(context, device));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  return DRIVER_QUERY(context_check_device(device) ?: release(owner.device(device)->primary));
}

CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  CUcontext context = NULL;
  return DRIVER_QUERY(context_primary(&context, device) ?: context_reset(context));
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned flags) {
  CUcontext context = NULL;
  return DRIVER_QUERY(context_primary(&context, device) ?: set_flags(context, flags));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *is_live) {
  CUcontext context = NULL;
  return DRIVER_QUERY(context_primary(&context, device) ?: DRIVER_ANSWER(flags, context->flags) ?: DRIVER_ANSWER(is_live, context->references > 0));
}

CUresult cuCtxSetCurrent(CUcontext context) { return DRIVER_QUERY(set_current(context)); }

CUresult cuCtxGetCurrent(CUcontext *context) {
  return DRIVER_QUERY(DRIVER_ANSWER(context, active));
}

CUresult cuCtxPushCurrent(CUcontext context) {
  return DRIVER_QUERY(driver_require(context) ?: context_check_live(context) ?: context_push(context));
}

CUresult cuCtxPopCurrent(CUcontext *context) { return DRIVER_QUERY(pop(context)); }

CUresult cuCtxGetDevice(CUdevice *device) {
  return DRIVER_ENTRY(NEEDS_CONTEXT, DRIVER_ANSWER(device, active->ordinal));
}

CUresult cuCtxGetDevice_v2(CUdevice *device, CUcontext context) {
  return DRIVER_QUERY(context_check_live(context = context ?: active)
                          ?: DRIVER_ANSWER(device, context->ordinal));
}

CUresult cuCtxSynchronize(void) {
  return DRIVER_CALL(capture_check_none(active) ?: stream_wait(NULL));
}

CUresult cuCtxSynchronize_v2(CUcontext context) {
  return DRIVER_QUERY(context_check_live(context = context ?: active)
                          ?: driver.in_callback ? CUDA_ERROR_NOT_PERMITTED
                                                : capture_check_none(context) ?: context_wait(context));
}

CUresult cuCtxGetFlags(unsigned *flags) {
  return DRIVER_ENTRY(NEEDS_CONTEXT, DRIVER_ANSWER(flags, active->flags));
}

CUresult cuCtxSetFlags(unsigned flags) {
  return DRIVER_ENTRY(NEEDS_CONTEXT, set_flags(active, flags));
}

CUresult cuCtxGetId(CUcontext context, unsigned long long *id) {
  return DRIVER_QUERY(context_check_live(context = context ?: active)
                          ?: DRIVER_ANSWER(id, (uintptr_t)context));
}

/* Contexts have had this version since CUDA 3.2. */
CUresult cuCtxGetApiVersion(CUcontext context, unsigned *version) {
  return DRIVER_QUERY(context_check_live(context ?: active) ?: DRIVER_ANSWER(version, 3020));
}

/* Queued kernels run under the limits that they were launched with. */
static CUresult set_limit(CUlimit limit, size_t value) {
  const bool is_heap = limit == CU_LIMIT_MALLOC_HEAP_SIZE;
  const CUresult error = is_heap || limit == CU_LIMIT_STACK_SIZE ? stream_wait(NULL) : CUDA_SUCCESS;
  if (error) return error;
  if (is_heap && sim_has_heap(active->sim) && value != active->resource_limits[limit])
    return driver_refuse(CUDA_ERROR_INVALID_VALUE,
                         "the heap's size is fixed once a kernel has used it");
  active->resource_limits[limit] = value;
  context_apply_limits(active);
  return CUDA_SUCCESS;
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return DRIVER_CALL(check_limit(limit) ?: set_limit(limit, value));
}

CUresult cuCtxGetLimit(size_t *value, CUlimit limit) {
  return DRIVER_CALL(check_limit(limit) ?: DRIVER_ANSWER(value, active->resource_limits[limit]));
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest) {
  return DRIVER_ENTRY(NEEDS_CONTEXT,
                      DRIVER_OFFER(least, 0) ?: DRIVER_OFFER(greatest, STREAM_GREATEST_PRIORITY));
}

CUresult cuDeviceCanAccessPeer(int *can, CUdevice device, CUdevice peer) {
  return DRIVER_QUERY(context_check_device(device) ?: context_check_device(peer) ?: DRIVER_ANSWER(can, can_reach(owner.device(device), owner.device(peer))));
}

CUresult cuCtxEnablePeerAccess(CUcontext peer, unsigned flags) {
  return DRIVER_CALL(driver_require(!flags) ?: context_check_live(peer) ?: set_access(peer, true));
}

CUresult cuCtxDisablePeerAccess(CUcontext peer) {
  return DRIVER_CALL(context_check_live(peer) ?: set_access(peer, false));
}
