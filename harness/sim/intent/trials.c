/* Tells whether two addresses that are computed in different ways, such as `&a[i + 1]` and
 * `a + i + 1`, are the same. Both are worked out for made-up values of all that is not known. */
#include "harness/base/hash.h"
#include "harness/sim/intent/trail.h"

enum { TRIALS = 16, MAX_VALUES = 128, SMALL_BITS = 14 };

typedef struct {
  const sim_listing *listing;
  uint32_t first; /* of the straight code that leads to the load */
  uint64_t seed;
  unsigned bits; /* of a made-up value */
  struct {
    sim_slot slot;
    uint32_t value;
    const sim_instruction *setter;
  } known[MAX_VALUES];
  int count;
} trial;

static uint32_t made_up(const trial *self, uint64_t key) {
  return (uint32_t)(hash_bytes(self->seed, &key, sizeof key) >> (64 - self->bits));
}

/* A choice, such as a clamp, might go the same way in every trial. */
static bool is_arithmetic(const sim_instruction *op) {
  return op->input_types[0] && op->lane && op->flow != SIM_FLOW_HANDLER && !op->packed &&
         op->result_type != SIM_PRED && !sim_is_float(op->result_type) &&
         !sim_is_float(op->input_types[0]) && op->algebra != SIM_SELECT && op->algebra < SIM_LESSER;
}

/* The instruction that gave the slot the value that it has at `at`, if that is known. */
static const sim_instruction *setter_of(const trial *self, sim_slot slot, uint32_t at) {
  if (self->listing->definitions[slot] != UINT32_MAX) return sim_definition_of(self->listing, slot);
  while (at-- > self->first) {
    const sim_instruction *op = &self->listing->function->code[at];
    for (int i = 0; i < op->out_count; i++) {
      if (op->out[i] == slot) return op->guard ? NULL : op;
    }
  }
  return NULL;
}

static uint32_t value_of(trial *self, sim_slot slot, uint32_t at);

static uint64_t operand_of(trial *self, const sim_slot *slots, sim_type type, uint32_t at) {
  const uint64_t low = value_of(self, slots[0], at);
  return sim_bits(type) == 64 ? low | (uint64_t)value_of(self, slots[1], at) << 32
                              : sim_extend(type, low);
}

static uint64_t compute(trial *self, const sim_instruction *op, uint32_t at) {
  uint64_t in[SIM_COUNT(op->input_types)] = {0};
  const sim_slot *slots = op->in;
  for (size_t i = 0; i < SIM_COUNT(in) && op->input_types[i]; i++) {
    in[i] = operand_of(self, slots, op->input_types[i], at);
    slots += sim_slots_of(op->input_types[i]);
  }
  return sim_extend(op->result_type, op->lane(op, in[0], in[1], in[2], in[3]));
}

static uint32_t result_of(trial *self, const sim_instruction *op, sim_slot slot, uint32_t at) {
  const uint32_t pc = (uint32_t)(op - self->listing->function->code);
  int index = 0;
  while (op->out[index] != slot) index++;
  if (pc >= self->first && pc < at) at = pc;
  if (op->is_move && op->in_count == op->out_count) return value_of(self, op->in[index], at);
  if (is_arithmetic(op)) return (uint32_t)(compute(self, op, at) >> 32 * index);
  if (!op->is_load || pc < self->first) return made_up(self, (uint64_t)pc << 32 | slot);
  /* A debug build loads an index anew for each use. */
  const uint64_t address = operand_of(self, op->in, SIM_B64, at) + (uint64_t)op->offsets[0];
  const uint64_t word[] = {address, op->space, op->type, (uint64_t)index};
  return made_up(self, hash_bytes(0, word, sizeof word));
}

static uint32_t value_of(trial *self, sim_slot slot, uint32_t at) {
  const sim_instruction *setter = setter_of(self, slot, at);
  for (int i = 0; i < self->count; i++) {
    if (self->known[i].slot == slot && self->known[i].setter == setter) return self->known[i].value;
  }
  uint32_t value = 0;
  if (sim_is_constant(self->listing, slot, &value)) return value;
  if (!setter || self->count == MAX_VALUES) return made_up(self, slot);
  const int entry = self->count++;
  self->known[entry].slot = slot;
  self->known[entry].setter = setter;
  self->known[entry].value = made_up(self, slot); /* in case it depends on itself */
  return self->known[entry].value = result_of(self, setter, slot, at);
}

static uint32_t start_of_straight_code(const sim_function *function, uint32_t load) {
  uint32_t first = load;
  while (function->code[first - 1].run && !function->code[first - 1].ends_block) first--;
  for (const sim_instruction *op = function->code; op < function->code + function->length; op++) {
    if (sim_is_branch(op) && op->targets[0] > first && op->targets[0] <= load)
      first = op->targets[0];
  }
  return first;
}

static uint64_t address_of(trial *self, uint32_t pc, uint32_t load) {
  const sim_instruction *op = &self->listing->function->code[pc];
  return operand_of(self, sim_operand_at(self->listing, pc, 0), SIM_B64, load) +
         (sim_is_call(op) ? 0 : (uint64_t)op->offsets[0]);
}

static bool agree(trial *self, unsigned bits, uint32_t load, uint32_t atomic) {
  self->bits = bits;
  self->count = 0;
  return address_of(self, load, load) == address_of(self, atomic, load);
}

/* Sums of large values may overflow in one way of computing and not in the other, so those need
 * agree only once. */
bool sim_updates_address(const sim_listing *listing, uint32_t load, uint32_t atomic) {
  if (sim_same_address(listing, load, atomic)) return true;
  if (!sim_operand_at(listing, atomic, 0)) return false;
  trial self = {listing, .first = start_of_straight_code(listing->function, load)};
  bool agree_when_large = false;
  for (self.seed = 0; self.seed < TRIALS; self.seed++) {
    if (!agree(&self, SMALL_BITS, load, atomic)) return false;
    agree_when_large = agree_when_large || agree(&self, 32, load, atomic);
  }
  return agree_when_large;
}
