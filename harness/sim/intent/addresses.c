/* Tells from the code alone whether two instructions use one address. */
#include "harness/sim/intent/trail.h"

enum { MAX_DEPTH = 8, MAX_COPIES = 16, MAX_ARGUMENT_STORES = 32 };

typedef struct {
  sim_slot base;
  int64_t offset;
} address;

static const sim_instruction *definition_of(const sim_listing *listing, sim_slot slot) {
  const uint32_t pc = listing->definitions[slot];
  return pc && pc != UINT32_MAX ? &listing->function->code[pc] : NULL;
}

/* A move, or a conversion to or from a generic address. */
static bool copies(const sim_instruction *op) {
  return op && op->in_count == op->out_count &&
         (op->is_move || (op->space != SIM_GENERIC && op->flow != SIM_FLOW_HANDLER));
}

static sim_slot source_of(const sim_listing *listing, sim_slot slot) {
  for (int step = 0; step < MAX_COPIES && copies(definition_of(listing, slot)); step++) {
    const sim_instruction *op = definition_of(listing, slot);
    int index = 0;
    while (op->out[index] != slot) index++;
    slot = op->in[index];
  }
  return slot;
}

/* A constant base becomes part of the offset. */
static address address_at(const sim_listing *listing, sim_slot slot, int64_t offset) {
  const sim_function *function = listing->function;
  slot = source_of(listing, slot);
  for (uint32_t i = 0; !listing->definitions[slot] && i < function->preset_count; i++) {
    const sim_preset *preset = &function->presets[i];
    if (preset->slot == slot && !preset->special)
      return (address){SIM_SLOT_ZERO, offset + preset->value};
  }
  return (address){slot, offset};
}

bool sim_is_constant(const sim_listing *listing, sim_slot slot) {
  return address_at(listing, slot, 0).base == SIM_SLOT_ZERO;
}

bool sim_is_private(const sim_listing *listing, const sim_instruction *op) {
  const sim_instruction *base = definition_of(listing, op->in[0]);
  return op->space >= SIM_LOCAL || (copies(base) && base->space == SIM_LOCAL);
}

/* A debug build computes an address anew for each use. */
static bool same_value(const sim_listing *listing, sim_slot a, sim_slot b, int depth) {
  a = source_of(listing, a);
  b = source_of(listing, b);
  if (a == b) return true;
  const sim_instruction *first = definition_of(listing, a);
  const sim_instruction *second = definition_of(listing, b);
  if (!first || !second || depth == MAX_DEPTH || first->run != second->run ||
      first->lane != second->lane || first->variant != second->variant ||
      first->in_count != second->in_count || first->offsets[0] != second->offsets[0])
    return false;
  for (int i = 0; i < first->in_count; i++) {
    if (!same_value(listing, first->in[i], second->in[i], depth + 1)) return false;
  }
  return true;
}

static address address_of(const sim_listing *listing, uint32_t pc) {
  const sim_instruction *op = &listing->function->code[pc];
  if (!sim_is_call(op)) return address_at(listing, op->in[0], op->offsets[0]);
  const sim_parameter *first = op->signature->argument_count ? op->signature->arguments : NULL;
  if (first && first->in_register) return address_at(listing, op->in[first->offset], 0);
  for (uint32_t back = 1; first && back < pc && back < MAX_ARGUMENT_STORES; back++) {
    const sim_instruction *store = op - back;
    if (sim_is_store(store) && store->space == SIM_FRAME && store->offsets[0] == first->offset)
      return address_at(listing, store->in[SIM_ADDRESS_SLOTS], 0);
  }
  return (address){SIM_SLOT_SINK, 0};
}

bool sim_same_address(const sim_listing *listing, uint32_t load, uint32_t other) {
  const address a = address_of(listing, load);
  const address b = address_of(listing, other);
  return a.offset == b.offset && same_value(listing, a.base, b.base, 0);
}
