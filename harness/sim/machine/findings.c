/* Findings that need not end the launch: hazards, and faults that the user has suppressed. */
#include "harness/sim/context/findings.h"

#include "harness/sim/machine/report.h"

static const sim_instruction *current(const sim_warp *warp) {
  return &warp->run->function->code[sim_current_site(warp)];
}

/* The copies of a source line in an unrolled loop are one place. */
static uint64_t place_of(const sim_instruction *op) {
  if (!op->source.line) return op->line;
  return (uint64_t)(op->source.file + 1) << 48 ^ (uint64_t)op->outermost.line << 24 ^
         op->source.line;
}

bool sim_hazard_is_known(const sim_warp *warp, sim_status fault_if_pedantic) {
  const uint16_t *known = warp->worker->known_hazards;
  return known && known[sim_current_site(warp)] >> fault_if_pedantic & 1;
}

static void mark_known(sim_warp *warp, sim_status kind) {
  sim_worker *worker = warp->worker;
  if (!worker->known_hazards) {
    worker->known_hazards = sim_worker_allocate_zeroed(
        worker, warp->run->function->site_end * sizeof *worker->known_hazards);
  }
  worker->known_hazards[sim_current_site(warp)] |= (uint16_t)(1U << kind);
}

/* Worked out once for each instruction; the top half says that it has been. */
static uint32_t suppressions_at(sim_worker *worker, const sim_instruction *op) {
  const sim_function *function = worker->run->function;
  if (!worker->suppressions) {
    worker->suppressions =
        sim_worker_allocate_zeroed(worker, function->site_end * sizeof *worker->suppressions);
  }
  uint64_t *known = &worker->suppressions[op - function->code];
  if (!*known)
    *known = UINT64_C(1) << 32 | sim_suppressions_at(&worker->run->context->config, function, op);
  return (uint32_t)*known;
}

static bool is_suppressed(sim_warp *warp, sim_status kind, bool is_hazard, uint32_t other_side) {
  sim_worker *worker = warp->worker;
  sim_context *context = warp->run->context;
  if (!context->config.suppression_count) return false;
  uint32_t named = suppressions_at(worker, current(warp)) | other_side;
  uint32_t matched = sim_suppressions_for(&context->config, named, kind, is_hazard);
  if (!(matched & ~worker->suppressions_used)) return matched;
  sim_require_order(worker); /* or the race's winner would depend on the host's threads */
  worker->suppressions_used |= matched;
  sim_announce_suppressed(context, matched, kind, warp->run->function->symbol);
  return true;
}

bool sim_is_suppressed(sim_warp *warp, sim_status status, const sim_instruction *other) {
  return is_suppressed(warp, status, false, other ? sim_suppressions_naming(warp, other) : 0);
}

uint32_t sim_suppressions_naming(sim_warp *warp, const sim_instruction *op) {
  return warp->run->context->config.suppression_count ? suppressions_at(warp->worker, op) : 0;
}

bool sim_race_is_suppressed(sim_warp *warp, uint32_t other_side) {
  return is_suppressed(warp, SIM_RACE, false, other_side);
}

bool sim_races_are_suppressed(const sim_warp *warp) {
  const uint32_t named = suppressions_at(warp->worker, current(warp));
  return sim_suppressions_for(&warp->run->context->config, named, SIM_RACE, false);
}

void sim_hazard(sim_warp *warp, uint32_t lane, sim_status fault_if_pedantic, const char *format,
                ...) {
  if (sim_hazard_is_known(warp, fault_if_pedantic) || sim_is_probing(warp)) return;
  if (is_suppressed(warp, fault_if_pedantic, true, 0)) {
    mark_known(warp, fault_if_pedantic);
    return;
  }
  sim_context *context = warp->run->context;
  const char *kernel = warp->run->function->symbol;
  sim_text *text = sim_begin_report(warp, lane);
  va_list arguments;
  va_start(arguments, format);
  sim_text_add_list(text, format, arguments);
  va_end(arguments);
  if (context->config.pedantic) sim_unwind(warp->worker, fault_if_pedantic);
  mark_known(warp, fault_if_pedantic);
  uint64_t key = sim_finding_key(fault_if_pedantic, kernel, place_of(current(warp)));
  if (sim_was_announced(context, key)) return;
  sim_require_order(warp->worker); /* or the thread that is named would depend on the host's */
  sim_announce(context, key,
               &(sim_finding){.kind = fault_if_pedantic, .kernel = kernel, .message = text->chars});
}

void sim_suppressible_fault(sim_warp *warp, uint32_t lane, sim_status status,
                            const sim_instruction *other, const char *format, ...) {
  if (sim_is_suppressed(warp, status, other)) return;
  sim_text *text = sim_begin_report(warp, lane);
  va_list arguments;
  va_start(arguments, format);
  sim_text_add_list(text, format, arguments);
  va_end(arguments);
  sim_unwind(warp->worker, status);
}
