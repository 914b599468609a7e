/* What every call shares: the driver's owner, its lock, and the way that failures reach Python. */
#include <stdarg.h>

#include "harness/base/text.h"
#include "harness/run/library/python/device.h"

static python_device *entered;

static driver_device *find_device(CUdevice ordinal) { return ordinal ? NULL : &entered->simulated; }

static void report(sim_status status, const char *text) {
  python_failure *failure = &entered->failure;
  if (failure->status) return;
  failure->status = status;
  TEXT_SET(failure->reason, "%s", text);
}

const driver_owner owner = {.device = find_device, .report = report};

void python_enter(python_device *self) {
  const host_modes modes = host_modes_reset();
  driver_lock();
  entered = self;
  self->callers_modes = modes;
  self->failure.status = SIM_OK;
  driver.initialized = true;
  driver.refused_with = CUDA_SUCCESS;
  (void)context_push(self->context);
}

CUresult python_check(python_device *self, sim_status status) {
  if (status) report(status, sim_message(self->context->sim));
  return status ? CUDA_ERROR_UNKNOWN : CUDA_SUCCESS;
}

CUresult python_refuse(python_device *self, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(self->failure.reason, sizeof self->failure.reason, format, arguments);
  va_end(arguments);
  self->failure.status = SIM_INVALID;
  return CUDA_ERROR_INVALID_VALUE;
}

/* An error that the driver has returned without a report. */
static void report_error(CUresult error) {
  if (driver.refused_with == CUDA_ERROR_INVALID_PTX) {
    report(driver.ptx_status, driver.refusal);
  } else if (driver.refused_with) {
    report(entered->row ? driver_refusal_fault() : SIM_INVALID, driver.refusal);
  } else if (error == CUDA_ERROR_INVALID_HANDLE) {
    report(SIM_INVALID, "the stream or event is destroyed, or belongs to another simulation");
  } else {
    report(error == CUDA_ERROR_OUT_OF_MEMORY ? SIM_NO_MEMORY : SIM_INVALID,
           driver_error_meaning(error) ?: "an invalid argument");
  }
}

void python_leave(python_device *self, CUresult error, python_failure *failure) {
  sim_context *sim = self->context ? self->context->sim : NULL;
  if (error) report_error(error);
  failure->status = self->failure.status;
  if (failure->status) {
    *failure = self->failure;
    sim_readable_name((sim ? sim_faulted_kernel(sim) : NULL) ?: "", failure->kernel,
                      sizeof failure->kernel);
    if (sim) sim_clear_fault(sim);
    if (self->context) self->context->sticky = CUDA_SUCCESS;
  }
  self->row = NULL;
  const host_modes modes = self->callers_modes;
  context_pop();
  driver_unlock();
  host_modes_restore(&modes);
}

const char *python_answer(json_object *object) {
  static json_object *latest;
  json_object_put(latest);
  return json_line(latest = object);
}

const char *python_describe(const python_failure *failure) {
  if (!failure->status) return NULL;
  const result_outcome outcome = simulated_outcome(failure->status, failure->reason);
  json_object *object = json_object_new_object();
  json_set_text(object, "status",
                failure->status == SIM_INVALID     ? "invalid"
                : failure->status == SIM_NO_MEMORY ? "no-memory"
                                                   : result_status_names[outcome.status]);
  json_set_text(object, "fault", result_fault_names[outcome.fault]);
  json_set_text(object, "reason", outcome.reason);
  json_set_text(object, "kernel", failure->kernel);
  return python_answer(object);
}

const char *python_finish(python_device *self, CUresult error) {
  python_failure failure;
  python_leave(self, error, &failure);
  return python_describe(&failure);
}
