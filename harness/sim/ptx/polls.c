/* Finds the loads that are meant to meet other threads' writes. PTX does not say whether a volatile
 * access is a flag or only data, but a flag is what decides a branch; and the plain load that
 * starts a compare-and-swap loop is only a first guess. In a debug build even an atomic is a call,
 * so a value is followed through parameters and the stack. */
#include "harness/sim/machine/machine.h"
#include "harness/sim/ptx/decoder.h"

enum {
  LOOK_AHEAD = 48,
  LOOK_AHEAD_WITH_CALLS = 128,
  MAX_STEPS = 1024, /* for one load, on all paths */
  MAX_CALLS = 6,
  MAX_DERIVED = 96,
  ADDRESS_SLOTS = 2,
};

/* Where a value may be. A place is a slot, or else a slot and the offset that it addresses. */
typedef struct {
  uint64_t places[MAX_DERIVED];
  int count;
  bool escapes; /* it was stored through a pointer */
} place_set;

typedef struct {
  const sim_function *function;
  const uint32_t *callees; /* for each direct call, its routine's entry; otherwise 0 */
  int look_ahead, steps_left;
  bool wants_swap; /* it looks for a compare-and-swap, and not for a branch */
} search;

static uint64_t in_memory(sim_slot base, int64_t offset) {
  return (uint64_t)(base + 1) << 32 | (uint32_t)offset;
}

static int find_place(const place_set *set, uint64_t place) {
  for (int i = 0; i < set->count; i++) {
    if (set->places[i] == place) return i;
  }
  return -1;
}

static bool contains(const place_set *set, uint64_t place) { return find_place(set, place) >= 0; }

static void set_place(place_set *set, uint64_t place, bool holds) {
  const int at = find_place(set, place);
  if (at >= 0 && !holds) set->places[at] = set->places[--set->count];
  if (at < 0 && holds && set->count < MAX_DERIVED) set->places[set->count++] = place;
}

static void add_outputs(place_set *set, const sim_instruction *op) {
  for (int i = 0; i < op->out_count; i++) set_place(set, op->out[i], true);
}

static bool has_input(const place_set *set, const sim_instruction *op, int first) {
  for (int i = first; i < op->in_count; i++) {
    if (contains(set, op->in[i])) return true;
  }
  return false;
}

static uint64_t parameter_place(const sim_parameter *parameter, const sim_slot *slots) {
  return parameter->in_register ? slots[parameter->offset]
                                : in_memory(SIM_SLOT_FRAME, parameter->offset);
}

static bool is_branch(const sim_instruction *op) { return op->ends_block && op->target_count == 1; }
static bool is_call(const sim_instruction *op) { return sim_transfer_of(op) == SIM_CALLS; }
static bool ends_routine(const sim_instruction *op) {
  const sim_transfer transfer = sim_transfer_of(op);
  return !op->guard && (transfer == SIM_RETURNS || transfer == SIM_EXITS || transfer == SIM_TRAPS);
}

static void propagate(place_set *derived, const sim_instruction *op) {
  if (sim_is_store(op)) {
    const bool holds = has_input(derived, op, ADDRESS_SLOTS);
    if (op->space != SIM_GLOBAL && op->space != SIM_SHARED)
      set_place(derived, in_memory(op->in[0], op->offsets[0]), holds);
    derived->escapes |= holds && op->space == SIM_GENERIC;
  } else if (sim_is_load(op) ? contains(derived, in_memory(op->in[0], op->offsets[0]))
                             : !op->compares && has_input(derived, op, 0)) {
    add_outputs(derived, op);
  }
}

static bool is_use(const search *find, const sim_instruction *op, const place_set *derived) {
  return find->wants_swap ? op->compares && contains(derived, op->in[ADDRESS_SLOTS])
                          : is_branch(op) && op->guard && contains(derived, op->guard);
}

/* Gives a call's results what its routine left in `inner`. */
static bool take_results(const sim_instruction *call, const sim_instruction *entry,
                         const place_set *inner, place_set *derived) {
  bool any = false;
  for (uint32_t i = 0; i < call->signature->result_count && i < entry->signature->result_count;
       i++) {
    const bool holds = contains(inner, parameter_place(&entry->signature->results[i], entry->in));
    set_place(derived, parameter_place(&call->signature->results[i], call->out), holds);
    any |= holds;
  }
  return any;
}

static uint32_t find_use(search *find, uint32_t pc, place_set *derived, int calls);

/* Returns whether the routine makes the use. */
static bool follow_call(search *find, uint32_t pc, place_set *derived, int calls) {
  const sim_instruction *call = &find->function->code[pc];
  const sim_instruction *entry = &find->function->code[find->callees[pc]];
  place_set inner = {.count = 0};
  for (uint32_t i = 0; i < call->signature->argument_count && i < entry->signature->argument_count;
       i++) {
    set_place(&inner, parameter_place(&entry->signature->arguments[i], entry->out),
              contains(derived, parameter_place(&call->signature->arguments[i], call->in)));
  }
  if (inner.count && calls < MAX_CALLS && find_use(find, find->callees[pc] + 1, &inner, calls + 1))
    return true;
  take_results(call, entry, &inner, derived);
  return false;
}

/* The first instruction, from `pc` on, that makes the use or calls a routine that does; or 0. */
static uint32_t find_use(search *find, uint32_t pc, place_set *derived, int calls) {
  const sim_function *function = find->function;
  for (int step = 0; step < find->look_ahead && pc < function->length && find->steps_left-- > 0;
       step++) {
    const sim_instruction *op = &function->code[pc];
    if (is_use(find, op, derived)) return pc;
    if (ends_routine(op)) return 0;
    if (!is_call(op)) {
      propagate(derived, op);
    } else if (find->callees[pc] && follow_call(find, pc, derived, calls)) {
      return pc;
    }
    /* A loop that tests its guess first may have its body on either side of the test. */
    if (find->wants_swap && is_branch(op) && contains(derived, op->guard) && op->targets[0] > pc &&
        calls < MAX_CALLS && find_use(find, op->targets[0], derived, calls + 2))
      return pc;
    pc = is_branch(op) && !op->guard ? op->targets[0] : pc + 1;
  }
  return 0;
}

/* Whether the code from `branch` on leads straight back to the load, with no barrier on the way. */
static bool loops_back(const sim_function *function, uint32_t load, uint32_t branch) {
  for (uint32_t pc = load; pc < function->length && pc < branch + LOOK_AHEAD; pc++) {
    const sim_instruction *op = &function->code[pc];
    if (op->waits_for_block) return false;
    if (pc >= branch && is_branch(op) && op->targets[0] <= load) return true;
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
static bool decides_branch(search *find, uint32_t from, place_set *derived, int calls,
                           bool *spins) {
  const sim_function *function = find->function;
  const uint32_t branch = find_use(find, from + 1, derived, 0);
  if (branch) {
    *spins |= loops_back(function, from, branch);
    return true;
  }
  const uint32_t entry = calls < MAX_CALLS ? entry_of(function, from) : 0;
  bool decides = false;
  for (uint32_t pc = 0; entry && pc < function->length && find->steps_left > 0; pc++) {
    if (find->callees[pc] != entry) continue;
    place_set outer = {.count = 0};
    if (!take_results(&function->code[pc], &function->code[entry], derived, &outer)) break;
    decides |= decides_branch(find, pc, &outer, calls + 1, spins);
  }
  return decides;
}

static uint32_t callee_of(const sim_function *function, const sim_instruction *call) {
  for (uint32_t i = 0; i < function->preset_count; i++) {
    const sim_preset *preset = &function->presets[i];
    if (preset->slot == call->in[0] && !preset->special && preset->value < function->routine_count)
      return function->routines[preset->value].entry;
  }
  return call->in[0] == SIM_SLOT_ZERO && function->routine_count ? function->routines[0].entry : 0;
}

void sim_find_polls(sim_decoder *decoder) {
  sim_function *function = decoder->function;
  uint32_t *callees =
      sim_lex_allocate(&decoder->lexer, &decoder->scratch, function->length * sizeof *callees);
  int look_ahead = LOOK_AHEAD;
  bool swaps = false;
  bool has_strong_reads = false;
  for (uint32_t pc = 0; pc < function->length; pc++) {
    swaps |= function->code[pc].compares;
    has_strong_reads |= function->code[pc].strength != SIM_WEAK && function->code[pc].out_count;
  }
  if (!has_strong_reads) return;
  for (uint32_t pc = 0; pc < function->length; pc++) {
    if (is_call(&function->code[pc])) callees[pc] = callee_of(function, &function->code[pc]);
    if (callees[pc]) look_ahead = LOOK_AHEAD_WITH_CALLS;
  }
  for (uint32_t pc = 0; pc < function->length; pc++) {
    sim_instruction *op = &function->code[pc];
    if (op->strength != SIM_WEAK && op->out_count) {
      search find = {function, callees, look_ahead, MAX_STEPS, false};
      place_set derived = {.count = 0};
      add_outputs(&derived, op);
      op->polls = decides_branch(&find, pc, &derived, 0, &function->spins);
      /* cuda::atomic hands its result back by reference, where it cannot be followed. */
      op->polls |= op->strength == SIM_STRONG && derived.escapes && entry_of(function, pc);
    }
    if (swaps && op->is_load && !op->read_only) {
      search find = {function, callees, look_ahead, MAX_STEPS, true};
      place_set derived = {.count = 0};
      add_outputs(&derived, op);
      if (find_use(&find, pc + 1, &derived, 0)) op->strength = SIM_STRONG;
    }
  }
}
