#include "harness/sim/intent/trail.h"

static uint64_t in_memory(sim_slot base, int64_t offset) {
  return (uint64_t)(base + 1) << 32 | (uint32_t)offset;
}

static uint64_t parameter_place(const sim_parameter *parameter, const sim_slot *slots) {
  return parameter->in_register ? slots[parameter->offset]
                                : in_memory(SIM_SLOT_FRAME, parameter->offset);
}

static int find_place(const sim_places *set, uint64_t place) {
  for (int i = 0; i < set->count; i++) {
    if (set->places[i] == place) return i;
  }
  return -1;
}

bool sim_has_place(const sim_places *set, uint64_t place) { return find_place(set, place) >= 0; }

void sim_set_place(sim_places *set, uint64_t place, bool holds) {
  const int at = find_place(set, place);
  if (at >= 0 && !holds) set->places[at] = set->places[--set->count];
  if (at < 0 && holds && set->count < SIM_TRAIL_PLACES) set->places[set->count++] = place;
}

static void add_outputs(sim_places *set, const sim_instruction *op) {
  for (int i = 0; i < op->out_count; i++) sim_set_place(set, op->out[i], true);
}

sim_places sim_results_of(const sim_instruction *op) {
  sim_places results = {.count = 0};
  for (uint32_t i = 0; sim_is_call(op) && i < op->signature->result_count; i++)
    sim_set_place(&results, parameter_place(&op->signature->results[i], op->out), true);
  add_outputs(&results, op);
  return results;
}

void sim_hold_results(sim_places *set, const sim_instruction *op, bool holds) {
  const sim_places results = sim_results_of(op);
  for (int i = 0; i < results.count; i++) sim_set_place(set, results.places[i], holds);
}

bool sim_has_input(const sim_places *set, const sim_instruction *op, int first) {
  for (int i = first; i < op->in_count; i++) {
    if (sim_has_place(set, op->in[i])) return true;
  }
  return false;
}

bool sim_has_argument(const sim_places *set, const sim_instruction *call) {
  for (uint32_t i = 0; i < call->signature->argument_count; i++) {
    if (sim_has_place(set, parameter_place(&call->signature->arguments[i], call->in))) return true;
  }
  return false;
}

bool sim_ends_routine(const sim_instruction *op) {
  const sim_transfer transfer = sim_transfer_of(op);
  return !op->guard && (transfer == SIM_RETURNS || transfer == SIM_EXITS || transfer == SIM_TRAPS);
}

bool sim_propagate(sim_places *derived, const sim_instruction *op) {
  if (sim_is_store(op)) {
    const bool holds = sim_has_input(derived, op, SIM_ADDRESS_SLOTS);
    if (op->space != SIM_GLOBAL && op->space != SIM_SHARED)
      sim_set_place(derived, in_memory(op->in[0], op->offsets[0]), holds);
    derived->escapes |= holds && op->space == SIM_GENERIC;
  } else if (sim_is_load(op) ? sim_has_place(derived, in_memory(op->in[0], op->offsets[0]))
                             : !op->compares && sim_has_input(derived, op, 0)) {
    add_outputs(derived, op);
    return true;
  }
  return false;
}

static bool is_use(const sim_trail *trail, const sim_instruction *op, const sim_places *derived) {
  return trail->wants_swap ? op->compares && sim_has_place(derived, op->in[SIM_ADDRESS_SLOTS])
                           : sim_is_branch(op) && op->guard && sim_has_place(derived, op->guard);
}

bool sim_take_results(const sim_instruction *call, const sim_instruction *entry,
                      const sim_places *inner, sim_places *derived) {
  bool any = false;
  for (uint32_t i = 0; i < call->signature->result_count && i < entry->signature->result_count;
       i++) {
    const bool holds =
        sim_has_place(inner, parameter_place(&entry->signature->results[i], entry->in));
    sim_set_place(derived, parameter_place(&call->signature->results[i], call->out), holds);
    any |= holds;
  }
  return any;
}

static bool looks_at_result(const sim_listing *listing, uint32_t pc, int calls) {
  sim_trail trail = {listing, .steps_left = SIM_TRAIL_STEPS};
  sim_places results = sim_results_of(&listing->function->code[pc]);
  return sim_find_use(&trail, pc + 1, &results, calls) || results.escapes;
}

static bool compares_after(const sim_function *function, uint32_t pc) {
  while (pc < function->length && function->code[pc].run && !function->code[pc].outcomes) pc++;
  return pc < function->length && function->code[pc].outcomes;
}

bool sim_follow_call(sim_trail *trail, uint32_t pc, sim_places *derived, int calls) {
  const sim_instruction *call = &trail->listing->function->code[pc];
  const sim_instruction *entry = &trail->listing->function->code[trail->listing->callees[pc]];
  sim_places inner = {.count = 0};
  for (uint32_t i = 0; i < call->signature->argument_count && i < entry->signature->argument_count;
       i++) {
    sim_set_place(
        &inner, parameter_place(&entry->signature->arguments[i], entry->out),
        sim_has_place(derived, parameter_place(&call->signature->arguments[i], call->in)));
  }
  const uint32_t use = inner.count && calls < SIM_TRAIL_CALLS
                           ? sim_find_use(trail, trail->listing->callees[pc] + 1, &inner, calls + 1)
                           : 0;
  if (use && trail->wants_swap) trail->swap_is_seen |= looks_at_result(trail->listing, use, calls);
  if (use && trail->wants_swap && !trail->swap && compares_after(trail->listing->function, use)) {
    trail->swap = use;
    trail->at_swap = inner;
  }
  if (!use) sim_take_results(call, entry, &inner, derived);
  return use;
}

uint32_t sim_find_use(sim_trail *trail, uint32_t pc, sim_places *derived, int calls) {
  const sim_function *function = trail->listing->function;
  for (int step = 0;
       step < trail->listing->look_ahead && pc < function->length && trail->steps_left-- > 0;
       step++) {
    const sim_instruction *op = &function->code[pc];
    if (is_use(trail, op, derived)) return pc;
    if (sim_ends_routine(op)) return 0;
    if (!sim_is_call(op)) {
      sim_propagate(derived, op);
    } else if (trail->listing->callees[pc] && sim_follow_call(trail, pc, derived, calls)) {
      return pc;
    }
    /* A loop that tests its guess first may have its body on either side of the test. */
    if (trail->wants_swap && sim_is_branch(op) && sim_has_place(derived, op->guard) &&
        op->targets[0] > pc && calls < SIM_TRAIL_CALLS) {
      const uint32_t use = sim_find_use(trail, op->targets[0], derived, calls + 2);
      if (use) return use;
    }
    pc = sim_is_branch(op) && !op->guard ? op->targets[0] : pc + 1;
  }
  return 0;
}
