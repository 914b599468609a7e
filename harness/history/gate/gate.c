#include "harness/history/gate/gate.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/text.h"
#include "harness/history/gate/causes.h"
#include "harness/history/gate/gaps.h"
#include "harness/history/gate/output/notes.h"
#include "harness/history/gate/pairing.h"
#include "harness/history/gate/times.h"

double gate_change_percent(const gate_change *change) {
  return change->head == change->base ? 0 : 100 * (change->head - change->base) / change->base;
}

slowdown_doubt gate_change_doubt(const gate_change *change) {
  return change->timed ? change->timed->doubt : DOUBT_NONE;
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
    const bool is_lacking = isnan(change.head) || change.metric == METRIC_COVERAGE;
    if (change.role == ROLE_FINDING || is_lacking || gate_change_doubt(&change)) {
      const int metric = is_lacking ? METRIC_COVERAGE : change.metric;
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
  } else if (in_head && (pair->head.status == STATUS_UNCHECKED ||
                         (pair->head.status == STATUS_PLANNED && (!passed || !pair->duty)))) {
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

static change_role role_of(const gate_timed *timed) {
  if (timed->changed) return timed->head > timed->base ? ROLE_FINDING : ROLE_IMPROVEMENT;
  return timed->doubt ? ROLE_UNCHECKED : ROLE_SUSPECT;
}

static bool compare_times(const gate_request *request, gate_outcome *outcome, const pairing *paired,
                          diagnostic *error) {
  if (!outcome->timed_count) return true;
  if (!times_judge(outcome, paired, request->interleaved, error)) return false;
  for (int i = 0; i < outcome->timed_count; i++) {
    const gate_timed *timed = &outcome->timed[i];
    if (!timed->changed && !timed->doubt && !timed->suspect) continue;
    const gate_change change = {role_of(timed), METRIC_TIME, .base = timed->base,
                                .head = timed->head, .timed = timed};
    if (!add_change(outcome, &paired->pairs[timed->pair], change, error)) return false;
  }
  return notes_on_timing(outcome, error);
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

static const char *const doubt_reasons[] = {
    [DOUBT_HOST] =
        "the short cases are slower together and the long ones are not, which a slower host would "
        "explain; `headroom compare` tells a host from a change",
    [DOUBT_WIDESPREAD] =
        "too many cases are slower for chance, though each is within its noise; repeat the runs",
    [DOUBT_SPLIT_HEAD] =
        "the head's runs disagree: the newest is far slower in most cases, and the earlier ones "
        "may be of other code; repeat the runs under a new label, and name it with --head",
    [DOUBT_SPLIT_BASE] =
        "the base's newest run is far from its older ones in most cases, and the head is far "
        "slower than one of the two; run the base again, or name one with --base"};

/* With no finding, whether all was checked. */
static bool is_pass(const gate_outcome *outcome, const pairing *paired, diagnostic *why) {
  int lacking = 0;
  for (int i = 0; i < outcome->change_count; i++) {
    lacking += outcome->changes[i].role == ROLE_UNCHECKED && isnan(outcome->changes[i].head);
  }
  if (lacking) {
    return no_verdict(why, "the head lacks times, counters or resources that the base has");
  }
  for (int i = 0; i < outcome->change_count; i++) {
    const gate_change *change = &outcome->changes[i];
    if (change->role != ROLE_UNCHECKED || !gate_change_doubt(change)) continue;
    return no_verdict(why, "%s", doubt_reasons[gate_change_doubt(change)]);
  }
  if (outcome->role_counts[ROLE_UNCHECKED] && outcome->sides.missed.count) {
    return no_verdict(why,
                      "the head lacks a run that the base's commit has (%s); run it, or name the "
                      "head with --head",
                      outcome->sides.left_out);
  }
  if (outcome->role_counts[ROLE_UNCHECKED]) return no_verdict(why, "some cases are unchecked");
  for (int i = 0; i < paired->pair_count; i++) {
    const series_pair *pair = &paired->pairs[i];
    if (!pair->head.first_time || pair->base.first_time || pair->lacks_time ||
        !pair->base.address.run_id || pair->base.status != STATUS_PASS) {
      continue;
    }
    return no_verdict(why, "nothing to compare the head's times with: the base has none%s",
                      outcome->timed_count ? " for some cases" : "");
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
    outcome->still_failing_count += pairing_still_fails(pair);
    outcome->timed_count += pair->base.first_time != 0;
  }
  diagnostic gap = {0};
  const bool is_complete = gaps_head_is_complete(&outcome->sides, &gap);
  const bool is_sound = is_complete && gaps_sides_are_sound(&outcome->sides, paired, &gap);
  if (!is_sound) notes_on_gap(outcome, gap.text);
  if (!notes_on_warnings(outcome, paired, error)) return false;
  notes_on_runs(outcome, paired);
  if (!shared) {
    return no_verdict(error, "nothing to compare: the two sides share no case on a like device");
  }
  for (int i = 0; i < paired->pair_count; i++) {
    if (!compare_status(outcome, &paired->pairs[i], is_complete, error)) return false;
  }
  if (!compare_figures(outcome, paired, error) || !compare_times(request, outcome, paired, error)) {
    return false;
  }
  notes_on_policy(outcome);
  if (outcome->role_counts[ROLE_FINDING]) return true;
  return is_sound ? is_pass(outcome, paired, error) : no_verdict(error, "%s", gap.text);
}

static bool run_once(const gate_request *request, sides_request named, gate_outcome *outcome,
                     diagnostic *error) {
  *outcome = (gate_outcome){0};
  pairing paired = {0};
  diagnostic why = {0};
  bool ok = policy_read(request->policy_path, &outcome->policy, &why);
  named.policy_path = outcome->policy.path;
  ok = ok && sides_open(&named, &outcome->sides, &why) &&
       pairing_read(&outcome->sides, &paired, &why) && compare(request, outcome, &paired, &why);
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

/* Two choices of runs could hide a regression of the checkout's commit: an import as the head, and
 * that commit as the base of uncommitted work. Then `named` becomes the other choice. */
static bool needs_second_look(const gate_outcome *first, sides_request *named) {
  const gate_sides *sides = &first->sides;
  if (first->verdict == GATE_REGRESSION) return false;
  if (sides->head_is_unplaced) return named->skips_unplaced = true;
  named->skips_own_commit = true;
  return sides->own == OWN_COMMIT_ALONE ? first->still_failing_count > 0
                                        : sides->own != OWN_COMMIT_UNUSED;
}

/* A second look that has no base to go by says nothing, unless only it could excuse a failure. */
static bool is_graver(const gate_outcome *second, const gate_outcome *first) {
  if (second->verdict != GATE_INCONCLUSIVE) return second->verdict == GATE_REGRESSION;
  return first->verdict == GATE_PASS &&
         ((second->compared_count && !*second->sides.doubt) ||
          (first->sides.own == OWN_COMMIT_IN_REQUEST && first->still_failing_count));
}

static bool run_all(const gate_request *request, sides_request named, gate_outcome *outcome,
                    diagnostic *error) {
  if (!run_once(request, named, outcome, error)) return false;
  if (!needs_second_look(outcome, &named)) return true;
  gate_outcome other;
  const bool ok = run_all(request, named, &other, error);
  if (ok && is_graver(&other, outcome)) {
    gate_free(outcome);
    *outcome = other;
  } else {
    gate_free(&other);
  }
  return ok;
}

bool gate_run(const gate_request *request, gate_outcome *outcome, diagnostic *error) {
  const sides_request named = {.db_path = request->db_path,
                               .base = request->base,
                               .head = request->head,
                               .default_branch = request->default_branch,
                               .outputs = request->outputs};
  return run_all(request, named, outcome, error);
}

void gate_free(gate_outcome *outcome) {
  causes_free(outcome);
  free(outcome->changes);
  free(outcome->timed);
  sides_close(&outcome->sides);
  policy_free(&outcome->policy);
}
