/* The devices that can be named, and the names that `--device` takes. */
#ifndef HARNESS_DEVICES_BACKENDS_CATALOG_H
#define HARNESS_DEVICES_BACKENDS_CATALOG_H

#include "harness/devices/backends/device.h"

enum { CATALOG_MAX_GPUS = 64, CATALOG_MAX_DEVICES = 104 };

typedef struct {
  int count;
  device_info items[CATALOG_MAX_DEVICES];
} device_list;

/* A compute capability alone fixes no size of memory. */
static inline bool device_has_real_memory(const device_info *self) {
  return !self->limits.simulated || self->is_named_card;
}

/* The limits of a compute capability, as a simulated device. False for one that is not known. */
bool catalog_simulated(int cc, device_info *info);

/* Reads "8.6", or "86" or "sm_86", as 86, and checks that it can be simulated. */
bool catalog_parse_cc(const char *text, int *cc, diagnostic *error);

/* Reads what follows "sim:": a compute capability, or a card's name. */
bool catalog_find_simulated(const char *name, device_info *info, diagnostic *error);

/* Adds each card that can be simulated by name. */
void catalog_add_cards(device_list *list);

/* Adds one simulated device for each architecture. */
void catalog_add_architectures(device_list *list);

/* The same for those that have a cubin of their own: sim:all. */
void catalog_add_simulated(device_list *list);

/* Resolves a comma list of auto, gpu:N, sim:CC, sim:CARD and sim:all; NULL is auto. With no GPU,
 * auto is `fallback_ccs` (ended by 0), or sim:all if that is empty, and `note` says why. */
bool catalog_resolve(const char *names, const int *fallback_ccs, device_list *list,
                     diagnostic *note, diagnostic *error);

#endif
