/* Decodes a kernel together with every function that it can reach. */
#include <stdlib.h>

#include "harness/sim/calls/sites.h"
#include "harness/sim/context/context.h"
#include "harness/sim/ptx/decoder.h"

/* A pointer may come from another kernel, so its target is any function whose address the module
 * takes: in an initializer, or with a mov. */
void sim_want_pointer_targets(sim_decoder *decoder) {
  const sim_module *module = decoder->module;
  if (decoder->wants_pointer_targets) return;
  decoder->wants_pointer_targets = true;
  for (uint32_t i = 0; i < module->function_count; i++)
    decoder->wanted[i] |= module->functions[i].in_initializer;
  const sim_unit *unit = module->units;
  for (const char *at = module->text; (at = strstr(at, "mov.")); at++) {
    while (unit->next && at >= unit->next->start) unit = unit->next;
    const char *source = at + strcspn(at, ",\n");
    source += strspn(source, ", \t");
    const sim_symbol *symbol =
        sim_find_in_unit(module, unit, (sim_word){source, (int)strcspn(source, "; \t\n")});
    if (symbol && symbol->kind == SIM_SYMBOL_FUNCTION) decoder->wanted[symbol->value] = true;
  }
}

static bool link_wanted(sim_decoder *decoder) {
  bool added = false;
  for (uint32_t i = 0; i < decoder->module->function_count; i++) {
    const sim_definition *definition = &decoder->module->functions[i];
    sim_routine *routine = &decoder->function->routines[i];
    routine->name = definition->name;
    if (decoder->wanted[i] && !routine->linked && definition->has_body && !definition->is_kernel) {
      sim_parse_routine(decoder, definition, routine);
      added = true;
    }
  }
  return added;
}

static void link_program(sim_decoder *decoder, const sim_definition *kernel) {
  if (setjmp(decoder->lexer.unwind)) return;
  sim_function *function = decoder->function;
  function->routine_count = decoder->module->function_count;
  function->routines = sim_keep(decoder, function->routine_count * sizeof *function->routines);
  decoder->wanted =
      sim_lex_allocate(&decoder->lexer, &decoder->scratch, function->routine_count * sizeof(bool));
  sim_parse_routine(decoder, kernel, &function->kernel);
  while (link_wanted(decoder)) continue;
  const uint32_t sites = sim_site_capacity(function);
  void *code = sim_arena_raw(&function->arena, (function->length + sites) * sizeof *function->code);
  if (!code || !sim_start_sites(function, sites))
    sim_lex_fail(&decoder->lexer, SIM_NO_MEMORY, kernel->header.line, "out of host memory");
  function->code = memcpy(code, function->code, function->length * sizeof *function->code);
  sim_find_intents(decoder);
  sim_renumber_slots(decoder);
}

void sim_free_function(sim_function *function) {
  if (!function) return;
  sim_arena_free(&function->arena);
  free(function->line_counts);
  free(function);
}

sim_status sim_link_kernel(sim_context *context, sim_module *module, sim_definition *kernel) {
  sim_decoder *decoder = calloc(1, sizeof *decoder);
  sim_function *function = malloc(sizeof *function);
  if (!decoder || !function) {
    free(decoder);
    free(function);
    return sim_refuse(context, SIM_NO_MEMORY, "out of host memory");
  }
  *function = (sim_function){.symbol = kernel->name,
                             .module = module,
                             .slot_count = SIM_FIXED_SLOTS,
                             .shared_end = SIM_SHARED_BASE};
  sim_readable_name(kernel->name, function->name, sizeof function->name);
  decoder->lexer.message = &context->message;
  decoder->context = context;
  decoder->module = module;
  decoder->function = function;
  link_program(decoder, kernel);
  sim_status status = decoder->lexer.status;
  sim_arena_free(&decoder->scratch);
  free(decoder);
  if (status) {
    sim_text_add(&context->message, " (kernel %s)", function->name);
    sim_free_function(function);
  } else {
    kernel->decoded = function;
  }
  return status;
}
