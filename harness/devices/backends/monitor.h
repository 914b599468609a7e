/* A card's state, through NVML, which only ever reads it. NVML may be missing, and any query may
 * be unsupported. To use another call, add it to the list, and to tests/standin. */
#ifndef HARNESS_DEVICES_BACKENDS_MONITOR_H
#define HARNESS_DEVICES_BACKENDS_MONITOR_H

#include <nvml.h>

#include "harness/devices/backends/device.h"
#include "reference/cublas/dynamic_library.h"

#define NVML_CALLS(X)                       \
  X(nvmlDeviceGetClockInfo)                 \
  X(nvmlDeviceGetCurrentClocksEventReasons) \
  X(nvmlDeviceGetHandleByPciBusId)          \
  X(nvmlErrorString)                        \
  X(nvmlInit)                               \
  X(nvmlSystemGetDriverVersion)

typedef struct {
  NVML_CALLS(DYNAMIC_MEMBER)
} nvml_calls;

extern nvml_calls nvml;

/* Opens and initializes NVML, once in a process. */
bool monitor_start(hr_reason *why);

/* The PCI address of a GPU, by which NVML finds it. */
bool monitor_bus_id(const device_info *info, char *bus_id, int size, hr_reason *why);

/* The physical card behind a CUDA ordinal, a MIG instance's included. NVML numbers cards in its
 * own way and ignores CUDA_VISIBLE_DEVICES. Returns NULL on failure. */
nvmlDevice_t monitor_find(const device_info *info, hr_reason *why);

typedef struct {
  int32_t mhz; /* the multiprocessors'; 0 where it is not known */
  uint64_t throttle_reasons;
} monitor_clock;

/* `card` may be NULL. */
monitor_clock monitor_read_clock(nvmlDevice_t card);

/* The throttle reasons that mean trouble. A card at its power cap, or at a clock that was set for
 * it, is working as designed, however far below its boost clock that is. */
#define MONITOR_SLOWDOWNS                                                        \
  (nvmlClocksThrottleReasonHwSlowdown | nvmlClocksEventReasonSwThermalSlowdown | \
   nvmlClocksThrottleReasonHwThermalSlowdown | nvmlClocksThrottleReasonHwPowerBrakeSlowdown)

/* Appends "; NAME" for each of those among `reasons`. */
void monitor_append_slowdowns(uint64_t reasons, char *text, size_t size);

#endif
