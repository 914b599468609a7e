/* Sees an atomic and its operands through the calls that a debug build wraps it in. */
#include "harness/sim/intent/trail.h"

enum { MAX_ROUTINE_SCAN = 256, MAX_ARGUMENT_STORES = 32 };

static const sim_instruction *find_atomic(const sim_listing *listing, uint32_t pc, int calls) {
  const sim_function *function = listing->function;
  if (function->code[pc].update) return &function->code[pc];
  const uint32_t entry = calls < SIM_TRAIL_CALLS ? listing->callees[pc] : 0;
  for (uint32_t at = entry + 1; entry && at < function->length && at < entry + MAX_ROUTINE_SCAN &&
                                !function->code[at].waits_for_block && function->code[at].run;
       at++) {
    if (function->code[at].update || listing->callees[at])
      return find_atomic(listing, at, calls + 1);
  }
  return NULL;
}

const sim_instruction *sim_atomic_at(const sim_listing *listing, uint32_t pc) {
  return find_atomic(listing, pc, 0);
}

const sim_slot *sim_operand_at(const sim_listing *listing, uint32_t pc, uint32_t index) {
  const sim_instruction *op = &listing->function->code[pc];
  if (!sim_is_call(op))
    return op->in + (index ? SIM_ADDRESS_SLOTS + (index - 1) * sim_slots_of(op->type) : 0);
  if (index >= op->signature->argument_count) return NULL;
  const sim_parameter *argument = &op->signature->arguments[index];
  if (argument->in_register) return &op->in[argument->offset];
  for (uint32_t back = 1; back < pc && back < MAX_ARGUMENT_STORES; back++) {
    const sim_instruction *store = op - back;
    if (sim_is_store(store) && store->space == SIM_FRAME && store->offsets[0] == argument->offset)
      return &store->in[SIM_ADDRESS_SLOTS];
  }
  return NULL;
}

bool sim_feeds_atomic(const sim_listing *listing, uint32_t pc, const sim_places *derived) {
  const sim_instruction *op = &listing->function->code[pc];
  return sim_atomic_at(listing, pc) &&
         (sim_is_call(op) ? sim_has_argument(derived, op)
                          : sim_has_input(derived, op, SIM_ADDRESS_SLOTS));
}

static bool has_effect(const sim_places *derived, const sim_instruction *op) {
  return sim_has_place(derived, op->guard) ||
         (op->flow == SIM_FLOW_HANDLER && sim_has_input(derived, op, 0));
}

/* A debug build always fetches a call's result, so there it must have an effect or be kept. */
bool sim_uses_result(const sim_listing *listing, uint32_t site) {
  const sim_function *function = listing->function;
  if (!sim_is_call(&function->code[site])) return function->code[site].result_is_read;
  sim_places derived = sim_results_of(&function->code[site]);
  for (uint32_t pc = site + 1; pc < function->length && function->code[pc].run; pc++) {
    const sim_instruction *op = &function->code[pc];
    if (has_effect(&derived, op) ||
        (sim_has_input(&derived, op, 0) && sim_sets_variable(listing, op)))
      return true;
    if (sim_is_call(op)) sim_hold_results(&derived, op, false); /* all return through one place */
    sim_propagate(&derived, op);
  }
  return false;
}
