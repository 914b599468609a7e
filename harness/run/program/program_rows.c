#include "harness/run/program/program_rows.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "harness/base/json.h"
#include "harness/base/text.h"
#include "harness/devices/backends/simulated.h"
#include "harness/result/list.h"
#include "harness/run/resources.h"

typedef struct {
  char name[sizeof((result *)0)->kernel];
  const exec_kernel *record;
} named_kernel;

/* The program's folder is left out of the key, since builds of two commits may lie apart. */
result program_rows_start(const program_rows *self) {
  result row = {.op = "exec", .device = self->device->identity, .error_over_tolerance = NAN};
  char words[8192] = "";
  TEXT_SET(row.reproducer, "%s exec --device %s %s%s--", self->headroom, row.device.id,
           self->options->words, *self->options->words ? " " : "");
  for (int i = 0; self->argv[i]; i++) {
    text_append_shell_word(row.reproducer, sizeof row.reproducer, self->argv[i]);
    text_append_shell_word(words, sizeof words, i ? self->argv[i] : basename(self->argv[i]));
  }
  char key[sizeof words + 32];
  TEXT_SET(key, "op=exec command=%s", words);
  result_set_identity(row.key, sizeof row.key, key);
  TEXT_SET(key, "exec %s", words);
  result_set_identity(row.name, sizeof row.name, key);

  char command[128];
  result_set_identity(command, sizeof command, words);
  json_object *about = json_object_new_object();
  json_set_text(about, "op", row.op);
  json_set_text(about, "command", command);
  TEXT_SET(row.case_json, "%s", json_line(about));
  json_object_put(about);
  return row;
}

/* A mangled name changes with the parameters, and in an unnamed namespace with the build. */
static named_kernel name_kernel(const exec_kernel *record) {
  named_kernel named = {.record = record};
  char mangled[sizeof record->name];
  char plain[16384];
  TEXT_SET(mangled, "%.*s", (int)sizeof record->name - 1, record->name);
  sim_readable_name(mangled, plain, sizeof plain);
  if (strlen(mangled) == sizeof record->name - 1) TEXT_APPEND(plain, "~%lx", record->name_hash);
  result_set_identity(named.name, sizeof named.name, plain);
  return named;
}

/* Records of one name stay in the order of their first launches. */
static int by_name(const void *a, const void *b) {
  const named_kernel *left = a;
  const named_kernel *right = b;
  return strcmp(left->name, right->name) ?: left->record < right->record ? -1 : 1;
}

static void add_finding(const program_rows *self, const exec_finding *finding, result *row) {
  if (!finding->is_whole) return;
  if (finding->suppression < 0) {
    result_add_hazard(row, finding->message);
  } else {
    result_list_add(row->suppressed, sizeof row->suppressed,
                    self->options->suppression_texts[finding->suppression]);
  }
}

/* `kernel_hash` is 0 for those that are no kernel's. */
static void add_findings(const program_rows *self, const exec_session *session,
                         uint64_t kernel_hash, result *row) {
  for (int i = 0; i < MIN(session->finding_count, EXEC_MAX_FINDINGS); i++) {
    if (session->findings[i].kernel_hash == kernel_hash)
      add_finding(self, &session->findings[i], row);
  }
}

static bool put_lines(const program_rows *self, const exec_session *session,
                      const named_kernel *same, int count, const result *row) {
  line_table table = {0};
  bool whole = true;
  for (const named_kernel *next = same; whole && next < same + count; next++) {
    const exec_kernel *record = next->record;
    whole = record->first_line + record->line_count <= session->line_capacity;
    for (int64_t i = 0; whole && i < record->line_count; i++) {
      const exec_line *kept = &exec_lines(session)[record->first_line + i];
      const sim_line line = {.kernel = row->kernel,
                             .ptx_line = kept->ptx_line,
                             .instruction = kept->instruction,
                             .through = kept->through,
                             .file = *kept->file ? kept->file : NULL,
                             .line = kept->line,
                             .caller_file = *kept->caller_file ? kept->caller_file : NULL,
                             .caller_line = kept->caller_line,
                             .counters = kept->counters};
      if (line.counters.instructions) line_table_add(&line, &table);
    }
  }
  return line_spool_put(self->options->lines_path, row, &table) && whole;
}

/* Sums up the records of one name, from several processes, translation units or overloads. */
static result kernel_row(const program_rows *self, const exec_session *session,
                         const named_kernel *same, int count) {
  exec_kernel total = {0};
  result row = program_rows_start(self);
  for (const named_kernel *next = same; next < same + count; next++) {
    const exec_kernel *record = next->record;
    footprint_add(&total.queued, record->queued);
    exec_add_counters(&total.counters, &record->counters);
    total.finished += record->finished;
    total.code_hash = MAX(total.code_hash, record->code_hash);
    if (!total.report.status) total.report = record->report;
    add_findings(self, session, record->name_hash, &row);
  }
  TEXT_SET(row.kernel, "%s", same->name);
  TEXT_SET(row.kernel_hash, "%016lx", total.code_hash);
  resources_complete(&row.resources, &total.queued, &self->device->limits);
  resources_name_target(&row, &total.queued);
  if (total.report.status) {
    row.outcome = simulated_outcome(total.report.status, total.report.text);
  } else if (total.finished < total.queued.launches) {
    outcome_set(&row.outcome, STATUS_UNCHECKED, FAULT_NONE, "only %ld of its %ld launches ran",
                total.finished, total.queued.launches);
  } else if (session->config.counts_lines && !put_lines(self, session, same, count, &row)) {
    outcome_set(&row.outcome, STATUS_UNCHECKED, FAULT_NONE, "no room for the lines' counters");
  } else {
    row.counters = simulated_counters(total.counters);
  }
  return row;
}

/* Returns whether any kernel has a report, and so explains a failure. */
static bool give_kernel_rows(const program_rows *self, const exec_session *session,
                             named_kernel *all, int count) {
  bool any_report = false;
  for (int i = 0; i < count; i++) {
    all[i] = name_kernel(&session->kernels[i]);
    any_report |= session->kernels[i].report.status != SIM_OK;
  }
  qsort(all, count, sizeof *all, by_name);
  for (int first = 0, end = 0; first < count; first = end) {
    while (end < count && strcmp(all[end].name, all[first].name) == 0) end++;
    const result row = kernel_row(self, session, &all[first], end - first);
    self->take(&row, self->data);
  }
  return any_report;
}

void program_rows_review(const program_rows *self, const exec_session *session, int code,
                         const diagnostic *verdict) {
  const int count = MIN(session->kernel_count, session->kernel_capacity);
  named_kernel *all = calloc(count + 1, sizeof *all);
  const bool explained = all && give_kernel_rows(self, session, all, count);
  result row = program_rows_start(self);
  result_outcome *outcome = &row.outcome;
  if (session->has_other_report) {
    *outcome = simulated_outcome(session->other_report.status, session->other_report.text);
  } else if (verdict && !explained) {
    outcome_set(outcome, STATUS_UNCHECKED, FAULT_NONE, "%s", verdict->text);
  } else if (code && !explained) {
    outcome_set(outcome, STATUS_WRONG, FAULT_NONE, "the program ended with status %d", code);
  } else if (!all || session->kernel_count > count) {
    outcome_set(outcome, STATUS_UNCHECKED, FAULT_NONE,
                "it has more kernels than the %d that can be recorded", all ? count : 0);
  } else if (!count) {
    outcome_set(outcome, STATUS_UNCHECKED, FAULT_NONE, "it launched no kernel");
  }
  add_findings(self, session, 0, &row);
  if (outcome->status != STATUS_PASS || *row.hazards || *row.suppressed)
    self->take(&row, self->data);
  free(all);
}
