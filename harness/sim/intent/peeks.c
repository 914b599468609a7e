/* Judges a peek: a load that decides whether its thread writes the same address. A stale peek lets
 * the thread in when it should have stayed out. That is harmless only if the atomic makes the
 * decision again, and whatever else the thread does in there depends on the atomic's result. */
#include "harness/sim/intent/paths.h"

enum { LET_IN = SIM_OWN_MARK, TESTED = 2 * SIM_OWN_MARK, MAX_TERMS = 16 };

/* Whether a second thread that does it could change the outcome. */
typedef enum { NO_EFFECT, MAY_REPEAT, COUNTS } effect;

/* What a value is compared or combined with. `less` makes `< 10` the same as `<= 9`. */
typedef struct {
  struct {
    sim_slot slot;
    bool less;
  } items[MAX_TERMS];
  int count;
} terms;

typedef struct {
  sim_paths paths;
  uint32_t update;
  const sim_instruction *atomic; /* NULL for a store */
  terms decided_by, tested_by;
  sim_places stale, fresh; /* from the peek, and from the atomic's result */
  bool is_wait, is_tested;
  bool is_ranked;   /* the peek is compared for order */
  bool ends_search; /* a thread that is let in leaves a loop, and one that is not goes on */
} peek;

static bool stores_constant(const sim_listing *listing, const sim_instruction *op) {
  return sim_is_store(op) && op->space < SIM_LOCAL && op->count == 1 &&
         sim_is_constant(listing, op->in[SIM_ADDRESS_SLOTS], NULL);
}

/* The next atomic, or store of a constant, at the load's address; or 0. */
static uint32_t find_update(const sim_listing *listing, uint32_t load) {
  const sim_function *function = listing->function;
  for (uint32_t pc = load + 1; pc < function->length && pc <= load + listing->look_ahead; pc++) {
    const sim_instruction *op = &function->code[pc];
    if (op->waits_for_block || !op->run) break;
    if (sim_atomic_at(listing, pc)
            ? sim_updates_address(listing, load, pc)
            : stores_constant(listing, op) && sim_same_address(listing, load, pc))
      return pc;
  }
  return 0;
}

static void add_terms(terms *found, const sim_instruction *op, const sim_places *derived) {
  if (!sim_has_input(derived, op, 0) || op->flow == SIM_FLOW_HANDLER ||
      op->input_types[0] == SIM_PRED || op->algebra == SIM_SELECT)
    return;
  const bool less = op->algebra == SIM_COMPARISON &&
                    (op->outcomes == SIM_LESS || op->outcomes == (SIM_GREATER_THAN | SIM_EQUAL));
  for (int i = 0; i < op->in_count && found->count < MAX_TERMS; i++) {
    if (sim_has_place(derived, op->in[i])) continue;
    found->items[found->count].slot = op->in[i];
    found->items[found->count++].less = less && i == op->in_count / 2;
  }
}

static bool comes_from(const sim_listing *listing, sim_slot slot, const sim_places *sources,
                       int *steps_left) {
  if (sim_has_place(sources, slot)) return true;
  const sim_instruction *op = sim_definition_of(listing, slot);
  for (int i = 0; op && i < op->in_count && (*steps_left)-- > 0; i++) {
    if (comes_from(listing, op->in[i], sources, steps_left)) return true;
  }
  return false;
}

/* Whether that side of the branch, and it alone, goes round again with another address. */
static bool searches_on(const peek *self, uint32_t branch, sim_sides side) {
  const sim_listing *listing = self->paths.listing;
  sim_places stepped = {.count = 0};
  bool turns = false;
  for (uint32_t pc = branch + 1; pc < self->paths.end; pc++) {
    const sim_instruction *op = &listing->function->code[pc];
    if (sim_sides_reaching(&self->paths, pc) != side) continue;
    turns |= sim_is_branch(op) && op->targets[0] <= branch;
    if (sim_sets_variable(listing, op)) sim_hold_results(&stepped, op, true);
  }
  int steps_left = SIM_TRAIL_STEPS;
  return turns &&
         comes_from(listing, *sim_operand_at(listing, self->update, 0), &stepped, &steps_left);
}

/* Marks what runs only if the branch lets the thread in, if that includes the update. */
static bool mark_let_in(peek *self, uint32_t branch) {
  const sim_paths *paths = &self->paths;
  const sim_sides leaving = sim_mark_sides(paths, branch);
  const sim_sides in = sim_sides_reaching(paths, self->update);
  if (!sim_is_one_side(in)) return false;
  sim_clear_marks(paths, LET_IN);
  for (uint32_t pc = paths->first; pc < paths->end; pc++) {
    if (sim_sides_reaching(paths, pc) == in) paths->listing->marks[pc] |= LET_IN;
  }
  self->is_wait = !(leaving & ~in);
  self->ends_search |= searches_on(self, branch, SIM_BOTH_SIDES & ~in);
  return true;
}

/* Returns whether the value decides on the update, and is neither stored nor given to an atomic. */
static bool only_decides(peek *self) {
  const sim_listing *listing = self->paths.listing;
  bool decides = false;
  terms so_far = {.count = 0};
  for (uint32_t pc = self->paths.load + 1;
       pc < self->paths.end && pc <= self->update + listing->look_ahead; pc++) {
    const sim_instruction *op = &listing->function->code[pc];
    if (sim_feeds_atomic(listing, pc, &self->stale) ||
        (sim_is_store(op) && !sim_is_private(listing, op) && sim_has_input(&self->stale, op, 0)))
      return false;
    if (pc <= self->update && sim_has_place(&self->stale, op->guard) &&
        (pc == self->update || (sim_is_branch(op) && mark_let_in(self, pc)))) {
      decides = true;
      self->decided_by = so_far;
    }
    add_terms(&so_far, op, &self->stale);
    self->is_ranked |=
        pc < self->update && sim_tests_order(op) && sim_has_input(&self->stale, op, 0);
    sim_propagate(&self->stale, op);
  }
  return decides;
}

/* Marks what depends on the atomic's result, by its value or by a branch on it. */
static void follow_result(peek *self) {
  const sim_paths *paths = &self->paths;
  const sim_listing *listing = paths->listing;
  self->fresh = sim_results_of(&listing->function->code[self->update]);
  for (uint32_t pc = self->update + 1; pc < paths->end && pc <= self->update + listing->look_ahead;
       pc++) {
    const sim_instruction *op = &listing->function->code[pc];
    add_terms(&self->tested_by, op, &self->fresh);
    self->is_tested |= op->outcomes && sim_has_input(&self->fresh, op, 0);
    if (sim_is_call(op)) sim_hold_results(&self->fresh, op, sim_has_argument(&self->fresh, op));
    sim_propagate(&self->fresh, op);
    if (listing->marks[pc] & TESTED && sim_sets_variable(listing, op))
      sim_hold_results(&self->fresh, op, true);
    if (!sim_has_place(&self->fresh, op->guard)) continue;
    listing->marks[pc] |= TESTED;
    if (!sim_is_branch(op)) continue;
    sim_mark_sides(paths, pc);
    for (uint32_t at = paths->first; at < paths->end; at++) {
      if (sim_is_one_side(sim_sides_reaching(paths, at))) listing->marks[at] |= TESTED;
    }
  }
}

/* Threads that store different values race by themselves, so a store can only repeat one. */
static effect effect_of(const peek *self, uint32_t pc) {
  const sim_listing *listing = self->paths.listing;
  const sim_instruction *op = &listing->function->code[pc];
  const sim_instruction *atomic = sim_atomic_at(listing, pc);
  if (sim_is_call(op) ? sim_has_argument(&self->fresh, op) : sim_has_input(&self->fresh, op, 0))
    return NO_EFFECT;
  if (atomic)
    return atomic->update == SIM_COMBINES || atomic->update == SIM_EXCHANGES ? COUNTS : MAY_REPEAT;
  if (sim_is_store(op) && !sim_is_private(listing, op)) return MAY_REPEAT;
  const bool remembers = sim_sets_variable(listing, op) ||
                         (sim_is_store(op) && op->space != SIM_FRAME) || sim_is_call(op);
  return remembers && self->atomic && !self->is_tested ? MAY_REPEAT : NO_EFFECT;
}

/* The worst of what the thread does only because the peek let it in. */
static effect unchecked_effect(const peek *self) {
  const sim_listing *listing = self->paths.listing;
  effect worst = NO_EFFECT;
  for (uint32_t pc = self->paths.first; pc < self->paths.end; pc++) {
    const sim_instruction *op = &listing->function->code[pc];
    const bool let_in = listing->marks[pc] & LET_IN ||
                        (!sim_is_branch(op) && sim_has_place(&self->stale, op->guard));
    if (!let_in || listing->marks[pc] & TESTED || pc == self->update || pc == self->paths.load)
      continue;
    if (effect_of(self, pc) > worst) worst = effect_of(self, pc);
  }
  return worst;
}

/* Whether the result is tested against all that the peek was, or the atomic's operand is that. */
static bool repeats_decision(const peek *self) {
  const sim_listing *listing = self->paths.listing;
  const bool may_do_nothing = self->atomic->compares || self->atomic->update == SIM_BOUNDS ||
                              self->atomic->update == SIM_MASKS;
  const sim_slot *operand = may_do_nothing ? sim_operand_at(listing, self->update, 1) : NULL;
  const bool is_fixed = operand && sim_is_constant(listing, *operand, NULL);
  bool names_operand = false;
  for (int i = 0; i < self->decided_by.count; i++) {
    const sim_slot term = self->decided_by.items[i].slot;
    uint32_t value = 0;
    const bool is_constant = sim_is_constant(listing, term, &value);
    bool found = is_constant ? !value || is_fixed
                             : operand && (sim_is_made_from(listing, operand[0], term) ||
                                           (sim_bits(self->atomic->type) == 64 &&
                                            sim_is_made_from(listing, operand[1], term)));
    names_operand |= found && !is_constant;
    for (int k = 0; k < self->tested_by.count && !found; k++) {
      uint32_t other = 0;
      found = is_constant && sim_is_constant(listing, self->tested_by.items[k].slot, &other)
                  ? value - self->decided_by.items[i].less == other - self->tested_by.items[k].less
                  : sim_same_value(listing, term, self->tested_by.items[k].slot);
    }
    if (!found) return false;
  }
  return self->is_tested || is_fixed || names_operand;
}

/* As in `if (x > *best) atomicExch(best, x)`, which may replace a better one. */
static bool exchanges_for_a_bound(const peek *self) {
  const sim_listing *listing = self->paths.listing;
  const sim_slot *operand = sim_operand_at(listing, self->update, 1);
  if (self->atomic->update != SIM_EXCHANGES || self->atomic->compares || !self->is_ranked ||
      !operand || sim_is_constant(listing, *operand, NULL))
    return false;
  for (int i = 0; i < self->decided_by.count; i++) {
    if (sim_is_made_from(listing, *operand, self->decided_by.items[i].slot)) return true;
  }
  return false;
}

/* As when a hash table's key goes to the first slot that looks free. */
static bool claims_a_slot(const peek *self) {
  const sim_listing *listing = self->paths.listing;
  const sim_slot *value = sim_operand_at(listing, self->update, self->atomic->compares ? 2 : 1);
  return self->ends_search && self->atomic->update == SIM_EXCHANGES && value &&
         !sim_is_constant(listing, *value, NULL);
}

static sim_peek judge_atomic_peek(peek *self) {
  const sim_listing *listing = self->paths.listing;
  follow_result(self);
  const effect others = unchecked_effect(self);
  const bool is_used = sim_uses_result(listing, self->update);
  if (others == COUNTS || (self->atomic->update == SIM_COMBINES && !self->is_tested) ||
      (!is_used && (exchanges_for_a_bound(self) || claims_a_slot(self)))) {
    /* It may be a wait for the thread's turn, which gives up after a while. */
    const bool may_wait = listing->function->code[self->paths.load].spins && !is_used;
    return may_wait ? SIM_PEEK_UNSURE : SIM_PEEK_UNCHECKED;
  }
  const bool decides_again = (self->atomic->compares && is_used) || repeats_decision(self);
  return decides_again && !others ? SIM_PEEK_RECHECKED : SIM_PEEK_UNSURE;
}

void sim_judge_peek(sim_listing *listing, uint32_t load) {
  sim_instruction *code = listing->function->code;
  const uint32_t update = find_update(listing, load);
  if (!update) return;
  peek self = {sim_begin_paths(listing, load, false), update, sim_atomic_at(listing, update),
               .stale = sim_results_of(&code[load])};
  if (!only_decides(&self)) return;
  if (!self.atomic) {
    if (!unchecked_effect(&self)) code[load].peek = code[update].peek = SIM_PEEK_AND_STORE;
    return;
  }
  if (self.is_wait && code[load].spins) return;
  code[load].peek = judge_atomic_peek(&self);
  if (code[load].peek == SIM_PEEK_RECHECKED && self.atomic->compares)
    code[load].peek = sim_judge_entry(listing, load, update, &self.stale) ?: SIM_PEEK_RECHECKED;
  code[load].guarded_atomic = (uint32_t)(self.atomic - code);
  if (code[load].peek == SIM_PEEK_RECHECKED && self.atomic->compares)
    code[load].strength = SIM_STRONG;
}

/* Where the code after the load goes back to, if it does before any atomic; or 0. */
static uint32_t find_turn(const sim_listing *listing, uint32_t load) {
  for (uint32_t pc = load + 1; pc < listing->function->length && pc <= load + listing->look_ahead;
       pc++) {
    const sim_instruction *op = &listing->function->code[pc];
    if (!op->run || sim_ends_routine(op) || op->update) break;
    if (sim_is_branch(op) && op->targets[0] < load) return op->targets[0];
  }
  return 0;
}

bool sim_repeats_peek(const sim_listing *listing, uint32_t load) {
  sim_instruction *code = listing->function->code;
  const uint32_t turn = sim_sets_variable(listing, &code[load]) ? find_turn(listing, load) : 0;
  if (!turn) return false;
  for (uint32_t pc = turn - 1; code[pc].run && pc + listing->look_ahead > turn; pc--) {
    const sim_instruction *first = &code[pc];
    if (!first->is_load || first->out[0] != code[load].out[0]) continue;
    if (first->peek <= SIM_PEEK_AND_STORE || first->peek > SIM_PEEK_UNCHECKED ||
        first->guarded_atomic < turn || !sim_updates_address(listing, load, first->guarded_atomic))
      return false;
    code[load].peek = first->peek;
    code[load].guarded_atomic = first->guarded_atomic;
    code[load].strength = first->strength;
    return true;
  }
  return false;
}
