/* Dot products d = sum(a[k] b[k]) + c, as bit patterns, and running them on a device. */
#ifndef HARNESS_RUN_BITS_DOT_H
#define HARNESS_RUN_BITS_DOT_H

#include "harness/devices/backends/device.h"
#include "harness/run/bits/instruction.h"

typedef struct {
  uint8_t a[DOT_BYTES], b[DOT_BYTES]; /* elements of the input format, and zeros after the last */
  uint32_t c;
} dot_product;

static inline uint32_t dot_get(const void *elements, const number_format *format, int64_t index) {
  uint32_t bits = 0;
  memcpy(&bits, (const char *)elements + index * format->bytes, format->bytes);
  return bits;
}

static inline void dot_set(void *elements, const number_format *format, int64_t index,
                           uint32_t bits) {
  memcpy((char *)elements + index * format->bytes, &bits, format->bytes);
}

/* Computes each with one instruction. After false, the device's `failure` has the cause. */
bool dot_run(device *on, const tensor_instruction *instruction, const dot_product *dots, int count,
             uint32_t *results);

#endif
