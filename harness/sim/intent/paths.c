/* Which instructions of a routine can follow which. */
#include "harness/sim/intent/paths.h"

sim_paths sim_begin_paths(const sim_listing *listing, uint32_t load, bool ends_at_swaps) {
  const sim_function *function = listing->function;
  sim_paths paths = {listing, load, load, load, ends_at_swaps};
  while (function->code[paths.first - 1].run) paths.first--;
  while (paths.end < function->length && function->code[paths.end].run) paths.end++;
  sim_clear_marks(&paths, UINT8_MAX);
  return paths;
}

void sim_clear_marks(const sim_paths *paths, uint8_t marks) {
  for (uint32_t pc = paths->first; pc < paths->end; pc++) paths->listing->marks[pc] &= ~marks;
}

static bool is_end(const sim_paths *paths, uint32_t pc) {
  const sim_instruction *atomic = paths->ends_at_swaps ? sim_atomic_at(paths->listing, pc) : NULL;
  return pc == paths->load || (atomic && atomic->compares);
}

bool sim_mark_reach(const sim_paths *paths, uint32_t from, uint8_t mark) {
  const sim_listing *listing = paths->listing;
  bool leaves = false;
  uint32_t count = 0;
  for (listing->stack[count++] = from; count;) {
    for (uint32_t pc = listing->stack[--count]; pc < paths->end && !(listing->marks[pc] & mark);) {
      const sim_instruction *op = &listing->function->code[pc];
      const sim_transfer transfer = sim_transfer_of(op);
      listing->marks[pc] |= mark;
      leaves |= transfer == SIM_RETURNS || transfer == SIM_EXITS;
      if (is_end(paths, pc) || sim_ends_routine(op)) break;
      if (sim_is_branch(op) && op->guard) listing->stack[count++] = pc + 1;
      pc = sim_is_branch(op) ? op->targets[0] : pc + 1;
    }
  }
  return leaves;
}

sim_sides sim_mark_sides(const sim_paths *paths, uint32_t branch) {
  sim_clear_marks(paths, SIM_IF_TAKEN | SIM_IF_NOT_TAKEN);
  paths->listing->marks[branch] |= SIM_BOTH_SIDES; /* a loop that comes back decides anew */
  const uint32_t target = paths->listing->function->code[branch].targets[0];
  return (sim_mark_reach(paths, target, SIM_IF_TAKEN) ? SIM_IF_TAKEN : 0) |
         (sim_mark_reach(paths, branch + 1, SIM_IF_NOT_TAKEN) ? SIM_IF_NOT_TAKEN : 0);
}
