#include "harness/devices/backends/gpu.h"

#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/devices/backends/gpu_launch.h"
#include "harness/devices/backends/gpu_module.h"
#include "reference/cublas/blas.h"

static bool gpu_alloc(device *self, uint64_t bytes, const char *name, hr_address *address) {
  CUdeviceptr pointer = 0;
  if (!gpu_enter(self)) return false;
  /* The driver refuses 0 bytes. */
  if (!gpu_check(self, driver.cuMemAlloc(&pointer, bytes ? bytes : 1), "cuMemAlloc")) {
    TEXT_APPEND(self->failure.reason, ": %s needs %lu bytes, on a card with %ld", name, bytes,
                self->info.limits.memory_bytes);
    return false;
  }
  *address = pointer;
  return true;
}

static void gpu_free(device *self, hr_address address) {
  if (address) GPU_RELEASE(self, cuMemFree, address);
}

static bool gpu_synchronize(device *self) {
  return GPU_CALL(self, cuStreamSynchronize, self->stream);
}

/* The plain copies use the default stream, which is not ordered with ours. */
static bool gpu_write(device *self, hr_address target, const void *source, uint64_t bytes) {
  return (!bytes || GPU_CALL(self, cuMemcpyHtoDAsync, target, source, bytes, self->stream)) &&
         gpu_synchronize(self);
}

static bool gpu_read(device *self, void *target, hr_address source, uint64_t bytes) {
  return (!bytes || GPU_CALL(self, cuMemcpyDtoHAsync, target, source, bytes, self->stream)) &&
         gpu_synchronize(self);
}

static bool gpu_copy(device *self, hr_address target, hr_address source, uint64_t bytes) {
  return !bytes || GPU_CALL(self, cuMemcpyDtoDAsync, target, source, bytes, self->stream);
}

static hr_status gpu_fill(hr_device *api, hr_stream stream, hr_address target, uint8_t value,
                          uint64_t bytes) {
  device *self = (device *)api;
  return !bytes || GPU_CALL(self, cuMemsetD8Async, target, value, bytes, stream) ? HR_OK
                                                                                 : HR_FAILED;
}

static void gpu_close(device *self) {
  gpu_device *gpu = (gpu_device *)self;
  if (gpu->context) {
    if (gpu_enter(self)) blas_release(&self->api);
    gpu_unload_modules(self);
    if (self->stream) GPU_RELEASE(self, cuStreamDestroy, self->stream);
    GPU_RELEASE(self, cuDevicePrimaryCtxRelease, gpu->handle);
    gpu_leave();
  }
  free(gpu);
}

/* The primary context is the one that cuBLAS, and plugins that use the CUDA runtime, work in. */
static bool attach(gpu_device *gpu) {
  device *self = &gpu->base;
  CUcontext context = NULL;
  CUstream stream = NULL;
  if (!gpu_check(self, driver.cuDeviceGet(&gpu->handle, self->info.ordinal), "cuDeviceGet") ||
      !gpu_check(self, driver.cuDevicePrimaryCtxRetain(&context, gpu->handle),
                 "cuDevicePrimaryCtxRetain")) {
    return false;
  }
  gpu->context = context;
  if (!GPU_CALL(self, cuStreamCreate, &stream, CU_STREAM_NON_BLOCKING)) return false;
  self->stream = stream;
  return true;
}

device *gpu_open(const device_info *info, diagnostic *error) {
  int version = 0;
  if (driver_start(&version, error) != DRIVER_READY) {
    diagnostic_prefix(error, "%s", info->identity.id);
    return NULL;
  }
  gpu_device *gpu = calloc(1, sizeof *gpu);
  if (!gpu) {
    (void)out_of_memory(error);
    return NULL;
  }
  device *self = &gpu->base;
  *self = (device){
      .api = device_api(self, gpu_fill),
      .launch = gpu_launch,
      .info = *info,
      .alloc = gpu_alloc,
      .free = gpu_free,
      .write = gpu_write,
      .read = gpu_read,
      .copy = gpu_copy,
      .synchronize = gpu_synchronize,
      .close = gpu_close,
  };
  if (attach(gpu)) return self;
  diagnostic_set(error, EXIT_NO_VERDICT, "%s: %s", info->identity.id, self->failure.reason);
  gpu_close(self);
  return NULL;
}
