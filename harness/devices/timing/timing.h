/* Times work on a GPU. docs/timing.md gives the method. */
#ifndef HARNESS_DEVICES_TIMING_TIMING_H
#define HARNESS_DEVICES_TIMING_TIMING_H

#include "harness/devices/backends/device.h"

typedef enum {
  TIMING_COLD,  /* L2 flushed before each sample */
  TIMING_GRAPH, /* warm, replayed from a graph */
  TIMING_OFF,
} timing_mode;

typedef struct {
  timing_mode mode;
  double min_seconds; /* of sampling for each kernel; 0 picks the default */
  double max_seconds;
} timing_options;

typedef struct {
  /* Queues one execution on the device's stream. On false, it has set the device's failure. */
  bool (*enqueue)(void *data);
  void *data;
  double flops;
  double bytes;
} timing_work;

/* Holds what all measurements on one GPU share, the measured ceilings among them. */
typedef struct timing_session timing_session;

/* NULL and false leave the cause in the device's `failure`. */
timing_session *timing_open(device *gpu, const timing_options *options);
/* Fills in all of `timing` but the speed-up. */
bool timing_measure(timing_session *session, const timing_work *work, result_timing *timing);
/* For work that waits for the device. The stream is not held, so the time includes the host's. */
bool timing_measure_unheld(timing_session *session, const timing_work *work, result_timing *timing);
/* Runs the work once, with the stream held until all of it is queued. It must have run before. */
bool timing_run_held(timing_session *session, const timing_work *work);
void timing_close(timing_session *session);

#endif
