#include "harness/sim/context/findings.h"

#include <stdlib.h>

static uint64_t mix(uint64_t key, uint64_t value) {
  key = (key ^ value) * UINT64_C(0x9e3779b97f4a7c15);
  return key ^ key >> 29;
}

uint64_t sim_finding_key(sim_status kind, const char *kernel, uint64_t place) {
  uint64_t key = mix(mix(0, kind), place);
  for (; kernel && *kernel; kernel++) key = mix(key, (uint8_t)*kernel);
  return key;
}

bool sim_was_announced(const sim_context *context, uint64_t key) {
  for (size_t i = 0; i < context->finding_count; i++) {
    if (context->findings[i] == key) return true;
  }
  return false;
}

void sim_announce(sim_context *context, uint64_t key, const sim_finding *finding) {
  if (sim_was_announced(context, key)) return;
  uint64_t *keys = reallocarray(context->findings, context->finding_count + 1, sizeof *keys);
  if (keys) { /* without the memory it is only announced again */
    keys[context->finding_count++] = key;
    context->findings = keys;
  }
  if (context->config.notify) context->config.notify(finding, context->config.notify_data);
}

void sim_forget_findings(sim_context *context) {
  free(context->findings);
  context->findings = NULL;
  context->finding_count = 0;
}

sim_status sim_context_fault(sim_context *context, sim_status status, const char *format, ...) {
  sim_text_clear(&context->message);
  va_list arguments;
  va_start(arguments, format);
  sim_text_add_list(&context->message, format, arguments);
  va_end(arguments);
  return context->fault = status;
}

/* `text` starts the message. */
static sim_status add_hazard(sim_context *context, sim_status fault_if_pedantic, const char *kernel,
                             sim_text *text, const char *format, va_list arguments) {
  sim_text_add_list(text, format, arguments);
  if (context->config.pedantic)
    return sim_context_fault(context, fault_if_pedantic, "%s", text->chars);
  sim_announce(context, sim_finding_key(fault_if_pedantic, kernel, (uintptr_t)format),
               &(sim_finding){.kind = fault_if_pedantic, .kernel = kernel, .message = text->chars});
  return SIM_OK;
}

sim_status sim_context_hazard(sim_context *context, sim_status fault_if_pedantic,
                              const char *kernel, const char *format, ...) {
  sim_text text;
  sim_text_clear(&text);
  va_list arguments;
  va_start(arguments, format);
  const sim_status status =
      add_hazard(context, fault_if_pedantic, kernel, &text, format, arguments);
  va_end(arguments);
  return status;
}

sim_status sim_report_hazard(sim_context *context, sim_status fault_if_pedantic,
                             const sim_function *kernel, const char *format, ...) {
  sim_text text;
  sim_text_clear(&text);
  if (kernel) sim_text_add(&text, "kernel %.200s: ", kernel->name);
  va_list arguments;
  va_start(arguments, format);
  const sim_status status = add_hazard(context, fault_if_pedantic, kernel ? kernel->symbol : NULL,
                                       &text, format, arguments);
  va_end(arguments);
  return status;
}
