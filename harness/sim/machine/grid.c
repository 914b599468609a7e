/* Runs a launch. Blocks that may talk to each other run in order on one host thread, and a block
 * that spins lets later ones start. Other kernels' blocks are spread over the host's threads. */
#include <pthread.h>
#include <stdlib.h>

#include "harness/sim/checks/global.h"
#include "harness/sim/checks/overlap.h"
#include "harness/sim/machine/lines.h"
#include "harness/sim/machine/report.h"
#include "harness/sim/machine/special.h"

enum {
  MAX_HOST_THREADS = 256,
  INSTRUCTIONS_BEFORE_THREADS = 4000, /* a shorter launch is over before they would start */
  DEADLOCK_ROUNDS = 20000, /* a spin that gives up sooner than this is not taken for a deadlock */
  DEADLOCK_ROUNDS_EACH = 64,
  VISITS_FOR_A_RACE = 400,
  CLUSTERS_FOR_A_RACE = 64,
  DYNAMIC_SHARED_ALIGNMENT = 1024,
  GRID_WORKSPACE_BYTES = 32,
};

typedef struct {
  sim_worker worker;
  pthread_t thread;
} helper;

typedef struct {
  sim_worker first;
  helper *helpers;
  int helper_count;
} team;

static void *run_helper(void *worker);

static void start_helpers(team *workers) {
  sim_run *run = workers->first.run;
  if (!run->parallel || workers->helpers ||
      workers->first.counters.instructions < INSTRUCTIONS_BEFORE_THREADS)
    return;
  int wanted = run->context->config.host_threads - 1;
  if (wanted > MAX_HOST_THREADS) wanted = MAX_HOST_THREADS;
  workers->helpers = calloc((size_t)wanted, sizeof *workers->helpers);
  while (workers->helpers && workers->helper_count < wanted && run->next_cluster < run->clusters) {
    helper *next = &workers->helpers[workers->helper_count];
    next->worker.run = run;
    if (pthread_create(&next->thread, NULL, run_helper, &next->worker) != 0) break;
    workers->helper_count++;
  }
}

static uint64_t resident_limit(const sim_run *run) {
  if (!run->function->communicates) return 1;
  return (sim_resident_blocks(&run->context->config, run->call) + run->blocks - 1) / run->blocks;
}

static void check_deadlock(sim_worker *worker) {
  uint64_t rounds = 0;
  sim_cluster *first = NULL;
  for (sim_cluster *cluster = worker->clusters; cluster; cluster = cluster->next) {
    if (!cluster->running) continue;
    if (cluster->idle_rounds < DEADLOCK_ROUNDS_EACH || !cluster->surely_waiting) return;
    rounds += cluster->idle_rounds;
    if (!first || cluster->index < first->index) first = cluster;
  }
  if (rounds >= DEADLOCK_ROUNDS) sim_report_deadlock(first);
}

/* Runs each resident block until it ends or spins, and returns how many are left. */
static uint64_t run_residents(sim_worker *worker, team *workers) {
  uint64_t left = 0;
  for (sim_cluster *cluster = worker->clusters; cluster; cluster = cluster->next) {
    sim_cluster_state state = SIM_CLUSTER_BUSY;
    while (cluster->running && state == SIM_CLUSTER_BUSY && !worker->run->stopping) {
      state = sim_run_cluster(cluster);
      if (workers) start_helpers(workers);
    }
    left += cluster->running;
  }
  return left;
}

static void run_clusters(sim_worker *worker, team *workers) {
  sim_run *run = worker->run;
  uint64_t limit = resident_limit(run);
  sim_begin_lines(worker);
  for (uint64_t resident = 0; !run->stopping; resident = run_residents(worker, workers)) {
    uint64_t index = resident < limit ? atomic_fetch_add(&run->next_cluster, 1) : run->clusters;
    if (index < run->clusters) {
      sim_start_cluster(worker, index);
    } else if (resident) {
      check_deadlock(worker);
    } else {
      return;
    }
  }
}

/* Runs a cluster, or with NULL the next one, up to its next fault. */
static void run_on(sim_worker *worker, sim_cluster *cluster) {
  worker->early_reader = NULL;
  if (setjmp(worker->unwind)) return;
  sim_cluster *running = cluster ? cluster : sim_start_cluster(worker, worker->run->next_cluster++);
  while (worker->visits_for_a_race++ < VISITS_FOR_A_RACE &&
         sim_run_cluster(running) == SIM_CLUSTER_BUSY)
    continue;
}

static bool may_find_race(const sim_worker *worker) {
  return worker->status != SIM_RACE && worker->status != SIM_OK &&
         worker->visits_for_a_race < VISITS_FOR_A_RACE;
}

/* When a barrier is missing, the reader may run first and find unwritten memory. The race is the
 * cause, so the other warps, and then a few later clusters, get the chance to show it. */
static void look_for_race(sim_worker *worker) {
  const sim_text report = worker->report;
  const sim_run *run = worker->run;
  for (int later = 0; may_find_race(worker);) {
    sim_warp *stopped = worker->early_reader;
    if (stopped) stopped->wait = SIM_AT_FAULT;
    if (!stopped && (later++ == CLUSTERS_FOR_A_RACE || run->next_cluster >= run->clusters)) break;
    run_on(worker, stopped ? stopped->cluster : NULL);
  }
  if (worker->status == SIM_RACE || worker->status == SIM_OK /* the launch starts again */) return;
  worker->status = SIM_UNINITIALIZED;
  worker->report = report;
}

static void run_worker(sim_worker *worker, team *workers) {
  if (!setjmp(worker->unwind)) run_clusters(worker, workers);
  if (worker->early_reader && workers && !workers->helper_count) look_for_race(worker);
}

static void *run_helper(void *worker) {
  run_worker(worker, NULL);
  return NULL;
}

static void merge_worker(sim_worker *first, sim_worker *worker) {
  sim_merge_lines(worker);
  if (worker->to_watch) worker->to_watch->use = SIM_WATCHED;
  if (worker != first) {
    sim_add_counters(&first->counters, &worker->counters);
    if (worker->to_watch) first->to_watch = worker->to_watch;
    first->needs_order |= worker->needs_order;
    if (worker->status) first->status = worker->status;
  }
  sim_free_clusters(worker);
}

static void end_output(sim_worker *worker, bool delivers) {
  const sim_config *config = &worker->run->context->config;
  if (worker->output && fclose(worker->output) == 0 && delivers && config->print)
    config->print(worker->printed, worker->printed_bytes, config->print_data);
  free(worker->printed);
}

/* Returns false if the launch must be undone and tried again. */
static bool attempt(sim_run *run, sim_status *status) {
  team workers = {.first.run = run};
  run->next_cluster = 0;
  run->stopping = false;
  run_worker(&workers.first, &workers);
  for (int i = 0; i < workers.helper_count; i++) pthread_join(workers.helpers[i].thread, NULL);
  merge_worker(&workers.first, &workers.first);
  for (int i = 0; i < workers.helper_count; i++)
    merge_worker(&workers.first, &workers.helpers[i].worker);
  free(workers.helpers);
  *status = workers.first.status;
  bool in_order = workers.first.needs_order || (*status && workers.helper_count);
  bool stands = !in_order && !workers.first.to_watch;
  if (in_order) run->parallel = false;
  if (stands) sim_add_counters(&run->context->counters, &workers.first.counters);
  if (stands && *status) run->context->message = workers.first.report;
  end_output(&workers.first, stands);
  sim_end_lines(run, stands);
  return stands;
}

static void declare_shared(sim_run *run, uint32_t address, uint32_t bytes) {
  for (uint32_t end = address + bytes, step = 0; address < end; address += step) {
    uint32_t within = address % SIM_CELL_BYTES;
    step = end - address < SIM_CELL_BYTES - within ? end - address : SIM_CELL_BYTES - within;
    run->declared_bytes[address / SIM_CELL_BYTES] |= (uint16_t)(sim_low_bits(step) << within);
  }
}

static bool lay_out_shared(sim_run *run) {
  const sim_function *function = run->function;
  run->dynamic_shared_base = (uint32_t)sim_align_up(function->shared_end, DYNAMIC_SHARED_ALIGNMENT);
  run->shared_cells =
      (run->dynamic_shared_base + run->call->dynamic_shared_bytes) / SIM_CELL_BYTES + 1;
  run->declared_bytes = calloc(run->shared_cells, sizeof *run->declared_bytes);
  if (!run->declared_bytes) return false;
  for (uint32_t i = 0; i < function->shared_count; i++)
    declare_shared(run, function->shared[i].address, function->shared[i].bytes);
  if (sim_uses_reserved_shared(function))
    declare_shared(run, SIM_RESERVED_SHARED, SIM_SHARED_BASE - SIM_RESERVED_SHARED);
  declare_shared(run, run->dynamic_shared_base, run->call->dynamic_shared_bytes);
  return true;
}

static sim_status run_laid_out(sim_run *run) {
  if (run->call->cooperative) {
    sim_allocation *workspace =
        sim_new_allocation(run->context, GRID_WORKSPACE_BYTES, "grid barrier");
    if (!workspace)
      return sim_refuse(run->context, SIM_NO_MEMORY, "no memory for the grid's barrier");
    workspace->owner = run->function->module;
    sim_mark_written(workspace, 0, workspace->bytes);
    run->grid_workspace = workspace->base;
  }
  sim_status status = SIM_OK;
  while (!attempt(run, &status)) sim_end_pages(run, true);
  sim_end_pages(run, false);
  if (!status && !sim_end_overlap(run))
    return sim_refuse(run->context, SIM_NO_MEMORY, "out of host memory");
  return status;
}

sim_status sim_run_grid(sim_context *context, const sim_kernel_call *call) {
  sim_run run = {.context = context, .function = call->function, .call = call};
  run.threads = call->block[0] * call->block[1] * call->block[2];
  run.block_warps = (run.threads + SIM_LANES - 1) / SIM_LANES;
  run.blocks = call->cluster[0] * call->cluster[1] * call->cluster[2];
  run.warps = run.blocks * run.block_warps;
  run.clusters = (uint64_t)call->grid[0] * call->grid[1] * call->grid[2] / run.blocks;
  run.agents = sim_lay_out_agents(call->function, run.blocks, run.warps);
  run.overlaps = call->ahead || call->for_dependent;
  run.parallel = !run.overlaps && context->config.host_threads > 1 && run.clusters > 1 &&
                 !call->function->communicates;
  if (run.agents.count >= UINT16_MAX) {
    return sim_refuse(
        context, SIM_UNCHECKED,
        "kernel %.200s: the simulator cannot follow the copies of a cluster of %u threads",
        call->function->name, run.blocks * run.threads);
  }
  if (!lay_out_shared(&run)) return sim_refuse(context, SIM_NO_MEMORY, "out of host memory");
  sim_status status = run_laid_out(&run);
  free(run.declared_bytes);
  if (status && !context->faulted_kernel) context->faulted_kernel = strdup(call->function->symbol);
  return status;
}
