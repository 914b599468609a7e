/* The runtime within Headroom, for plugins. It borrows a simulated device's context, and checks
 * that an enqueue's work lies between the start and the end of the stream that it was handed: only
 * that work would be timed on a card. */
#include <stdio.h>

#include "harness/base/hash.h"
#include "harness/exec/bridge.h"
#include "harness/exec/runtime/function.h"
#include "harness/exec/runtime/memory.h"
#include "harness/exec/runtime/owner.h"

static sim_config selected;
static sim_context *own_context; /* for questions asked before any enqueue, or by `plan` */
static int shown_cc;
static bool lost_memory;
static bool joining; /* what runs now is what the handed stream waits for */
static uint64_t calls_before;
static bridge_outcome outcome;

bool owner_open(void) {
  if (!selected.cc) return false;
  runtime.context = own_context = sim_create(&selected);
  return own_context != NULL;
}

cudaError_t owner_reset(void) {
  return runtime_refuse(cudaErrorNotPermitted, "a plugin must not reset Headroom's device");
}

void owner_report(sim_status status, const char *text) {
  if (outcome.status || outcome.stray) return;
  outcome.status = status;
  snprintf(outcome.text, sizeof outcome.text, "%s", text);
}

void owner_note(const char *text) { (void)text; }

/* A blocking copy is over when its call returns, and a free changes no result. */
static void report_stray(const operation *work, const char *problem) {
  if (!stream_handed.queue || work->blocking || work->kind == OPERATION_FREE || outcome.status ||
      outcome.stray) {
    return;
  }
  outcome.stray = true;
  snprintf(outcome.text, sizeof outcome.text,
           "%s%.200s is on another stream than the one that enqueue was handed, and %s. Use the "
           "handed stream, or fork from it and join it again with events",
           work->kind == OPERATION_KERNEL ? "kernel " : "", work->name, problem);
}

void owner_queued(const operation *work, cudaStream_t stream) {
  if (work->kind == OPERATION_KERNEL) {
    footprint_add(&outcome.launched, function_footprint(work->kernel, &work->launch));
    outcome.code_hash = hash_bytes(outcome.code_hash, &work->kernel->code_hash, sizeof(uint64_t));
  }
  if (stream->enqueue == stream_handed.enqueue) return;
  report_stray(
      work, stream->id == STREAM_LEGACY_ID ? "that is the default stream" : "does not wait for it");
}

void owner_finished(const operation *work) {
  if (!joining) report_stray(work, "is never joined back to it");
}

sim_status owner_wait(sim_stream *queue) {
  joining = true;
  const sim_status status =
      stream_handed.queue ? sim_synchronize_stream(runtime.context, stream_handed.queue) : SIM_OK;
  joining = false;
  if (status) return status;
  return queue ? sim_synchronize_stream(runtime.context, queue) : sim_synchronize(runtime.context);
}

static void leave_context(void) {
  lost_memory |= memory_device_bytes() > 0;
  runtime_forget_context();
  sim_destroy(own_context);
  own_context = NULL;
}

static int note_shown_cc(void) {
  if (runtime.calls && !shown_cc) shown_cc = selected.cc;
  return shown_cc;
}

static void select_device(const hr_limits *limits, const sim_config *config) {
  runtime.sticky = cudaSuccess; /* a question about an earlier case may have failed */
  if (limits->cc == selected.cc) return;
  note_shown_cc();
  leave_context();
  selected = *config;
  runtime.limits = *limits;
}

static void begin(sim_context *context, sim_stream *stream) {
  if (runtime.context != context) leave_context();
  runtime.context = context;
  stream_handed.queue = stream;
  stream_handed.enqueue++;
  runtime.sticky = cudaSuccess;
  (void)cudaGetLastError();
  runtime.refused_with = cudaSuccess;
  outcome = (bridge_outcome){0};
  calls_before = runtime.calls;
}

static void end(bool failed, bridge_outcome *result) {
  runtime_lock();
  if (runtime.calls != calls_before) (void)stream_wait_for_all();
  if (runtime.unnoticed) owner_report(runtime.unnoticed, runtime.unnoticed_refusal);
  if (failed && runtime.refused_with) owner_report(runtime_refusal_fault(), runtime.refusal);
  if (outcome.status && lost_memory) {
    outcome = (bridge_outcome){.status = SIM_UNCHECKED,
                               .text =
                                   "the plugin keeps device memory between calls, which cannot "
                                   "move to another simulated device; give one --device at a time"};
  }
  operations_abandon();
  runtime.sticky = cudaSuccess;
  runtime.unnoticed = SIM_OK;
  *result = outcome;
  runtime_unlock();
}

static void release(sim_context *context) {
  if (runtime.context == context) leave_context();
}

const runtime_bridge headroom_bridge = {select_device, begin, end, release, note_shown_cc};
