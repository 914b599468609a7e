/* Finds the local array that a load or a store is meant for. nvcc puts a function's arrays in one
 * variable, `__local_depot`, and takes each one's address by adding its start to that of the depot.
 * An address is followed from there through moves and sums, but not through memory or calls. */
#include "harness/sim/intent/trail.h"

/* What a slot holds. From FIRST_ARRAY on, an address in the array that starts so much past it. */
enum { NOT_YET_KNOWN, NUMBER, ANYTHING, FIRST_ARRAY };

static bool names_depot(const sim_instruction *op) {
  static const char name[] = "__local_depot";
  return op && op->in_count && op->in[0] == SIM_SLOT_FRAME && op->flow != SIM_FLOW_HANDLER &&
         memmem(op->text, strcspn(op->text, ";"), name, sizeof name - 1);
}

/* Whether the instruction takes an array's address. `start` counts from the frame's. */
static bool takes_array(const sim_listing *listing, const sim_instruction *op, uint32_t *start) {
  if (op->algebra != SIM_SUM || op->type != SIM_U64) return false;
  const sim_instruction *base = sim_definition_of(listing, op->in[0]);
  if (sim_copies(base) && base->space == SIM_LOCAL) base = sim_definition_of(listing, base->in[0]);
  if (!names_depot(base) || !sim_is_constant(listing, op->in[2], start)) return false;
  *start += (uint32_t)base->offsets[0];
  return *start < INT32_MAX;
}

static uint32_t either(uint32_t a, uint32_t b) { return !a || a == b ? b : !b ? a : ANYTHING; }

static uint32_t held_by(const sim_listing *listing, const uint32_t *holds, sim_slot slot) {
  return listing->definitions[slot] ? holds[slot] : NUMBER;
}

static uint32_t result_of(const sim_listing *listing, const uint32_t *holds,
                          const sim_instruction *op) {
  uint32_t start = 0;
  if (takes_array(listing, op, &start)) return FIRST_ARRAY + start;
  if (op->flow == SIM_FLOW_HANDLER || !op->run || !op->in_count) return NUMBER;
  const uint32_t first = held_by(listing, holds, op->in[0]);
  if (sim_copies(op)) return first;
  if (op->algebra == SIM_SUM || op->algebra == SIM_DIFFERENCE) {
    const uint32_t second = held_by(listing, holds, op->in[op->in_count / 2]);
    if (!first || !second) return NOT_YET_KNOWN;
    return second == NUMBER ? first : first == NUMBER && op->algebra == SIM_SUM ? second : ANYTHING;
  }
  for (int i = 0; i < op->in_count && !op->outcomes; i++) {
    if (held_by(listing, holds, op->in[i]) > NUMBER) return ANYTHING;
  }
  return NUMBER;
}

static void follow_addresses(const sim_listing *listing, uint32_t *holds, uint32_t first,
                             uint32_t end) {
  for (bool changed = true; changed;) {
    changed = false;
    for (uint32_t pc = first; pc < end; pc++) {
      const sim_instruction *op = &listing->function->code[pc];
      const uint32_t result = op->out_count ? result_of(listing, holds, op) : NOT_YET_KNOWN;
      for (int i = 0; i < op->out_count; i++) {
        const uint32_t joined = either(holds[op->out[i]], result);
        changed |= joined != holds[op->out[i]];
        holds[op->out[i]] = joined;
      }
    }
  }
}

/* An array ends where the next starts, so padding and variables with no address count as its. */
static void bound_accesses(const sim_listing *listing, uint32_t *holds, uint32_t first,
                           uint32_t end) {
  sim_instruction *code = listing->function->code;
  uint32_t count = 0;
  for (uint32_t pc = first, start = 0; pc < end; pc++) {
    if (!takes_array(listing, &code[pc], &start)) continue;
    uint32_t known = 0;
    while (known < count && listing->stack[known] != start) known++;
    if (known == count) listing->stack[count++] = start;
  }
  if (count) follow_addresses(listing, holds, first, end);
  for (sim_instruction *op = code + first; count && op < code + end; op++) {
    if (!(sim_is_load(op) || sim_is_store(op)) || holds[op->in[0]] < FIRST_ARRAY) continue;
    op->array_start = holds[op->in[0]] - FIRST_ARRAY;
    op->array_end = UINT32_MAX;
    for (uint32_t i = 0; i < count; i++) {
      if (listing->stack[i] > op->array_start && listing->stack[i] < op->array_end)
        op->array_end = listing->stack[i];
    }
  }
}

void sim_find_arrays(const sim_listing *listing) {
  const sim_function *function = listing->function;
  uint32_t *holds = sim_lex_allocate(&listing->decoder->lexer, &listing->decoder->scratch,
                                     function->slot_count * sizeof *holds);
  for (uint32_t first = 0, end = 1; end <= function->length; end++) {
    if (end < function->length && function->code[end].run) continue;
    bound_accesses(listing, holds, first, end);
    first = end;
  }
}
