/* Tells from the code alone whether two instructions use one address or value. */
#include "harness/sim/intent/trail.h"

enum { MAX_DEPTH = 12, MAX_COPIES = 16 };

typedef struct {
  sim_slot base;
  int64_t offset;
} address;

const sim_instruction *sim_definition_of(const sim_listing *listing, sim_slot slot) {
  const uint32_t pc = listing->definitions[slot];
  return pc && pc != UINT32_MAX ? &listing->function->code[pc] : NULL;
}

bool sim_copies(const sim_instruction *op) {
  return op && op->in_count == op->out_count &&
         (op->is_move || (op->space != SIM_GENERIC && op->flow != SIM_FLOW_HANDLER));
}

static sim_slot source_of(const sim_listing *listing, sim_slot slot) {
  for (int step = 0; step < MAX_COPIES && sim_copies(sim_definition_of(listing, slot)); step++) {
    const sim_instruction *op = sim_definition_of(listing, slot);
    if (op->takes_address) break;
    int index = 0;
    while (op->out[index] != slot) index++;
    slot = op->in[index];
  }
  return slot;
}

bool sim_is_constant(const sim_listing *listing, sim_slot slot, uint32_t *value) {
  const sim_function *function = listing->function;
  slot = source_of(listing, slot);
  if (value) *value = 0;
  for (uint32_t i = 0; !listing->definitions[slot] && i < function->preset_count; i++) {
    const sim_preset *preset = &function->presets[i];
    if (preset->slot != slot || preset->special) continue;
    if (value) *value = preset->value;
    return true;
  }
  return slot == SIM_SLOT_ZERO;
}

/* Constants become part of the offset. */
static address address_at(const sim_listing *listing, sim_slot slot, int64_t offset) {
  uint32_t value = 0;
  for (int step = 0; step < MAX_DEPTH; step++) {
    if (sim_is_constant(listing, slot, &value)) return (address){SIM_SLOT_ZERO, offset + value};
    slot = source_of(listing, slot);
    const sim_instruction *op = sim_definition_of(listing, slot);
    if (op && op->takes_address)
      return (address){op->in[0], offset + op->offsets[0] - (int64_t)sim_window(op->space)};
    if (!op || op->algebra != SIM_SUM ||
        !sim_is_constant(listing, op->in[op->in_count / 2], &value))
      break;
    offset += (int32_t)value;
    slot = op->in[0];
  }
  return (address){slot, offset};
}

bool sim_is_private(const sim_listing *listing, const sim_instruction *op) {
  const sim_instruction *base = sim_definition_of(listing, op->in[0]);
  return op->space >= SIM_LOCAL || (sim_copies(base) && base->space == SIM_LOCAL);
}

/* A debug build computes an address anew for each use. */
static bool same_value(const sim_listing *listing, sim_slot a, sim_slot b, int depth) {
  a = source_of(listing, a);
  b = source_of(listing, b);
  if (a == b) return true;
  const sim_instruction *first = sim_definition_of(listing, a);
  const sim_instruction *second = sim_definition_of(listing, b);
  if (!first || !second || depth == MAX_DEPTH || first->run != second->run ||
      first->lane != second->lane || first->variant != second->variant ||
      first->in_count != second->in_count || first->offsets[0] != second->offsets[0])
    return false;
  for (int i = 0; i < first->in_count; i++) {
    if (!same_value(listing, first->in[i], second->in[i], depth + 1)) return false;
  }
  return true;
}

bool sim_same_value(const sim_listing *listing, sim_slot a, sim_slot b) {
  return same_value(listing, a, b, 0);
}

bool sim_is_made_from(const sim_listing *listing, sim_slot slot, sim_slot term) {
  const sim_instruction *op = sim_definition_of(listing, source_of(listing, slot));
  return sim_same_value(listing, slot, term) ||
         (op && op->in_count == op->out_count && sim_same_value(listing, op->in[0], term));
}

static address address_of(const sim_listing *listing, uint32_t pc) {
  const sim_instruction *op = &listing->function->code[pc];
  const sim_slot *base = sim_operand_at(listing, pc, 0);
  return base ? address_at(listing, *base, sim_is_call(op) ? 0 : op->offsets[0])
              : (address){SIM_SLOT_SINK, 0};
}

bool sim_same_address(const sim_listing *listing, uint32_t load, uint32_t other) {
  const address a = address_of(listing, load);
  const address b = address_of(listing, other);
  return a.offset == b.offset && same_value(listing, a.base, b.base, 0);
}
