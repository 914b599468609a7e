/* The driver's owner within Headroom, for plugins. It borrows a device's simulator, and checks
 * that an enqueue's work lies between the start and the end of the stream that it was handed: only
 * that work would be timed on a card. */
#include <stdio.h>
#include <stdlib.h>

#include "harness/base/hash.h"
#include "harness/devices/cuda/driver/function.h"
#include "harness/devices/cuda/driver/graphs/capture.h"
#include "harness/devices/cuda/driver/owner.h"
#include "harness/devices/cuda/exec/bridge.h"
#include "harness/devices/cuda/runtime/runtime.h"

static driver_device selected = {.bus_id = "0000:00:00.0"};
static struct CUstream_st handed = {.flags = CU_STREAM_NON_BLOCKING, .id = STREAM_LENT_ID};
static sim_context *borrowed; /* before any enqueue, or under `plan`, the context has its own */
static int shown_cc;
static bool lost_memory;
static bool joining; /* what runs now is what the handed stream waits for */
static uint64_t calls_before;
static bridge_outcome outcome;

static driver_device *find_device(CUdevice ordinal) {
  return selected.limits.cc && !ordinal ? &selected : NULL;
}

static CUresult refuse_context(void) {
  return driver_give_up("a plugin's own context is not simulated; use the current one");
}

static CUresult refuse_reset(CUcontext context) {
  (void)context;
  return driver_refuse(CUDA_ERROR_NOT_PERMITTED, "a plugin must not reset Headroom's device");
}

static void report(sim_status status, const char *text) {
  if (outcome.status || outcome.stray) return;
  outcome.status = status;
  snprintf(outcome.text, sizeof outcome.text, "%s", text);
}

/* A blocking copy is over when its call returns, and allocating or freeing changes no result. */
static void report_stray(const operation *work, const char *problem) {
  if (!handed.queue || work->blocking || work->kind == OPERATION_ALLOCATE ||
      work->kind == OPERATION_FREE || outcome.status || outcome.stray) {
    return;
  }
  outcome.stray = true;
  snprintf(outcome.text, sizeof outcome.text,
           "%s%.200s is on another stream than the one that enqueue was handed, and %s. Use the "
           "handed stream, or fork from it and join it again with events",
           work->kind == OPERATION_KERNEL ? "kernel " : "", work->name, problem);
}

static CUresult queued(const operation *work, CUstream stream) {
  if (work->kind == OPERATION_KERNEL) {
    footprint_add(&outcome.launched, function_footprint(work->kernel, &work->launch));
    outcome.code_hash =
        hash_bytes(outcome.code_hash, &work->kernel->module->code_hash, sizeof(uint64_t));
  }
  if (stream->enqueue == handed.enqueue) return CUDA_SUCCESS;
  report_stray(
      work, stream->id == STREAM_LEGACY_ID ? "that is the default stream" : "does not wait for it");
  return CUDA_SUCCESS;
}

static sim_status finished(const operation *work) {
  if (!joining) report_stray(work, "is never joined back to it");
  return SIM_OK;
}

/* A wait for another stream does not tell the plugin that the handed one is done. */
static sim_status join_handed_stream(const sim_stream *awaited) {
  if (!handed.queue) return SIM_OK;
  joining = true;
  const sim_status status = awaited && awaited != handed.queue
                                ? sim_advance(active->sim, handed.queue)
                                : sim_synchronize_stream(active->sim, handed.queue);
  joining = false;
  return status;
}

const driver_owner owner = {find_device,
                            report,
                            .creating_context = refuse_context,
                            .resetting = refuse_reset,
                            .queued = queued,
                            .finished = finished,
                            .waiting = join_handed_stream};

static void leave_simulator(void) {
  CUcontext context = selected.primary;
  if (!context) return;
  sim_context *own = borrowed ? NULL : context->sim;
  lost_memory |= context->device_bytes > 0;
  context_detach(context);
  runtime_clear_last_error();
  sim_destroy(own);
  borrowed = NULL;
}

/* As on a GPU, a plugin finds the device's primary context current. */
static CUcontext make_current(void) {
  CUcontext context = NULL;
  if (context_primary(&context, 0)) abort();
  if (!context->references) context->references = 1;
  context->lent = &handed;
  context->sticky = CUDA_SUCCESS; /* an earlier case, or a question about one, may have failed */
  driver.initialized = true;
  context_pop();
  (void)context_push(context);
  return context;
}

static int note_shown_cc(void) {
  if (driver.calls && !shown_cc) shown_cc = selected.limits.cc;
  return shown_cc;
}

static void select_device(const hr_limits *limits, const sim_config *config) {
  if (limits->cc != selected.limits.cc) {
    note_shown_cc();
    leave_simulator();
    selected.config = *config;
    selected.limits = *limits;
  }
  make_current();
}

static void begin(sim_context *sim, sim_stream *stream) {
  if (borrowed != sim) leave_simulator();
  make_current()->sim = borrowed = sim;
  handed.queue = stream;
  if (stream) sim_name_stream(stream, "the handed stream");
  handed.enqueue++;
  (void)cudaGetLastError();
  driver.refused_with = CUDA_SUCCESS;
  outcome = (bridge_outcome){0};
  calls_before = driver.calls;
}

static void end(bool failed, bridge_outcome *result) {
  driver_lock();
  active = selected.primary;
  if (driver.calls != calls_before) (void)stream_wait(NULL);
  if (driver.unnoticed) report(driver.unnoticed, driver.unnoticed_refusal);
  if (failed && driver.refused_with) report(driver_refusal_fault(), driver.refusal);
  if (outcome.status && lost_memory) {
    outcome = (bridge_outcome){.status = SIM_UNCHECKED,
                               .text =
                                   "the plugin keeps device memory between calls, which cannot "
                                   "move to another simulated device; give one --device at a time"};
  }
  operations_abandon();
  captures_detach();
  active->sticky = CUDA_SUCCESS;
  driver.unnoticed = SIM_OK;
  *result = outcome;
  driver_unlock();
}

static void release(sim_context *context) {
  if (borrowed == context) leave_simulator();
}

const runtime_bridge headroom_bridge = {select_device, begin, end, release, note_shown_cc};
