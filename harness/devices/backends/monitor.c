#include "harness/devices/backends/monitor.h"

#include "harness/base/text.h"
#include "harness/devices/backends/driver.h"

nvml_calls nvml;

static bool succeeded(nvmlReturn_t code, const char *call, hr_reason *why) {
  if (code == NVML_SUCCESS) return true;
  hr_refuse(why, HR_FAILED, "%s: %s", call, nvml.nvmlErrorString(code));
  return false;
}

bool monitor_start(hr_reason *why) {
  static const char *const names[] = {NVML_CALLS(DYNAMIC_NAME) NULL};
  static bool started;
  started = started || (dynamic_load("libnvidia-ml.so.1", names, &nvml, why) == DYNAMIC_LOADED &&
                        succeeded(nvml.nvmlInit(), "nvmlInit", why));
  return started;
}

bool monitor_bus_id(const device_info *info, char *bus_id, int size, hr_reason *why) {
  CUdevice handle = 0;
  CUresult code = driver.cuDeviceGet(&handle, info->ordinal);
  if (code == CUDA_SUCCESS) code = driver.cuDeviceGetPCIBusId(bus_id, size, handle);
  if (code == CUDA_SUCCESS) return true;
  hr_refuse(why, HR_FAILED, "no PCI address: %s", driver_error_text(code));
  return false;
}

nvmlDevice_t monitor_find(const device_info *info, hr_reason *why) {
  char bus_id[NVML_DEVICE_PCI_BUS_ID_BUFFER_SIZE];
  if (!monitor_start(why) || !monitor_bus_id(info, bus_id, sizeof bus_id, why)) return NULL;
  nvmlDevice_t card = NULL;
  const nvmlReturn_t found = nvml.nvmlDeviceGetHandleByPciBusId(bus_id, &card);
  return succeeded(found, "nvmlDeviceGetHandleByPciBusId", why) ? card : NULL;
}

monitor_clock monitor_read_clock(nvmlDevice_t card) {
  monitor_clock clock = {0};
  if (!card) return clock;
  unsigned mhz = 0;
  unsigned long long reasons = 0;
  if (nvml.nvmlDeviceGetClockInfo(card, NVML_CLOCK_SM, &mhz) == NVML_SUCCESS) {
    clock.mhz = (int32_t)mhz;
  }
  if (nvml.nvmlDeviceGetCurrentClocksEventReasons(card, &reasons) == NVML_SUCCESS) {
    /* It is read between samples, when the card is idle. */
    clock.throttle_reasons = reasons & ~(uint64_t)nvmlClocksEventReasonGpuIdle;
  }
  return clock;
}

void monitor_append_slowdowns(uint64_t reasons, char *text, size_t size) {
  static const struct {
    uint64_t bit;
    const char *name;
  } slowdowns[] = {{nvmlClocksEventReasonSwThermalSlowdown, "software thermal slowdown"},
                   {nvmlClocksThrottleReasonHwThermalSlowdown, "hardware thermal slowdown"},
                   {nvmlClocksThrottleReasonHwPowerBrakeSlowdown, "power brake"},
                   {nvmlClocksThrottleReasonHwSlowdown, "hardware slowdown"}};
  for (int i = 0; i < COUNT_OF(slowdowns); i++) {
    if (reasons & slowdowns[i].bit) text_append(text, size, "; %s", slowdowns[i].name);
  }
}
