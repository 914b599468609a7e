/* The order in which a launch's clusters start, and in which their warps take turns. */
#ifndef HARNESS_SIM_MACHINE_SCHEDULE_H
#define HARNESS_SIM_MACHINE_SCHEDULE_H

#include <stdatomic.h>

#include "harness/sim/ptx/program.h"

typedef struct sim_cluster sim_cluster;

enum { SIM_TURN_INSTRUCTIONS = 4096 };

typedef enum {
  SIM_ASCENDING,
  SIM_BLOCKS_REVERSED,
  SIM_ALL_REVERSED, /* warps too, and the lanes of an atomic */
  SIM_SEEDED,
} sim_schedule_kind;

typedef struct {
  sim_schedule_kind kind;
  uint32_t seed;
  uint64_t clusters, resident_limit;
  bool starts_in_order; /* whatever its kind */
  atomic_uint_fast64_t started;
  /* The clusters below `next_lowest` have started, and those at places before `next_place`. */
  uint64_t next_lowest, next_place;
} sim_schedule;

typedef struct {
  uint16_t warp, instructions;
} sim_turn;

/* `number` is as sim_config gives it. */
void sim_choose_schedule(sim_schedule *schedule, uint32_t number);
void sim_rewind_schedule(sim_schedule *schedule);
static inline bool sim_all_started(const sim_schedule *schedule) {
  return schedule->started >= schedule->clusters;
}
/* For any kind but SIM_ASCENDING. */
uint64_t sim_place_in_schedule(const sim_schedule *schedule, uint64_t cluster);
/* Picks the cluster to start beside `resident` unfinished ones, or returns false if none is left.
 * Host threads may call it at once if `resident_limit` is 1. */
bool sim_take_cluster(sim_schedule *schedule, uint64_t resident, uint64_t *index);
/* Takes a cluster that has not started out of the launch, for `asker` to do its work. It may refuse
 * while some are left, as a card may. */
bool sim_cancel_cluster(sim_schedule *schedule, sim_cluster *asker, uint64_t *index);

/* Gives each of the cluster's warps one turn. */
void sim_plan_round(const sim_schedule *schedule, const sim_cluster *cluster, sim_turn *turns);

#endif
