/* Gathers the translation units of separately compiled code into the text that the simulator links.
 */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_IMAGES_UNITS_H
#define HARNESS_DEVICES_CUDA_DRIVER_IMAGES_UNITS_H

#include <stdbool.h>
#include <stddef.h>

/* Starts as zeros. */
typedef struct {
  char *text; /* NULL until a unit is added; the caller frees it */
  size_t bytes;
  const void *left_out; /* the first fat binary that had no PTX for the device */
} linked_units;

/* Both fail if memory runs out, and the second if the PTX is damaged. */
bool units_add_ptx(linked_units *units, const char *ptx, size_t bytes);
bool units_add_fatbin(linked_units *units, const void *fatbin, int cc);

/* Whether it is libcudadevrt's. That only wraps calls into the driver, so it is never linked. */
bool units_is_device_runtime(const void *fatbin);

#endif
