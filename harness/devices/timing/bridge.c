#include "harness/devices/timing/bridge.h"

#include "harness/base/text.h"
#include "harness/devices/backends/catalog.h"
#include "harness/devices/backends/gpu.h"
#include "harness/devices/timing/timing.h"

static device *gpu;
static timing_session *session;

const char *bridge_open(int ordinal, double min_seconds, double max_seconds, void **stream) {
  static device_list list;
  static diagnostic error;
  char name[32];
  TEXT_SET(name, "gpu:%d", ordinal);
  if (!catalog_resolve(name, (const int[]){0}, &list, &error, &error)) return error.text;
  gpu = gpu_open(&list.items[0], &error);
  if (!gpu) return error.text;
  *stream = gpu->stream;
  session = timing_open(gpu, &(timing_options){TIMING_COLD, min_seconds, max_seconds});
  return session ? NULL : gpu->failure.reason;
}

static bool call_back(void *data) {
  if ((*(bridge_enqueue **)data)()) return true;
  outcome_set(&gpu->failure, STATUS_FAULT, FAULT_CRASH, "the call failed while it was timed");
  return false;
}

void bridge_measure(bridge_enqueue *enqueue, double flops, double bytes, bool synchronizes,
                    bridge_result *answer) {
  static result_timing timing;
  gpu->failure = (result_outcome){0};
  const timing_work work = {call_back, &enqueue, flops, bytes};
  (synchronizes ? timing_measure_unheld : timing_measure)(session, &work, &timing);
  *answer = (bridge_result){.status = result_status_names[gpu->failure.status],
                            .fault = result_fault_names[gpu->failure.fault],
                            .reason = gpu->failure.reason,
                            .samples_us = timing.samples_us,
                            .sample_count = timing.sample_count,
                            .median_us = timing.median_us,
                            .noise = timing.noise,
                            .roofline_share = timing.roofline_share,
                            .peak_tflops = timing.peak_tflops,
                            .peak_gbps = timing.peak_gbps,
                            .clock_mhz = timing.clock_mhz,
                            .dropped_samples = timing.dropped_samples,
                            .throttle_reasons = timing.throttle_reasons};
}
