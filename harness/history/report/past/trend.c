#include "harness/history/report/past/trend.h"

#include <math.h>

#include "harness/base/stats.h"

enum { NOISE_SAMPLE = 2000 };

void trend_gather(const report_past *past, int64_t series_id, bool with_failures, trend *out) {
  const past_series *series = &past->series[series_id];
  out->count = out->before_head = 0;
  for (int at = series->oldest; at; at = past->results[at - 1].next) {
    const past_result *item = &past->results[at - 1];
    if (isnan(item->value) && !with_failures) continue;
    out->runs[out->count] = item->run;
    out->addresses[out->count] =
        (store_address){past->line.runs[item->run]->about.id, item->position, series_id};
    out->values[out->count++] = series->timed ? exp(item->value) : item->value;
    out->before_head += item->run < past->line.first_current;
  }
}

static void take_logs(const trend *self, run_time *times) {
  for (int i = 0; i < self->before_head; i++)
    times[i] = (run_time){log(self->values[i]), self->runs[i]};
}

double trend_typical_noise(const report_past *past) {
  double noises[NOISE_SAMPLE];
  int count = 0;
  trend item;
  run_time times[STEPS_MAX_RUNS];
  for (int64_t id = 0; id < past->series_count && count < NOISE_SAMPLE; id++) {
    if (!past->series[id].timed) continue;
    trend_gather(past, id, false, &item);
    take_logs(&item, times);
    if (item.before_head >= 2) noises[count++] = steps_rough_noise(times, item.before_head);
  }
  return count ? stats_median(noises, count) : 0;
}

void trend_find_steps_in_times(trend *self, double typical_noise) {
  const int count = self->before_head;
  run_time times[STEPS_MAX_RUNS];
  self->noise = 0;
  self->stretch_count = 0;
  if (!count) return;
  take_logs(self, times);
  self->noise = steps_blend_noise(steps_rough_noise(times, count), count - 1, typical_noise);
  self->stretch_count = steps_find(times, count, self->noise, self->starts);
  for (int i = 0; i < self->stretch_count; i++) {
    const int start = self->starts[i];
    self->levels[i] = exp(steps_median(times + start, self->starts[i + 1] - start));
  }
}

void trend_find_exact_steps(trend *self) {
  self->noise = 0;
  self->stretch_count = 0;
  for (int i = 0; i < self->before_head; i++) {
    if (i && self->values[i] == self->values[i - 1]) continue;
    self->starts[self->stretch_count] = i;
    self->levels[self->stretch_count++] = self->values[i];
  }
  self->starts[self->stretch_count] = self->before_head;
}

bool trend_is_step(const trend *self, int stretch, bool timed) {
  return !timed || fabs(log(self->levels[stretch] / self->levels[stretch - 1])) >
                       log1p(POLICY_PERCENT / 100.0);
}
