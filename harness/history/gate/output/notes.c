#include "harness/history/gate/output/notes.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/git.h"
#include "harness/base/text.h"
#include "harness/result/list.h"

__attribute__((format(printf, 2, 3))) static void note(gate_outcome *outcome, const char *format,
                                                       ...) {
  if (outcome->note_count == GATE_MAX_NOTES) return;
  char text[2 * sizeof outcome->notes[0]];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  TEXT_SET(outcome->notes[outcome->note_count], "%s", text);
  outcome->note_count++;
}

static void note_devices(gate_outcome *outcome, const pairing *paired, bool in_head) {
  const store_catalog *catalog = &outcome->sides.catalog;
  char names[300] = "";
  for (int i = 0; i < catalog->device_count; i++) {
    if (paired->in_head[i] != in_head || paired->in_base[i] == in_head) continue;
    TEXT_APPEND(names, "%s%s", *names ? "; " : "", catalog->devices[i].identity.name);
  }
  if (*names) note(outcome, "Only the %s has results on: %s.", in_head ? "head" : "base", names);
}

void notes_on_gap(gate_outcome *outcome, const char *gap) {
  note(outcome, "%c%s.", toupper((unsigned char)*gap), gap + 1);
}

static void note_left_out(gate_outcome *outcome) {
  const gate_sides *sides = &outcome->sides;
  const int count = sides->reproducers.count;
  if (count) {
    note(outcome, "Runs of a single case, taken for reproducers and counted only if they fail: %d.",
         count);
  }
  if (*sides->left_out) note(outcome, "Run at the base's commit only: %s.", sides->left_out);
  git_commit checkout;
  const char *commit = runs_newest(&sides->head)->commit;
  if ((sides->head_is_named || sides->was_committed) && commit && git_resolve("HEAD", &checkout) &&
      strcmp(commit, checkout.text) != 0) {
    note(outcome, "The head is of commit %.10s, and the checkout is at %.10s%s.", commit,
         checkout.text,
         sides->was_committed && !sides->head_is_named ? ", with the files that were run" : "");
  }
}

static void note_setting(gate_outcome *outcome) {
  const store_run *base = runs_newest(&outcome->sides.base);
  const store_run *head = runs_newest(&outcome->sides.head);
  if (base->toolkit && head->toolkit && strcmp(base->toolkit, head->toolkit) != 0) {
    note(outcome, "The toolkit changed from %s to %s.", base->toolkit, head->toolkit);
  }
  if (outcome->timed_count && base->host && head->host && strcmp(base->host, head->host) != 0) {
    note(outcome, "The base was timed on %s and the head on %s.", base->host, head->host);
  }
}

void notes_on_runs(gate_outcome *outcome, const pairing *paired) {
  const int still_failing = outcome->still_failing_count;
  int added = 0;
  int first_measured = 0;
  for (int i = 0; i < paired->pair_count; i++) {
    const series_pair *pair = &paired->pairs[i];
    const bool passes = pair->head.address.run_id && pair->head.status == STATUS_PASS;
    added += passes && !pair->base.address.run_id;
    first_measured += passes && pair->base.address.run_id && pair->base.status == STATUS_PASS &&
                      ((pair->head.first_time && !pair->base.first_time && !pair->lacks_time) ||
                       (pair->values && !pair->base_is_read));
  }
  if (still_failing) note(outcome, "Failing in both the base and the head: %d.", still_failing);
  if (paired->unrepeated_count) {
    note(outcome,
         "Failures that a later run of the head did not repeat: %d. They count, since no change "
         "to the code is known. If there was a fix, give --head %lld, or use a new label.",
         paired->unrepeated_count, (long long)paired->passing_run_id);
  }
  if (added) note(outcome, "New and passing, with no baseline yet: %d.", added);
  if (first_measured)
    note(outcome, "With times or counters in the head, but none in the base: %d.", first_measured);
  if (paired->other_label_count) {
    note(outcome, "Times under the head's earlier labels, left out as other experiments: %d.",
         paired->other_label_count);
  }
  note_devices(outcome, paired, true);
  note_devices(outcome, paired, false);
  note_left_out(outcome);
  note_setting(outcome);
}

/* The head's results that have hazards, or those that have suppressions. */
typedef struct {
  int count;
  int grown_count; /* with more than in the base */
  char example[300];
} warned;

static void count_warned(warned *self, const char *head_list, const char *base_list) {
  json_object *head = result_list_read(head_list);
  json_object *base = result_list_read(base_list);
  const size_t count = json_object_array_length(head);
  const bool grown = count > json_object_array_length(base);
  if (count && (!self->count || (grown && !self->grown_count)))
    TEXT_SET(self->example, "%s", result_list_item(head, count - 1));
  self->count += count > 0;
  self->grown_count += grown;
  json_object_put(head);
  json_object_put(base);
}

static void note_warned(gate_outcome *outcome, const char *what, const warned *found) {
  if (!found->count) return;
  note(outcome, "With %s: %d, of which %d have more than in the base. One is: %s", what,
       found->count, found->grown_count, found->example);
}

bool notes_on_warnings(gate_outcome *outcome, const pairing *paired, diagnostic *error) {
  const gate_sides *sides = &outcome->sides;
  const int64_t series_count = sides->catalog.last_series_id + 1;
  bool *marks = calloc(series_count, sizeof *marks);
  bool ok = marks || out_of_memory(error);
  for (int i = sides->head.first_current; ok && i < sides->head.count; i++)
    ok = store_mark_warned_series(sides->db, sides->head.runs[i]->about.id, marks, series_count,
                                  error);
  warned hazards = {0};
  warned suppressed = {0};
  for (int i = 0; ok && i < paired->pair_count; i++) {
    const series_pair *pair = &paired->pairs[i];
    if (!pair->head.address.run_id || !marks[pair->head.address.series_id]) continue;
    result head = {0};
    result base = {0};
    ok = store_read_result(sides->db, pair->head.address, &head, error) &&
         (!pair->base.address.run_id ||
          store_read_result(sides->db, pair->base.address, &base, error));
    count_warned(&hazards, head.hazards, base.hazards);
    count_warned(&suppressed, head.suppressed, base.suppressed);
  }
  free(marks);
  note_warned(outcome, "suppressed findings", &suppressed);
  note_warned(outcome, "hazards", &hazards);
  return ok;
}

/* Names the worst of the cases that need over twice the typical slowdown. */
static bool note_insensitive_cases(gate_outcome *outcome, diagnostic *error) {
  const gate_timed *worst = outcome->timed;
  int insensitive = 0;
  int hopping = 0;
  for (const gate_timed *item = worst; item < outcome->timed + outcome->timed_count; item++) {
    if (item->detectable_percent <= 2 * outcome->detectable_percent) continue;
    insensitive++;
    hopping += item->hops;
    if (item->detectable_percent > worst->detectable_percent) worst = item;
  }
  if (!insensitive) return true;
  result row;
  if (!store_read_result(outcome->sides.db, worst->address, &row, error)) return false;
  char hops[60] = "";
  if (hopping) TEXT_SET(hops, " (hopping between levels: %d)", hopping);
  note(outcome,
       "Cases that need over twice that: %d%s; --json lists each. The most is %.0f%%, for %s.",
       insensitive, hops, worst->detectable_percent, row.name);
  return true;
}

bool notes_on_timing(gate_outcome *outcome, diagnostic *error) {
  if (outcome->noise_assumed) {
    note(outcome,
         "Too few runs to measure the noise between them, so it is taken as %.1f%%: one case must "
         "be slower by about %.0f%% or more to be found. Repeat the runs to see less.",
         outcome->noise_percent, outcome->detectable_percent);
  } else {
    note(outcome,
         "Noise between runs is about %.1f%%: in the typical case, a slowdown of %.1f%% would be "
         "found four times in five.",
         outcome->noise_percent, outcome->detectable_percent);
  }
  return note_insensitive_cases(outcome, error);
}

void notes_on_policy(gate_outcome *outcome) {
  const gate_policy *policy = &outcome->policy;
  for (int i = 0; i < policy->rule_count; i++) {
    if (!policy->rules[i].accepts || policy->rules[i].used) continue;
    note(outcome, "%s:%d accepts a change that did not occur; remove it if its work is done.",
         policy->path, policy->rules[i].line);
  }
}
