/* What the host and the blocking kernel share, in mapped host memory. */
#ifndef HARNESS_DEVICES_TIMING_BLOCKER_H
#define HARNESS_DEVICES_TIMING_BLOCKER_H

#include <stdint.h>

typedef struct {
  uint32_t open;
  uint32_t gave_up;
} blocker_flags;

#endif
