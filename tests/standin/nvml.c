/* NVML, which sees every card whatever CUDA_VISIBLE_DEVICES says. */
#include <nvml.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "tests/standin/standin.h"

static bool started;

int standin_enter_nvml(const char *call) {
  TRY(standin_called(call));
  REQUIRE(started, NVML_ERROR_UNINITIALIZED);
  return NVML_SUCCESS;
}

int standin_reading(const standin_card *card, const char *item, unsigned usual, unsigned *value) {
  char variable[64];
  snprintf(variable, sizeof variable, "STANDIN_NVML_%s", item);
  const char *text = getenv(variable);
  const char *comma = text ? strchr(text, ',') : NULL;
  if (comma && standin_suffers(card, "second_readings")) text = comma + 1;
  if (text && strncmp(text, "N/A", 3) == 0) return NVML_ERROR_NOT_SUPPORTED;
  *value = text ? (unsigned)strtol(text, NULL, 0) : usual;
  return NVML_SUCCESS;
}

const char *nvmlErrorString(nvmlReturn_t code) {
  if (code == NVML_ERROR_GPU_IS_LOST) return "GPU is lost";
  return code == NVML_ERROR_NOT_SUPPORTED ? "Not Supported" : "Unknown Error";
}

nvmlReturn_t nvmlInit(void) {
  TRY(standin_called(__func__));
  started = true;
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlSystemGetDriverVersion(char *version, unsigned length) {
  TRY(standin_enter_nvml(__func__));
  REQUIRE(length >= NVML_SYSTEM_DRIVER_VERSION_BUFFER_SIZE, NVML_ERROR_INSUFFICIENT_SIZE);
  snprintf(version, length, "stand-in");
  return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetHandleByPciBusId(const char *bus_id, nvmlDevice_t *device) {
  TRY(standin_enter_nvml(__func__));
  for (int i = 0; standin_card_at(i); i++) {
    if (strcasecmp(standin_card_at(i)->device.bus_id, bus_id) != 0) continue;
    *device = (nvmlDevice_t)standin_card_at(i);
    return NVML_SUCCESS;
  }
  return NVML_ERROR_NOT_FOUND;
}

/* That of the card's latest sample; a card that has run nothing idles. */
static int mhz_of(nvmlDevice_t device) {
  const standin_card *card = (const standin_card *)device;
  if (standin_suffers(card, "throttled")) return STANDIN_DEFAULT_MHZ / 2;
  return card->samples ? standin_mhz(card->samples - 1) : STANDIN_DEFAULT_MHZ / 5;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned *mhz) {
  TRY(standin_enter_nvml(__func__));
  REQUIRE(device && type == NVML_CLOCK_SM, NVML_ERROR_INVALID_ARGUMENT);
  return standin_reading((const standin_card *)device, "MHZ", mhz_of(device), mhz);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device,
                                                    unsigned long long *reasons) {
  TRY(standin_enter_nvml(__func__));
  REQUIRE(device, NVML_ERROR_INVALID_ARGUMENT);
  const standin_card *card = (const standin_card *)device;
  const bool idle = !card->samples && !standin_suffers(card, "throttled");
  const double cause =
      standin_number("STANDIN_CLOCK_REASONS", nvmlClocksEventReasonSwThermalSlowdown);
  const bool slowed = !idle && mhz_of(device) < STANDIN_DEFAULT_MHZ;
  unsigned bits = slowed ? (unsigned)cause : nvmlClocksEventReasonGpuIdle;
  TRY(standin_reading(card, "REASONS", bits, &bits));
  *reasons = bits;
  return NVML_SUCCESS;
}
