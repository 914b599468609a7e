/* Checked driver calls on an open GPU, for code that needs more than `device` offers. */
#ifndef HARNESS_DEVICES_BACKENDS_GPU_CALL_H
#define HARNESS_DEVICES_BACKENDS_GPU_CALL_H

#include "harness/devices/backends/device.h"
#include "harness/devices/backends/driver.h"

typedef struct gpu_module gpu_module;

/* What gpu_open's result points to. */
typedef struct {
  device base;
  CUdevice handle;
  CUcontext context;
  gpu_module *modules;
} gpu_device;

/* Calls the driver in the device's context. On false, the device's `failure` says why. */
#define GPU_CALL(gpu, call, ...) (gpu_enter(gpu) && gpu_check(gpu, driver.call(__VA_ARGS__), #call))

/* The same for a call that gives something back. It keeps an earlier `failure`, and if it fails
 * too the device is poisoned. */
#define GPU_RELEASE(gpu, call, ...) \
  ((void)(gpu_enter(gpu) && gpu_check_release(gpu, driver.call(__VA_ARGS__), #call)))

/* Makes the device's context current. False on a poisoned device. */
bool gpu_enter(device *gpu);
/* Must follow the release of the context. */
void gpu_leave(void);

bool gpu_check(device *gpu, CUresult code, const char *call);
bool gpu_check_release(device *gpu, CUresult code, const char *call);

#endif
