/* The timing method as a shared library, for a program that times work of its own with the very
 * code that times ours. A process times on one GPU, until it ends. */
#ifndef HARNESS_DEVICES_TIMING_BRIDGE_H
#define HARNESS_DEVICES_TIMING_BRIDGE_H

#include <stdbool.h>
#include <stdint.h>

/* What it points to lasts until the next measurement. */
typedef struct {
  const char *status, *fault, *reason;
  const float *samples_us;
  int64_t sample_count;
  double median_us, noise, roofline_share, peak_tflops, peak_gbps;
  int64_t clock_mhz, dropped_samples;
  uint64_t throttle_reasons;
} bridge_result;

/* Queues one execution on the stream. */
typedef bool bridge_enqueue(void);

/* Returns NULL, or why it failed. `stream` belongs to the card's primary context. */
const char *bridge_open(int ordinal, double min_seconds, double max_seconds, void **stream);
/* `synchronizes` says that `enqueue` waits for the device. */
void bridge_measure(bridge_enqueue *enqueue, double flops, double bytes, bool synchronizes,
                    bridge_result *answer);

#endif
