/* What launches took of a multiprocessor, as seen when they were made. It serves kernels that show
 * no plan beforehand. A zeroed one has no launches. */
#ifndef HARNESS_RESULT_FOOTPRINT_H
#define HARNESS_RESULT_FOOTPRINT_H

#include <stdint.h>

typedef struct {
  int64_t launches;
  int32_t registers; /* these two are the largest over the launches, or -1 if unknown */
  int32_t spill_bytes;
  struct {
    int32_t shared_bytes; /* static and dynamic */
    int32_t registers;
    int64_t threads;
  } block;            /* of the first launch with the most shared memory */
  int32_t target;     /* the newest of the launches' PTX: 90 for sm_90a */
  char target_suffix; /* 'a', 'f' or 0 */
} footprint;

static inline footprint footprint_of_launch(const uint32_t block[3], uint64_t shared_bytes,
                                            int32_t registers, int32_t spill_bytes) {
  const int64_t threads = (int64_t)((uint64_t)block[0] * block[1] * block[2] & INT32_MAX);
  return (footprint){1, registers, spill_bytes, {(int32_t)shared_bytes, registers, threads}, 0, 0};
}

static inline void footprint_add(footprint *self, footprint more) {
  if (!more.launches) return;
  if (!self->launches) {
    *self = more;
    return;
  }
  self->launches += more.launches;
  if (more.registers > self->registers) self->registers = more.registers;
  if (more.spill_bytes > self->spill_bytes) self->spill_bytes = more.spill_bytes;
  if (more.block.shared_bytes > self->block.shared_bytes) self->block = more.block;
  if (more.target > self->target || (more.target == self->target && more.target_suffix)) {
    self->target = more.target;
    self->target_suffix = more.target_suffix;
  }
}

#endif
