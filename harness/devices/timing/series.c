#include "harness/devices/timing/series.h"

#include <unistd.h>

#include "harness/base/clock.h"
#include "harness/base/stats.h"
#include "harness/base/text.h"

static bool rest_and_warm_up(sampler *source, const stopping_rule *rule, sampler_job *job) {
  usleep((useconds_t)(1e6 * stopping_rest_seconds(rule)));
  const double start = clock_seconds();
  stopping_warmup warmup = {0};
  sample taken;
  do {
    if (!sampler_take(source, job, &taken)) return false;
  } while (
      !stopping_warm(rule, &warmup, taken.microseconds, taken.clock.mhz, clock_seconds() - start));
  return true;
}

static bool collect(sampler *source, const series_method *method, sampler_job *job,
                    result_timing *timing) {
  static const struct timespec recovery = {.tv_nsec = 20000000};
  const double start = clock_seconds();
  double times[RESULT_MAX_SAMPLES], clocks[RESULT_MAX_SAMPLES];
  stopping_tally kept = {0};
  sample taken;
  do {
    if (!sampler_take(source, job, &taken)) return false;
    timing->throttle_reasons |= taken.clock.throttle_reasons;
    if (!method->keep_throttled && (taken.clock.throttle_reasons & MONITOR_SLOWDOWNS)) {
      timing->dropped_samples++;
      nanosleep(&recovery, NULL);
    } else {
      clocks[kept.count] = taken.clock.mhz;
      times[kept.count] = timing->samples_us[kept.count] = (float)taken.microseconds;
      stopping_add(&kept, taken.microseconds);
    }
  } while (!stopping_done(&method->rule, &kept, timing->dropped_samples, clock_seconds() - start));
  timing->sample_count = kept.count;
  timing->noise = stopping_noise(&kept);
  timing->median_us = kept.count ? stats_median(times, kept.count) : 0;
  timing->clock_mhz = kept.count ? (int32_t)stats_median(clocks, kept.count) : taken.clock.mhz;
  return true;
}

bool series_measure(sampler *source, const series_method *method, const timing_work *work,
                    result_timing *timing) {
  *timing = (result_timing){0};
  TEXT_SET(timing->mode, "%s", method->mode == TIMING_GRAPH ? "graph" : "cold");
  sampler_job job;
  bool ok = sampler_prepare(source, work, method->mode, &job);
  job.blocked = !method->unblocked;
  ok = ok && rest_and_warm_up(source, &method->rule, &job) && collect(source, method, &job, timing);
  sampler_finish(source, &job);
  return ok;
}
