/* Finds the reads that are flags. PTX does not say whether a volatile access is a flag or only
 * data, but a flag is what decides a branch. */
#include "harness/sim/intent/trail.h"

enum { LOOK_AHEAD_WITH_CALLS = 128, BROADCAST_LENGTH = 8 };

/* Whether the code from `branch` on leads straight back to the load, with no barrier on the way. */
static bool loops_back(const sim_function *function, uint32_t load, uint32_t branch) {
  for (uint32_t pc = load; pc < function->length && pc < branch + SIM_LOOK_AHEAD; pc++) {
    const sim_instruction *op = &function->code[pc];
    if (op->waits_for_block) return false;
    if (pc >= branch && sim_is_branch(op) && op->targets[0] <= load) return true;
  }
  return branch < load;
}

/* The entry of the routine that holds `pc`, or 0 for the kernel. */
static uint32_t entry_of(const sim_function *function, uint32_t pc) {
  uint32_t entry = 0;
  for (uint32_t i = 0; i < function->routine_count; i++) {
    const sim_routine *routine = &function->routines[i];
    if (routine->linked && routine->entry <= pc && routine->entry > entry) entry = routine->entry;
  }
  return entry;
}

/* Whether the value that instruction `from` gives decides a branch, here or in some caller. */
static bool decides_branch(sim_trail *trail, uint32_t from, sim_places *derived, int calls,
                           bool *spins) {
  const sim_function *function = trail->listing->function;
  const uint32_t branch = sim_find_use(trail, from + 1, derived, 0);
  if (branch) {
    *spins |= loops_back(function, from, branch);
    return true;
  }
  const uint32_t entry = calls < SIM_TRAIL_CALLS ? entry_of(function, from) : 0;
  bool decides = false;
  for (uint32_t pc = 0; entry && pc < function->length && trail->steps_left > 0; pc++) {
    if (trail->listing->callees[pc] != entry) continue;
    sim_places outer = {.count = 0};
    if (!sim_take_results(&function->code[pc], &function->code[entry], derived, &outer)) break;
    decides |= decides_branch(trail, pc, &outer, calls + 1, spins);
  }
  return decides;
}

/* One thread's result may reach its block through shared memory, as Triton's scalar atomics do. */
static bool decides_for_block(sim_trail *trail, uint32_t from) {
  const sim_function *function = trail->listing->function;
  sim_places derived = sim_results_of(&function->code[from]);
  bool is_stored = false;
  for (uint32_t pc = from + 1; pc < function->length && pc < from + BROADCAST_LENGTH; pc++) {
    const sim_instruction *op = &function->code[pc];
    sim_propagate(&derived, op);
    if (op->space != SIM_SHARED) continue;
    is_stored |= sim_is_store(op) && sim_has_input(&derived, op, SIM_ADDRESS_SLOTS);
    if (!is_stored || !op->is_load) continue;
    derived = sim_results_of(op);
    return sim_find_use(trail, pc + 1, &derived, 0);
  }
  return false;
}

static uint32_t callee_of(const sim_function *function, const sim_instruction *call) {
  for (uint32_t i = 0; i < function->preset_count; i++) {
    const sim_preset *preset = &function->presets[i];
    if (preset->slot == call->in[0] && !preset->special && preset->value < function->routine_count)
      return function->routines[preset->value].entry;
  }
  return call->in[0] == SIM_SLOT_ZERO && function->routine_count ? function->routines[0].entry : 0;
}

static uint32_t *new_table(sim_decoder *decoder, size_t count) {
  return sim_lex_allocate(&decoder->lexer, &decoder->scratch, count * sizeof(uint32_t));
}

static sim_listing make_listing(sim_decoder *decoder) {
  sim_function *function = decoder->function;
  sim_listing listing = {
      decoder,
      function,
      new_table(decoder, function->length),
      new_table(decoder, function->slot_count),
      new_table(decoder, function->length),
      .stack = new_table(decoder, function->length + 1),
      .marks = sim_lex_allocate(&decoder->lexer, &decoder->scratch, function->length),
      .look_ahead = SIM_LOOK_AHEAD};
  for (uint32_t pc = 0; pc < function->length; pc++) {
    const sim_instruction *op = &function->code[pc];
    if (sim_is_call(op)) listing.callees[pc] = callee_of(function, op);
    if (listing.callees[pc]) listing.look_ahead = LOOK_AHEAD_WITH_CALLS;
    for (int i = 0; i < op->out_count; i++) {
      uint32_t *definition = &listing.definitions[op->out[i]];
      *definition = *definition || !op->run ? UINT32_MAX : pc;
    }
    listing.swaps |= op->compares;
  }
  return listing;
}

static void mark_read_results(sim_decoder *decoder) {
  const sim_function *function = decoder->function;
  bool *is_read = sim_lex_allocate(&decoder->lexer, &decoder->scratch, function->slot_count);
  const sim_instruction *end = function->code + function->length;
  for (const sim_instruction *op = function->code; op < end; op++) {
    for (int i = 0; i < op->in_count; i++) is_read[op->in[i]] = true;
  }
  for (sim_instruction *op = function->code; op < end; op++) {
    for (int i = 0; i < op->out_count; i++) op->result_is_read |= is_read[op->out[i]];
  }
}

void sim_find_intents(sim_decoder *decoder) {
  sim_function *function = decoder->function;
  sim_listing listing = make_listing(decoder);
  mark_read_results(decoder);
  sim_find_replicas(&listing);
  sim_find_arrays(&listing);
  for (uint32_t pc = 0; pc < function->length; pc++) {
    sim_instruction *op = &function->code[pc];
    if (op->strength != SIM_WEAK && op->out_count) {
      sim_trail trail = {&listing, .steps_left = SIM_TRAIL_STEPS};
      sim_places derived = sim_results_of(op);
      op->polls = decides_branch(&trail, pc, &derived, 0, &op->spins);
      function->spins |= op->spins;
      /* cuda::atomic hands its result back by reference, where it cannot be followed. */
      op->polls |= op->strength == SIM_STRONG && derived.escapes && entry_of(function, pc);
      op->polls |= op->strength == SIM_STRONG && decides_for_block(&trail, pc);
    }
    if (op->is_load && !op->read_only && op->strength != SIM_STRONG) sim_judge_load(&listing, pc);
  }
}
