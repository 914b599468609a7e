#include "harness/devices/timing/stopping.h"

#include <math.h>

#include "harness/result/result.h"

enum { MIN_SAMPLES = 10, FEWEST_SAMPLES = 3, STEADY_ROUNDS = 2, ROUNDS_IN_MIN_TIME = 20 };

static const double default_min_seconds = 0.5;
static const double default_max_seconds = 15;
static const double max_noise = 0.005;
static const double max_drift = 0.01;
static const double max_warmup_seconds = 2;
static const double max_rest_seconds = 1;

stopping_rule stopping_rule_of(double min_seconds, double max_seconds) {
  if (max_seconds <= 0) max_seconds = fmax(default_max_seconds, 2 * min_seconds);
  if (min_seconds <= 0) min_seconds = fmin(default_min_seconds, max_seconds);
  return (stopping_rule){min_seconds, max_seconds};
}

/* Welford's update. */
void stopping_add(stopping_tally *tally, double value) {
  const double distance = value - tally->mean;
  tally->mean += distance / ++tally->count;
  tally->squares += distance * (value - tally->mean);
}

double stopping_noise(const stopping_tally *tally) {
  if (tally->count < 2 || tally->mean <= 0) return 0;
  return sqrt(tally->squares / (tally->count - 1)) / tally->mean;
}

bool stopping_done(const stopping_rule *rule, const stopping_tally *kept, int dropped,
                   double wall_seconds) {
  if (kept->count >= RESULT_MAX_SAMPLES) return true;
  if (wall_seconds >= rule->max_seconds) return kept->count + dropped >= FEWEST_SAMPLES;
  return kept->count >= MIN_SAMPLES && kept->count * kept->mean / 1e6 >= rule->min_seconds &&
         stopping_noise(kept) <= max_noise;
}

static bool close_to(double value, double last) { return fabs(value - last) <= max_drift * last; }

bool stopping_warm(const stopping_rule *rule, stopping_warmup *warmup, double microseconds,
                   double mhz, double wall_seconds) {
  if (wall_seconds >= fmin(max_warmup_seconds, rule->max_seconds / 2)) return true;
  stopping_add(&warmup->microseconds, microseconds);
  stopping_add(&warmup->mhz, mhz);
  if (wall_seconds - warmup->round_start < rule->min_seconds / ROUNDS_IN_MIN_TIME) return false;
  const bool steady = close_to(warmup->microseconds.mean, warmup->last_microseconds) &&
                      close_to(warmup->mhz.mean, warmup->last_mhz);
  *warmup = (stopping_warmup){.round_start = wall_seconds,
                              .last_microseconds = warmup->microseconds.mean,
                              .last_mhz = warmup->mhz.mean,
                              .steady_rounds = steady ? warmup->steady_rounds + 1 : 0};
  /* A rested card holds its boost clock steadily for a while, before its power cap takes hold. */
  return warmup->steady_rounds >= STEADY_ROUNDS && wall_seconds >= rule->min_seconds;
}

double stopping_rest_seconds(const stopping_rule *rule) {
  return fmin(rule->min_seconds / 2, max_rest_seconds);
}
