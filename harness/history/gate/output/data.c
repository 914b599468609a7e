/* The outcome for programs: JSON and JUnit, written one change at a time. */
#include <math.h>
#include <string.h>

#include "harness/base/json.h"
#include "harness/base/text.h"
#include "harness/history/gate/output/describe_cause.h"
#include "harness/history/gate/output/output.h"
#include "harness/result/junit.h"

static void set_identity(json_object *object, const result *row) {
  json_set_text(object, "name", row->name);
  json_set_text(object, "kernel", row->kernel);
  json_set_text(object, "device", row->device.id);
  json_set_text(object, "device_name", row->device.name);
}

static void set_sensitivity(json_object *object, const gate_timed *timed) {
  json_set_real(object, "noise_percent", timed->noise_percent);
  json_set_real(object, "detectable_percent", timed->detectable_percent);
  json_set_bool(object, "hops", timed->hops);
}

static json_object *change_json(const gate_change *change, const change_words *words) {
  const bool has_figures = change->metric <= METRIC_TIME;
  json_object *object = json_object_new_object();
  json_set_text(object, "kind", words->kind);
  set_identity(object, &words->row);
  json_set_bool(object, "simulated", words->row.device.simulated);
  json_set_text(object, "metric", policy_metric_name(change->metric));
  json_set_real(object, "base", has_figures ? change->base : NAN);
  json_set_real(object, "head", has_figures ? change->head : NAN);
  json_set_real(object, "percent", has_figures ? gate_change_percent(change) : NAN);
  json_set_text(object, "detail", words->detail);
  json_set_text(object, "reproducer", words->row.reproducer);
  if (change->timed) set_sensitivity(object, change->timed);
  if (change->role == ROLE_FINDING) json_set_integer(object, "cause", change->cause);
  return object;
}

static json_object *shrunk_json(const result *shrunk) {
  if (!shrunk) return NULL;
  json_object *object = json_object_new_object();
  json_set_text(object, "name", shrunk->name);
  json_set_text(object, "key", shrunk->key);
  json_set_text(object, "reason", shrunk->outcome.reason);
  json_set_text(object, "reproducer", shrunk->reproducer);
  return object;
}

static bool write_causes(FILE *out, const gate_outcome *outcome, diagnostic *error) {
  fputs(",\n\"causes\":[", out);
  for (int i = 0; i < outcome->cause_count; i++) {
    const gate_cause *cause = &outcome->causes[i];
    cause_words words;
    if (!describe_cause(outcome, cause, &words, error)) return false;
    json_object *object = json_object_new_object();
    json_set_text(object, "kind", words.example.kind);
    json_set_text(object, "summary", *words.summary ? words.summary : words.example.row.name);
    json_set_text(object, "where", cause->where);
    json_set_integer(object, "results", cause->result_count);
    json_object_object_add(
        object, "unaffected",
        cause->unaffected_count < 0 ? NULL : json_object_new_int(cause->unaffected_count));
    json_set_text(object, "commit", runs_newest(&outcome->sides.head)->commit);
    json_set_text(object, "reproducer", words.command);
    json_object_object_add(object, "example",
                           change_json(&outcome->changes[cause->example], &words.example));
    json_object_object_add(object, "shrunk", shrunk_json(cause->shrunk));
    fprintf(out, "%s\n%s", i ? "," : "", json_line(object));
    json_object_put(object);
  }
  fputc(']', out);
  return true;
}

static bool write_timed_cases(FILE *out, const gate_outcome *outcome, diagnostic *error) {
  fputs(",\n\"timed_cases\":[", out);
  for (int i = 0; outcome->timed && i < outcome->timed_count; i++) {
    const gate_timed *timed = &outcome->timed[i];
    result row;
    if (!store_read_result(outcome->sides.db, timed->address, &row, error)) return false;
    json_object *object = json_object_new_object();
    set_identity(object, &row);
    json_set_real(object, "base", timed->base);
    json_set_real(object, "head", timed->head);
    set_sensitivity(object, timed);
    fprintf(out, "%s\n%s", i ? "," : "", json_line(object));
    json_object_put(object);
  }
  fputc(']', out);
  return true;
}

static json_object *side_json(const run_set *side) {
  if (!side->count) return NULL;
  json_object *object = json_object_new_object();
  json_set_text(object, "chosen", side->text);
  json_set_integer(object, "runs", side->count);
  json_set_text(object, "commit", runs_newest(side)->commit);
  json_set_bool(object, "dirty", runs_newest(side)->dirty);
  return object;
}

static json_object *summary_json(const gate_outcome *outcome) {
  json_object *object = json_object_new_object();
  json_object *notes = json_object_new_array();
  for (int i = 0; i < outcome->note_count; i++) {
    json_object_array_add(notes, json_object_new_string(outcome->notes[i]));
  }
  json_set_integer(object, "schema", 1);
  json_set_text(object, "verdict", gate_verdict_names[outcome->verdict]);
  json_set_text(object, "reason", outcome->reason);
  json_object_object_add(object, "base", side_json(&outcome->sides.base));
  json_object_object_add(object, "head", side_json(&outcome->sides.head));
  json_set_integer(object, "compared", outcome->compared_count);
  json_set_integer(object, "timed", outcome->timed_count);
  json_set_real(object, "noise_percent", outcome->timed_count ? outcome->noise_percent : NAN);
  json_set_real(object, "detectable_percent",
                outcome->timed_count ? outcome->detectable_percent : NAN);
  json_object_object_add(object, "notes", notes);
  return object;
}

bool gate_write_json(FILE *out, const gate_outcome *outcome, diagnostic *error) {
  static const char *const keys[] = {"findings", "unchecked", "accepted", "improvements",
                                     "suspects"};
  json_object *summary = summary_json(outcome);
  const char *members = json_line(summary);
  fwrite(members, 1, strlen(members) - 1, out); /* left open for the lists */
  json_object_put(summary);
  if (!write_causes(out, outcome, error)) return false;
  for (change_role role = ROLE_FINDING; role < ROLE_COUNT; role++) {
    fprintf(out, ",\n\"%s\":[", keys[role]);
    for (int i = 0; i < outcome->role_counts[role]; i++) {
      const gate_change *change = gate_changes_in(outcome, role) + i;
      change_words words;
      if (!describe_change(outcome, change, &words, error)) return false;
      json_object *object = change_json(change, &words);
      fprintf(out, "%s\n%s", i ? "," : "", json_line(object));
      json_object_put(object);
    }
    fputc(']', out);
  }
  if (!write_timed_cases(out, outcome, error)) return false;
  fputs("}\n", out);
  return true;
}

static void add_junit(FILE *out, const gate_change *change, const change_words *words,
                      junit_kind kind, const char *cause) {
  char name[400];
  char details[4000];
  const result *row = &words->row;
  TEXT_SET(name, "%s%s%s: %s", row->name, *row->kernel ? " by " : "", row->kernel,
           policy_metric_name(change->metric));
  TEXT_SET(details, "%s%s", row->reproducer, cause);
  junit_add(out, &(junit_case){describe_device(&row->device), name, kind, words->kind,
                               words->detail, details});
}

/* Each finding stays a test of its own, so that a CI service can follow it from run to run. */
static bool add_junit_cause(FILE *out, const gate_outcome *outcome, const gate_cause *cause,
                            diagnostic *error) {
  cause_words about;
  if (!describe_cause(outcome, cause, &about, error)) return false;
  char commit[100];
  char text[2000] = "";
  describe_head_commit(outcome, commit, sizeof commit);
  if (*about.summary) TEXT_APPEND(text, "\n# One of %s", about.summary);
  if (*commit) TEXT_APPEND(text, "\n# At %s", commit);
  if (cause->shrunk) TEXT_APPEND(text, "\n# Shrunk: %s", cause->shrunk->reproducer);
  for (int at = cause->first; at >= 0; at = outcome->changes[at].next) {
    change_words words;
    if (!describe_change(outcome, &outcome->changes[at], &words, error)) return false;
    add_junit(out, &outcome->changes[at], &words, JUNIT_FAILURE, text);
  }
  return true;
}

bool gate_write_junit(FILE *out, const gate_outcome *outcome, diagnostic *error) {
  static const junit_kind of_role[] = {JUNIT_FAILURE, JUNIT_ERROR, JUNIT_SKIPPED, JUNIT_PASSED};
  char text[1200];
  describe_verdict(outcome, text, sizeof text);
  /* One test stands for the comparison itself, so that having no baseline is not an empty pass. */
  const junit_case whole = {"gate",
                            "compared with a baseline",
                            outcome->verdict == GATE_INCONCLUSIVE ? JUNIT_ERROR : JUNIT_PASSED,
                            "inconclusive",
                            text,
                            NULL};
  int64_t counts[JUNIT_KINDS] = {0};
  counts[whole.kind]++;
  for (int role = 0; role < ROLE_SUSPECT; role++)
    counts[of_role[role]] += outcome->role_counts[role];
  junit_begin(out, "headroom gate", counts);
  junit_add(out, &whole);
  for (int i = 0; i < outcome->cause_count; i++) {
    if (!add_junit_cause(out, outcome, &outcome->causes[i], error)) return false;
  }
  const int end = outcome->change_count - outcome->role_counts[ROLE_SUSPECT];
  for (int i = outcome->role_counts[ROLE_FINDING]; i < end; i++) {
    const gate_change *change = &outcome->changes[i];
    change_words words;
    if (!describe_change(outcome, change, &words, error)) return false;
    add_junit(out, change, &words, of_role[change->role], "");
  }
  junit_end(out);
  return true;
}
