#include "harness/sim/unwritten/doubt.h"

#include <stdlib.h>

#include "harness/sim/instructions/instructions.h"
#include "harness/sim/machine/lines.h"
#include "harness/sim/unwritten/facts.h"
#include "harness/sim/unwritten/samples.h"
#include "harness/sim/unwritten/state.h"

enum {
  MAX_STEPS = 400000,
  MAX_NESTING = 256,
  /* A loop is followed turn by turn this far, in case its own bound ends it. Then its turns are
   * merged, which makes its counter unwritten. */
  UNROLLED_STEPS = 20000,
  UNROLLED_NESTING = 72,
};

/* A doubtful branch whose sides are being run. */
struct sim_fork {
  sim_fork *outer;
  const sim_region *region;
  sim_origin doubt;
  uint32_t pc, depth, nesting;
  bool of_index;
  bool again; /* a loop came back to it with more in doubt */
  uint32_t shared_changes;
  sim_vector choices[SIM_SAMPLES]; /* the side that each sample takes; on side 0 a guard holds */
  sim_lanes sampled[SIM_SAMPLES];  /* the lanes in which it comes to the present one */
  sim_lanes outrun;
  sim_state *before, *after;
};

typedef struct {
  sim_warp *warp;
  uint32_t steps, shared_changes;
} search;

const sim_origin *sim_doubt_of(const sim_warp *warp) {
  return warp->fork ? &warp->fork->doubt : NULL;
}

void sim_require_no_doubt(sim_warp *warp, uint32_t lane) {
  if (warp->fork) sim_fault(warp, lane, SIM_UNINITIALIZED, "this has effects beyond its thread");
}

bool sim_sample_comes_here(const sim_warp *warp, uint32_t lane, int index) {
  return !warp->fork || warp->fork->sampled[index] >> lane & 1;
}

bool sim_has_outrun_samples(const sim_warp *warp, uint32_t lane) {
  const sim_fork *fork = warp->fork;
  while (fork && !(fork->outrun >> lane & 1)) fork = fork->outer;
  return fork != NULL;
}

static sim_lanes split(search *paths, uint32_t pc, sim_lanes lanes, bool of_index);

static void move_to(sim_warp *warp, sim_lanes lanes, uint32_t pc) {
  SIM_EACH_LANE(lane, lanes) warp->lane_pc[lane] = pc;
}

static bool is_harmless(const sim_warp *warp, const sim_instruction *op) {
  if (op->gather) return false;
  if (sim_is_load(op) || sim_is_store(op))
    return op->strength != SIM_STRONG && !(op->polls && warp->run->function->spins);
  sim_transfer transfer = sim_transfer_of(op);
  return op->run == sim_run_nothing || transfer == SIM_BRANCHES || transfer == SIM_CALLS ||
         transfer == SIM_RETURNS;
}

/* An access that may not happen must order nothing, so a volatile one runs as a plain one. */
static void run_handler(search *paths, uint32_t pc, sim_lanes lanes) {
  sim_warp *warp = paths->warp;
  sim_instruction plain = *warp->op;
  plain.strength = SIM_WEAK;
  warp->active = lanes;
  warp->pc = pc + 1;
  warp->cluster->progressed = false;
  sim_execute(warp, sim_is_load(&plain) || sim_is_store(&plain) ? &plain : warp->op, lanes);
  paths->shared_changes += warp->cluster->progressed;
  move_to(warp, warp->active, warp->pc);
}

/* Runs an instruction whose guard holds. Like the functions that follow, it returns the lanes that
 * go on: a lane that comes round a loop with nothing new has no more to show. */
static sim_lanes perform(search *paths, uint32_t pc, sim_lanes lanes) {
  sim_warp *warp = paths->warp;
  const sim_instruction *op = warp->op = &warp->run->function->code[pc];
  sim_transfer transfer = sim_transfer_of(op);
  uint32_t depth = warp->depth[sim_first_lane(lanes)];
  if ((transfer == SIM_RETURNS && depth == warp->fork->depth) ||
      (transfer == SIM_EXITS && !depth)) {
    move_to(warp, lanes, warp->fork->region->join);
    return lanes;
  }
  if (!is_harmless(warp, op)) sim_require_no_doubt(warp, sim_first_lane(lanes));
  sim_lanes unsure = sim_unsure_indexes(warp, op, lanes);
  sim_lanes plain = lanes & ~unsure & ~sim_load_by_unwritten_address(warp, op, lanes);
  if (plain) run_handler(paths, pc, plain);
  return (lanes & ~unsure) | (unsure ? split(paths, pc, unsure, true) : 0);
}

static sim_lanes step(search *paths, uint32_t pc, sim_lanes lanes) {
  sim_warp *warp = paths->warp;
  const sim_instruction *op = warp->op = &warp->run->function->code[pc];
  if (++paths->steps > MAX_STEPS || warp->fork->nesting > MAX_NESTING)
    sim_fault(warp, sim_first_lane(lanes), SIM_UNINITIALIZED, "the paths to here do not rejoin");
  sim_lanes unsure = warp->marks[op->guard].unwritten & lanes;
  sim_lanes sure = lanes & ~unsure;
  if (op->guard) sure &= sim_true_lanes(warp, op->guard) ^ (op->guard_negated ? SIM_ALL_LANES : 0);
  move_to(warp, lanes, pc + 1);
  if (op->flow != SIM_FLOW_HANDLER && !op->gather) {
    if (sure) sim_execute(warp, op, sure);
    if (unsure) sim_run_unwritten(warp, op, 0, unsure);
    return lanes;
  }
  lanes &= ~(sure | unsure);
  if (sure) lanes |= perform(paths, pc, sure);
  return unsure ? lanes | split(paths, pc, unsure, false) : lanes;
}

static sim_lanes run_to_join(search *paths, sim_lanes lanes) {
  const sim_warp *warp = paths->warp;
  const sim_fork *fork = warp->fork;
  sim_lanes arrived = 0;
  while (lanes) {
    uint64_t best = UINT64_MAX;
    sim_lanes group = 0;
    SIM_EACH_LANE(lane, lanes) {
      uint64_t priority = sim_priority(warp, lane);
      if (priority < best) group = 0;
      if (priority > best) continue;
      best = priority;
      group |= sim_lane_bit(lane);
    }
    lanes &= ~group;
    if ((uint32_t)best == fork->region->join && warp->depth[sim_first_lane(group)] == fork->depth) {
      arrived |= group;
    } else {
      lanes |= step(paths, (uint32_t)best, group);
    }
  }
  return arrived;
}

static void begin_side(sim_warp *warp, const sim_instruction *op, sim_lanes lanes, uint32_t side) {
  sim_fork *fork = warp->fork;
  sim_restore_state(warp, fork->before, lanes);
  warp->sides++;
  move_to(warp, lanes, fork->of_index ? op->targets[side] : fork->pc + 1);
  for (int k = 0; k < SIM_SAMPLES; k++) {
    fork->sampled[k] = 0;
    SIM_EACH_LANE(lane, fork->outer ? lanes & fork->outer->sampled[k] : lanes)
    fork->sampled[k] |= (sim_lanes)(fork->choices[k][lane] == side) << lane;
  }
}

static sim_lanes run_sides(search *paths, sim_lanes lanes) {
  sim_warp *warp = paths->warp;
  sim_fork *fork = warp->fork;
  const sim_instruction *op = &warp->run->function->code[fork->pc];
  sim_lanes arrived = 0;
  for (uint32_t side = 0; side < (fork->of_index ? op->target_count : 2); side++) {
    begin_side(warp, op, lanes, side);
    bool runs = !fork->of_index && side == 0;
    sim_lanes reached = run_to_join(paths, runs ? perform(paths, fork->pc, lanes) : lanes);
    sim_merge_state(fork->after, warp, reached, fork->doubt, false);
    arrived |= reached;
  }
  return arrived;
}

static void push_fork(sim_warp *warp, uint32_t pc, sim_lanes lanes, bool of_index) {
  const sim_instruction *op = &warp->run->function->code[pc];
  uint32_t lane = sim_first_lane(lanes);
  const sim_region *region = sim_region_of(warp, lane, pc);
  sim_fork *fork = malloc(sizeof *fork);
  if (!fork) sim_out_of_memory(warp->worker);
  *fork = (sim_fork){.outer = warp->fork,
                     .region = region,
                     .doubt = sim_origin_of(warp, of_index ? op->in[0] : op->guard, lane),
                     .pc = pc,
                     .depth = warp->depth[lane],
                     .nesting = warp->fork ? warp->fork->nesting + 1 : 0,
                     .of_index = of_index};
  fork->doubt.branch = sim_site_of(warp, lane, pc);
  fork->doubt.computed = true;
  for (int k = 0; k < SIM_SAMPLES; k++) {
    SIM_EACH_LANE(each, lanes) {
      const uint32_t sample = sim_sample(warp, of_index ? op->in[0] : op->guard, each, k);
      fork->choices[k][each] = of_index ? sample : (sample != 0) == op->guard_negated;
    }
  }
  warp->fork = fork;
  fork->before = sim_new_state(warp, region);
  fork->after = sim_new_state(warp, region);
  sim_merge_state(fork->before, warp, lanes, fork->doubt, false);
}

static void pop_fork(sim_warp *warp) {
  sim_fork *fork = warp->fork;
  warp->fork = fork->outer;
  warp->sides++;
  free(fork->before);
  free(fork->after);
  free(fork);
}

/* Returns the lanes that need a fork of their own, though a loop may have brought them back. */
static sim_lanes lanes_to_unroll(search *paths, uint32_t pc, sim_lanes lanes, bool of_index) {
  sim_warp *warp = paths->warp;
  uint32_t depth = warp->depth[sim_first_lane(lanes)];
  sim_fork *same = warp->fork;
  while (same && !(same->pc == pc && same->depth == depth && same->of_index == of_index))
    same = same->outer;
  if (!same) return lanes;
  if (!same->region->slot_count && !same->region->stores)
    sim_fault(warp, sim_first_lane(lanes), SIM_UNINITIALIZED, "this loop has no end");
  if (same->shared_changes == paths->shared_changes)
    lanes = sim_lanes_beyond(same->before, warp, lanes);
  if (!lanes || (paths->steps < UNROLLED_STEPS && warp->fork->nesting < UNROLLED_NESTING))
    return lanes;
  sim_merge_state(same->before, warp, lanes, same->doubt, true);
  same->again = true;
  for (int k = 0; k < SIM_SAMPLES; k++) same->outrun |= lanes & warp->fork->sampled[k];
  return 0;
}

/* All that such a region does is to set registers. */
static bool skip_argument_reduction(sim_warp *warp, uint32_t pc, sim_lanes lanes) {
  const sim_region *region = sim_region_of(warp, sim_first_lane(lanes), pc);
  if (!region->reduces_argument) return false;
  SIM_EACH_LANE(lane, lanes) {
    sim_origin origin = sim_origin_of(warp, warp->run->function->code[pc].guard, lane);
    sim_set_computed_from(warp, region->slots, region->slot_count, lane, origin);
  }
  move_to(warp, lanes, region->join);
  return true;
}

static sim_lanes split(search *paths, uint32_t pc, sim_lanes lanes, bool of_index) {
  sim_warp *warp = paths->warp;
  if (!of_index && skip_argument_reduction(warp, pc, lanes)) return lanes;
  lanes = lanes_to_unroll(paths, pc, lanes, of_index);
  if (!lanes) return 0;
  push_fork(warp, pc, lanes, of_index);
  sim_fork *fork = warp->fork;
  sim_lanes arrived = 0;
  do {
    fork->again = false;
    fork->shared_changes = paths->shared_changes;
    arrived |= run_sides(paths, lanes);
  } while (fork->again);
  if (!fork->outer && arrived != lanes)
    sim_fault(warp, sim_first_lane(lanes & ~arrived), SIM_UNINITIALIZED, "this loop has no end");
  sim_restore_state(warp, fork->after, arrived);
  sim_drop_samples(warp, fork->region->slots, fork->region->slot_count, arrived & fork->outrun);
  move_to(warp, arrived, fork->region->join);
  pop_fork(warp);
  return arrived;
}

/* The unwritten value is the cause of a fault on a path that only it opens. */
static void blame_doubt(sim_warp *warp) {
  sim_worker *worker = warp->worker;
  sim_status status = worker->status;
  if (status == SIM_OUT_OF_BOUNDS || status == SIM_MISALIGNED || status == SIM_TRAP)
    worker->status = SIM_UNINITIALIZED;
  const bool stale = warp->fork->doubt.stale;
  if (worker->status == SIM_UNINITIALIZED && stale) worker->status = SIM_RACE;
  if (worker->status == SIM_UNINITIALIZED) worker->early_reader = warp;
  sim_text_add(&worker->report, "; it may or may not run, since %s reaches ",
               stale ? "a compare-and-swap loop's stale first guess" : "an unwritten value");
  sim_describe_branch(&worker->report, warp, warp->fork->doubt.branch);
  sim_describe_origin(&worker->report, warp, warp->fork->doubt);
}

/* Returns false after a fault. */
static bool try_paths(search *paths, sim_lanes lanes, bool of_index) {
  if (setjmp(paths->warp->worker->unwind)) return false;
  split(paths, sim_current_pc(paths->warp), lanes, of_index);
  return true;
}

void sim_follow_doubt(sim_warp *warp, sim_lanes lanes, bool of_index) {
  sim_worker *worker = warp->worker;
  const sim_instruction *op = warp->op;
  const sim_lanes active = warp->active;
  const uint32_t next = warp->pc;
  search paths = {.warp = warp};
  jmp_buf unwind;
  memcpy(unwind, worker->unwind, sizeof unwind);
  const bool rejoined = try_paths(&paths, lanes, of_index);
  memcpy(worker->unwind, unwind, sizeof unwind);
  worker->extra_work += 4 * (uint64_t)paths.steps;
  warp->cluster->progressed = true;
  warp->op = op;
  warp->active = active;
  warp->pc = next;
  if (!rejoined) {
    if (warp->fork) blame_doubt(warp);
    while (warp->fork) pop_fork(warp);
    longjmp(worker->unwind, 1);
  }
  if (worker->lines) sim_enter_line(warp, false);
  sim_jump(warp, lanes, warp->lane_pc[sim_first_lane(lanes)]);
}
