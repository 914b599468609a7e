/* Finds the loads that may be stale at no cost, because an atomic has the last word: the guess that
 * starts a compare-and-swap loop, and a peek that only decides whether to make an update. */
#include "harness/sim/intent/trail.h"

enum { MAX_ROUTINE_SCAN = 256 };

/* A search of every path from an instruction. `visit` moves the value over one instruction, and
 * returns whether the path goes on. */
typedef struct walk {
  sim_listing *listing;
  bool (*visit)(struct walk *walk, uint32_t pc, sim_places *derived);
  uint32_t load, swap;
  bool found, found_blind;
  sim_places at_swap;
} walk;

static void walk_on(walk *paths, uint32_t pc, sim_places derived, int steps) {
  const sim_listing *listing = paths->listing;
  for (; steps > 0 && pc < listing->function->length; steps--) {
    const sim_instruction *op = &listing->function->code[pc];
    if (listing->visits[pc] == listing->visit || pc == paths->load) return;
    listing->visits[pc] = listing->visit;
    if (!paths->visit(paths, pc, &derived) || sim_ends_routine(op)) return;
    if (sim_is_branch(op) && op->guard) walk_on(paths, pc + 1, derived, steps - 1);
    pc = sim_is_branch(op) ? op->targets[0] : pc + 1;
  }
}

static void walk_after(walk *paths, uint32_t pc, sim_places derived) {
  paths->listing->visit++;
  walk_on(paths, pc + 1, derived, paths->listing->look_ahead);
}

static bool has_barrier_between(const sim_function *function, uint32_t from, uint32_t to) {
  while (from < to && !function->code[from].waits_for_block) from++;
  return from < to;
}

static bool is_read_anywhere(const sim_function *function, const sim_places *slots) {
  for (uint32_t pc = 0; pc < function->length; pc++) {
    if (sim_has_input(slots, &function->code[pc], 0)) return true;
  }
  return false;
}

static void forget_results(sim_places *derived, const sim_instruction *op) {
  const sim_places results = sim_results_of(op);
  for (int i = 0; i < results.count; i++) sim_set_place(derived, results.places[i], false);
}

static bool has_effect(const sim_places *derived, const sim_instruction *op) {
  return sim_has_place(derived, op->guard) ||
         (op->flow == SIM_FLOW_HANDLER && sim_has_input(derived, op, 0));
}

/* Whether the thread does anything with the result of an atomic, or of a call that makes one. A
 * debug build always fetches a call's result, so there it must have an effect. */
static bool uses_result(const sim_listing *listing, uint32_t site) {
  const sim_function *function = listing->function;
  sim_places derived = sim_results_of(&function->code[site]);
  if (!sim_is_call(&function->code[site])) return is_read_anywhere(function, &derived);
  for (uint32_t pc = site + 1; pc < function->length && function->code[pc].run; pc++) {
    const sim_instruction *op = &function->code[pc];
    if (has_effect(&derived, op)) return true;
    if (sim_is_call(op)) forget_results(&derived, op); /* all calls return through one place */
    sim_propagate(&derived, op);
  }
  return false;
}

/* Returns whether the instruction, or a routine that it calls, compares and swaps with the value.
 * A call that does not may give the value back. */
static bool swaps_with(sim_trail *trail, uint32_t pc, sim_places *derived) {
  const sim_instruction *op = &trail->listing->function->code[pc];
  return trail->listing->callees[pc]
             ? sim_follow_call(trail, pc, derived, 0)
             : op->compares && sim_has_place(derived, op->in[SIM_ADDRESS_SLOTS]);
}

static bool visit_until_retry(walk *paths, uint32_t pc, sim_places *derived) {
  const sim_instruction *op = &paths->listing->function->code[pc];
  sim_trail trail = {paths->listing, SIM_TRAIL_STEPS, .wants_swap = true};
  const bool swaps = swaps_with(&trail, pc, derived);
  if (pc == paths->swap) {
    paths->found = !swaps;
    paths->at_swap = *derived;
    return false;
  }
  if (swaps || (!paths->listing->callees[pc] && !sim_propagate(derived, op)))
    forget_results(derived, op);
  return true;
}

/* Notes on the swap which registers would still hold the guess when it is tried again. */
static void note_kept_guess(sim_listing *listing, uint32_t load, uint32_t swap,
                            const sim_places *derived) {
  sim_instruction *op = &listing->function->code[swap];
  sim_places kept = *derived;
  forget_results(&kept, op);
  walk retry = {listing, visit_until_retry, load, .swap = swap};
  walk_after(&retry, swap, kept);
  if (!retry.found) return;
  sim_guess *guess = sim_keep(listing->decoder, sizeof *guess + kept.count * sizeof(sim_slot));
  *guess = (sim_guess){.load = load};
  for (int i = 0; i < kept.count; i++) {
    if (kept.places[i] <= UINT32_MAX && kept.places[i] >= SIM_FIXED_SLOTS &&
        sim_has_place(&retry.at_swap, kept.places[i]))
      guess->slots[guess->count++] = (sim_slot)kept.places[i];
  }
  op->guess = guess;
}

static bool visit_until_swap(walk *paths, uint32_t pc, sim_places *derived) {
  sim_listing *listing = paths->listing;
  sim_instruction *op = &listing->function->code[pc];
  sim_trail trail = {listing, SIM_TRAIL_STEPS, .wants_swap = true};
  if (!swaps_with(&trail, pc, derived)) {
    if (!listing->callees[pc]) sim_propagate(derived, op);
    return true;
  }
  const bool is_seen = trail.swap_is_seen || uses_result(listing, pc);
  paths->found |= is_seen;
  paths->found_blind |= !is_seen;
  if (!sim_same_address(listing, paths->load, pc) ||
      has_barrier_between(listing->function, paths->load, pc))
    return false;
  op->is_blind = !is_seen;
  if (is_seen && !paths->swap) {
    paths->swap = pc;
    paths->at_swap = *derived;
  }
  return false;
}

/* The instruction if it is an atomic, or else the one in the wrapper that it calls; or NULL. */
static const sim_instruction *atomic_at(const sim_listing *listing, uint32_t pc, int calls) {
  const sim_function *function = listing->function;
  if (function->code[pc].update) return &function->code[pc];
  const uint32_t entry = calls < SIM_TRAIL_CALLS ? listing->callees[pc] : 0;
  for (uint32_t at = entry + 1; entry && at < function->length && at < entry + MAX_ROUTINE_SCAN &&
                                !function->code[at].waits_for_block && function->code[at].run;
       at++) {
    if (function->code[at].update || listing->callees[at]) return atomic_at(listing, at, calls + 1);
  }
  return NULL;
}

static bool feeds_atomic(const sim_listing *listing, uint32_t pc, const sim_places *derived) {
  const sim_instruction *op = &listing->function->code[pc];
  return atomic_at(listing, pc, 0) &&
         (sim_is_call(op) ? sim_has_argument(derived, op)
                          : sim_has_input(derived, op, SIM_ADDRESS_SLOTS));
}

/* Whether an atomic takes the value before any loop turns, as when a histogram's bins are added to
 * a total unless they are empty. Such a loop does not wait for them. */
static bool is_passed_on(const sim_listing *listing, uint32_t load) {
  const sim_function *function = listing->function;
  sim_places derived = sim_results_of(&function->code[load]);
  for (uint32_t pc = load + 1; pc < function->length && pc <= load + listing->look_ahead; pc++) {
    const sim_instruction *op = &function->code[pc];
    if (!op->run || (sim_is_branch(op) && op->targets[0] <= pc)) break;
    if (feeds_atomic(listing, pc, &derived)) return !sim_same_address(listing, load, pc);
    sim_propagate(&derived, op);
  }
  return false;
}

static bool stores_constant(const sim_listing *listing, const sim_instruction *op) {
  return sim_is_store(op) && op->space < SIM_LOCAL && op->count == 1 &&
         sim_is_constant(listing, op->in[SIM_ADDRESS_SLOTS]);
}

/* The next atomic, or store of a constant, at the load's address; or 0. */
static uint32_t find_update(const sim_listing *listing, uint32_t load) {
  const sim_function *function = listing->function;
  for (uint32_t pc = load + 1; pc < function->length && pc <= load + listing->look_ahead; pc++) {
    const sim_instruction *op = &function->code[pc];
    if (op->waits_for_block || !op->run) break;
    if ((atomic_at(listing, pc, 0) || stores_constant(listing, op)) &&
        sim_same_address(listing, load, pc))
      return pc;
  }
  return 0;
}

/* The first instruction up to `update` that the load's value guards; or 0, also if the value goes
 * anywhere else. */
static uint32_t find_only_decision(const sim_listing *listing, uint32_t load, uint32_t update) {
  const sim_function *function = listing->function;
  sim_places derived = sim_results_of(&function->code[load]);
  uint32_t decision = 0;
  for (uint32_t pc = load + 1;
       pc < function->length && pc <= update + listing->look_ahead && function->code[pc].run;
       pc++) {
    const sim_instruction *op = &function->code[pc];
    if (!decision && pc <= update && sim_has_place(&derived, op->guard)) decision = pc;
    if (feeds_atomic(listing, pc, &derived) ||
        (sim_is_store(op) && !sim_is_private(listing, op) && sim_has_input(&derived, op, 0)))
      return 0;
    sim_propagate(&derived, op);
  }
  return decision;
}

/* Whether the decision skips the store, and nothing else that has an effect. */
static bool guards_only(const sim_function *function, uint32_t decision, uint32_t store) {
  const sim_instruction *branch = &function->code[decision];
  if (decision == store) return true;
  if (!sim_is_branch(branch) || branch->targets[0] <= store) return false;
  for (uint32_t pc = decision; pc < branch->targets[0]; pc++) {
    const sim_instruction *op = &function->code[pc];
    if (pc != store && (sim_is_store(op) || op->update || sim_is_call(op))) return false;
  }
  return true;
}

static void judge_peek(const sim_listing *listing, uint32_t load) {
  sim_instruction *code = listing->function->code;
  const uint32_t update = find_update(listing, load);
  const uint32_t decision = update ? find_only_decision(listing, load, update) : 0;
  if (!decision) return;
  const sim_instruction *atomic = atomic_at(listing, update, 0);
  if (!atomic) {
    if (!guards_only(listing->function, decision, update)) return;
    code[load].peek = code[update].peek = SIM_PEEK_AND_STORE;
  } else if (atomic->compares && uses_result(listing, update)) {
    code[load].strength = SIM_STRONG;
  } else {
    const bool overwrites =
        atomic->update == SIM_EXCHANGES && !atomic->compares && !uses_result(listing, update);
    code[load].peek = overwrites ? SIM_PEEK_AND_STORE : SIM_PEEK_AND_UPDATE;
  }
}

void sim_judge_load(sim_listing *listing, uint32_t load) {
  sim_instruction *op = &listing->function->code[load];
  walk paths = {listing, visit_until_swap, .load = load};
  if (listing->swaps) walk_after(&paths, load, sim_results_of(op));
  if (paths.found) op->strength = SIM_STRONG;
  if (paths.swap) note_kept_guess(listing, load, paths.swap, &paths.at_swap);
  if (!paths.found && !paths.found_blind) judge_peek(listing, load);
  op->is_data = op->strength == SIM_VOLATILE && (paths.found_blind || is_passed_on(listing, load));
}
