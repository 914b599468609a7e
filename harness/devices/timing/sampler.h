/* Takes one sample: the device's time for some work, with launch overhead kept out. */
#ifndef HARNESS_DEVICES_TIMING_SAMPLER_H
#define HARNESS_DEVICES_TIMING_SAMPLER_H

#include "harness/devices/backends/gpu_call.h"
#include "harness/devices/backends/monitor.h"
#include "harness/devices/timing/blocker.h"
#include "harness/devices/timing/timing.h"

typedef struct {
  device *gpu;
  nvmlDevice_t card; /* NULL without NVML */
  CUevent start, stop;
  volatile blocker_flags *flags;
  hr_address flush_buffer; /* zeros, twice the L2's size */
  hr_launch flush, blocker;
} sampler;

/* A piece of work that is ready to be sampled. */
typedef struct {
  const timing_work *work;
  CUgraphExec graph; /* NULL in cold mode */
  int replays;       /* of the graph in one sample */
  bool blocked;
} sampler_job;

typedef struct {
  double microseconds; /* for one execution */
  monitor_clock clock;
} sample;

/* Each `open` or `prepare` needs its `close` or `finish`, even where it failed. */
bool sampler_open(sampler *self, device *gpu);
void sampler_close(sampler *self);

bool sampler_prepare(sampler *self, const timing_work *work, timing_mode mode, sampler_job *job);
bool sampler_take(sampler *self, sampler_job *job, sample *taken);
void sampler_finish(sampler *self, sampler_job *job);

#endif
