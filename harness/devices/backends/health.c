#include "harness/devices/backends/health.h"

#include <math.h>
#include <sched.h>

#define HEALTH_CALLS(X)                       \
  X(nvmlDeviceGetComputeRunningProcesses)     \
  X(nvmlDeviceGetCpuAffinity)                 \
  X(nvmlDeviceGetCurrPcieLinkGeneration)      \
  X(nvmlDeviceGetCurrPcieLinkWidth)           \
  X(nvmlDeviceGetEnforcedPowerLimit)          \
  X(nvmlDeviceGetMaxPcieLinkGeneration)       \
  X(nvmlDeviceGetMaxPcieLinkWidth)            \
  X(nvmlDeviceGetMigMode)                     \
  X(nvmlDeviceGetNvLinkState)                 \
  X(nvmlDeviceGetPcieReplayCounter)           \
  X(nvmlDeviceGetPowerManagementDefaultLimit) \
  X(nvmlDeviceGetPowerUsage)                  \
  X(nvmlDeviceGetRemappedRows)                \
  X(nvmlDeviceGetRetiredPagesPendingStatus)   \
  X(nvmlDeviceGetSerial)                      \
  X(nvmlDeviceGetTemperatureThreshold)        \
  X(nvmlDeviceGetTemperatureV)                \
  X(nvmlDeviceGetTotalEccErrors)              \
  X(nvmlDeviceGetUUID)                        \
  X(nvmlDeviceGetVbiosVersion)                \
  X(nvmlDeviceRegisterEvents)                 \
  X(nvmlEventSetCreate)                       \
  X(nvmlEventSetFree)                         \
  X(nvmlEventSetWait)

static struct { HEALTH_CALLS(DYNAMIC_MEMBER) } calls;

static bool load(hr_reason *why) {
  static const char *const names[] = {HEALTH_CALLS(DYNAMIC_NAME) NULL};
  return monitor_start(why) &&
         dynamic_load("libnvidia-ml.so.1", names, &calls, why) == DYNAMIC_LOADED;
}

nvmlReturn_t health_open(health_source *self, const char *bus_id, hr_reason *why) {
  *self = (health_source){0};
  if (!load(why)) return NVML_ERROR_LIBRARY_NOT_FOUND;
  const nvmlReturn_t code = nvml.nvmlDeviceGetHandleByPciBusId(bus_id, &self->card);
  if (code != NVML_SUCCESS) {
    hr_refuse(why, HR_FAILED, "the card at %s: %s", bus_id, nvml.nvmlErrorString(code));
    return code;
  }
  self->events_code = calls.nvmlEventSetCreate(&self->events);
  if (self->events_code == NVML_SUCCESS) {
    self->events_code =
        calls.nvmlDeviceRegisterEvents(self->card, nvmlEventTypeXidCriticalError, self->events);
  }
  return NVML_SUCCESS;
}

void health_close(health_source *self) {
  if (self->events) calls.nvmlEventSetFree(self->events);
}

health_identity health_identify(const health_source *self) {
  health_identity id = {0};
  if (calls.nvmlDeviceGetUUID(self->card, id.uuid, sizeof id.uuid)) *id.uuid = '\0';
  if (calls.nvmlDeviceGetSerial(self->card, id.serial, sizeof id.serial)) *id.serial = '\0';
  if (calls.nvmlDeviceGetVbiosVersion(self->card, id.vbios, sizeof id.vbios)) *id.vbios = '\0';
  return id;
}

static health_value answer(nvmlReturn_t code, double value) {
  return (health_value){code == NVML_SUCCESS ? value : NAN, code};
}

static health_value read_plain(nvmlDevice_t card, nvmlReturn_t (*call)(nvmlDevice_t, unsigned *),
                               double divisor) {
  unsigned value = 0;
  const nvmlReturn_t code = call(card, &value);
  return answer(code, value / divisor);
}

static health_value read_ecc(nvmlDevice_t card, nvmlMemoryErrorType_t type) {
  unsigned long long count = 0;
  const nvmlReturn_t code =
      calls.nvmlDeviceGetTotalEccErrors(card, type, NVML_VOLATILE_ECC, &count);
  return answer(code, (double)count);
}

static health_value read_rows(nvmlDevice_t card, health_item item) {
  unsigned corrected = 0, uncorrected = 0, pending = 0, failed = 0;
  nvmlReturn_t code =
      calls.nvmlDeviceGetRemappedRows(card, &corrected, &uncorrected, &pending, &failed);
  if (item == HEALTH_ROWS_REMAPPED) return answer(code, corrected + uncorrected);
  if (item == HEALTH_ROWS_FAILED) return answer(code, failed);
  if (code != NVML_ERROR_NOT_SUPPORTED) return answer(code, pending);
  nvmlEnableState_t retiring = NVML_FEATURE_DISABLED;
  code = calls.nvmlDeviceGetRetiredPagesPendingStatus(card, &retiring);
  return answer(code, retiring == NVML_FEATURE_ENABLED);
}

/* A link that the card lacks is unsupported or an invalid argument, depending on the driver. */
static health_value read_nvlinks(nvmlDevice_t card) {
  nvmlReturn_t overall = NVML_ERROR_NOT_SUPPORTED;
  int up = 0;
  for (unsigned link = 0; link < NVML_NVLINK_MAX_LINKS; link++) {
    nvmlEnableState_t state = NVML_FEATURE_DISABLED;
    const nvmlReturn_t code = calls.nvmlDeviceGetNvLinkState(card, link, &state);
    if (code == NVML_ERROR_NOT_SUPPORTED || code == NVML_ERROR_INVALID_ARGUMENT) continue;
    if (code != NVML_SUCCESS) return answer(code, 0);
    overall = NVML_SUCCESS;
    up += state == NVML_FEATURE_ENABLED;
  }
  return answer(overall, up);
}

/* The calls that take more than a card and a place for one unsigned value. */
static health_value read_other(nvmlDevice_t card, health_item item) {
  unsigned value = 0, pending = 0;
  unsigned long long reasons = 0;
  nvmlTemperature_t sensor = {.version = nvmlTemperature_v1, .sensorType = NVML_TEMPERATURE_GPU};
  nvmlReturn_t code = NVML_ERROR_INVALID_ARGUMENT;
  switch (item) {
    case HEALTH_CELSIUS:
      code = calls.nvmlDeviceGetTemperatureV(card, &sensor);
      return answer(code, sensor.temperature);
    case HEALTH_CLOCK_REASONS:
      code = nvml.nvmlDeviceGetCurrentClocksEventReasons(card, &reasons);
      return answer(code, (uint32_t)reasons);
    case HEALTH_MHZ: code = nvml.nvmlDeviceGetClockInfo(card, NVML_CLOCK_SM, &value); break;
    case HEALTH_MIG: code = calls.nvmlDeviceGetMigMode(card, &value, &pending); break;
    case HEALTH_SLOWDOWN_CELSIUS:
      code = calls.nvmlDeviceGetTemperatureThreshold(card, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN,
                                                     &value);
      break;
    case HEALTH_PROCESSES:
      /* With no room for the list, it gives the count. */
      code = calls.nvmlDeviceGetComputeRunningProcesses(card, &value, NULL);
      if (code == NVML_ERROR_INSUFFICIENT_SIZE) code = NVML_SUCCESS;
      break;
    default: break;
  }
  return answer(code, value);
}

health_value health_read(const health_source *self, health_item item) {
  nvmlDevice_t card = self->card;
  switch (item) {
    case HEALTH_WATTS: return read_plain(card, calls.nvmlDeviceGetPowerUsage, 1000);
    case HEALTH_POWER_LIMIT: return read_plain(card, calls.nvmlDeviceGetEnforcedPowerLimit, 1000);
    case HEALTH_DEFAULT_POWER_LIMIT:
      return read_plain(card, calls.nvmlDeviceGetPowerManagementDefaultLimit, 1000);
    case HEALTH_PCIE_WIDTH: return read_plain(card, calls.nvmlDeviceGetCurrPcieLinkWidth, 1);
    case HEALTH_PCIE_MAX_WIDTH: return read_plain(card, calls.nvmlDeviceGetMaxPcieLinkWidth, 1);
    case HEALTH_PCIE_GENERATION:
      return read_plain(card, calls.nvmlDeviceGetCurrPcieLinkGeneration, 1);
    case HEALTH_PCIE_MAX_GENERATION:
      return read_plain(card, calls.nvmlDeviceGetMaxPcieLinkGeneration, 1);
    case HEALTH_PCIE_REPLAYS: return read_plain(card, calls.nvmlDeviceGetPcieReplayCounter, 1);
    case HEALTH_ECC_CORRECTED: return read_ecc(card, NVML_MEMORY_ERROR_TYPE_CORRECTED);
    case HEALTH_ECC_UNCORRECTED: return read_ecc(card, NVML_MEMORY_ERROR_TYPE_UNCORRECTED);
    case HEALTH_ROWS_REMAPPED:
    case HEALTH_ROWS_PENDING:
    case HEALTH_ROWS_FAILED: return read_rows(card, item);
    case HEALTH_NVLINKS_UP: return read_nvlinks(card);
    default: return read_other(card, item);
  }
}

bool health_next_xid(health_source *self, uint64_t *xid) {
  if (self->events_code != NVML_SUCCESS) return false;
  nvmlEventData_t event = {0};
  const nvmlReturn_t code = calls.nvmlEventSetWait(self->events, &event, 1);
  if (code != NVML_ERROR_TIMEOUT) self->events_code = code;
  *xid = event.eventData;
  return code == NVML_SUCCESS;
}

void health_move_near(nvmlDevice_t card) {
  hr_reason ignored;
  unsigned long mask[sizeof(cpu_set_t) / sizeof(long)] = {0};
  cpu_set_t near, allowed;
  if (!card || !load(&ignored) || sched_getaffinity(0, sizeof allowed, &allowed) != 0 ||
      calls.nvmlDeviceGetCpuAffinity(card, sizeof mask / sizeof *mask, mask) != NVML_SUCCESS) {
    return;
  }
  memcpy(&near, mask, sizeof near);
  CPU_AND(&near, &near, &allowed);
  if (CPU_COUNT(&near)) sched_setaffinity(0, sizeof near, &near);
}
