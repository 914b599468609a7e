#include "harness/history/gate/stats/study/made_up.h"

#include <math.h>

#include "harness/base/random.h"
#include "harness/history/gate/policy.h"
#include "harness/history/gate/stats/slowdown.h"

enum { MAX_CASES = 100, MAX_RUNS = 40 };

/* Where each kind of draw starts in a stream of random numbers, after those of the plain noise. */
enum { DRAW_CASE = 1000, DRAW_HOP = 2000, DRAW_HOST = 3000 };

typedef struct {
  run_time times[MAX_CASES][MAX_RUNS];
  timed_case cases[MAX_CASES];
} trial;

/* Half as much at 300 us as at 10 us, and from half to one and a half times that by the case. */
static double host_delay(uint64_t own, double log_us) {
  return log1p(0.35 * (0.5 + random_uniform(own, DRAW_CASE + 2)) / (1 + pow(exp(log_us) / 300, 2)));
}

static double draw_time(const made_up_setting *setting, uint64_t seed, int index, int run) {
  const uint64_t shared = random_bits(seed, 0);
  const uint64_t own = random_bits(seed, 1 + index);
  const double sigma = 0.007 * exp(setting->spread * random_normal(own, 0));
  const double log_us = M_LN10 * (1 + setting->decades * random_uniform(own, DRAW_CASE));
  double time = log_us + sigma * random_normal(own, 3 * run + 1);
  time += setting->run_noise * random_normal(shared, run);
  if (random_uniform(own, 3 * run + 2) < setting->outlier_share) {
    time += log1p(0.03 * pow(10, random_uniform(own, 3 * run + 3)));
  }
  if (random_uniform(own, DRAW_CASE + 1) < setting->hop_share &&
      random_uniform(own, DRAW_HOP + run) < 1.0 / 3) {
    time += log1p(0.2);
  }
  if (random_uniform(shared, DRAW_HOST + run) < setting->slow_hosts) {
    time += host_delay(own, log_us);
  }
  if (run == 2) time += log1p(setting->bad_run);
  if (run < setting->base_runs / 2) time += log1p(setting->step);
  return time;
}

/* The head is the `head_index`th that could follow the seed's base, with its first case shifted. */
static void run_trial(const made_up_setting *setting, uint64_t seed, int head_index, double shift,
                      trial *out) {
  for (int i = 0; i < setting->cases; i++) {
    for (int run = 0; run < setting->base_runs + setting->head_runs; run++) {
      const bool in_head = run >= setting->base_runs;
      const int drawn = in_head ? run + head_index * setting->head_runs : run;
      const double planted = i == 0 && in_head ? shift : 0;
      out->times[i][run] = (run_time){draw_time(setting, seed, i, drawn) + planted, run};
    }
    out->cases[i] = (timed_case){.base = out->times[i],
                                 .head = out->times[i] + setting->base_runs,
                                 .base_count = setting->base_runs,
                                 .head_count = setting->head_runs};
  }
  slowdown_summary summary;
  slowdown_judge(out->cases, setting->cases, &summary);
}

static bool passes_threshold(const timed_case *item) {
  return 100 * expm1(item->head_level - item->base_level) > POLICY_PERCENT;
}

static bool raises_alarm(const timed_case *item) { return item->changed && passes_threshold(item); }

made_up_rates made_up_measure(const made_up_setting *setting, int gates) {
  static trial current;
  const timed_case *first = &current.cases[0];
  made_up_rates rates = {0};
  for (int gate = 0; gate < gates; gate++) {
    bool alarm = false;
    bool doubt = false;
    run_trial(setting, random_bits(1, gate), 0, 0, &current);
    for (const timed_case *item = first; item < first + setting->cases; item++) {
      alarm |= raises_alarm(item);
      doubt |= item->doubt && passes_threshold(item);
    }
    rates.false_alarms += (double)alarm / gates;
    rates.doubts += (double)(doubt && !alarm) / gates;
    const double stated = slowdown_detectable_percent(&first->sensitivity, POLICY_PERCENT);
    run_trial(setting, random_bits(1, gate), 1, log1p(stated / 100), &current);
    rates.found_detectable += (double)raises_alarm(first) / gates;
    run_trial(setting, random_bits(2, gate), 0, log1p(setting->slowdown), &current);
    rates.found += (double)raises_alarm(first) / gates;
  }
  return rates;
}
