/* One kernel launch, as plain data that a GPU or the simulator can run. */
#ifndef HR_LAUNCH_H
#define HR_LAUNCH_H

#include <stddef.h>
#include <string.h>

#include "hr_tensor.h"

/* Whether a struct that begins with its size is recent enough to have `member`. */
#define HR_HAS(pointer, member) \
  ((pointer)->size >= offsetof(__typeof__(*(pointer)), member) + sizeof((pointer)->member))

/* A compiled module. A device caches it by address, so it must stay alive and unchanged. */
typedef struct {
  size_t size;
  const char *module;
  int32_t cc;        /* what the cubin was assembled for */
  const char *ptx;   /* NUL-terminated; the simulator runs this */
  const char *cubin; /* may be NULL; a GPU that cannot run it gets the PTX */
  const char *cubin_end;
  const char *report; /* the output of `ptxas -v`, or NULL */
  /* As given to ptxas, such as "sm_90a"; NULL for the PTX's own .target. An image for sm_100a goes
   * only to a 10.0 device, and one for sm_100f only to those of its family. */
  const char *target;
} hr_image;

/* A TMA descriptor with zero fill: innermost first, with no stride for the innermost. */
typedef struct {
  hr_address data;
  hr_dtype dtype;
  int32_t rank;
  uint64_t dims[HR_MAX_RANK];
  uint64_t stride_bytes[HR_MAX_RANK - 1];
  uint32_t box[HR_MAX_RANK];
  int32_t swizzle_bytes; /* 0, 32, 64 or 128 */
} hr_tensor_map;

enum { HR_MAX_ARGUMENTS = 256, HR_ARGUMENT_BYTES = 8192 };

typedef struct {
  uint16_t offset; /* into argument_data */
  uint16_t bytes;
  bool tensor_map; /* an hr_tensor_map, which the device encodes into a 128-byte parameter */
} hr_argument;

typedef struct {
  size_t size;
  const hr_image *image;
  const char *entry;
  uint32_t grid[3];
  uint32_t block[3];
  uint32_t shared_bytes; /* dynamic */
  uint32_t argument_count;
  hr_argument arguments[HR_MAX_ARGUMENTS];
  uint64_t argument_data[HR_ARGUMENT_BYTES / 8];
} hr_launch;

/* How a launch is scheduled. Zero is each attribute's default. A device refuses one that a later
 * version has added and that is set. */
typedef struct {
  size_t size;
  uint32_t cluster[3]; /* blocks; zeros for the kernel's own .reqnctapercluster, or for none */
  /* Non-zero lets it start before the launch ahead of it has finished, on 9.0 and later. It must
   * run `griddepcontrol.wait` before it uses that launch's memory. */
  uint32_t dependent;
} hr_launch_attributes;

/* Starts a one-dimensional launch with no arguments. */
static inline void hr_launch_init(hr_launch *launch, const hr_image *image, const char *entry,
                                  uint32_t blocks, uint32_t threads, uint32_t shared_bytes) {
  launch->size = sizeof *launch;
  launch->image = image;
  launch->entry = entry;
  launch->grid[0] = blocks;
  launch->block[0] = threads;
  launch->grid[1] = launch->grid[2] = launch->block[1] = launch->block[2] = 1;
  launch->shared_bytes = shared_bytes;
  launch->argument_count = 0;
}

/* Appends one parameter by value. Returns false when the launch is full. */
static inline bool hr_launch_add(hr_launch *launch, const void *value, size_t bytes) {
  size_t offset = 0;
  if (launch->argument_count > 0) {
    const hr_argument *last = &launch->arguments[launch->argument_count - 1];
    offset = ((size_t)last->offset + last->bytes + 7) / 8 * 8;
  }
  if (launch->argument_count == HR_MAX_ARGUMENTS || offset + bytes > HR_ARGUMENT_BYTES)
    return false;
  memcpy((char *)launch->argument_data + offset, value, bytes);
  const hr_argument added = {(uint16_t)offset, (uint16_t)bytes, false};
  launch->arguments[launch->argument_count++] = added;
  return true;
}

/* Appends a `const __grid_constant__ CUtensorMap` parameter. */
static inline bool hr_launch_add_tensor_map(hr_launch *launch, const hr_tensor_map *map) {
  if (!hr_launch_add(launch, map, sizeof *map)) return false;
  launch->arguments[launch->argument_count - 1].tensor_map = true;
  return true;
}

#endif
