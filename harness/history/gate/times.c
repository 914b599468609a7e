#include "harness/history/gate/times.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/stats.h"

static int runs_of_last_commit(const run_set *base, const run_time *times, int count) {
  const char *commit = base->runs[times[count - 1].run]->about.commit;
  for (int i = count - 1; i >= 0; i--) {
    if (!store_same_text(commit, base->runs[times[i].run]->about.commit)) return count - 1 - i;
  }
  return 0;
}

static void gather_times(const gate_outcome *outcome, const pairing *paired, bool interleaved,
                         run_time *times, timed_case *item) {
  for (int i = 0; i < paired->pair_count; i++) {
    const series_pair *pair = &paired->pairs[i];
    if (!pair->base.first_time) continue;
    item->base = times;
    times += item->base_count = pairing_times(paired, &pair->base, times);
    item->head = times;
    times += item->head_count = pairing_times(paired, &pair->head, times);
    item->newest_count = runs_of_last_commit(&outcome->sides.base, item->base, item->base_count);
    item->sample_noise = pair->sample_noise;
    item->interleaved = interleaved;
    item++;
  }
}

/* The result is read only if a rule may need its name. */
static bool find_threshold(const gate_outcome *outcome, store_address address, double *percent,
                           diagnostic *error) {
  const gate_policy *policy = &outcome->policy;
  bool has_rule = false;
  for (int i = 0; i < policy->rule_count; i++) {
    has_rule |= !policy->rules[i].accepts && policy->rules[i].metric == METRIC_TIME;
  }
  result row;
  if (has_rule && !store_read_result(outcome->sides.db, address, &row, error)) return false;
  *percent = policy_threshold(policy, METRIC_TIME, has_rule ? &row : NULL);
  return true;
}

static bool keep_verdicts(gate_outcome *outcome, const pairing *paired, const timed_case *item,
                          diagnostic *error) {
  gate_timed *out = outcome->timed;
  for (int i = 0; i < paired->pair_count; i++) {
    const series_pair *pair = &paired->pairs[i];
    if (!pair->base.first_time) continue;
    double threshold = 0;
    if (!find_threshold(outcome, pair->base.address, &threshold, error)) return false;
    *out++ = (gate_timed){
        .pair = i,
        .address = pair->head.address,
        .base = exp(item->base_level),
        .head = exp(item->head_level),
        .noise_percent = 100 * item->sensitivity.noise,
        .detectable_percent = slowdown_detectable_percent(&item->sensitivity, threshold),
        .doubt = item->doubt,
        .hops = item->sensitivity.hops,
        .changed = item->changed,
        .suspect = item->suspect};
    item++;
  }
  return true;
}

static bool sum_up(gate_outcome *outcome, const slowdown_summary *summary, diagnostic *error) {
  double *detectable = calloc(outcome->timed_count, sizeof *detectable);
  if (!detectable) return out_of_memory(error);
  for (int i = 0; i < outcome->timed_count; i++) {
    detectable[i] = outcome->timed[i].detectable_percent;
  }
  outcome->detectable_percent = stats_median(detectable, outcome->timed_count);
  outcome->noise_percent = 100 * summary->typical_noise;
  outcome->noise_assumed = summary->noise_assumed;
  free(detectable);
  return true;
}

bool times_judge(gate_outcome *outcome, const pairing *paired, bool interleaved,
                 diagnostic *error) {
  const int count = outcome->timed_count;
  run_time *times = calloc(paired->time_count, sizeof *times);
  timed_case *cases = calloc(count, sizeof *cases);
  outcome->timed = calloc(count, sizeof *outcome->timed);
  slowdown_summary summary = {0};
  bool ok = times && cases && outcome->timed;
  if (ok) gather_times(outcome, paired, interleaved, times, cases);
  ok = ((ok && slowdown_judge(cases, count, &summary)) || out_of_memory(error)) &&
       keep_verdicts(outcome, paired, cases, error) && sum_up(outcome, &summary, error);
  free(times);
  free(cases);
  if (ok) return true;
  free(outcome->timed);
  outcome->timed = NULL;
  return false;
}
