/* NVML's health queries and events. The link is PCIe 1, to suit the made-up clock's speeds. */
#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tests/standin/standin.h"

enum { NVLINKS = 4, OLD_CORRECTED_ERRORS = 3, XID_FALLEN_OFF_BUS = 79, XID_MICROCONTROLLER = 62 };

static nvmlReturn_t enter_card(const char *call, const standin_card *card) {
  TRY(standin_enter_nvml(call));
  REQUIRE(card, NVML_ERROR_INVALID_ARGUMENT);
  while (standin_suffers(card, "nvml_hangs")) pause();
  return standin_suffers(card, "lost") ? NVML_ERROR_GPU_IS_LOST : NVML_SUCCESS;
}

#define ENTER_CARD()                                       \
  const standin_card *card = (const standin_card *)device; \
  TRY(enter_card(__func__, card))

#define PLAIN_QUERY(call, item, usual)                      \
  nvmlReturn_t call(nvmlDevice_t device, unsigned *value) { \
    ENTER_CARD();                                           \
    return standin_reading(card, item, usual, value);       \
  }

PLAIN_QUERY(nvmlDeviceGetCurrPcieLinkGeneration, "GENERATION", 1)
PLAIN_QUERY(nvmlDeviceGetMaxPcieLinkGeneration, "MAX_GENERATION", 1)
PLAIN_QUERY(nvmlDeviceGetCurrPcieLinkWidth, "WIDTH", standin_has(card, "narrow_link") ? 1 : 4)
PLAIN_QUERY(nvmlDeviceGetMaxPcieLinkWidth, "MAX_WIDTH", 4)
PLAIN_QUERY(nvmlDeviceGetPcieReplayCounter, "REPLAYS", standin_suffers(card, "replays") ? 5000 : 7)
PLAIN_QUERY(nvmlDeviceGetPowerUsage, "POWER", standin_suffers(card, "throttled") ? 6000 : 9000)
PLAIN_QUERY(nvmlDeviceGetEnforcedPowerLimit, "POWER_LIMIT", 10000)
PLAIN_QUERY(nvmlDeviceGetPowerManagementDefaultLimit, "DEFAULT_POWER_LIMIT", 10000)

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned length) {
  ENTER_CARD();
  REQUIRE(length >= NVML_DEVICE_UUID_ASCII_LEN, NVML_ERROR_INSUFFICIENT_SIZE);
  snprintf(uuid, length, "GPU-xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx");
  for (char *at = uuid; (at = strchr(at, 'x'));) {
    *at++ = 'a';
    *at++ = "0123456789abcdef"[card->index];
  }
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetSerial(nvmlDevice_t device, char *serial, unsigned length) {
  ENTER_CARD();
  REQUIRE(length >= NVML_DEVICE_SERIAL_BUFFER_SIZE, NVML_ERROR_INSUFFICIENT_SIZE);
  if (standin_has(card, "no_ecc")) return NVML_ERROR_NOT_SUPPORTED;
  snprintf(serial, length, "stand-in-%d", card->index);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetVbiosVersion(nvmlDevice_t device, char *version, unsigned length) {
  ENTER_CARD();
  REQUIRE(length >= NVML_DEVICE_VBIOS_VERSION_BUFFER_SIZE, NVML_ERROR_INSUFFICIENT_SIZE);
  snprintf(version, length, "stand-in");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetCpuAffinity(nvmlDevice_t device, unsigned words, unsigned long *set) {
  ENTER_CARD();
  REQUIRE(words > 0, NVML_ERROR_INVALID_ARGUMENT);
  memset(set, 0xFF, words * sizeof *set);
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *sensor) {
  if (device) standin_count_sample((const standin_card *)device);
  ENTER_CARD();
  REQUIRE(sensor->version == nvmlTemperature_v1, NVML_ERROR_ARGUMENT_VERSION_MISMATCH);
  REQUIRE(sensor->sensorType == NVML_TEMPERATURE_GPU, NVML_ERROR_INVALID_ARGUMENT);
  unsigned celsius = standin_suffers(card, "throttled") ? 87 : 50;
  TRY(standin_reading(card, "CELSIUS", celsius, &celsius));
  sensor->temperature = (int)celsius;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device,
                                               nvmlTemperatureThresholds_t kind,
                                               unsigned *celsius) {
  ENTER_CARD();
  REQUIRE(kind == NVML_TEMPERATURE_THRESHOLD_SLOWDOWN, NVML_ERROR_INVALID_ARGUMENT);
  return standin_reading(card, "SLOWDOWN_CELSIUS", 90, celsius);
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t counter, unsigned long long *count) {
  ENTER_CARD();
  REQUIRE(type < NVML_MEMORY_ERROR_TYPE_COUNT && counter < NVML_ECC_COUNTER_TYPE_COUNT,
          NVML_ERROR_INVALID_ARGUMENT);
  if (standin_has(card, "no_ecc")) return NVML_ERROR_NOT_SUPPORTED;
  unsigned errors = OLD_CORRECTED_ERRORS + 40 * standin_suffers(card, "rising_ecc");
  TRY(type == NVML_MEMORY_ERROR_TYPE_CORRECTED ? standin_reading(card, "CORRECTED", errors, &errors)
                                               : standin_reading(card, "UNCORRECTED", 0, &errors));
  *count = errors;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetRemappedRows(nvmlDevice_t device, unsigned *corrected,
                                       unsigned *uncorrected, unsigned *pending, unsigned *failed) {
  ENTER_CARD();
  if (card->device.limits.cc < 80 || standin_has(card, "no_ecc") || standin_has(card, "mig")) {
    return NVML_ERROR_NOT_SUPPORTED;
  }
  *corrected = 0;
  TRY(standin_reading(card, "ROWS", standin_has(card, "pending_rows"), uncorrected));
  TRY(standin_reading(card, "ROWS_PENDING", standin_has(card, "pending_rows"), pending));
  return standin_reading(card, "ROWS_FAILED", 0, failed);
}

nvmlReturn_t nvmlDeviceGetRetiredPagesPendingStatus(nvmlDevice_t device,
                                                    nvmlEnableState_t *pending) {
  ENTER_CARD();
  if (card->device.limits.cc >= 80 || standin_has(card, "no_ecc")) return NVML_ERROR_NOT_SUPPORTED;
  unsigned waiting = 0;
  TRY(standin_reading(card, "PAGES_PENDING", standin_has(card, "pending_rows"), &waiting));
  *pending = waiting ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending) {
  ENTER_CARD();
  if (card->device.limits.cc < 80) return NVML_ERROR_NOT_SUPPORTED;
  *current = *pending = standin_has(card, "mig") ? NVML_DEVICE_MIG_ENABLE : NVML_DEVICE_MIG_DISABLE;
  return standin_reading(card, "MIG", *current, current);
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned link, nvmlEnableState_t *up) {
  ENTER_CARD();
  if (card->device.limits.cc != 80) return NVML_ERROR_NOT_SUPPORTED;
  if (link >= NVLINKS) return NVML_ERROR_INVALID_ARGUMENT;
  *up = link == 1 && standin_has(card, "links_down") ? NVML_FEATURE_DISABLED : NVML_FEATURE_ENABLED;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetComputeRunningProcesses(nvmlDevice_t device, unsigned *count,
                                                  nvmlProcessInfo_t *processes) {
  ENTER_CARD();
  REQUIRE(*count == 0 && !processes, NVML_ERROR_INVALID_ARGUMENT);
  if (standin_has(card, "mig")) return NVML_ERROR_NO_PERMISSION;
  TRY(standin_reading(card, "PROCESSES", standin_has(card, "shared"), count));
  return *count ? NVML_ERROR_INSUFFICIENT_SIZE : NVML_SUCCESS;
}

struct nvmlEventSet_st {
  const standin_card *card;
  bool delivered;
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set) {
  TRY(standin_enter_nvml(__func__));
  *set = calloc(1, sizeof **set);
  return *set ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set) {
  free(set);
  return standin_enter_nvml(__func__);
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types,
                                      nvmlEventSet_t set) {
  ENTER_CARD();
  REQUIRE(set && types == nvmlEventTypeXidCriticalError, NVML_ERROR_INVALID_ARGUMENT);
  set->card = card;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlEventSetWait(nvmlEventSet_t set, nvmlEventData_t *event, unsigned milliseconds) {
  (void)milliseconds;
  TRY(standin_enter_nvml(__func__));
  REQUIRE(set && set->card && event, NVML_ERROR_INVALID_ARGUMENT);
  const bool lost = standin_suffers(set->card, "lost");
  if (set->delivered || !(lost || standin_suffers(set->card, "xid"))) return NVML_ERROR_TIMEOUT;
  set->delivered = true;
  *event = (nvmlEventData_t){.device = (nvmlDevice_t)set->card,
                             .eventType = nvmlEventTypeXidCriticalError,
                             .eventData = lost ? XID_FALLEN_OFF_BUS : XID_MICROCONTROLLER};
  return NVML_SUCCESS;
}
