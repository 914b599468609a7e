#include "harness/history/gate/output/describe_cause.h"

#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/gate/output/reproducers.h"

/* Enough to meet every kernel and device of all but the largest causes. */
enum { MAX_READ = 2000, MAX_LISTED = 8 };

typedef struct {
  int count;
  uint64_t hashes[MAX_LISTED + 1];
} name_set;

static void list_once(name_set *seen, const char *name, char *text, size_t size) {
  const uint64_t hash = text_hash(TEXT_HASH_START, name, strlen(name));
  for (int i = 0; i < seen->count; i++) {
    if (seen->hashes[i] == hash) return;
  }
  if (!*name || seen->count > MAX_LISTED) return;
  text_append(text, size, "%s%s", *text ? ", " : "", seen->count < MAX_LISTED ? name : "...");
  seen->hashes[seen->count++] = hash;
}

static bool list_places(const gate_outcome *outcome, const gate_cause *cause, cause_words *words,
                        diagnostic *error) {
  name_set kernels = {0};
  name_set devices = {0};
  for (int at = cause->first, read = 0; at >= 0 && read < MAX_READ; read++) {
    const gate_change *change = &outcome->changes[at];
    const bool is_lost = change->metric == METRIC_COVERAGE; /* a refusal may name no kernel */
    result row;
    if (!store_read_case(outcome->sides.db, is_lost ? change->base_address : change->address, &row,
                         error)) {
      return false;
    }
    list_once(&kernels, row.kernel, words->kernels, sizeof words->kernels);
    list_once(&devices, describe_device(&row.device), words->devices, sizeof words->devices);
    at = change->next;
  }
  return true;
}

static void summarize(const gate_outcome *outcome, const gate_cause *cause, cause_words *words) {
  const char *op = cause->unaffected_count < 0 ? "" : words->example.row.op;
  TEXT_SET(words->summary, "%d results%s%s", cause->result_count, *op ? " of " : "", op);
  if (cause->where) {
    TEXT_APPEND(words->summary, ", only where %s", cause->where);
  } else if (cause->unaffected_count == 0) {
    TEXT_APPEND(words->summary, ", in every case");
  }
  if (cause->unaffected_count > 0) {
    TEXT_APPEND(words->summary, ", but not %d other%s%s", cause->unaffected_count,
                cause->unaffected_count == 1 ? "" : "s", cause->where ? " there" : "");
  }
  const int metric = outcome->changes[cause->example].metric;
  double least = INFINITY;
  for (int at = cause->first; metric <= METRIC_TIME && at >= 0; at = outcome->changes[at].next) {
    const gate_change *change = &outcome->changes[at];
    if (change->metric == metric) least = fmin(least, gate_change_percent(change));
  }
  if (isfinite(least)) {
    TEXT_APPEND(words->summary, "; %s %+.1f%% or more", policy_metric_name(metric), least);
  }
}

static bool add_other_figures(const gate_outcome *outcome, const gate_cause *cause,
                              change_words *example, diagnostic *error) {
  const gate_change *shown = &outcome->changes[cause->example];
  for (int at = cause->first; at >= 0; at = outcome->changes[at].next) {
    const gate_change *change = &outcome->changes[at];
    if (change == shown || change->pair != shown->pair) continue;
    change_words other;
    if (!describe_change(outcome, change, &other, error)) return false;
    TEXT_APPEND(example->detail, "; %s", other.detail);
    reproducer_add_base_figure(change, &example->row);
  }
  return true;
}

bool describe_cause(const gate_outcome *outcome, const gate_cause *cause, cause_words *words,
                    diagnostic *error) {
  *words->summary = *words->kernels = *words->devices = '\0';
  if (!describe_change(outcome, &outcome->changes[cause->example], &words->example, error) ||
      !add_other_figures(outcome, cause, &words->example, error) ||
      !list_places(outcome, cause, words, error)) {
    return false;
  }
  if (cause->result_count > 1) summarize(outcome, cause, words);
  result row = cause->shrunk ? *cause->shrunk : words->example.row;
  if (!cause->shrunk) reproducer_add_shrink(&row);
  TEXT_SET(words->command, "%s", row.reproducer);
  return true;
}

void describe_head_commit(const gate_outcome *outcome, char *text, size_t size) {
  const store_run *head = outcome->sides.head.count ? runs_newest(&outcome->sides.head) : NULL;
  *text = '\0';
  if (!head || !head->commit) return;
  text_append(text, size, "commit %.12s%s", head->commit,
              head->dirty ? " with uncommitted changes" : "");
}
