#include "harness/sim/unwritten/region.h"

#include <stdlib.h>

#include "harness/sim/machine/report.h"
#include "harness/sim/unwritten/trigonometry.h"

typedef struct {
  uint32_t parent; /* on a shortest path from the branch, or 0 if there is none yet */
  uint32_t steps;  /* from the branch, if it is on the path to the end; else 0 */
  uint32_t next;   /* on that path */
  bool inside;
} node;

typedef struct {
  const sim_instruction *code;
  uint32_t branch, end;
  node *nodes;
  uint32_t *queue;
} graph;

static uint32_t successor_count(const sim_instruction *op) {
  sim_transfer transfer = sim_transfer_of(op);
  uint32_t if_it_runs = transfer == SIM_BRANCHES ? op->target_count : transfer != SIM_TRAPS;
  return if_it_runs + (op->guard != SIM_SLOT_ZERO);
}

static uint32_t successor(const graph *paths, uint32_t pc, uint32_t index) {
  const sim_instruction *op = &paths->code[pc];
  if (op->guard && index + 1 == successor_count(op)) return pc + 1;
  switch (sim_transfer_of(op)) {
    case SIM_BRANCHES: return op->targets[index];
    case SIM_RETURNS:
    case SIM_EXITS: return paths->end;
    default: return pc + 1;
  }
}

static void mark_path_to_end(graph *paths) {
  node *nodes = paths->nodes;
  uint32_t count = 0;
  paths->queue[count++] = paths->branch;
  nodes[paths->branch].parent = paths->branch;
  for (uint32_t i = 0; i < count && !nodes[paths->end].parent; i++) {
    uint32_t pc = paths->queue[i];
    for (uint32_t n = 0; n < successor_count(&paths->code[pc]); n++) {
      uint32_t next = successor(paths, pc, n);
      if (nodes[next].parent) continue;
      nodes[next].parent = pc;
      paths->queue[count++] = next;
    }
  }
  if (!nodes[paths->end].parent) return;
  for (uint32_t pc = paths->end; pc != paths->branch; pc = nodes[pc].parent)
    nodes[nodes[pc].parent].next = pc;
  for (uint32_t pc = paths->branch; pc != paths->end; pc = nodes[pc].next)
    nodes[nodes[pc].next].steps = nodes[pc].steps + 1;
}

/* Takes in what can be reached from `start` off the path. Returns the farthest step it leads to. */
static uint32_t add_detours(graph *paths, uint32_t start) {
  uint32_t count = 0;
  uint32_t farthest = 0;
  paths->queue[count++] = start;
  paths->nodes[start].inside = true;
  while (count) {
    uint32_t pc = paths->queue[--count];
    for (uint32_t n = 0; n < successor_count(&paths->code[pc]); n++) {
      uint32_t next = successor(paths, pc, n);
      node *reached = &paths->nodes[next];
      if (reached->steps > farthest) farthest = reached->steps;
      if (reached->steps || reached->inside) continue;
      reached->inside = true;
      paths->queue[count++] = next;
    }
  }
  return farthest;
}

/* The join lies on every path to the end, so it is the first place on one of them that no detour
 * gets past. */
static uint32_t find_join(graph *paths) {
  mark_path_to_end(paths);
  uint32_t farthest = add_detours(paths, paths->branch);
  uint32_t pc = paths->nodes[paths->branch].next;
  for (; pc && paths->nodes[pc].steps < farthest; pc = paths->nodes[pc].next) {
    uint32_t reach = add_detours(paths, pc);
    if (reach > farthest) farthest = reach;
  }
  return pc ? pc : paths->end;
}

/* Registers outside the routine's own range do not outlive a basic block. */
static uint32_t mark_outputs(const graph *paths, const sim_routine *routine, bool *is_set,
                             bool *stores) {
  uint32_t count = 0;
  for (uint32_t pc = routine->entry; pc < paths->end; pc++) {
    const sim_instruction *op = &paths->code[pc];
    if (!paths->nodes[pc].inside) continue;
    *stores |= sim_is_store(op) || sim_transfer_of(op) == SIM_CALLS;
    for (int i = 0; i < op->out_count; i++) {
      sim_slot slot = op->out[i];
      bool lasts = slot >= routine->first_slot && slot < routine->end_slot;
      if (is_set[slot] || !(lasts || slot == SIM_SLOT_CARRY || pc == paths->branch)) continue;
      is_set[slot] = true;
      count++;
    }
  }
  return count;
}

static bool reduces_argument(graph *paths, const sim_function *function,
                             const sim_routine *routine) {
  uint32_t count = 0;
  for (uint32_t pc = routine->entry; pc < paths->end; pc++) {
    if (paths->nodes[pc].inside) paths->queue[count++] = pc;
  }
  return sim_is_argument_reduction(function, routine, paths->branch, paths->queue, count);
}

static sim_region *describe(graph *paths, const sim_function *function, const sim_routine *routine,
                            bool *is_set, sim_arena *arena) {
  uint32_t join = find_join(paths);
  bool stores = false;
  uint32_t count = mark_outputs(paths, routine, is_set, &stores);
  sim_region *region = sim_arena_raw(arena, sizeof *region + count * sizeof(sim_slot));
  if (!region) return NULL;
  *region = (sim_region){.join = join,
                         .stores = stores,
                         .reduces_argument = reduces_argument(paths, function, routine)};
  for (sim_slot slot = 0; region->slot_count < count; slot++) {
    if (is_set[slot]) region->slots[region->slot_count++] = slot;
  }
  return region;
}

const sim_region *sim_region_of(sim_warp *warp, uint32_t lane, uint32_t branch) {
  sim_worker *worker = warp->worker;
  const sim_function *function = warp->run->function;
  if (!worker->regions) {
    worker->regions = sim_worker_allocate_zeroed(worker, function->length * sizeof(sim_region *));
  }
  if (worker->regions[branch]) return worker->regions[branch];
  graph paths = {.code = function->code, .branch = branch, .end = branch};
  /* Only the entry of the next function has no handler. */
  while (paths.end + 1 < function->length && function->code[paths.end + 1].run) paths.end++;
  paths.nodes = calloc(paths.end + 1, sizeof *paths.nodes);
  paths.queue = calloc(paths.end + 1, sizeof *paths.queue);
  bool *is_set = calloc(function->slot_count, sizeof *is_set);
  if (paths.nodes && paths.queue && is_set) {
    worker->regions[branch] =
        describe(&paths, function, sim_current_routine(warp, lane), is_set, &worker->arena);
  }
  free(paths.nodes);
  free(paths.queue);
  free(is_set);
  if (!worker->regions[branch]) sim_out_of_memory(worker);
  return worker->regions[branch];
}
