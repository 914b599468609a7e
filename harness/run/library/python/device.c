/* Cards, and opening and closing a device. */
#include "harness/run/library/python/device.h"

#include <stdlib.h>

#include "harness/base/parallel.h"
#include "harness/base/text.h"
#include "harness/devices/backends/catalog.h"
#include "harness/devices/cuda/driver/event.h"
#include "harness/result/list.h"
#include "harness/run/commands/simulation_options.h"

/* The driver never frees a context, so a closed device waits here to be opened again. */
static python_device *closed;

static const char *describe_bad_input(const diagnostic *error) {
  python_failure failure = {.status = SIM_INVALID};
  TEXT_SET(failure.reason, "%s", error->text);
  return python_describe(&failure);
}

static bool find_card(const char *name, device_info *info, diagnostic *error) {
  const host_modes modes = host_modes_reset();
  const bool found = catalog_find_simulated(name, info, error);
  host_modes_restore(&modes);
  return found;
}

/* Gives its limits as a JSON object. */
const char *hr_py_find_card(const char *name, const char **limits) {
  device_info info;
  diagnostic error;
  if (!find_card(name, &info, &error)) return describe_bad_input(&error);
  json_object *card = json_object_new_object();
  json_set_text(card, "id", info.identity.id);
  json_set_text(card, "name", info.limits.name);
#define NUMBER(field) json_set_integer(card, #field, info.limits.field)
  NUMBER(cc), NUMBER(multiprocessors), NUMBER(l2_bytes), NUMBER(memory_bytes);
  NUMBER(shared_per_block), NUMBER(shared_per_multiprocessor), NUMBER(shared_reserved_per_block);
  NUMBER(threads_per_block), NUMBER(threads_per_multiprocessor);
  NUMBER(blocks_per_multiprocessor), NUMBER(registers_per_multiprocessor);
#undef NUMBER
  *limits = python_answer(card);
  return NULL;
}

static void keep_finding(const sim_finding *finding, void *data) {
  const python_device *self = data;
  if (self->row) simulation_add_finding(&self->options, finding, self->row);
}

static void keep_output(const char *text, size_t bytes, void *data) {
  const python_device *self = data;
  if (self->output) fwrite(text, 1, bytes, self->output);
}

static CUresult open_context(python_device *self) {
  const CUresult error = self->context ? CUDA_SUCCESS : context_create(&self->context, 0, 0);
  if (error) return error;
  self->context->references = 1;
  return context_open(self->context);
}

static void put_aside(python_device *self) {
  self->next_closed = closed;
  closed = self;
}

/* `schedule` is the first, counted from 1. With 0 `threads` it takes all cores. */
const char *hr_py_open(const char *card, bool pedantic, int schedules, int schedule,
                       const char *const *suppress, const char *const *suppressions, bool by_line,
                       int threads, python_device **device) {
  static const device_list no_gpus;
  const hr_options given = {.pedantic = pedantic,
                            .schedules = schedules,
                            .suppress = suppress,
                            .suppressions = suppressions};
  python_device *self = closed ?: calloc(1, sizeof *self);
  if (!self)
    return python_describe(&(python_failure){.status = SIM_NO_MEMORY, .reason = "out of memory"});
  closed = self->next_closed;
  self->options = (simulation_options){0};
  device_info info;
  diagnostic error;
  if (!find_card(card, &info, &error) ||
      !simulation_options_read(&given, &no_gpus, &self->options, &error)) {
    put_aside(self);
    return describe_bad_input(&error);
  }
  self->identity = info.identity;
  self->simulated.limits = info.limits;
  sim_config *config = &self->simulated.config;
  *config = simulated_config(&info.limits, threads ?: parallel_cores());
  simulation_configure(&self->options, schedule - 1, config);
  config->reruns = schedules - 1;
  config->counts_lines = by_line;
  config->runs_at_once = true;
  config->notify = keep_finding;
  config->print = keep_output;
  config->notify_data = config->print_data = *device = self;
  const char *failure = PYTHON_CALL(self, open_context(self));
  if (failure) put_aside(self);
  return failure;
}

static CUresult close_context(CUcontext context) {
  CUresult error = CUDA_SUCCESS;
  while (!error && !LIST_EMPTY(&context->events))
    error = event_destroy(LIST_FIRST(&context->events));
  while (!error && !LIST_EMPTY(&context->streams))
    error = stream_destroy(LIST_FIRST(&context->streams));
  error = context_reset(context) ?: error;
  context->references = 0;
  return error;
}

const char *hr_py_close(python_device *self) {
  put_aside(self);
  return PYTHON_CALL(self, close_context(self->context));
}

/* NULL past the last. */
const char *hr_py_suppression(const python_device *self, int index) {
  return index < self->options.suppression_count ? self->options.suppression_texts[index] : NULL;
}

/* The same for messages that tell of one hazard. */
uint64_t hr_py_hazard_key(const char *message) { return result_hazard_key(message); }
