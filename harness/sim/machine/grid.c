/* Runs a launch. Blocks that may talk to each other run on one host thread, as residents.h says.
 * Other kernels' blocks are spread over the host's threads. */
#include <pthread.h>
#include <stdlib.h>

#include "harness/sim/checks/global.h"
#include "harness/sim/checks/overlap.h"
#include "harness/sim/machine/lines.h"
#include "harness/sim/machine/report.h"
#include "harness/sim/machine/residents.h"
#include "harness/sim/machine/special.h"
#include "harness/sim/streams/uses.h"
#include "harness/sim/unwritten/to_host.h"

enum {
  MAX_HOST_THREADS = 256,
  INSTRUCTIONS_BEFORE_THREADS = 4000, /* a shorter launch is over before they would start */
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

typedef struct {
  sim_status status;
  sim_text report;
} verdict;

static void *run_helper(void *worker);

static void start_helpers(void *data) {
  team *workers = data;
  sim_run *run = workers->first.run;
  if (!run->parallel || workers->helpers ||
      workers->first.counters.instructions < INSTRUCTIONS_BEFORE_THREADS)
    return;
  int wanted = run->context->config.host_threads - 1;
  if (wanted > MAX_HOST_THREADS) wanted = MAX_HOST_THREADS;
  workers->helpers = calloc((size_t)wanted, sizeof *workers->helpers);
  while (workers->helpers && workers->helper_count < wanted && !sim_all_started(&run->schedule)) {
    helper *next = &workers->helpers[workers->helper_count];
    next->worker.run = run;
    if (pthread_create(&next->thread, NULL, run_helper, &next->worker) != 0) break;
    workers->helper_count++;
  }
}

/* Runs a cluster, or with NULL the next one, up to its next fault. */
static void run_on(sim_worker *worker, sim_cluster *cluster) {
  worker->early_reader = NULL;
  if (setjmp(worker->unwind)) return;
  sim_cluster *running = cluster ?: sim_start_next_cluster(worker, 0);
  while (worker->visits_for_a_race++ < VISITS_FOR_A_RACE &&
         sim_run_cluster(running, false) == SIM_CLUSTER_BUSY)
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
    if (!stopped && (later++ == CLUSTERS_FOR_A_RACE || sim_all_started(&run->schedule))) break;
    run_on(worker, stopped ? stopped->cluster : NULL);
  }
  if (worker->status == SIM_RACE || worker->status == SIM_OK /* the launch starts again */) return;
  worker->status = SIM_UNINITIALIZED;
  worker->report = report;
}

static void run_worker(sim_worker *worker, team *workers) {
  if (!setjmp(worker->unwind)) {
    sim_begin_lines(worker);
    sim_run_residents(worker, workers ? start_helpers : NULL, workers);
  }
  const bool is_probe = worker->run->discards.stage == SIM_PROBING;
  if (worker->early_reader && workers && !workers->helper_count && !is_probe) look_for_race(worker);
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

/* Cards start blocks in ascending order, so only a launch that is stuck in that order is stuck. */
static bool is_stuck_by_schedule(const sim_schedule *schedule, sim_status status) {
  return (status == SIM_DEADLOCK || status == SIM_TIMEOUT) && !schedule->starts_in_order &&
         !sim_all_started(schedule);
}

/* Returns false if the launch must be undone and tried again. Its counters and output are kept
 * only if it is no trial, and was not stopped for one. */
static bool attempt(sim_run *run, verdict *result) {
  team workers = {.first.run = run};
  sim_rewind_schedule(&run->schedule);
  run->stopping = run->doubted = false;
  run_worker(&workers.first, &workers);
  for (int i = 0; i < workers.helper_count; i++) pthread_join(workers.helpers[i].thread, NULL);
  if (workers.first.status == SIM_DEADLOCK) sim_describe_residents(&workers.first);
  merge_worker(&workers.first, &workers.first);
  for (int i = 0; i < workers.helper_count; i++)
    merge_worker(&workers.first, &workers.helpers[i].worker);
  free(workers.helpers);
  const sim_status status = result->status = workers.first.status;
  if (status) result->report = workers.first.report;
  const bool in_order = workers.first.needs_order || (status && workers.helper_count);
  const bool stuck = run->function->communicates && is_stuck_by_schedule(&run->schedule, status);
  const bool ended =
      !in_order && !stuck && !workers.first.to_watch && !sim_continues_probing(run, status);
  const bool stands = ended && !run->is_rerun && run->schedule.kind != SIM_ALL_REVERSED &&
                      (status || !run->doubted);
  if (in_order) run->parallel = false;
  if (stuck) run->schedule.starts_in_order = true;
  if (stands) sim_add_counters(&run->context->counters, &workers.first.counters);
  end_output(&workers.first, stands);
  sim_end_lines(run, stands);
  return ended;
}

static void run_schedule(sim_run *run, verdict *result) {
  while (!attempt(run, result)) sim_end_pages(run, true);
  sim_forget_discards(&run->discards);
}

/* A wait that gives up after a while may trap in a trial only because it waits longer there. */
static bool counts_in_trial(sim_status status) {
  return status == SIM_RACE || status == SIM_UNINITIALIZED || status == SIM_OUT_OF_BOUNDS ||
         status == SIM_MISALIGNED;
}

/* Flags and tickets may order a launch's accesses only because its blocks or warps happen to run
 * in ascending order. So a launch that relies on them is tried backwards, undone, and run again. */
static void run_with_trial(sim_run *run, uint32_t schedule, verdict *result) {
  sim_choose_schedule(&run->schedule, schedule);
  run->allows_doubt = schedule == 0;
  run_schedule(run, result);
  if (result->status || !run->doubted) return;
  sim_end_pages(run, true);
  run->allows_doubt = run->schedule.starts_in_order = false;
  run->schedule.kind = SIM_ALL_REVERSED;
  verdict trial;
  run_schedule(run, &trial);
  sim_end_pages(run, true);
  sim_choose_schedule(&run->schedule, schedule);
  run_schedule(run, result);
  if (result->status || !counts_in_trial(trial.status)) return;
  *result = trial;
  sim_text_add(&result->report, ", when blocks and warps run in descending order");
}

static void run_schedules(sim_run *run, verdict *result) {
  const sim_config *config = &run->context->config;
  sim_reruns *reruns = &run->context->reruns;
  *reruns = (sim_reruns){.last = config->schedule};
  run_with_trial(run, reruns->last, result);
  const uint64_t first = config->reruns ? sim_hash_writes(run) : 0;
  while (!result->status && reruns->last - config->schedule < config->reruns) {
    sim_end_pages(run, true);
    run->is_rerun = true;
    run_with_trial(run, ++reruns->last, result);
    if (sim_hash_writes(run) != first) reruns->differing = reruns->last;
  }
  /* The caller can check only one result, and a run with no reruns shows the first. */
  if (result->status || !reruns->differing || reruns->differing == reruns->last) return;
  sim_end_pages(run, true);
  run_with_trial(run, reruns->differing, result);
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

/* The launch before has no more use for its own. */
static bool renew_workspace(sim_run *run) {
  sim_context *context = run->context;
  sim_allocation *workspace = sim_nearest_allocation(context, context->grid_workspace);
  if (workspace && workspace->usage) sim_forget_usage(context, workspace->usage);
  if (workspace) sim_release_allocation(context, workspace);
  workspace = sim_new_allocation(context, GRID_WORKSPACE_BYTES, "grid barrier");
  if (!workspace) return false;
  workspace->owner = run->function->module;
  sim_mark_written(workspace, 0, workspace->bytes);
  run->grid_workspace = context->grid_workspace = workspace->base;
  return true;
}

static sim_status run_laid_out(sim_run *run) {
  if (run->call->cooperative && !renew_workspace(run))
    return sim_refuse(run->context, SIM_NO_MEMORY, "no memory for the grid's barrier");
  verdict result;
  run_schedules(run, &result);
  sim_end_pages(run, false);
  if (result.status) run->context->message = result.report;
  const sim_status status = sim_settle_host_memory(run->context, result.status);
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
  run.schedule.clusters = run.clusters;
  run.schedule.resident_limit = sim_resident_limit(&run);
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
