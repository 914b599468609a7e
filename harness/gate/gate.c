#include "harness/gate/gate.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/stats.h"
#include "harness/base/text.h"
#include "harness/gate/causes.h"
#include "harness/gate/gaps.h"
#include "harness/gate/notes.h"
#include "harness/gate/pairing.h"

double gate_change_percent(const gate_change *change) {
  return change->head == change->base ? 0 : 100 * (change->head - change->base) / change->base;
}

/* The same size for a change and for its undoing. */
static double size_percent(const gate_change *change) {
  if (isnan(change->head)) return INFINITY;
  const double smaller = fmin(change->base, change->head);
  return change->head == change->base ? 0 : 100 * fabs(change->head - change->base) / smaller;
}

static bool is_below_threshold(const gate_policy *policy, const gate_change *change,
                               const result *row) {
  return change->metric <= METRIC_TIME &&
         size_percent(change) <= policy_threshold(policy, change->metric, row);
}

/* The result is read only if a rule may need its name. */
static bool add_change(gate_outcome *outcome, const series_pair *pair, gate_change change,
                       diagnostic *error) {
  gate_policy *policy = &outcome->policy;
  change.pair = pair->index;
  change.base_address = pair->base.address;
  change.address = pair->head.address.run_id ? pair->head.address : pair->base.address;
  if (is_below_threshold(policy, &change, NULL)) return true;
  if (policy->rule_count) {
    result row;
    const store_address named = pair->base.address.run_id ? pair->base.address : change.address;
    if (!store_read_result(outcome->sides.db, named, &row, error)) return false;
    if (is_below_threshold(policy, &change, &row)) return true;
    if (change.role == ROLE_FINDING || isnan(change.head)) {
      const int metric = isnan(change.head) ? METRIC_COVERAGE : change.metric;
      change.accepted_by = policy_accept(policy, metric, &row, size_percent(&change));
      if (change.accepted_by) change.role = ROLE_ACCEPTED;
    }
  }
  gate_change *added = ARRAY_PUSH(outcome->changes, outcome->change_count);
  if (!added) return out_of_memory(error);
  *added = change;
  outcome->role_counts[change.role]++;
  return true;
}

static bool compare_status(gate_outcome *outcome, const series_pair *pair, bool head_is_complete,
                           diagnostic *error) {
  const bool in_base = pair->base.address.run_id;
  const bool in_head = pair->head.address.run_id;
  const bool passed = in_base && pair->base.status == STATUS_PASS;
  const bool failed = in_base && result_is_finding(pair->base.status);
  gate_change change = {.role = ROLE_FINDING, .metric = METRIC_STATUS};
  if (in_head && result_is_finding(pair->head.status)) {
    if (failed) return true;
  } else if (in_head && pair->head.status == STATUS_PASS) {
    if (passed || !in_base) return true;
    change.role = ROLE_IMPROVEMENT;
  } else if (in_head && pair->head.status == STATUS_UNCHECKED) {
    change.role = ROLE_UNCHECKED;
  } else {
    if (!passed || pair->duty == DUTY_NONE) return true;
    const bool not_tried = !in_head && (pair->duty == DUTY_UNCHECKED || !head_is_complete);
    if (not_tried) change.role = ROLE_UNCHECKED;
    change.metric = METRIC_COVERAGE;
  }
  return add_change(outcome, pair, change, error);
}

static bool compare_figures(gate_outcome *outcome, const pairing *paired, diagnostic *error) {
  for (int i = 0; i < paired->change_count; i++) {
    const figure_change *figure = &paired->changes[i];
    gate_change change = {.role = figure->head > figure->base ? ROLE_FINDING : ROLE_IMPROVEMENT,
                          .metric = figure->figure,
                          .base = (double)figure->base,
                          .head = (double)figure->head};
    if (figure->head < 0) {
      change.role = ROLE_UNCHECKED;
      change.head = NAN;
    }
    if (!add_change(outcome, &paired->pairs[figure->pair], change, error)) return false;
  }
  for (const series_pair *pair = paired->pairs; pair < paired->pairs + paired->pair_count; pair++) {
    const gate_change untimed = {ROLE_UNCHECKED, METRIC_TIME, .base = NAN, .head = NAN};
    if (!pair->lacks_time || pair->base.first_time) continue;
    if (!add_change(outcome, pair, untimed, error)) return false;
  }
  return true;
}

static int runs_of_last_commit(const run_set *base, const run_time *times, int count) {
  const char *commit = base->runs[times[count - 1].run]->about.commit;
  for (int i = count - 1; i >= 0; i--) {
    if (!store_same_text(commit, base->runs[times[i].run]->about.commit)) return count - 1 - i;
  }
  return 0;
}

static void gather_times(const gate_outcome *outcome, const pairing *paired, run_time *times,
                         timed_case *item) {
  for (int i = 0; i < paired->pair_count; i++) {
    const series_pair *pair = &paired->pairs[i];
    if (!pair->base.first_time) continue;
    item->base = times;
    times += item->base_count = pairing_times(paired, &pair->base, times);
    item->head = times;
    times += item->head_count = pairing_times(paired, &pair->head, times);
    item->newest_count = runs_of_last_commit(&outcome->sides.base, item->base, item->base_count);
    item->sample_noise = pair->sample_noise;
    item++;
  }
}

static bool add_time_changes(gate_outcome *outcome, const pairing *paired, const timed_case *item,
                             double *visible, diagnostic *error) {
  for (int i = 0; i < paired->pair_count; i++) {
    if (!paired->pairs[i].base.first_time) continue;
    gate_change change = {.role = ROLE_SUSPECT,
                          .metric = METRIC_TIME,
                          .base = exp(item->base_level),
                          .head = exp(item->head_level)};
    if (item->changed) change.role = change.head > change.base ? ROLE_FINDING : ROLE_IMPROVEMENT;
    if ((item->changed || item->suspect) &&
        !add_change(outcome, &paired->pairs[i], change, error)) {
      return false;
    }
    *visible++ = item++->visible;
  }
  return true;
}

static bool compare_times(gate_outcome *outcome, const pairing *paired, diagnostic *error) {
  const int count = outcome->timed_count;
  if (!count) return true;
  run_time *times = calloc(paired->time_count, sizeof *times);
  timed_case *cases = calloc(count, sizeof *cases);
  double *visible = calloc(count, sizeof *visible);
  slowdown_summary summary = {0};
  bool ok = times && cases && visible;
  if (ok) gather_times(outcome, paired, times, cases);
  ok = ((ok && slowdown_judge(cases, count, &summary)) || out_of_memory(error)) &&
       add_time_changes(outcome, paired, cases, visible, error);
  if (ok) {
    outcome->noise_percent = 100 * summary.typical_noise;
    outcome->detectable_percent = fmax(100 * expm1(stats_median(visible, count)),
                                       policy_threshold(&outcome->policy, METRIC_TIME, NULL));
    notes_on_timing(outcome, summary.noise_assumed);
  }
  free(times);
  free(cases);
  free(visible);
  return ok;
}

static int gravest_first(const void *a, const void *b) {
  static const int ranks[METRIC_COUNT] = {
      [METRIC_STATUS] = 3, [METRIC_COVERAGE] = 2, [METRIC_TIME] = 1};
  const gate_change *left = a;
  const gate_change *right = b;
  if (left->role != right->role) return (int)left->role - (int)right->role;
  if (ranks[left->metric] != ranks[right->metric])
    return ranks[right->metric] - ranks[left->metric];
  const double sizes[] = {size_percent(left), size_percent(right)};
  if (sizes[0] != sizes[1]) return sizes[0] < sizes[1] ? 1 : -1;
  if (left->address.series_id == right->address.series_id) return left->metric - right->metric;
  return left->address.series_id < right->address.series_id ? -1 : 1;
}

/* With no finding, whether all was checked. */
static bool is_pass(const gate_outcome *outcome, const pairing *paired, diagnostic *why) {
  int lacking = 0;
  for (int i = 0; i < outcome->change_count; i++) {
    lacking += outcome->changes[i].role == ROLE_UNCHECKED && isnan(outcome->changes[i].head);
  }
  if (lacking) {
    return no_verdict(why, "the head lacks times, counters or resources that the base has");
  }
  if (outcome->role_counts[ROLE_UNCHECKED]) return no_verdict(why, "some cases are unchecked");
  for (int i = 0; !outcome->timed_count && i < paired->pair_count; i++) {
    const series_pair *pair = &paired->pairs[i];
    if (!pair->head.first_time || pair->lacks_time || !pair->base.address.run_id ||
        pair->base.status != STATUS_PASS) {
      continue;
    }
    return no_verdict(why, "nothing to compare the head's times with: the base has none");
  }
  return outcome->compared_count > 0 ||
         no_verdict(why, "nothing to compare: no shared case passes on either side");
}

static bool compare(const gate_request *request, gate_outcome *outcome, const pairing *paired,
                    diagnostic *error) {
  int shared = 0;
  for (int i = 0; i < paired->pair_count; i++) {
    const series_pair *pair = &paired->pairs[i];
    const bool in_both = pair->base.address.run_id && pair->head.address.run_id;
    shared += in_both;
    outcome->compared_count +=
        in_both && (pair->base.status == STATUS_PASS || pair->head.status == STATUS_PASS);
    outcome->timed_count += pair->base.first_time != 0;
  }
  diagnostic gap = {0};
  const bool is_complete = gaps_head_is_complete(&outcome->sides, &gap);
  const bool is_sound = is_complete && gaps_sides_are_sound(request, outcome, paired, &gap);
  if (!is_sound) notes_on_gap(outcome, gap.text);
  notes_on_runs(outcome, paired);
  if (!shared) {
    return no_verdict(error, "nothing to compare: the two sides share no case on a like device");
  }
  for (int i = 0; i < paired->pair_count; i++) {
    if (!compare_status(outcome, &paired->pairs[i], is_complete, error)) return false;
  }
  if (!compare_figures(outcome, paired, error) || !compare_times(outcome, paired, error)) {
    return false;
  }
  notes_on_policy(outcome);
  if (outcome->role_counts[ROLE_FINDING]) return true;
  return is_sound ? is_pass(outcome, paired, error) : no_verdict(error, "%s", gap.text);
}

bool gate_run(const gate_request *request, gate_outcome *outcome, diagnostic *error) {
  *outcome = (gate_outcome){0};
  const sides_request named = {request->db_path, request->base, request->head,
                               request->default_branch};
  pairing paired = {0};
  diagnostic why = {0};
  bool ok = policy_read(request->policy_path, &outcome->policy, &why) &&
            sides_open(&named, &outcome->sides, &why) &&
            pairing_read(&outcome->sides, &paired, &why) &&
            compare(request, outcome, &paired, &why);
  if (outcome->change_count) {
    qsort(outcome->changes, outcome->change_count, sizeof *outcome->changes, gravest_first);
  }
  ok = ok && causes_find(outcome, &paired, &why);
  pairing_free(&paired);
  outcome->verdict = outcome->role_counts[ROLE_FINDING] ? GATE_REGRESSION : GATE_PASS;
  if (ok) return true;
  outcome->verdict = GATE_INCONCLUSIVE;
  TEXT_SET(outcome->reason, "%s", why.text);
  if (why.code == EXIT_BAD_INPUT) *error = why;
  return why.code != EXIT_BAD_INPUT;
}

void gate_free(gate_outcome *outcome) {
  causes_free(outcome);
  free(outcome->changes);
  sides_close(&outcome->sides);
  policy_free(&outcome->policy);
}
