/* A card's health and sensors, through NVML. Nothing here changes a setting. */
#ifndef HARNESS_DEVICES_BACKENDS_HEALTH_H
#define HARNESS_DEVICES_BACKENDS_HEALTH_H

#include "harness/devices/backends/monitor.h"

typedef enum {
  /* Sensors, which are quick to read. */
  HEALTH_MHZ,
  HEALTH_CELSIUS,
  HEALTH_WATTS,
  HEALTH_CLOCK_REASONS,
  HEALTH_PCIE_WIDTH,
  HEALTH_PCIE_GENERATION,
  HEALTH_SENSOR_COUNT,

  HEALTH_ECC_CORRECTED = HEALTH_SENSOR_COUNT, /* these two since the driver was loaded */
  HEALTH_ECC_UNCORRECTED,
  HEALTH_ROWS_REMAPPED,
  HEALTH_ROWS_PENDING, /* or, before Ampere, pages that await retirement */
  HEALTH_ROWS_FAILED,
  HEALTH_PCIE_REPLAYS,
  HEALTH_PCIE_MAX_WIDTH, /* these two of the card and its slot together */
  HEALTH_PCIE_MAX_GENERATION,
  HEALTH_NVLINKS_UP,
  HEALTH_PROCESSES,
  HEALTH_SLOWDOWN_CELSIUS,
  HEALTH_POWER_LIMIT,
  HEALTH_DEFAULT_POWER_LIMIT,
  HEALTH_MIG,
  HEALTH_COUNT,
} health_item;

typedef struct {
  double value; /* NaN unless `code` is NVML_SUCCESS */
  nvmlReturn_t code;
} health_value;

typedef struct {
  char uuid[NVML_DEVICE_UUID_V2_BUFFER_SIZE]; /* each is empty where the card does not say */
  char serial[NVML_DEVICE_SERIAL_BUFFER_SIZE];
  char vbios[NVML_DEVICE_VBIOS_VERSION_BUFFER_SIZE];
} health_identity;

typedef struct {
  nvmlDevice_t card;
  nvmlEventSet_t events;
  nvmlReturn_t events_code; /* whether Xid events are being recorded */
} health_source;

/* Needs no CUDA. On failure `why` is set, and there is nothing to close. */
nvmlReturn_t health_open(health_source *self, const char *bus_id, hr_reason *why);
void health_close(health_source *self);

health_identity health_identify(const health_source *self);
health_value health_read(const health_source *self, health_item item);

/* Takes the next Xid since health_open, if there is one. */
bool health_next_xid(health_source *self, uint64_t *xid);

/* Moves this thread to the cores nearest the card, where NVML knows them and they are allowed. */
void health_move_near(nvmlDevice_t card);

#endif
