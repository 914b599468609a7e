/* Finds the loads that give a compare-and-swap its guess, which may be stale at no cost. */
#include "harness/sim/intent/trail.h"

/* A search of every path from an instruction. `visit` moves the value over one instruction, and
 * returns whether the path goes on. */
typedef struct walk {
  sim_listing *listing;
  bool (*visit)(struct walk *walk, uint32_t pc, sim_places *derived);
  uint32_t load, swap;
  bool found, found_blind, is_on_stack, is_passed_by_reference;
  sim_places at_swap;
  sim_trail inner; /* that of `swap` */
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
    sim_hold_results(derived, op, false);
  return true;
}

/* Notes on the swap which registers would still hold the guess when it is tried again. */
static void note_kept_guess(sim_listing *listing, uint32_t load, uint32_t swap,
                            const sim_places *derived) {
  sim_instruction *op = &listing->function->code[swap];
  sim_places kept = *derived;
  sim_hold_results(&kept, op, false);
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
    paths->is_on_stack |= sim_is_store(op) && op->space != SIM_FRAME &&
                          sim_is_private(listing, op) &&
                          sim_has_input(derived, op, SIM_ADDRESS_SLOTS);
    paths->is_passed_by_reference |= paths->is_on_stack && listing->callees[pc];
    return true;
  }
  const bool is_seen = trail.swap_is_seen || sim_uses_result(listing, pc);
  paths->found |= is_seen;
  paths->found_blind |= !is_seen;
  if (!sim_updates_address(listing, paths->load, pc) ||
      has_barrier_between(listing->function, paths->load, pc))
    return false;
  op->is_blind = !is_seen;
  if (is_seen && !paths->swap) {
    paths->swap = pc;
    paths->inner = trail;
    paths->at_swap = *derived;
  }
  return false;
}

/* Whether an atomic takes the value before any loop turns, as when a histogram's bins are added to
 * a total unless they are empty. Such a loop does not wait for them. */
static bool is_passed_on(const sim_listing *listing, uint32_t load) {
  const sim_function *function = listing->function;
  sim_places derived = sim_results_of(&function->code[load]);
  for (uint32_t pc = load + 1; pc < function->length && pc <= load + listing->look_ahead; pc++) {
    const sim_instruction *op = &function->code[pc];
    if (!op->run || (sim_is_branch(op) && op->targets[0] <= pc)) break;
    if (sim_feeds_atomic(listing, pc, &derived)) return !sim_same_address(listing, load, pc);
    sim_propagate(&derived, op);
  }
  return false;
}

void sim_judge_load(sim_listing *listing, uint32_t load) {
  sim_instruction *op = &listing->function->code[load];
  walk paths = {listing, visit_until_swap, .load = load};
  if (listing->swaps) walk_after(&paths, load, sim_results_of(op));
  if (paths.swap) {
    note_kept_guess(listing, load, paths.swap, &paths.at_swap);
    op->peek = paths.inner.swap
                   ? sim_judge_retry(listing, load, paths.inner.swap, &paths.inner.at_swap)
                   : sim_judge_retry(listing, load, paths.swap, &paths.at_swap);
  }
  if (paths.found && !op->peek) op->strength = SIM_STRONG;
  if (!paths.found && !paths.found_blind && !sim_repeats_peek(listing, load))
    sim_judge_peek(listing, load);
  if (paths.is_passed_by_reference && !op->peek && op->strength == SIM_WEAK)
    op->peek = SIM_GUESS_BY_REFERENCE;
  op->is_data = op->strength == SIM_VOLATILE &&
                (paths.found_blind || op->peek >= SIM_PEEK_UNSURE || is_passed_on(listing, load));
}
