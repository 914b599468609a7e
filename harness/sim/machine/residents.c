#include "harness/sim/machine/residents.h"

#include <stdlib.h>

#include "harness/sim/machine/report.h"

enum {
  DEADLOCK_ROUNDS = 20000, /* a spin that gives up sooner than this is not taken for a deadlock */
  DEADLOCK_ROUNDS_EACH = 64,
  CLOCK_LEAPS = 16,
  INTERLEAVED = 4, /* under a seed, this many clusters take turns even if none spins */
  CROWD = 32,      /* more spinning clusters than this wait until no other can start */
};

typedef struct {
  sim_worker *worker;
  void (*now_and_then)(void *data);
  void *data;
  uint64_t count;
  int leaps;    /* of their clocks, since they have all been stuck */
  bool ascends; /* the order of the worker's list, under any schedule but the first */
} residents;

uint64_t sim_resident_limit(const sim_run *run) {
  if (!run->function->communicates) return 1;
  return sim_resident_blocks(&run->context->config, run->call) / run->blocks ?: 1;
}

sim_cluster *sim_start_next_cluster(sim_worker *worker, uint64_t resident) {
  uint64_t index = 0;
  return sim_take_cluster(&worker->run->schedule, resident, &index)
             ? sim_start_cluster(worker, index)
             : NULL;
}

/* The lowest cluster, if all have long been waiting for something that does not change. */
static sim_cluster *find_stuck(const sim_worker *worker) {
  uint64_t rounds = 0;
  sim_cluster *first = NULL;
  for (sim_cluster *cluster = worker->clusters; cluster; cluster = cluster->next) {
    if (!cluster->running) continue;
    if (cluster->idle_rounds < DEADLOCK_ROUNDS_EACH || !cluster->surely_waiting) return NULL;
    rounds += cluster->idle_rounds;
    if (!first || cluster->index < first->index) first = cluster;
  }
  return rounds >= DEADLOCK_ROUNDS ? first : NULL;
}

/* Lets any wait with a time limit run out. Returns whether some cluster has read its clock. */
static bool leap_clocks(sim_worker *worker) {
  const uint64_t leap = UINT64_C(1) << 40 | 0x1f000000; /* a clock of 32 bits sees the low part */
  bool any = false;
  for (sim_cluster *cluster = worker->clusters; cluster; cluster = cluster->next) {
    if (!cluster->running || !cluster->clock) continue;
    cluster->clock += leap;
    any = true;
  }
  return any;
}

static void check_deadlock(residents *all) {
  sim_cluster *stuck = find_stuck(all->worker);
  if (!stuck) {
    all->leaps = 0;
  } else if (all->leaps++ == CLOCK_LEAPS || !leap_clocks(all->worker)) {
    sim_report_deadlock(stuck);
  }
}

void sim_describe_residents(sim_worker *worker) {
  const sim_run *run = worker->run;
  uint64_t count = 0;
  for (const sim_cluster *cluster = worker->clusters; cluster; cluster = cluster->next)
    count += cluster->running;
  if (!run->function->communicates || count < run->schedule.resident_limit ||
      sim_all_started(&run->schedule))
    return;
  sim_text_add(&worker->report,
               "; the device holds %lu of the grid's %lu blocks at once, and no other can start "
               "until one of them exits",
               count * run->blocks, run->clusters * run->blocks);
}

/* Runs a cluster until it ends or spins, or else for one round. Returns whether it is still busy.
 */
static bool visit(residents *all, sim_cluster *cluster, bool one_round) {
  sim_cluster_state state = SIM_CLUSTER_BUSY;
  do {
    state = sim_run_cluster(cluster, one_round);
    if (all->now_and_then) all->now_and_then(all->data);
  } while (state == SIM_CLUSTER_BUSY && !one_round && !all->worker->run->stopping);
  if (state == SIM_CLUSTER_DONE) {
    all->count--;
    /* What it did last may free the others, however long they have waited. */
    for (sim_cluster *other = all->worker->clusters; other; other = other->next)
      other->idle_rounds = 0;
  }
  return state == SIM_CLUSTER_BUSY;
}

static int compare_places(const void *a, const void *b, void *data) {
  const residents *all = data;
  uint64_t places[] = {(*(sim_cluster *const *)a)->index, (*(sim_cluster *const *)b)->index};
  for (int i = 0; i < 2 && !all->ascends; i++)
    places[i] = sim_place_in_schedule(&all->worker->run->schedule, places[i]);
  return (places[0] > places[1]) - (places[0] < places[1]);
}

/* Every other pass ascends, so that a chain of blocks that wait for lower ones unwinds at once. */
static void reorder(residents *all) {
  sim_worker *worker = all->worker;
  size_t count = 0;
  for (const sim_cluster *cluster = worker->clusters; cluster; cluster = cluster->next) count++;
  if (count < 2) return;
  sim_cluster **sorted = (sim_cluster **)calloc(count + 1, sizeof *sorted);
  if (!sorted) sim_out_of_memory(worker);
  sorted[0] = worker->clusters;
  for (size_t i = 1; i < count; i++) sorted[i] = sorted[i - 1]->next;
  all->ascends = !all->ascends;
  qsort_r((void *)sorted, count, sizeof *sorted, compare_places, all);
  for (size_t i = 0; i < count; i++) sorted[i]->next = sorted[i + 1];
  worker->clusters = sorted[0];
  free((void *)sorted);
}

/* Returns how many are still busy. */
static uint64_t visit_all(residents *all) {
  sim_worker *worker = all->worker;
  const sim_schedule *schedule = &worker->run->schedule;
  const bool interleaves =
      schedule->kind == SIM_SEEDED && schedule->resident_limit > 1 && all->count <= INTERLEAVED;
  uint64_t busy = 0;
  for (sim_cluster *cluster = worker->clusters; cluster; cluster = cluster->next) {
    if (cluster->running && !worker->run->stopping) busy += visit(all, cluster, interleaves);
  }
  if (schedule->kind != SIM_ASCENDING && !busy && all->count > 1) reorder(all);
  return busy;
}

void sim_run_residents(sim_worker *worker, void (*now_and_then)(void *data), void *data) {
  const sim_run *run = worker->run;
  residents all = {.worker = worker, .now_and_then = now_and_then, .data = data};
  for (uint64_t busy = 0; !run->stopping;) {
    const bool has_room = all.count < run->schedule.resident_limit;
    sim_cluster *newest =
        has_room && busy < INTERLEAVED ? sim_start_next_cluster(worker, all.count) : NULL;
    all.count += newest != NULL;
    if (!all.count) return;
    if (!newest && (!has_room || sim_all_started(&run->schedule))) check_deadlock(&all);
    busy = newest && all.count > CROWD ? visit(&all, newest, false) : visit_all(&all);
  }
}
