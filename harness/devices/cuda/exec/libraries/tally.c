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

static void set_path(char *field, size_t size, const char *path) {
  const size_t length = path ? strlen(path) : 0;
  const bool fits = length < size;
  if (path)
    snprintf(field, size, "%s%s", fits ? "" : "...", fits ? path : path + length + 4 - size);
}

typedef struct {
  exec_session *session;
  exec_kernel *record;
} line_target;

static void add_line(const sim_line *line, void *data) {
  const line_target *to = data;
  exec_kernel *record = to->record;
  if (!record->line_count) {
    record->first_line = atomic_fetch_add(&to->session->line_count, line->kernel_length);
    record->line_count = line->kernel_length;
  }
  if (line->index >= record->line_count ||
      record->first_line + record->line_count > to->session->line_capacity)
    return;
  exec_line *kept = &exec_lines(to->session)[record->first_line + line->index];
  if (!kept->counters.instructions) {
    *kept = (exec_line){
        .line = line->line, .caller_line = line->caller_line, .ptx_line = line->ptx_line};
    snprintf(kept->instruction, sizeof kept->instruction, "%s", line->instruction);
    snprintf(kept->through, sizeof kept->through, "%s", line->through);
    set_path(kept->file, sizeof kept->file, line->file);
    set_path(kept->caller_file, sizeof kept->caller_file, line->caller_file);
  }
  exec_add_counters(&kept->counters, &line->counters);
}

void tally_finished(exec_session *session, const operation *work) {
  const sim_counters taken = sim_take_counters(active->sim);
  exec_kernel *record = work->kernel->kernel->record;
  if (session->config.counts_lines)
    sim_take_lines(active->sim, record ? add_line : NULL, &(line_target){session, record});
  if (!record) return;
  record->finished++;
  exec_add_counters(&record->counters, &taken);
}

void tally_copied(exec_session *session, const operation *work) {
  if (work->skipped || sim_is_device_address(work->target.address) ||
      !sim_is_device_address(work->source.address))
    return;
  uint64_t hash = 0;
  for (size_t row = 0; row < operation_row_count(work); row++) {
    const uint64_t start = operation_row_address(work, &work->target, row);
    hash = hash_bytes(hash, (const void *)start, work->extent.width);
  }
  session->results_hash += hash;
}

static bool is_recorded(const exec_session *session, const exec_finding *finding) {
  for (int i = 0; i < MIN(session->finding_count, EXEC_MAX_FINDINGS); i++) {
    const exec_finding *other = &session->findings[i];
    if (other->is_whole && other->kernel_hash == finding->kernel_hash &&
        other->suppression == finding->suppression && strcmp(other->message, finding->message) == 0)
      return true;
  }
  return false;
}

void tally_finding(const sim_finding *finding, void *data) {
  exec_session *session = data;
  exec_finding record = {
      .kernel_hash = finding->kernel ? hash_bytes(0, finding->kernel, strlen(finding->kernel)) : 0,
      .suppression =
          finding->suppression ? (int)(finding->suppression - session->suppressions) : -1};
  snprintf(record.message, sizeof record.message, "%s", finding->message ?: "");
  if (finding->suppression) session->suppressions_used |= 1U << record.suppression;
  if (session->finding_count > EXEC_MAX_FINDINGS || is_recorded(session, &record)) return;
  const int index = session->finding_count++;
  if (index >= EXEC_MAX_FINDINGS) return;
  session->findings[index] = record;
  session->findings[index].is_whole = true;
}

/* Overloads have one readable name, so the simulator's own word comes first. */
static bool is_named_in(const exec_kernel *record, const char *text) {
  const char *faulted = active && active->sim ? sim_faulted_kernel(active->sim) : NULL;
  if (faulted && record->name_hash != hash_bytes(0, faulted, strlen(faulted))) return false;
  char name[SIM_NAME_BYTES];
  char mention[sizeof name + 8];
  sim_readable_name(faulted ?: record->name, name, sizeof name);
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
