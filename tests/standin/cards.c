/* The cards, and which of them CUDA sees. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/standin/standin.h"

enum { MAX_CARDS = 16, L2_BYTES = 8192 };

static standin_card cards[MAX_CARDS];
static int card_count;

static int shared_per_block(int cc) {
  if (cc == 75) return 64 << 10;
  if (cc == 80 || cc == 87) return 163 << 10;
  return cc >= 90 && cc < 120 ? 227 << 10 : 99 << 10;
}

/* These are not taken from Headroom's table, so that tests see it ask the driver. */
static hr_limits limits_of(int cc) {
  const int reserved = cc >= 80 ? 1024 : 0;
  const bool large = cc == 80 || cc == 90 || cc / 10 == 10;
  hr_limits limits = {.cc = cc,
                      .multiprocessors = (int)standin_number("STANDIN_MULTIPROCESSORS", 2),
                      .shared_per_block = shared_per_block(cc),
                      .shared_per_multiprocessor = shared_per_block(cc) + reserved,
                      .shared_reserved_per_block = reserved,
                      .shared_granularity = cc >= 80 ? 128 : 256,
                      .threads_per_block = 1024,
                      .threads_per_multiprocessor = large      ? 2048
                                                    : cc == 75 ? 1024
                                                               : 1536,
                      .blocks_per_multiprocessor = large      ? 32
                                                   : cc >= 89 ? 24
                                                              : 16,
                      .registers_per_multiprocessor = 65536,
                      .l2_bytes = L2_BYTES,
                      .memory_bytes = (int64_t)standin_number("STANDIN_MEMORY_MIB", 1024) << 20,
                      .tma = cc >= 90};
  snprintf(limits.name, sizeof limits.name, "Stand-in %d.%d", cc / 10, cc % 10);
  if (getenv("STANDIN_NAME"))
    snprintf(limits.name, sizeof limits.name, "%s", standin_text("STANDIN_NAME", ""));
  return limits;
}

standin_card *standin_card_at(int index) {
  char *rest = NULL;
  const char *list = card_count ? "" : standin_text("STANDIN_CARDS", "8.0");
  for (; *list && card_count < MAX_CARDS; list = rest + (*rest == ','), card_count++) {
    const int cc = (int)lround(10 * strtod(list, &rest));
    standin_card *card = &cards[card_count];
    card->index = card_count;
    const hr_limits limits = card->device.limits = limits_of(cc);
    card->device.config =
        (sim_config){.cc = cc,
                     .multiprocessors = limits.multiprocessors,
                     .threads_per_block = limits.threads_per_block,
                     .registers_per_multiprocessor = limits.registers_per_multiprocessor,
                     .shared_per_block = limits.shared_per_block,
                     .memory_bytes = limits.memory_bytes,
                     .host_threads = 1,
                     .ignores_stream_races = standin_number("STANDIN_RACES", 1) == 0};
    snprintf(card->device.bus_id, sizeof card->device.bus_id, "0000:%02X:00.0",
             0x1A + (uint8_t)card_count);
    memset(card->device.uuid.bytes, 0xA0 + card_count, sizeof card->device.uuid.bytes);
  }
  return index >= 0 && index < card_count ? &cards[index] : NULL;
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

/* The list ends at its first entry that names no card. */
driver_device *standin_visible_device(CUdevice ordinal) {
  const char *name = standin_text("CUDA_VISIBLE_DEVICES", "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15");
  for (int i = 0; card_named(name); i++) {
    if (i == ordinal) return &card_named(name)->device;
    name += strcspn(name, ",");
    name += *name == ',';
  }
  return NULL;
}
