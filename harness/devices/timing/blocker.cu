// Holds a stream until the host sets a flag, so that work queued behind it starts back to back.
// It gives up after about a second, in case the host is waiting for the device in turn.
#include "harness/devices/timing/blocker.h"

extern "C" __global__ void timing_blocker(volatile blocker_flags *flags) {
#pragma unroll 1
  for (uint32_t i = 0; i < 16384; i++) {
    if (flags->open) return;
    __nanosleep(65536);
  }
  flags->gave_up = 1;
}
