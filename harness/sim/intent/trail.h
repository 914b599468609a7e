/* Follows a value through a kernel's code, before it runs. PTX does not say whether a load is meant
 * to meet other threads' writes, but what becomes of its value does. In a debug build even an
 * atomic is a call, so a value is followed through parameters and the stack. */
#ifndef HARNESS_SIM_INTENT_TRAIL_H
#define HARNESS_SIM_INTENT_TRAIL_H

#include "harness/sim/machine/machine.h"
#include "harness/sim/ptx/decoder.h"

enum {
  SIM_LOOK_AHEAD = 48,
  SIM_TRAIL_STEPS = 1024, /* for one load, on all paths */
  SIM_TRAIL_CALLS = 6,
  SIM_TRAIL_PLACES = 96,
  SIM_ADDRESS_SLOTS = 2,
};

/* A kernel's instructions, and what the searches need to know of them. */
typedef struct {
  sim_decoder *decoder;
  sim_function *function;
  uint32_t *callees;     /* for each direct call, its routine's entry; otherwise 0 */
  uint32_t *definitions; /* for each slot, the only instruction that sets it; or UINT32_MAX, or 0 */
  uint32_t *visits, visit;
  uint32_t *stack; /* scratch, as long as the code; so is `marks` */
  uint8_t *marks;
  int look_ahead;
  bool swaps; /* it has a compare-and-swap */
} sim_listing;

/* Where a value may be. A place is a slot, or else a slot and the offset that it addresses. */
typedef struct {
  uint64_t places[SIM_TRAIL_PLACES];
  int count;
  bool escapes; /* it was stored through a pointer */
} sim_places;

typedef struct {
  const sim_listing *listing;
  int steps_left;
  bool wants_swap;   /* it looks for a compare-and-swap, and not for a branch */
  bool swap_is_seen; /* a routine on the way to that looks at its result */
  uint32_t swap;     /* in the innermost such routine that is more than a wrapper; or 0 */
  sim_places at_swap;
} sim_trail;

static inline bool sim_is_branch(const sim_instruction *op) {
  return op->ends_block && op->target_count == 1;
}
static inline bool sim_is_call(const sim_instruction *op) {
  return sim_transfer_of(op) == SIM_CALLS;
}
static inline bool sim_tests_equality(const sim_instruction *op) {
  const unsigned ordered = op->outcomes & ~SIM_UNORDERED_REALS;
  return ordered == SIM_EQUAL || ordered == (SIM_LESS | SIM_GREATER_THAN);
}
static inline bool sim_tests_order(const sim_instruction *op) {
  return !(op->outcomes & SIM_LESS) != !(op->outcomes & SIM_GREATER_THAN);
}
/* Whether its result's register is also set elsewhere, and so carries a value across branches. */
static inline bool sim_sets_variable(const sim_listing *listing, const sim_instruction *op) {
  return op->out_count && listing->definitions[op->out[0]] == UINT32_MAX;
}
bool sim_ends_routine(const sim_instruction *op);

sim_places sim_results_of(const sim_instruction *op);
bool sim_has_place(const sim_places *set, uint64_t place);
void sim_set_place(sim_places *set, uint64_t place, bool holds);
void sim_hold_results(sim_places *set, const sim_instruction *op, bool holds);
bool sim_has_input(const sim_places *set, const sim_instruction *op, int first);
bool sim_has_argument(const sim_places *set, const sim_instruction *call);
/* Adds where the instruction puts the value. Returns whether that is its outputs. */
bool sim_propagate(sim_places *derived, const sim_instruction *op);
/* Returns whether the routine makes the use. */
bool sim_follow_call(sim_trail *trail, uint32_t pc, sim_places *derived, int calls);
/* The first instruction, from `pc` on, that makes the use or calls a routine that does; or 0. */
uint32_t sim_find_use(sim_trail *trail, uint32_t pc, sim_places *derived, int calls);
/* Gives a call's results what its routine left in `inner`. */
bool sim_take_results(const sim_instruction *call, const sim_instruction *entry,
                      const sim_places *inner, sim_places *derived);

/* The only instruction that sets the slot, or NULL. */
const sim_instruction *sim_definition_of(const sim_listing *listing, sim_slot slot);
/* Whether it is a move, or a conversion to or from a generic address. It may be NULL. */
bool sim_copies(const sim_instruction *op);
/* Whether an access, or a call's first argument, has the load's address. */
bool sim_same_address(const sim_listing *listing, uint32_t load, uint32_t other);
/* The same for an atomic, or a call that makes one. It is slower, and sees through arithmetic. */
bool sim_updates_address(const sim_listing *listing, uint32_t load, uint32_t atomic);
bool sim_same_value(const sim_listing *listing, sim_slot a, sim_slot b);
/* Whether `slot` is `term`, or is computed from it alone. */
bool sim_is_made_from(const sim_listing *listing, sim_slot slot, sim_slot term);
/* `value` may be NULL. */
bool sim_is_constant(const sim_listing *listing, sim_slot slot, uint32_t *value);
/* Whether a load or a store is of the thread's own memory. */
bool sim_is_private(const sim_listing *listing, const sim_instruction *op);

/* The instruction if it is an atomic, or else the one in the wrapper that it calls; or NULL. */
const sim_instruction *sim_atomic_at(const sim_listing *listing, uint32_t pc);
/* The slots of an access's operand or of a call's argument, of which 0 is the address; or NULL. */
const sim_slot *sim_operand_at(const sim_listing *listing, uint32_t pc, uint32_t index);
bool sim_feeds_atomic(const sim_listing *listing, uint32_t pc, const sim_places *derived);
/* Whether the thread does anything with the result of an atomic, or of a call that makes one. */
bool sim_uses_result(const sim_listing *listing, uint32_t site);

void sim_find_arrays(const sim_listing *listing);
void sim_find_replicas(const sim_listing *listing);
void sim_judge_peek(sim_listing *listing, uint32_t load);
/* A compiler may copy a loop's peek to the loop's end. If this load is such a copy, it gets the
 * marks of the first. */
bool sim_repeats_peek(const sim_listing *listing, uint32_t load);
/* SIM_NO_PEEK if a stale guess costs the swap nothing. `guess` has all that comes from the load. */
sim_peek sim_judge_retry(sim_listing *listing, uint32_t load, uint32_t swap,
                         const sim_places *guess);
/* The same for a peek that decides on a loop which has a first guess of its own. */
sim_peek sim_judge_entry(sim_listing *listing, uint32_t load, uint32_t swap,
                         const sim_places *stale);
/* Marks a load that starts a compare-and-swap loop, or only decides whether to make an update. */
void sim_judge_load(sim_listing *listing, uint32_t load);

#endif
