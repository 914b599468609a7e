#include "harness/result/output/summary.h"

#include <math.h>
#include <string.h>

#include "harness/base/text.h"

static int device_index(summary *self, const char *id) {
  for (int i = 0; i < self->device_count; i++) {
    if (strcmp(self->devices[i], id) == 0) return i;
  }
  if (self->device_count == SUMMARY_MAX_DEVICES) return -1;
  TEXT_SET(self->devices[self->device_count], "%s", id);
  return self->device_count++;
}

static summary_kernel *kernel_of(summary *self, const result *row) {
  char name[sizeof self->kernels->name];
  TEXT_SET(name, "%-16s %s", row->op, row->kernel);
  for (int i = 0; i < self->kernel_count; i++) {
    if (strcmp(self->kernels[i].name, name) == 0) return &self->kernels[i];
  }
  if (self->kernel_count == SUMMARY_MAX_KERNELS) return NULL;
  summary_kernel *added = &self->kernels[self->kernel_count++];
  TEXT_SET(added->name, "%s", name);
  return added;
}

static void count_reason(summary *self, const result_outcome *outcome) {
  int i = 0;
  while (i < self->reason_count && strcmp(self->reasons[i].outcome.reason, outcome->reason) != 0)
    i++;
  if (i == SUMMARY_MAX_REASONS) return;
  if (i == self->reason_count) self->reasons[self->reason_count++].outcome = *outcome;
  self->reasons[i].count++;
}

void summary_add(summary *self, const result *row) {
  const result_status status = row->outcome.status;
  const int device = device_index(self, row->device.id);
  self->counts[status]++;
  self->any_simulated |= row->device.simulated;
  if (result_is_refusal(status)) {
    count_reason(self, &row->outcome);
    return;
  }
  summary_kernel *kernel = kernel_of(self, row);
  if (!kernel || device < 0) return;
  kernel->on[device].ran++;
  kernel->on[device].passed += status == STATUS_PASS;
  kernel->worst_error = fmax(kernel->worst_error, row->error_over_tolerance);
}

static void print_kernel(const summary *self, const summary_kernel *kernel, int width, FILE *out) {
  fprintf(out, "%-*s", width, kernel->name);
  for (int i = 0; i < self->device_count; i++) {
    char cell[32] = "-";
    if (kernel->on[i].ran) TEXT_SET(cell, "%d/%d", kernel->on[i].passed, kernel->on[i].ran);
    fprintf(out, " %9s", cell);
  }
  fprintf(out, " %9.2f\n", kernel->worst_error);
}

void summary_print_table(const summary *self, FILE *out) {
  int width = 0;
  for (int i = 0; i < self->kernel_count; i++)
    width = (int)fmax(width, (double)strlen(self->kernels[i].name));
  if (self->kernel_count) {
    fprintf(out, "\n%-*s", width, "passed/ran");
    for (int i = 0; i < self->device_count; i++) fprintf(out, " %9s", self->devices[i]);
    fputs(" error/tol\n", out);
  }
  for (int i = 0; i < self->kernel_count; i++) print_kernel(self, &self->kernels[i], width, out);

  int64_t unlisted = self->counts[STATUS_UNSUPPORTED] + self->counts[STATUS_NOT_BUILT];
  if (unlisted) fputc('\n', out);
  for (int i = 0; i < self->reason_count; i++) {
    const result_outcome *outcome = &self->reasons[i].outcome;
    fprintf(out, "%ld %s: %s\n", self->reasons[i].count, result_status_names[outcome->status],
            outcome->reason);
    unlisted -= self->reasons[i].count;
  }
  if (unlisted) fprintf(out, "%ld refused for other reasons; --json lists them\n", unlisted);
}

void summary_print_totals(const summary *self, FILE *out) {
  const char *separator = "\n";
  for (int status = 0; status < STATUS_COUNT; status++) {
    if (!self->counts[status]) continue;
    fprintf(out, "%s%ld %s", separator, self->counts[status], result_status_names[status]);
    separator = ", ";
  }
  if (*separator == '\n') fputs("\nNo results", out);
  fputs(self->any_simulated ? "; sim: devices are simulated, and give no times\n" : "\n", out);
}

exit_code summary_exit_code(const summary *self, bool strict) {
  for (result_status status = 0; status < STATUS_COUNT; status++) {
    const bool finding = result_is_finding(status) || (strict && result_is_refusal(status));
    if (finding && self->counts[status]) return EXIT_FINDING;
  }
  const bool any_good = self->counts[STATUS_PASS] || self->counts[STATUS_PLANNED];
  return any_good && !self->counts[STATUS_UNCHECKED] ? EXIT_PASS : EXIT_NO_VERDICT;
}
