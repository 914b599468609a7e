#include "harness/history/gate/output/describe.h"

#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/gate/output/reproducers.h"

const char *const gate_verdict_names[] = {"pass", "regression", "inconclusive"};
const char *const gate_role_titles[] = {"Findings", "Unchecked", "Accepted changes", "Improvements",
                                        "Possibly slower, but within the noise"};

const gate_change *gate_changes_in(const gate_outcome *outcome, change_role role) {
  int first = 0;
  for (change_role before = ROLE_FINDING; before < role; before++) {
    first += outcome->role_counts[before];
  }
  return first ? outcome->changes + first : outcome->changes;
}

const char *describe_device(const result_device *device) {
  return device->simulated || !*device->name ? device->id : device->name;
}

void describe_time(double time_us, char *text, size_t size) {
  static const char *const units[] = {"ns", "us", "ms", "s"};
  int unit = 0;
  double value = time_us * 1000;
  for (; value >= 1000 && unit < COUNT_OF(units) - 1; unit++) value /= 1000;
  text_append(text, size, "%.4g %s", value, units[unit]);
}

static const char *kind_of(const gate_change *change) {
  const bool better = change->role == ROLE_IMPROVEMENT;
  if (change->role == ROLE_UNCHECKED || isnan(change->head)) return "unchecked";
  switch (change->metric) {
    case METRIC_STATUS: return better ? "fixed" : "broke";
    case METRIC_COVERAGE: return "lost";
    case METRIC_TIME: return better ? "faster" : "slower";
    default: return change->metric < COUNTER_COUNT ? "counter" : "resource";
  }
}

static void describe_figure(const gate_change *change, change_words *words) {
  if (isnan(change->head) && change->metric == METRIC_TIME) {
    TEXT_SET(words->detail, "timed in the base, but %s",
             words->row.timing.median_us > 0 ? "in another mode" : "not in the head");
  } else if (isnan(change->head)) {
    TEXT_SET(words->detail, "%s %.0f -> not recorded", policy_metric_name(change->metric),
             change->base);
  } else if (change->metric == METRIC_TIME) {
    describe_time(change->base, words->detail, sizeof words->detail);
    TEXT_APPEND(words->detail, " -> ");
    describe_time(change->head, words->detail, sizeof words->detail);
  } else {
    TEXT_SET(words->detail, "%s %.0f -> %.0f", policy_metric_name(change->metric), change->base,
             change->head);
  }
  const double percent = gate_change_percent(change);
  if (isfinite(percent)) TEXT_APPEND(words->detail, " (%+.1f%%)", percent);
  if (gate_change_doubt(change)) {
    TEXT_APPEND(words->detail, ", like %s",
                gate_change_doubt(change) == DOUBT_HOST ? "the other short cases" : "many others");
  }
}

static bool describe_status(store *db, const gate_change *change, change_words *words,
                            diagnostic *error) {
  result base;
  const bool is_new = !change->base_address.run_id;
  if (!is_new && !store_read_result(db, change->base_address, &base, error)) return false;
  TEXT_SET(words->detail, "%s -> ", is_new ? "new" : result_status_names[base.outcome.status]);
  if (change->address.run_id == change->base_address.run_id) {
    TEXT_APPEND(words->detail, "missing");
    return true;
  }
  const result_outcome *now = &words->row.outcome;
  TEXT_APPEND(words->detail, "%s", result_status_names[now->status]);
  if (now->fault) TEXT_APPEND(words->detail, " (%s)", result_fault_names[now->fault]);
  if (*now->reason) TEXT_APPEND(words->detail, ": %s", now->reason);
  if (!is_new) TEXT_SET(words->row.kernel, "%s", base.kernel); /* a refusal may name none */
  return true;
}

bool describe_change(const gate_outcome *outcome, const gate_change *change, change_words *words,
                     diagnostic *error) {
  words->kind = kind_of(change);
  words->detail[0] = '\0';
  if (!store_read_result(outcome->sides.db, change->address, &words->row, error)) return false;
  if (change->metric <= METRIC_TIME) {
    describe_figure(change, words);
    reproducer_add_base_figure(change, &words->row);
  } else if (!describe_status(outcome->sides.db, change, words, error)) {
    return false;
  }
  if (change->accepted_by)
    TEXT_APPEND(words->detail, "; accepted: %s", change->accepted_by->reason);
  return true;
}

void describe_verdict(const gate_outcome *outcome, char *text, size_t size) {
  const int findings = outcome->role_counts[ROLE_FINDING];
  const int improvements = outcome->role_counts[ROLE_IMPROVEMENT];
  *text = '\0';
  if (outcome->verdict == GATE_INCONCLUSIVE) {
    text_append(text, size, "%s", outcome->reason);
    return;
  }
  text_append(text, size, "%d finding%s", findings, findings == 1 ? "" : "s");
  if (outcome->cause_count < findings) {
    text_append(text, size, " (%d cause%s)", outcome->cause_count,
                outcome->cause_count == 1 ? "" : "s");
  }
  if (improvements) {
    text_append(text, size, " and %d improvement%s", improvements, improvements == 1 ? "" : "s");
  }
  text_append(text, size, " in %d result%s compared", outcome->compared_count,
              outcome->compared_count == 1 ? "" : "s");
  if (outcome->timed_count) text_append(text, size, ", %d of them timed", outcome->timed_count);
}

void describe_side(const run_set *side, char *text, size_t size) {
  *text = '\0';
  if (side->count) text_append(text, size, "%s", side->text);
  if (side->count > 1) text_append(text, size, " (%d runs)", side->count);
}
