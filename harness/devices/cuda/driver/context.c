#include "harness/devices/cuda/driver/context.h"

#include <stdlib.h>

#include "harness/devices/cuda/driver/event.h"
#include "harness/devices/cuda/driver/graphs/capture.h"
#include "harness/devices/cuda/driver/memory.h"
#include "harness/devices/cuda/driver/module.h"
#include "harness/devices/cuda/driver/owner.h"

enum { MAX_STACK = 32 }; /* a loaded library gets little thread-local storage */

CUcontext active, contexts;

static _Thread_local CUcontext stack[MAX_STACK];
static _Thread_local int stack_count;

CUresult context_check_device(CUdevice device) {
  return owner.device(device) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult context_check_live(CUcontext context) {
  CUcontext known = contexts;
  while (known && known != context) known = known->next;
  return known && known->references ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

CUresult context_create(CUcontext *context, CUdevice device, unsigned flags) {
  driver_device *on = owner.device(device);
  if (!on) return CUDA_ERROR_INVALID_DEVICE;
  CUcontext made = malloc(sizeof *made);
  if (!made) return CUDA_ERROR_OUT_OF_MEMORY;
  *made =
      (struct CUctx_st){.ordinal = device,
                        .device = on,
                        .limits = &on->limits,
                        .flags = flags,
                        .resource_limits = {[CU_LIMIT_STACK_SIZE] = SIM_DEFAULT_STACK_BYTES,
                                            [CU_LIMIT_PRINTF_FIFO_SIZE] = 1 << 20,
                                            [CU_LIMIT_MALLOC_HEAP_SIZE] = SIM_DEFAULT_HEAP_BYTES,
                                            [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = 2048,
                                            [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = 64},
                        .queued = TAILQ_HEAD_INITIALIZER(made->queued),
                        .next = contexts};
  *context = contexts = made;
  return CUDA_SUCCESS;
}

CUresult context_primary(CUcontext *context, CUdevice device) {
  driver_device *on = owner.device(device);
  if (!on) return CUDA_ERROR_INVALID_DEVICE;
  const CUresult error = on->primary ? CUDA_SUCCESS : context_create(&on->primary, device, 0);
  *context = on->primary;
  return error;
}

CUresult context_open(CUcontext context) {
  if (!context->references) return CUDA_ERROR_CONTEXT_IS_DESTROYED;
  if (context->sim) return CUDA_SUCCESS;
  context->sim = sim_create(&context->device->config);
  if (!context->sim) return CUDA_ERROR_OUT_OF_MEMORY;
  context_apply_limits(context);
  return CUDA_SUCCESS;
}

void context_apply_limits(CUcontext context) {
  sim_set_device_limits(context->sim, context->resource_limits[CU_LIMIT_MALLOC_HEAP_SIZE],
                        context->resource_limits[CU_LIMIT_STACK_SIZE]);
}

CUresult context_use_any(void) {
  static CUcontext spare;
  if (active && active->references) return context_open(active) ?: active->sticky;
  const CUresult error = spare ? CUDA_SUCCESS : context_create(&spare, 0, 0);
  if (error) return error;
  spare->references = 1;
  return context_open(active = spare);
}

CUresult context_wait(CUcontext context) {
  CUcontext before = active;
  active = context;
  const CUresult error = context->sticky ?: context->sim ? stream_wait(NULL) : CUDA_SUCCESS;
  active = before;
  return error;
}

void contexts_wait(void) {
  CUcontext before = active;
  for (active = contexts; active; active = active->next) {
    if (active->sticky || !active->sim) continue;
    (void)(driver.exiting ? stream_wait(NULL) : driver_check(sim_advance(active->sim, NULL)));
  }
  active = before;
}

void context_detach(CUcontext context) {
  CUcontext before = active;
  active = context;
  operations_abandon();
  captures_detach();
  streams_detach();
  events_detach();
  modules_detach();
  memory_forget();
  context->sim = NULL;
  context->sticky = CUDA_SUCCESS;
  active = before;
}

CUresult context_reset(CUcontext context) {
  const CUresult error =
      driver.in_callback ? CUDA_ERROR_NOT_PERMITTED : OWNER_ASK(resetting, context);
  if (error) return error;
  sim_context *sim = context->sim;
  (void)context_wait(context);
  context_detach(context);
  modules_free(context);
  context->peers = 0;
  sim_destroy(sim);
  return CUDA_SUCCESS;
}

CUcontext context_current(void) { return stack_count ? stack[stack_count - 1] : NULL; }

CUresult context_push(CUcontext context) {
  if (stack_count == MAX_STACK) return driver_lacks("a stack of more than 32 contexts");
  active = stack[stack_count++] = context;
  return CUDA_SUCCESS;
}

CUcontext context_pop(void) {
  CUcontext top = stack_count ? stack[--stack_count] : NULL;
  active = context_current();
  return top;
}
