/* Judges what a thread does after a compare-and-swap whose guess may be stale. Only a comparison of
 * the result with the guess tells whether the swap took effect. */
#include "harness/sim/intent/paths.h"

enum { AFTER_SUCCESS = SIM_OWN_MARK, MAX_FOUND = 8, MAX_PEELED_TURNS = 3 };

typedef struct {
  sim_places result, guess, counter;
} values;

typedef struct {
  uint32_t pcs[MAX_FOUND];
  int count;
} found;

typedef struct {
  sim_listing *listing;
  uint32_t load, swap;
  sim_slot swapped_in;
  uint32_t match;   /* a comparison for equality of the result with the guess */
  bool is_weighed;  /* the result meets the guess in some other way */
  bool is_compared; /* with anything */
  bool is_fed_back; /* it is the guess of the next turn, or of another swap */
  bool is_retested; /* it may be weighed against something besides the guess */
  found retries;    /* other swaps, which take the result as their guess */
  found limits;     /* branches on a count of the turns */
} search;

static void add(found *list, uint32_t pc) {
  if (list->count < MAX_FOUND) list->pcs[list->count++] = pc;
}

/* Whether all that it can do with a value is to copy it, or to add an integer to it. */
static bool only_counts(const sim_listing *listing, uint32_t pc, int calls) {
  const sim_function *function = listing->function;
  const sim_instruction *op = &function->code[pc];
  if (sim_is_call(op)) {
    if (!listing->callees[pc] || calls == SIM_TRAIL_CALLS) return false;
    for (pc = listing->callees[pc] + 1; pc < function->length && function->code[pc].run; pc++) {
      if (!only_counts(listing, pc, calls + 1)) return false;
    }
    return true;
  }
  return op->is_move || op->space == SIM_FRAME || sim_ends_routine(op) || op->algebra == SIM_SUM ||
         op->algebra == SIM_DIFFERENCE || op->algebra == SIM_CONVERSION;
}

static void note_use_of_result(search *self, uint32_t pc, const values *now) {
  const sim_instruction *op = &self->listing->function->code[pc];
  self->is_compared |= op->outcomes != 0;
  const int operands = sim_slots_of(op->input_types[0]);
  for (int i = 0; i < op->in_count && op->flow != SIM_FLOW_HANDLER; i += operands) {
    if (!sim_has_place(&now->guess, op->in[i]) || sim_has_place(&now->result, op->in[i]) ||
        sim_same_value(self->listing, op->in[i], self->swapped_in))
      continue;
    self->is_weighed = true;
    if (sim_tests_equality(op) && !self->match) self->match = pc;
  }
}

/* Unlike sim_propagate, this forgets what is overwritten, since a loop reuses its registers. */
static void carry(sim_places *derived, const sim_instruction *op) {
  const bool holds = sim_is_call(op) ? sim_has_argument(derived, op) : sim_propagate(derived, op);
  if (holds || !op->guard) sim_hold_results(derived, op, holds);
}

static void walk_on(search *self, uint32_t pc, values now, int steps) {
  const sim_listing *listing = self->listing;
  for (; steps > 0 && pc != self->load; steps--) {
    const sim_instruction *op = &listing->function->code[pc];
    if (listing->visits[pc] == listing->visit || sim_ends_routine(op)) return;
    listing->visits[pc] = listing->visit;
    const sim_instruction *atomic = sim_atomic_at(listing, pc);
    if (atomic && atomic->compares) {
      const sim_slot *guess = sim_operand_at(listing, pc, 1);
      if (!guess || !sim_has_place(&now.result, *guess)) return;
      self->is_fed_back = true;
      if (pc != self->swap) add(&self->retries, pc);
      return;
    }
    const bool uses_result = sim_has_input(&now.result, op, 0);
    if (uses_result) note_use_of_result(self, pc, &now);
    if (sim_is_call(op) ? sim_has_argument(&now.result, op) : uses_result)
      self->is_retested |=
          pc != self->match && op->input_types[0] != SIM_PRED && !only_counts(listing, pc, 0);
    const bool counts = (op->algebra == SIM_SUM || op->algebra == SIM_DIFFERENCE) && !uses_result &&
                        !sim_has_input(&now.guess, op, 0);
    carry(&now.result, op);
    carry(&now.guess, op);
    carry(&now.counter, op);
    if (counts) sim_hold_results(&now.counter, op, true);
    if (sim_is_branch(op) && sim_has_place(&now.counter, op->guard)) add(&self->limits, pc);
    if (sim_is_branch(op) && op->guard) walk_on(self, pc + 1, now, steps - 1);
    pc = sim_is_branch(op) ? op->targets[0] : pc + 1;
  }
}

/* The branch on the match alone, and its side for a swap that took effect; or 0. */
static uint32_t find_branch(const search *self, sim_sides *success) {
  const sim_instruction *code = self->listing->function->code;
  sim_slot predicate = code[self->match].out[0];
  bool if_equal = code[self->match].outcomes & SIM_EQUAL;
  for (uint32_t pc = self->match + 1; !sim_ends_routine(&code[pc]); pc++) {
    const sim_instruction *op = &code[pc];
    if (sim_is_branch(op)) {
      *success = if_equal != op->guard_negated ? SIM_IF_TAKEN : SIM_IF_NOT_TAKEN;
      return op->guard == predicate ? pc : 0;
    }
    if (op->in_count == 1 && op->in[0] == predicate && op->result_type == SIM_PRED) {
      if_equal ^= !op->is_move; /* it is a `not` */
      predicate = op->out[0];
    }
  }
  return 0;
}

/* For a swap whose result is compared with its guess. */
static sim_peek judge_loop(const search *self, bool builds_on_guess) {
  const sim_listing *listing = self->listing;
  sim_paths paths = sim_begin_paths(listing, self->swap, true);
  paths.load = self->load;
  sim_sides success = 0;
  const uint32_t branch = find_branch(self, &success);
  if (branch) {
    sim_mark_sides(&paths, branch);
    if (sim_sides_reaching(&paths, self->swap) == success) return SIM_GUESS_UNCHECKED;
    const uint32_t taken = listing->function->code[branch].targets[0];
    sim_mark_reach(&paths, success == SIM_IF_TAKEN ? taken : branch + 1, AFTER_SUCCESS);
  }
  for (int i = 0; builds_on_guess && i < self->limits.count; i++) {
    const uint32_t limit = self->limits.pcs[i];
    const bool is_for_failure = branch && !(listing->marks[limit] & AFTER_SUCCESS);
    if (sim_is_one_side(sim_mark_sides(&paths, limit)) &&
        (is_for_failure || sim_sides_reaching(&paths, self->swap)))
      return SIM_GUESS_UNSURE;
  }
  return SIM_NO_PEEK;
}

/* The comparison of the first guess, ahead of the loop, that may keep the thread out; or NULL. */
static const sim_instruction *find_entry_test(const search *self, const sim_places *guess) {
  const sim_listing *listing = self->listing;
  const sim_paths paths = sim_begin_paths(listing, self->load, true);
  const sim_instruction *test = NULL;
  for (uint32_t pc = self->load + 1; pc < self->swap && self->swap < paths.end; pc++) {
    const sim_instruction *op = &listing->function->code[pc];
    if (op->outcomes && op->input_types[0] != SIM_PRED && sim_has_input(guess, op, 0)) test = op;
    if (!test || !sim_is_branch(op) || !sim_has_place(guess, op->guard)) continue;
    const sim_sides leaving = sim_mark_sides(&paths, pc);
    const sim_sides in = sim_sides_reaching(&paths, self->swap);
    if (sim_is_one_side(in) && leaving & ~in) return test;
  }
  return NULL;
}

/* If a loop never looks at a later guess, what it replaces may fail the test at its entry. */
static sim_peek judge_entry(const search *self, const sim_places *guess) {
  if (!self->match || !self->is_fed_back || self->is_retested) return SIM_NO_PEEK;
  const sim_instruction *test = find_entry_test(self, guess);
  if (!test) return SIM_NO_PEEK;
  if (sim_tests_order(test)) return SIM_GUESS_TESTED_ONCE;
  /* Such a test may only save a swap that would change nothing. */
  const sim_slot a = test->in[0];
  const sim_slot b = test->in[sim_slots_of(test->input_types[0])];
  const sim_slot other = sim_has_place(guess, a) ? b : a;
  return sim_has_place(guess, other) || sim_is_made_from(self->listing, self->swapped_in, other) ||
                 !sim_tests_equality(test)
             ? SIM_NO_PEEK
             : SIM_GUESS_TESTED_ONCE;
}

static sim_peek judge_turn(sim_listing *listing, uint32_t load, uint32_t swap,
                           const sim_places *guess, int turns) {
  const sim_instruction *op = &listing->function->code[swap];
  const sim_slot *swapped_in = sim_operand_at(listing, swap, 2);
  if (!swapped_in) return SIM_GUESS_UNSURE;
  search self = {listing, load, swap, .swapped_in = *swapped_in};
  values now = {.result = sim_results_of(op), .guess = *guess};
  sim_hold_results(&now.guess, op, false);
  listing->visit++;
  walk_on(&self, swap + 1, now, listing->look_ahead);
  /* A value that does not build on the guess may be swapped in again, until the result shows it. */
  const bool builds_on_guess = sim_has_place(guess, *swapped_in);
  sim_peek worst = SIM_NO_PEEK;
  if (self.match) {
    worst = judge_loop(&self, builds_on_guess);
    if (!worst && !turns) worst = judge_entry(&self, guess);
  } else if (builds_on_guess) {
    worst = self.is_compared && !self.is_weighed ? SIM_GUESS_UNCHECKED : SIM_GUESS_UNSURE;
  } else if (!self.is_fed_back || !self.is_compared) {
    worst = SIM_GUESS_UNSURE;
  }
  for (int i = 0; i < self.retries.count && turns < MAX_PEELED_TURNS; i++) {
    const uint32_t retry = self.retries.pcs[i];
    sim_places next = now.result;
    for (uint32_t pc = swap + 1; pc < retry; pc++) sim_propagate(&next, op + (pc - swap));
    const sim_peek verdict = !sim_uses_result(listing, retry) ? SIM_GUESS_UNCHECKED
                             : retry > swap ? judge_turn(listing, load, retry, &next, turns + 1)
                                            : SIM_NO_PEEK;
    if (verdict > worst) worst = verdict;
  }
  return worst;
}

sim_peek sim_judge_retry(sim_listing *listing, uint32_t load, uint32_t swap,
                         const sim_places *guess) {
  return judge_turn(listing, load, swap, guess, 0);
}

sim_peek sim_judge_entry(sim_listing *listing, uint32_t load, uint32_t swap,
                         const sim_places *stale) {
  const sim_slot *guess = sim_operand_at(listing, swap, 1);
  const sim_slot *swapped_in = sim_operand_at(listing, swap, 2);
  if (!guess || !swapped_in) return SIM_NO_PEEK;
  search self = {listing, load, swap, .swapped_in = *swapped_in};
  values now = {.result = sim_results_of(&listing->function->code[swap])};
  for (sim_slot slot = *guess; !sim_has_place(&now.guess, slot) && now.guess.count < MAX_FOUND;) {
    sim_set_place(&now.guess, slot, true);
    const sim_instruction *copy = sim_definition_of(listing, slot);
    if (sim_copies(copy)) slot = copy->in[0];
  }
  listing->visit++;
  walk_on(&self, swap + 1, now, listing->look_ahead);
  return judge_entry(&self, stale);
}
