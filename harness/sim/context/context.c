#include "harness/sim/context/context.h"

#include <stdlib.h>

#include "harness/sim/checks/global.h"
#include "harness/sim/context/heap.h"
#include "harness/sim/context/notes.h"

sim_context *sim_create(const sim_config *config) {
  sim_context *context = calloc(1, sizeof *context);
  if (!context) return NULL;
  context->config = *config;
  sim_set_device_limits(context, SIM_DEFAULT_HEAP_BYTES, SIM_DEFAULT_STACK_BYTES);
  return context;
}

void sim_destroy(sim_context *context) {
  if (!context) return;
  sim_discard_queues(context);
  sim_drop_undo(context);
  while (context->modules) sim_discard_module(context, context->modules);
  sim_free_owned(context, NULL);
  free(context->allocations);
  sim_heap_destroy(context->heap);
  sim_forget_findings(context);
  sim_free_notes(context);
  sim_clear_fault(context);
  free(context);
}

const char *sim_message(const sim_context *context) { return context->message.chars; }

void sim_reconfigure(sim_context *context, const sim_config *config) { context->config = *config; }

void sim_clear_fault(sim_context *context) {
  context->fault = SIM_OK;
  free(context->faulted_kernel);
  context->faulted_kernel = NULL;
}

void sim_set_interrupted(sim_context *context, bool interrupted) {
  context->interrupted = interrupted;
}

sim_reruns sim_latest_reruns(const sim_context *context) { return context->reruns; }

const char *sim_faulted_kernel(const sim_context *context) { return context->faulted_kernel; }

sim_status sim_refuse(sim_context *context, sim_status status, const char *format, ...) {
  sim_text_clear(&context->message);
  va_list arguments;
  va_start(arguments, format);
  sim_text_add_list(&context->message, format, arguments);
  va_end(arguments);
  return status;
}

void sim_add_counters(sim_counters *total, const sim_counters *part) {
  total->instructions += part->instructions;
  total->tensor_flops += part->tensor_flops;
  total->wgmma_flops += part->wgmma_flops;
  total->tcgen05_flops += part->tcgen05_flops;
  total->global_read_sectors += part->global_read_sectors;
  total->global_write_sectors += part->global_write_sectors;
  total->shared_wavefronts += part->shared_wavefronts;
  total->shared_bank_conflicts += part->shared_bank_conflicts;
}

sim_counters sim_take_counters(sim_context *context) {
  sim_counters counters = context->counters;
  context->counters = (sim_counters){0};
  return counters;
}
