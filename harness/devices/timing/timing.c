#include "harness/devices/timing/timing.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/devices/timing/ceilings.h"

/* The ceilings are measured, so a kernel can beat them, but not by this much. */
static const double impossible_share = 1.5;

struct timing_session {
  sampler source;
  series_method method;
  double peak_gbps;
  double peak_tflops;
};

timing_session *timing_open(device *gpu, const timing_options *options) {
  timing_session *session = calloc(1, sizeof *session);
  if (!session) {
    outcome_set(&gpu->failure, STATUS_UNCHECKED, FAULT_NONE, "out of host memory");
    return NULL;
  }
  const stopping_rule rule = stopping_rule_of(options->min_seconds, options->max_seconds);
  /* Every worker pays for the ceilings, and a product's noise seldom settles at the power limit. */
  const stopping_rule brief = {fmin(rule.min_seconds, 0.25), fmin(rule.max_seconds, 1)};
  session->method = (series_method){.mode = options->mode, .rule = rule};
  if (sampler_open(&session->source, gpu) &&
      ceiling_copy_gbps(&session->source, &brief, &session->peak_gbps) &&
      ceiling_gemm_tflops(&session->source, &brief, &session->peak_tflops)) {
    return session;
  }
  timing_close(session);
  return NULL;
}

/* The least time that the ceilings allow for this much work. */
static double floor_us(const timing_session *session, double flops, double bytes) {
  const double computing = session->peak_tflops > 0 ? flops / session->peak_tflops / 1e6 : 0;
  return fmax(computing, bytes / session->peak_gbps / 1e3);
}

static bool measure(timing_session *session, const series_method *method, const timing_work *work,
                    result_timing *timing) {
  device *gpu = session->source.gpu;
  if (!series_measure(&session->source, method, work, timing)) return false;
  if (timing->sample_count == 0) {
    outcome_set(&gpu->failure, STATUS_UNCHECKED, FAULT_NONE,
                "not timed: all %d samples were throttled, the last to %d MHz",
                timing->dropped_samples, timing->clock_mhz);
    monitor_append_slowdowns(timing->throttle_reasons, gpu->failure.reason,
                             sizeof gpu->failure.reason);
    TEXT_APPEND(gpu->failure.reason, "; --timing off only checks");
    return false;
  }
  /* What fits in L2 need not cross the memory bus while the clock runs. */
  const double least_us =
      floor_us(session, work->flops, work->bytes - (double)gpu->info.limits.l2_bytes);
  if (least_us > impossible_share * timing->median_us) {
    outcome_set(&gpu->failure, STATUS_WRONG, FAULT_NONE,
                "%.4g us is above the card's peak: at the measured %.4g TFLOP/s and %.4g GB/s it "
                "takes %.4g us. Is all of its work on the stream that it was given?",
                timing->median_us, session->peak_tflops, session->peak_gbps, least_us);
    *timing = (result_timing){0};
    return false;
  }
  timing->peak_gbps = session->peak_gbps;
  timing->peak_tflops = session->peak_tflops;
  if (session->peak_tflops > 0 && timing->median_us > 0) {
    timing->roofline_share = floor_us(session, work->flops, work->bytes) / timing->median_us;
  }
  return true;
}

bool timing_measure(timing_session *session, const timing_work *work, result_timing *timing) {
  return measure(session, &session->method, work, timing);
}

bool timing_measure_unheld(timing_session *session, const timing_work *work,
                           result_timing *timing) {
  series_method method = session->method;
  method.unblocked = true;
  return measure(session, &method, work, timing);
}

bool timing_run_held(timing_session *session, const timing_work *work) {
  sampler_job job = {.work = work, .replays = 1, .blocked = true};
  sample unused;
  return sampler_take(&session->source, &job, &unused);
}

void timing_close(timing_session *session) {
  if (!session) return;
  sampler_close(&session->source);
  free(session);
}
