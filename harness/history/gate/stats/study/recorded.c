#include "harness/history/gate/stats/study/recorded.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/random.h"
#include "harness/base/stats.h"
#include "harness/history/gate/policy.h"
#include "harness/history/gate/stats/slowdown.h"

const double recorded_slowdowns[RECORDED_SIZES] = {0.05, 0.1, 0.25};

enum { LATER_RUNS = 10, EVERY_CASE = -1 };

typedef struct {
  const recorded_history *history;
  int base_runs;
  int head_runs;
  run_time *times;
  timed_case *cases;
  slowdown_summary summary;
  double *scratch; /* a value for each case */
  double *noises;  /* these two have a value for each window */
  double *detectables;
  bool out_of_memory;
} window;

static const double *times_of(const recorded_history *history, int index) {
  return history->log_times + (size_t)index * history->run_count;
}

/* Gates the runs from `first`, with the head of case `slowed` made slower by `slowdown`. */
static void judge(window *self, int first, int slowed, double slowdown) {
  const int size = self->base_runs + self->head_runs;
  for (int i = 0; i < self->history->case_count; i++) {
    run_time *times = self->times + (size_t)i * size;
    for (int run = 0; run < size; run++) {
      const bool is_slowed = (slowed == i || slowed == EVERY_CASE) && run >= self->base_runs;
      const double planted = is_slowed ? log1p(slowdown) : 0;
      times[run] = (run_time){times_of(self->history, i)[first + run] + planted, run};
    }
    self->cases[i] = (timed_case){.base = times,
                                  .head = times + self->base_runs,
                                  .base_count = self->base_runs,
                                  .head_count = self->head_runs,
                                  .newest_count = self->base_runs > 1};
  }
  self->out_of_memory |= !slowdown_judge(self->cases, self->history->case_count, &self->summary);
}

static bool passes_threshold(const timed_case *item) {
  return 100 * expm1(item->head_level - item->base_level) > POLICY_PERCENT;
}

/* With no later run to show it, a finding does not count as lasting. */
static bool lasts(const window *self, int first, int index) {
  const int end = first + self->base_runs + self->head_runs;
  const int count = (int)fmin(LATER_RUNS, self->history->run_count - end);
  if (!count) return false;
  double later[LATER_RUNS];
  memcpy(later, times_of(self->history, index) + end, count * sizeof *later);
  const timed_case *item = &self->cases[index];
  return stats_median(later, count) > (item->base_level + item->head_level) / 2;
}

static void count_window(window *self, int first, recorded_rates *rates) {
  judge(self, first, EVERY_CASE, 0);
  bool alarm = false;
  bool doubt = false;
  bool alarm_lasts = false;
  bool doubt_lasts = false;
  for (int i = 0; i < self->history->case_count; i++) {
    const timed_case *item = &self->cases[i];
    self->scratch[i] = slowdown_detectable_percent(&item->sensitivity, POLICY_PERCENT);
    if (!passes_threshold(item)) continue;
    alarm |= item->changed;
    alarm_lasts |= item->changed && lasts(self, first, i);
    doubt |= item->doubt != DOUBT_NONE;
    doubt_lasts |= item->doubt != DOUBT_NONE && lasts(self, first, i);
  }
  rates->alarms += alarm;
  rates->transient_alarms += alarm && !alarm_lasts;
  rates->doubts += doubt && !alarm;
  rates->transient_doubts += doubt && !alarm && !doubt_lasts;
  self->noises[first] = 100 * self->summary.typical_noise;
  self->detectables[first] = stats_median(self->scratch, self->history->case_count);
}

static bool passes_all_slower(window *self, int first) {
  judge(self, first, EVERY_CASE, 0.2);
  for (const timed_case *item = self->cases; item < self->cases + self->history->case_count;
       item++) {
    if ((item->changed || item->doubt) && passes_threshold(item)) return false;
  }
  return true;
}

static bool is_found(window *self, int first, int index, double slowdown) {
  judge(self, first, index, slowdown);
  return self->cases[index].changed && passes_threshold(&self->cases[index]);
}

static void plant_slowdowns(window *self, int plantings, recorded_rates *rates) {
  int hopping = 0;
  int found_hopping = 0;
  for (int i = 0; i < plantings; i++) {
    const int first = (int)random_below(1, i, rates->windows);
    const int index = (int)random_below(2, i, self->history->case_count);
    for (int size = 0; size < RECORDED_SIZES; size++) {
      rates->found[size] +=
          is_found(self, first, index, recorded_slowdowns[size]) / (double)plantings;
    }
    judge(self, first, EVERY_CASE, 0);
    const slowdown_sensitivity stated = self->cases[index].sensitivity;
    const bool found =
        is_found(self, first, index, slowdown_detectable_percent(&stated, POLICY_PERCENT) / 100);
    rates->found_detectable += found / (double)plantings;
    hopping += stated.hops;
    found_hopping += stated.hops && found;
  }
  rates->found_if_hopping = hopping ? (double)found_hopping / hopping : NAN;
  rates->hopping_share = plantings ? (double)hopping / plantings : 0;
}

bool recorded_measure(const recorded_history *history, int base_runs, int head_runs, int plantings,
                      recorded_rates *rates) {
  const size_t count = history->case_count;
  *rates = (recorded_rates){.windows = history->run_count - base_runs - head_runs + 1};
  window self = {.history = history,
                 .base_runs = base_runs,
                 .head_runs = head_runs,
                 .times = calloc(count * (base_runs + head_runs), sizeof(run_time)),
                 .cases = calloc(count, sizeof(timed_case)),
                 .scratch = calloc(count, sizeof(double)),
                 .noises = calloc(rates->windows, sizeof(double)),
                 .detectables = calloc(rates->windows, sizeof(double))};
  const bool ok = self.times && self.cases && self.scratch && self.noises && self.detectables;
  if (ok) {
    for (int first = 0; first < rates->windows; first++) {
      count_window(&self, first, rates);
      rates->passes_all_slower += passes_all_slower(&self, first);
    }
    rates->noise_percent = stats_median(self.noises, rates->windows);
    rates->detectable_percent = stats_median(self.detectables, rates->windows);
    plant_slowdowns(&self, plantings, rates);
  }
  free(self.times);
  free(self.cases);
  free(self.scratch);
  free(self.noises);
  free(self.detectables);
  return ok && !self.out_of_memory;
}
