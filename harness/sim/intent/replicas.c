/* Finds the accesses that race only because Triton gives one element to several threads. */
#include "harness/sim/intent/trail.h"

enum { MAX_CONDITIONS = 4 };

/* Whether one of the conditions that make up a predicate is that some value equals a constant. */
static bool picks_owner(const sim_listing *listing, sim_slot predicate, int depth) {
  const sim_instruction *op = sim_definition_of(listing, predicate);
  if (!op || depth == MAX_CONDITIONS) return false;
  if (op->outcomes) return op->outcomes == SIM_EQUAL && sim_is_constant(listing, op->in[1], NULL);
  for (int i = 0; i < op->in_count; i++) {
    if (picks_owner(listing, op->in[i], depth + 1)) return true;
  }
  return false;
}

/* All threads load a small tile, and a predicate lets one store it. The two addresses may look
 * unrelated, since one tensor may be passed as two parameters. */
static void mark_stores_by_owners(const sim_listing *listing) {
  for (uint32_t pc = 0; pc < listing->function->length; pc++) {
    sim_instruction *op = &listing->function->code[pc];
    op->has_owner = sim_is_store(op) && op->space == SIM_GLOBAL && op->guard &&
                    picks_owner(listing, op->guard, 0);
  }
}

/* After a butterfly every lane has the total, each rounded in its own order, and all store it at
 * one address. In code that a person wrote, the same may be a forgotten test of the lane. */
static void mark_stores_of_totals(const sim_listing *listing) {
  sim_decoder *decoder = listing->decoder;
  const sim_function *function = listing->function;
  static const char tritons_memory[] = "global_smem";
  if (!sim_find_in_unit(decoder->module, decoder->unit,
                        (sim_word){tritons_memory, sizeof tritons_memory - 1}))
    return;
  bool *is_total = sim_lex_allocate(&decoder->lexer, &decoder->scratch, function->slot_count);
  for (uint32_t pc = 0; pc < function->length; pc++) {
    sim_instruction *op = &function->code[pc];
    bool takes_total = op->is_butterfly;
    for (int i = op->control_inputs; i < op->in_count; i++) takes_total |= is_total[op->in[i]];
    for (int i = 0; i < op->out_count; i++) is_total[op->out[i]] |= takes_total;
    op->stores_total = takes_total && sim_is_store(op) && op->space == SIM_SHARED;
  }
}

void sim_find_replicas(const sim_listing *listing) {
  mark_stores_by_owners(listing);
  mark_stores_of_totals(listing);
}
