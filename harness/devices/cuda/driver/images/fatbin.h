/* The fat binaries that nvcc embeds in programs: PTX and cubins for several architectures. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_IMAGES_FATBIN_H
#define HARNESS_DEVICES_CUDA_DRIVER_IMAGES_FATBIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  bool is_ptx; /* else a cubin */
  int cc;      /* 90 for sm_90 and sm_90a */
  char suffix; /* 'a', 'f' or 0 */
  const void *entry;
} fatbin_image;

/* The size of a fat binary, or 0 for anything else, which may be a short string. */
size_t fatbin_bytes(const void *fatbin);

/* Steps to the next image, or from a zeroed `image` to the first. False after the last. */
bool fatbin_next(const void *fatbin, fatbin_image *image);

/* Whether a card of that capability can load it. */
bool fatbin_runs_on(const fatbin_image *image, int cc);

/* The PTX or cubin that such a card would prefer. False if it can load none of that kind. */
bool fatbin_choose(const void *fatbin, bool ptx, int cc, fatbin_image *chosen);

/* Returns the contents, followed by a NUL, for the caller to free; NULL if they are damaged. */
char *fatbin_unpack(const fatbin_image *image, size_t *bytes);

#endif
