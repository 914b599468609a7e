/* What a device offers. Plans choose by these, never by "capability at least N". */
#ifndef HR_LIMITS_H
#define HR_LIMITS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { HR_MAX_GRID_X = INT32_MAX, HR_MAX_GRID_YZ = 65535 };

typedef struct {
  size_t size;
  char name[128]; /* the model, such as "NVIDIA H100 80GB HBM3" */
  int32_t cc;     /* 86 for 8.6 */
  int32_t multiprocessors;
  int32_t shared_per_block; /* bytes, with the opt-in */
  int32_t shared_per_multiprocessor;
  int32_t shared_reserved_per_block;
  int32_t shared_granularity;
  int32_t threads_per_block;
  int32_t threads_per_multiprocessor;
  int32_t blocks_per_multiprocessor;
  int32_t registers_per_multiprocessor;
  int64_t l2_bytes;
  int64_t memory_bytes;
  bool simulated;
  bool bf16_mma;
  bool cp_async;
  bool fp8_mma;
  bool tma;
  bool wgmma;
} hr_limits;

#endif
