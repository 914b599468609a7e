/* Marks, in a listing's `marks`, where a thread may go before it comes round to a load again. */
#ifndef HARNESS_SIM_INTENT_PATHS_H
#define HARNESS_SIM_INTENT_PATHS_H

#include "harness/sim/intent/trail.h"

typedef struct {
  const sim_listing *listing;
  uint32_t load, first, end; /* the last two bound its routine */
  bool ends_at_swaps;        /* a path also ends at any compare-and-swap */
} sim_paths;

/* A set of a branch's sides. Marks from SIM_OWN_MARK on are the caller's. */
typedef uint8_t sim_sides;
enum { SIM_IF_TAKEN = 1, SIM_IF_NOT_TAKEN = 2, SIM_BOTH_SIDES = 3, SIM_OWN_MARK = 4 };

/* Clears the routine's marks. */
sim_paths sim_begin_paths(const sim_listing *listing, uint32_t load, bool ends_at_swaps);
void sim_clear_marks(const sim_paths *paths, uint8_t marks);
/* Returns whether some path leaves the routine. */
bool sim_mark_reach(const sim_paths *paths, uint32_t from, uint8_t mark);
/* Marks what each side reaches, and returns those that may leave the routine. */
sim_sides sim_mark_sides(const sim_paths *paths, uint32_t branch);

static inline sim_sides sim_sides_reaching(const sim_paths *paths, uint32_t pc) {
  return paths->listing->marks[pc] & SIM_BOTH_SIDES;
}
static inline bool sim_is_one_side(sim_sides sides) { return sides && sides != SIM_BOTH_SIDES; }

#endif
