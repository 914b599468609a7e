/* The fat binaries that nvcc embeds in programs: PTX and cubins for several architectures. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_IMAGES_FATBIN_H
#define HARNESS_DEVICES_CUDA_DRIVER_IMAGES_FATBIN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum { FATBIN_PTX = 1, FATBIN_CUBIN = 2, FATBIN_LTO = 8 } fatbin_kind;

typedef struct {
  fatbin_kind kind;
  int cc;      /* 90 for sm_90 and sm_90a */
  char suffix; /* 'a', 'f' or 0 */
  const void *entry;
} fatbin_image;

/* The size of a fat binary, or 0 for anything else, which may be a short string. */
size_t fatbin_bytes(const void *fatbin);

/* The first whole fat binary in a program, an object file or an archive, or NULL. It may be
 * misaligned. */
const char *fatbin_search(const char *start, const char *end);

/* Steps to the next image, or from a zeroed `image` to the first. False after the last. */
bool fatbin_next(const void *fatbin, fatbin_image *image);

/* Whether a card of that capability can load it. */
bool fatbin_runs_on(const fatbin_image *image, int cc);

/* The PTX or cubin that such a card would prefer. False if it can load none of that kind. */
bool fatbin_choose(const void *fatbin, fatbin_kind kind, int cc, fatbin_image *chosen);

typedef struct {
  char text[200];
} fatbin_names;

/* Its images as nvcc names them, each after a space: " sm_80 compute_80". */
fatbin_names fatbin_list(const void *fatbin);

/* The source files that nvcc has recorded, if any. They need not end with a NUL. */
const char *fatbin_sources(const fatbin_image *image, int *length);

/* Returns the contents, followed by a NUL, for the caller to free; NULL if they are damaged. */
char *fatbin_unpack(const fatbin_image *image, size_t *bytes);

#endif
