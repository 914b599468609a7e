#include "harness/run/program_rows.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "harness/base/json.h"
#include "harness/base/text.h"
#include "harness/devices/backends/simulated.h"
#include "harness/run/resources.h"

/* From the C++ runtime, whose header is not for C. */
char *__cxa_demangle(const char *name, char *buffer, size_t *length, int *status);

typedef struct {
  char name[sizeof((result *)0)->kernel];
  const exec_kernel *record;
} named_kernel;

/* The program's folder is left out of the key, since builds of two commits may lie apart. */
result program_rows_start(const program_rows *self) {
  result row = {.op = "exec", .device = self->device->identity, .error_over_tolerance = NAN};
  char words[8192] = "";
  TEXT_SET(row.reproducer, "%s exec --device %s --", self->headroom, row.device.id);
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

/* Leaves "sum<float>" of "void sum<float>(float*, int)". */
static const char *without_signature(char *declaration) {
  int depth = 0;
  for (char *at = declaration + strlen(declaration); at-- > declaration;) {
    depth += (*at == ')') - (*at == '(');
    if (depth) continue;
    if (*at == '(') *at = '\0';
    break;
  }
  return strncmp(declaration, "void ", 5) == 0 ? declaration + 5 : declaration;
}

/* A mangled name changes with the parameters, and in an unnamed namespace with the build. */
static named_kernel name_kernel(const exec_kernel *record) {
  named_kernel named = {.record = record};
  char mangled[sizeof record->name + 32];
  TEXT_SET(mangled, "%.*s", (int)sizeof record->name - 1, record->name);
  if (strlen(mangled) == sizeof record->name - 1) TEXT_APPEND(mangled, "~%lx", record->name_hash);
  char *plain = strncmp(mangled, "_Z", 2) == 0 ? __cxa_demangle(mangled, NULL, NULL, NULL) : NULL;
  result_set_identity(named.name, sizeof named.name, plain ? without_signature(plain) : mangled);
  free(plain);
  return named;
}

/* Records of one name stay in the order of their first launches. */
static int by_name(const void *a, const void *b) {
  const named_kernel *left = a;
  const named_kernel *right = b;
  return strcmp(left->name, right->name) ?: left->record < right->record ? -1 : 1;
}

/* Sums up the records of one name, from several processes, translation units or overloads. */
static result kernel_row(const program_rows *self, const named_kernel *same, int count) {
  exec_kernel total = {0};
  for (const named_kernel *next = same; next < same + count; next++) {
    const exec_kernel *record = next->record;
    footprint_add(&total.queued, record->queued);
    exec_add_counters(&total.counters, &record->counters);
    total.finished += record->finished;
    total.code_hash = MAX(total.code_hash, record->code_hash);
    if (!total.report.status) total.report = record->report;
  }
  result row = program_rows_start(self);
  TEXT_SET(row.kernel, "%s", same->name);
  TEXT_SET(row.kernel_hash, "%016lx", total.code_hash);
  resources_complete(&row.resources, &total.queued, &self->device->limits);
  if (total.report.status) {
    row.outcome = simulated_outcome(total.report.status, total.report.text);
  } else if (total.finished < total.queued.launches) {
    outcome_set(&row.outcome, STATUS_UNCHECKED, FAULT_NONE, "only %ld of its %ld launches ran",
                total.finished, total.queued.launches);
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
    const result row = kernel_row(self, &all[first], end - first);
    self->take(&row, self->data);
  }
  return any_report;
}

void program_rows_review(const exec_session *session, int code, const diagnostic *verdict,
                         void *data) {
  const program_rows *self = data;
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
  if (outcome->status != STATUS_PASS) self->take(&row, self->data);
  free(all);
}
