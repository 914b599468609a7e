/* The cards, and the driver calls that need no context. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/standin.h"

enum { MAX_CARDS = 16, L2_BYTES = 8192 };

static standin_card cards[MAX_CARDS];
static standin_card *visible[MAX_CARDS];
static int card_count, visible_count;

static int shared_per_block(int cc) {
  if (cc == 75) return 64 << 10;
  if (cc == 80 || cc == 87) return 163 << 10;
  return cc >= 90 && cc < 120 ? 227 << 10 : 99 << 10;
}

standin_card *standin_card_at(int index) {
  char *rest = NULL;
  const char *list = card_count ? "" : standin_text("STANDIN_CARDS", "8.0");
  for (; *list && card_count < MAX_CARDS; list = rest + (*rest == ','), card_count++) {
    const int cc = (int)lround(10 * strtod(list, &rest));
    standin_card *card = &cards[card_count];
    card->index = card_count;
    card->config =
        (sim_config){.cc = cc,
                     .multiprocessors = (int)standin_number("STANDIN_MULTIPROCESSORS", 2),
                     .threads_per_block = 1024,
                     .registers_per_multiprocessor = 65536,
                     .shared_per_block = shared_per_block(cc),
                     .memory_bytes = (uint64_t)standin_number("STANDIN_MEMORY_MIB", 1024) << 20,
                     .host_threads = 1};
    snprintf(card->bus_id, sizeof card->bus_id, "0000:%02X:00.0", 0x1A + (uint8_t)card_count);
    memset(card->uuid.bytes, 0xA0 + card_count, sizeof card->uuid.bytes);
  }
  return index >= 0 && index < card_count ? &cards[index] : NULL;
}

standin_card *standin_visible_card(int ordinal) {
  return ordinal >= 0 && ordinal < visible_count ? visible[ordinal] : NULL;
}

int standin_mhz(unsigned sample) {
  int clocks[64];
  int count = 0;
  char *rest = NULL;
  for (const char *list = standin_text("STANDIN_MHZ", ""); *list && count < 64;
       list = rest + (*rest == ',')) {
    clocks[count++] = (int)strtol(list, &rest, 10);
  }
  return count ? clocks[sample % count] : STANDIN_DEFAULT_MHZ;
}

/* An index, or the start of a UUID. */
static standin_card *card_named(const char *name) {
  char *rest = NULL;
  if (strncmp(name, "GPU-a", 5) == 0) {
    return standin_card_at((int)strtol((char[]){name[5], '\0'}, NULL, 16));
  }
  const long index = strtol(name, &rest, 10);
  return rest == name ? NULL : standin_card_at((int)index);
}

CUresult cuInit(unsigned flags) {
  TRY(standin_called(__func__));
  REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE);
  /* The list ends at its first entry that names no card. */
  const char *name = standin_text("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15");
  for (visible_count = 0; visible_count < MAX_CARDS && card_named(name); visible_count++) {
    visible[visible_count] = card_named(name);
    name += strcspn(name, ",");
    name += *name == ',';
  }
  return visible_count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDriverGetVersion(int *version) {
  TRY(standin_called(__func__));
  *version = (int)standin_number("STANDIN_DRIVER_VERSION", CUDA_VERSION);
  return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult code, const char **name) {
#define NAME(code) \
  case code: *name = #code; return CUDA_SUCCESS
  TRY(standin_called(__func__));
  switch (code) {
    NAME(CUDA_ERROR_ILLEGAL_ADDRESS);
    NAME(CUDA_ERROR_INVALID_PTX);
    NAME(CUDA_ERROR_INVALID_VALUE);
    NAME(CUDA_ERROR_LAUNCH_FAILED);
    NAME(CUDA_ERROR_MISALIGNED_ADDRESS);
    NAME(CUDA_ERROR_NOT_FOUND);
    NAME(CUDA_ERROR_NO_DEVICE);
    NAME(CUDA_ERROR_OUT_OF_MEMORY);
    NAME(CUDA_ERROR_UNKNOWN);
    default: *name = NULL; return CUDA_ERROR_INVALID_VALUE;
  }
}

CUresult cuGetErrorString(CUresult code, const char **text) {
  (void)code;
  TRY(standin_called(__func__));
  *text = "from the stand-in";
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count) {
  TRY(standin_called(__func__));
  REQUIRE(visible_count > 0, CUDA_ERROR_NOT_INITIALIZED);
  *count = visible_count;
  return CUDA_SUCCESS;
}

static CUresult find_card(const char *call, CUdevice device, const standin_card **card) {
  *card = standin_visible_card(device);
  TRY(standin_called(call));
  REQUIRE(*card, CUDA_ERROR_INVALID_DEVICE);
  return CUDA_SUCCESS;
}

#define FIND_CARD(device)          \
  const standin_card *card = NULL; \
  TRY(find_card(__func__, device, &card))

CUresult cuDeviceGet(CUdevice *device, int ordinal) {
  FIND_CARD(ordinal);
  *device = ordinal;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int length, CUdevice device) {
  FIND_CARD(device);
  snprintf(name, length, "Stand-in %d.%d", card->config.cc / 10, card->config.cc % 10);
  if (getenv("STANDIN_NAME")) snprintf(name, length, "%s", standin_text("STANDIN_NAME", ""));
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetPCIBusId(char *bus_id, int length, CUdevice device) {
  FIND_CARD(device);
  REQUIRE(length >= 13, CUDA_ERROR_INVALID_VALUE);
  snprintf(bus_id, length, "%s", card->bus_id);
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  FIND_CARD(device);
  *uuid = card->uuid;
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  FIND_CARD(device);
  *bytes = card->config.memory_bytes;
  return CUDA_SUCCESS;
}

static int attribute_of(const sim_config *config, CUdevice_attribute attribute) {
  const int reserved = config->cc >= 80 ? 1024 : 0;
  const bool large = config->cc == 80 || config->cc == 90 || config->cc / 10 == 10;
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: return 1000 * STANDIN_DEFAULT_MHZ;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return config->cc / 10;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: return config->cc % 10;
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE: return L2_BYTES;
    case CU_DEVICE_ATTRIBUTE_MAX_BLOCKS_PER_MULTIPROCESSOR:
      return large ? 32 : config->cc >= 89 ? 24 : 16;
    case CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_MULTIPROCESSOR:
      return config->registers_per_multiprocessor;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return config->shared_per_block;
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR:
      return config->shared_per_block + reserved;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return config->threads_per_block;
    case CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR:
      return large ? 2048 : config->cc == 75 ? 1024 : 1536;
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: return config->multiprocessors;
    case CU_DEVICE_ATTRIBUTE_RESERVED_SHARED_MEMORY_PER_BLOCK: return reserved;
    default: return -1;
  }
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  FIND_CARD(device);
  *value = attribute_of(&card->config, attribute);
  REQUIRE(*value >= 0, CUDA_ERROR_INVALID_VALUE);
  return CUDA_SUCCESS;
}
