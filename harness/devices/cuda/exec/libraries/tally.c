#include "harness/devices/cuda/exec/libraries/tally.h"

#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#include "harness/base/hash.h"
#include "harness/devices/cuda/driver/function.h"

void tally_queued(exec_session *session, const operation *work) {
  CUfunction function = work->kernel;
  exec_kernel *record = function->kernel->record;
  if (!record) {
    if (session->kernel_count > session->kernel_capacity) return;
    const int index = session->kernel_count++;
    if (index >= session->kernel_capacity) return;
    record = function->kernel->record = &session->kernels[index];
    snprintf(record->name, sizeof record->name, "%s", function->name);
    record->name_hash = hash_bytes(0, function->name, strlen(function->name));
    record->process = getpid();
    record->code_hash = function->module->code_hash;
  }
  footprint_add(&record->queued, function_footprint(function, &work->launch));
}

void tally_finished(const operation *work) {
  const sim_counters taken = sim_take_counters(active->sim);
  exec_kernel *record = work->kernel->kernel->record;
  if (!record) return;
  record->finished++;
  exec_add_counters(&record->counters, &taken);
}

/* Overloads have one readable name, so the simulator's own word comes first. */
static bool is_named_in(const exec_kernel *record, const char *text) {
  const char *faulted = active && active->sim ? sim_faulted_kernel(active->sim) : NULL;
  if (faulted) return record->name_hash == hash_bytes(0, faulted, strlen(faulted));
  char name[SIM_NAME_BYTES];
  char mention[sizeof name + 8];
  sim_readable_name(record->name, name, sizeof name);
  const int length = snprintf(mention, sizeof mention, "kernel %s", name);
  const char *found = strstr(text, mention);
  return found && strchr(",:) ", found[length]);
}

static void set_report(exec_report *report, sim_status status, const char *text) {
  report->status = status;
  snprintf(report->text, sizeof report->text, "%s", text);
}

void tally_report(exec_session *session, sim_status status, const char *text) {
  for (int i = 0; i < MIN(session->kernel_count, session->kernel_capacity); i++) {
    exec_kernel *record = &session->kernels[i];
    const bool is_pending =
        record->process == getpid() && record->finished < record->queued.launches;
    if (!is_pending || !is_named_in(record, text)) continue;
    if (!record->report.status) set_report(&record->report, status, text);
    return;
  }
  if (!atomic_exchange(&session->has_other_report, true))
    set_report(&session->other_report, status, text);
}
