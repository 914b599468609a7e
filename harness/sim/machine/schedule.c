#include "harness/sim/machine/schedule.h"

#include "harness/sim/machine/machine.h"

enum { FEISTEL_ROUNDS = 6, TURN_BITS = 12 };
enum { MOST_CANCELLED = 8 }; /* by one cluster: enough to wrap its pipelines, within its budget */

static uint64_t mix(uint64_t key, uint64_t value) {
  uint64_t bits = (key + value + 1) * UINT64_C(0x9e3779b97f4a7c15);
  bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
  bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
  return bits ^ bits >> 31;
}

void sim_choose_schedule(sim_schedule *schedule, uint32_t number) {
  schedule->kind = number == 0 ? SIM_ASCENDING : number == 1 ? SIM_BLOCKS_REVERSED : SIM_SEEDED;
  schedule->seed = number;
  schedule->starts_in_order = number == 0;
}

void sim_rewind_schedule(sim_schedule *schedule) {
  schedule->started = 0;
  schedule->next_lowest = schedule->next_place = 0;
}

/* The cluster at a place in the order or, with `inverse`, the place of a cluster. A Feistel network
 * shuffles a grid of any size with no table; it is applied until the result is within the grid. */
static uint64_t permute(const sim_schedule *schedule, uint64_t number, bool inverse) {
  if (schedule->kind != SIM_SEEDED) return schedule->clusters - 1 - number;
  const unsigned half = (65 - __builtin_clzll(schedule->clusters)) / 2;
  do {
    uint64_t halves[2] = {number & sim_low_bits(half), number >> half};
    for (unsigned i = 0; i < FEISTEL_ROUNDS; i++) {
      const unsigned round = inverse ? FEISTEL_ROUNDS - 1 - i : i;
      halves[round % 2] ^= mix(mix(schedule->seed, (uint64_t)round << 32), halves[!(round % 2)]) &
                           sim_low_bits(half);
    }
    number = halves[1] << half | halves[0];
  } while (number >= schedule->clusters);
  return number;
}

uint64_t sim_place_in_schedule(const sim_schedule *schedule, uint64_t cluster) {
  return permute(schedule, cluster, true);
}

/* Cards start blocks in ascending order, and look-back scans rely on it: each waits for lower ones.
 * So once half of the device is taken up by blocks that wait, the other half goes to the lowest. */
static bool needs_lowest(const sim_schedule *schedule, uint64_t resident) {
  return schedule->clusters > schedule->resident_limit && 2 * resident >= schedule->resident_limit;
}

bool sim_take_cluster(sim_schedule *schedule, uint64_t resident, uint64_t *index) {
  *index = atomic_fetch_add(&schedule->started, 1);
  if (*index >= schedule->clusters) return false;
  if (schedule->starts_in_order) return true;
  if (schedule->resident_limit == 1) {
    *index = permute(schedule, *index, false);
  } else if (needs_lowest(schedule, resident)) {
    do *index = schedule->next_lowest++;
    while (sim_place_in_schedule(schedule, *index) < schedule->next_place);
  } else {
    do *index = permute(schedule, schedule->next_place++, false);
    while (*index < schedule->next_lowest);
  }
  return true;
}

/* The reversed orders cancel nothing, like a card with room for the whole grid. The last cluster
 * is always left to start, so that a kernel's use of its own index is tried too. */
bool sim_cancel_cluster(sim_schedule *schedule, sim_cluster *asker, uint64_t *index) {
  uint64_t most = schedule->kind == SIM_ASCENDING ? MOST_CANCELLED : 0;
  if (schedule->kind == SIM_SEEDED) most = mix(schedule->seed, asker->index) % (MOST_CANCELLED + 1);
  if (asker->cancelled >= most || schedule->started + 1 >= schedule->clusters) return false;
  asker->cancelled++;
  return sim_take_cluster(schedule, 1, index);
}

/* A turn that is cut short counts as progress, so a cluster that may be stuck gets whole ones. */
static void shuffle_turns(const sim_schedule *schedule, const sim_cluster *cluster, sim_turn *turns,
                          uint32_t count) {
  uint64_t random = mix(mix(schedule->seed, cluster->index << 32), cluster->instructions);
  const bool cuts = !cluster->idle_rounds && random % 4;
  for (uint32_t i = 0; i < count; i++) {
    random = mix(random, i);
    const sim_turn turn = turns[i];
    sim_turn *other = &turns[random % (i + 1)];
    turns[i] = *other;
    *other = turn;
    if (cuts) other->instructions = 1 + (random >> 48) % (2U << (random >> 32) % TURN_BITS);
  }
}

void sim_plan_round(const sim_schedule *schedule, const sim_cluster *cluster, sim_turn *turns) {
  const sim_run *run = cluster->worker->run;
  for (uint32_t i = 0; i < run->warps; i++) {
    uint32_t warp = i;
    if (schedule->kind == SIM_ALL_REVERSED) warp = run->warps - 1 - i;
    if (schedule->kind == SIM_BLOCKS_REVERSED)
      warp = (run->blocks - 1 - i / run->block_warps) * run->block_warps + i % run->block_warps;
    turns[i] = (sim_turn){(uint16_t)warp, SIM_TURN_INSTRUCTIONS};
  }
  if (schedule->kind == SIM_SEEDED) shuffle_turns(schedule, cluster, turns, run->warps);
}
