/* Findings that need not end the launch: hazards, and faults that the user has suppressed. */
#include "harness/sim/context/findings.h"

#include "harness/sim/machine/report.h"

/* The copies of a source line in an unrolled loop are one place. */
static uint64_t place_of(const sim_instruction *op) {
  if (!op->source.line) return op->line;
  return (uint64_t)(op->source.file + 1) << 48 ^ (uint64_t)op->outermost.line << 24 ^
         op->source.line;
}

bool sim_hazard_is_known(const sim_warp *warp, sim_status fault_if_pedantic) {
  const uint16_t *known = warp->worker->known_hazards;
  return known && known[sim_current_pc(warp)] >> fault_if_pedantic & 1;
}

static void mark_known(sim_warp *warp, sim_status kind) {
  sim_worker *worker = warp->worker;
  if (!worker->known_hazards) {
    size_t bytes = warp->run->function->length * sizeof *worker->known_hazards;
    worker->known_hazards = memset(sim_worker_allocate(worker, bytes), 0, bytes);
  }
  worker->known_hazards[sim_current_pc(warp)] |= (uint16_t)(1U << kind);
}

/* Which thread a message names must not depend on the host's threads. */
static void require_order(sim_worker *worker) {
  if (!worker->run->parallel) return;
  worker->needs_order = true;
  sim_unwind(worker, SIM_OK);
}

void sim_hazard(sim_warp *warp, uint32_t lane, sim_status fault_if_pedantic, const char *format,
                ...) {
  if (sim_hazard_is_known(warp, fault_if_pedantic)) return;
  sim_context *context = warp->run->context;
  const char *kernel = warp->run->function->name;
  sim_text *text = sim_begin_report(warp, lane);
  va_list arguments;
  va_start(arguments, format);
  sim_text_add_list(text, format, arguments);
  va_end(arguments);
  if (context->config.pedantic) sim_unwind(warp->worker, fault_if_pedantic);
  mark_known(warp, fault_if_pedantic);
  uint64_t key = sim_finding_key(fault_if_pedantic, kernel, place_of(warp->op));
  if (sim_was_announced(context, key)) return;
  require_order(warp->worker);
  sim_announce(context, key,
               &(sim_finding){.kind = fault_if_pedantic, .kernel = kernel, .message = text->chars});
}

void sim_suppressible_fault(sim_warp *warp, uint32_t lane, sim_status status,
                            const sim_instruction *other, const char *format, ...) {
  (void)other;
  sim_text *text = sim_begin_report(warp, lane);
  va_list arguments;
  va_start(arguments, format);
  sim_text_add_list(text, format, arguments);
  va_end(arguments);
  sim_unwind(warp->worker, status);
}
