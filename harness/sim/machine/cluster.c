/* Sets a cluster up and runs its warps in turn. A worker builds one once and reuses it. */
#include <stdlib.h>

#include "harness/sim/machine/report.h"
#include "harness/sim/machine/special.h"
#include "harness/sim/tensor_memory/allocation.h"
#include "harness/sim/unwritten/members.h"
#include "harness/sim/unwritten/unwritten.h"

enum {
  WORK_A_VISIT = 20000, /* after this much, the grid may start threads or stop them */
  IDLE_ROUNDS_A_VISIT = 16,
  POLLS_A_VISIT = 2048,
  DEFAULT_BUDGET = 1000000000,
};

void *sim_worker_allocate(sim_worker *worker, size_t bytes) {
  void *memory = sim_arena_raw(&worker->arena, bytes);
  if (!memory) sim_out_of_memory(worker);
  return memory;
}

void *sim_worker_allocate_zeroed(sim_worker *worker, size_t bytes) {
  return memset(sim_worker_allocate(worker, bytes), 0, bytes);
}

static void broadcast(sim_vector vector, uint32_t value) {
  for (int lane = 0; lane < SIM_LANES; lane++) vector[lane] = value;
}

static void fill_presets(sim_warp *warp) {
  const sim_function *function = warp->run->function;
  memset(warp->slots, 0, SIM_FIXED_SLOTS * sizeof(sim_vector));
  const uint32_t own = (uint32_t)sim_address_in_block(warp->run, 0, warp->block->rank);
  broadcast(warp->slots[SIM_SLOT_OWN_SHARED], own);
  broadcast(warp->slots[SIM_SLOT_DYNAMIC_SHARED], own + warp->run->dynamic_shared_base);
  for (uint32_t i = 0; i < function->preset_count; i++) {
    const sim_preset *preset = &function->presets[i];
    broadcast(warp->slots[preset->slot], preset->value);
    for (uint32_t lane = 0; preset->special && lane < SIM_LANES; lane++) {
      warp->slots[preset->slot][lane] = sim_special_value(warp, preset->special, lane);
    }
  }
}

static void build_warp(sim_cluster *cluster, uint32_t index) {
  sim_worker *worker = cluster->worker;
  const sim_run *run = worker->run;
  const sim_function *function = run->function;
  sim_warp *warp = &cluster->warps[index];
  warp->worker = worker;
  warp->cluster = cluster;
  warp->run = run;
  warp->index = index;
  warp->index_in_block = index % run->block_warps;
  warp->block = &cluster->blocks[index / run->block_warps];
  warp->first_thread = index * SIM_LANES;
  warp->collective_agent = run->agents.collective + index;
  warp->copy_agent = function->uses_cp_async ? run->agents.copy + warp->first_thread : UINT16_MAX;
  warp->slots = sim_worker_allocate_zeroed(worker, function->slot_count * sizeof *warp->slots);
  warp->marks = sim_worker_allocate_zeroed(worker, function->slot_count * sizeof *warp->marks);
  if (function->uses_cp_async) warp->copy_groups = sim_worker_allocate(worker, sizeof(sim_groups));
  if (function->uses_bulk) warp->bulk_groups = sim_worker_allocate(worker, sizeof(sim_groups));
  if (function->uses_wgmma) {
    warp->wgmma_groups = sim_worker_allocate(worker, sizeof(sim_groups));
    warp->holds = sim_worker_allocate(worker, function->slot_count * sizeof *warp->holds);
    warp->touches = sim_worker_allocate(worker, function->slot_count * sizeof *warp->touches);
  }
  if (function->uses_tensor_memory)
    warp->load_times = sim_worker_allocate(worker, function->slot_count * sizeof(uint32_t));
  fill_presets(warp);
}

static sim_cluster *build_cluster(sim_worker *worker) {
  const sim_run *run = worker->run;
  sim_cluster *cluster = sim_worker_allocate_zeroed(worker, sizeof *cluster);
  cluster->worker = worker;
  cluster->warps = sim_worker_allocate_zeroed(worker, run->warps * sizeof *cluster->warps);
  sim_cluster **last = &worker->clusters;
  for (; *last; last = &(*last)->next) cluster->place++;
  *last = cluster;
  size_t cells = (size_t)run->blocks * run->shared_cells;
  cluster->shared = sim_worker_allocate(worker, cells * SIM_CELL_BYTES);
  cluster->shared_written = sim_worker_allocate(worker, cells * SIM_CELL_BYTES);
  cluster->history.cells = sim_worker_allocate_zeroed(worker, cells * sizeof(sim_cell));
  cluster->blocks = sim_worker_allocate_zeroed(worker, run->blocks * sizeof *cluster->blocks);
  for (uint32_t rank = 0; rank < run->blocks; rank++) {
    cluster->blocks[rank].rank = rank;
    cluster->blocks[rank].warps = cluster->warps + rank * run->block_warps;
    cluster->blocks[rank].visits = sim_worker_allocate(worker, run->warps * sizeof(sim_visit));
  }
  for (uint32_t i = 0; i < run->warps; i++) build_warp(cluster, i);
  return cluster;
}

void sim_reserve_local(sim_warp *warp, sim_lanes lanes, uint32_t from, uint32_t bytes) {
  if (bytes > warp->local_bytes) {
    size_t size = warp->local_bytes ? 2 * (size_t)bytes : bytes;
    uint8_t *larger = calloc(2 * SIM_LANES, size);
    if (!larger) sim_out_of_memory(warp->worker);
    for (size_t i = 0; warp->local && i < 2 * SIM_LANES; i++)
      memcpy(larger + i * size, warp->local + i * warp->local_bytes, warp->local_bytes);
    free(warp->local);
    warp->local = larger;
    warp->local_bytes = (uint32_t)size;
  }
  if (bytes == from) return;
  sim_forget_local_members(warp, lanes, from, bytes);
  SIM_EACH_LANE(lane, warp->local_origins ? lanes : 0)
  sim_forget_local_origins(warp, lane, from, bytes);
  SIM_EACH_LANE(lane, lanes)
  memset(warp->local + (2 * (size_t)lane + 1) * warp->local_bytes + from, 0, bytes - from);
}

static void start_asynchronous_state(sim_warp *warp) {
  sim_groups *groups[] = {warp->copy_groups, warp->bulk_groups, warp->wgmma_groups};
  for (size_t i = 0; i < SIM_COUNT(groups); i++) {
    if (groups[i]) broadcast(groups[i]->count, 0);
  }
  if (warp->copy_groups) broadcast(warp->copies_done, 0);
  if (warp->bulk_groups) broadcast(warp->bulk_read_time, 0);
  if (warp->holds) memset(warp->holds, 0, warp->run->function->slot_count * sizeof *warp->holds);
  if (warp->touches)
    memset(warp->touches, 0, warp->run->function->slot_count * sizeof *warp->touches);
  if (warp->load_times)
    memset(warp->load_times, 0, warp->run->function->slot_count * sizeof(uint32_t));
  warp->open_load = warp->used_load = 0;
  warp->wgmmas_issued = warp->wgmmas_done = warp->wgmma_fences = 0;
}

static void start_warp(sim_warp *warp, const sim_view *first) {
  const sim_function *function = warp->run->function;
  uint32_t threads = warp->run->threads - warp->index_in_block * SIM_LANES;
  warp->active = warp->live = (sim_lanes)sim_low_bits(threads < SIM_LANES ? threads : SIM_LANES);
  warp->pc = function->kernel.entry + 1;
  warp->op = &function->code[warp->pc];
  warp->yielded = warp->just_fenced = warp->used_atomics = warp->polling_lanes = 0;
  warp->registers = warp->converged_at = warp->idle_polls = 0;
  warp->cluster_arrivals = warp->cluster_waits = 0;
  warp->idle_barriers = 0;
  warp->launched_dependents = warp->saw_cancel_refused = false;
  warp->pipelining_lanes = warp->waited_lanes = warp->locking_lanes = 0;
  warp->time = 1;
  memset(warp->observations, 0, sizeof warp->observations);
  memset(warp->recent_polls, 0, sizeof warp->recent_polls);
  memset(warp->marks + function->first_register, UINT8_MAX,
         (function->slot_count - function->first_register) * sizeof(sim_mark));
  broadcast(warp->slots[SIM_SLOT_FRAME], 0);
  broadcast(warp->slots[SIM_SLOT_CARRY], 0);
  warp->marks[SIM_SLOT_CARRY].unwritten = 0;
  for (uint32_t i = 0; i < function->preset_count; i++) {
    const sim_preset *preset = &function->presets[i];
    if (preset->special && sim_special_varies_by_cluster(preset->special))
      broadcast(warp->slots[preset->slot], sim_special_value(warp, preset->special, 0));
  }
  for (int lane = 0; lane < SIM_LANES; lane++) warp->views[lane] = *first;
  start_asynchronous_state(warp);
  sim_reserve_local(warp, warp->live, 0, function->kernel.frame_bytes);
}

void sim_block_id(const sim_run *run, uint64_t cluster, uint32_t rank, uint32_t id[3]) {
  for (int i = 0; i < 3; i++) {
    uint32_t blocks = run->call->cluster[i];
    uint32_t clusters = run->call->grid[i] / blocks;
    id[i] = (uint32_t)(cluster % clusters) * blocks + rank % blocks;
    cluster /= clusters;
    rank /= blocks;
  }
}

static void start_block(const sim_cluster *cluster, sim_block *block) {
  const sim_run *run = cluster->worker->run;
  sim_block_id(run, cluster->index, block->rank, block->id);
  block->live_warps = run->block_warps;
  block->spare_registers = 0;
  memset(block->barriers, 0, sizeof block->barriers);
  memset(block->visits, 0, run->warps * sizeof *block->visits);
  block->acquired_maps = NULL;
  if (run->function->uses_tensor_memory) sim_start_tensor_memory(cluster->worker, block);
  sim_view first = sim_first_view(cluster->worker, block->rank);
  first.known->references = run->block_warps * SIM_LANES;
  for (uint32_t i = 0; i < run->block_warps; i++) start_warp(&block->warps[i], &first);
}

sim_cluster *sim_start_cluster(sim_worker *worker, uint64_t index) {
  const sim_run *run = worker->run;
  sim_cluster *cluster = worker->clusters;
  while (cluster && cluster->running) cluster = cluster->next;
  if (!cluster) cluster = build_cluster(worker);
  if (!run->function->communicates) sim_reset_order(&worker->order); /* no other one is running */
  cluster->index = index;
  cluster->cancelled = 0;
  cluster->running = cluster->surely_waiting = true;
  cluster->live_blocks = run->blocks;
  cluster->generation++;
  cluster->history.record_count = cluster->history.spare = 0;
  cluster->mbarrier_count = cluster->copy_barriers = cluster->idle_rounds = cluster->phase = 0;
  cluster->instructions = cluster->work = cluster->clock = 0;
  for (uint32_t rank = 0; rank < run->blocks; rank++) start_block(cluster, &cluster->blocks[rank]);
  return cluster;
}

static void finish_cluster(sim_cluster *cluster) {
  sim_worker *worker = cluster->worker;
  for (uint32_t i = 0; i < worker->run->warps; i++) {
    sim_warp *warp = &cluster->warps[i];
    if (warp->bulk_groups) sim_check_bulk_reads_done(warp);
    if (worker->run->function->routine_count > 1 || worker->run->function->uses_alloca)
      sim_free_frames(warp);
    for (int lane = 0; worker->run->function->communicates && lane < SIM_LANES; lane++)
      sim_drop_view(worker, &warp->views[lane]);
  }
  for (uint32_t i = 0; i < cluster->mbarrier_count; i++)
    sim_drop_mbarrier_views(worker, &cluster->mbarriers[i]);
  sim_drop_view(worker, &cluster->arriving);
  sim_drop_view(worker, &cluster->arrived);
  cluster->running = false;
}

void sim_free_clusters(sim_worker *worker) {
  for (sim_cluster *cluster = worker->clusters; cluster; cluster = cluster->next) {
    for (uint32_t i = 0; i < worker->run->warps; i++) {
      sim_free_frames(&cluster->warps[i]);
      free(cluster->warps[i].local);
    }
    free(cluster->history.records);
  }
  sim_arena_free(&worker->arena);
  sim_arena_free(&worker->order.arena);
}

static bool can_run(sim_warp *warp) {
  switch (warp->wait) {
    case SIM_AT_FAULT:
    case SIM_AT_BARRIER: return false;
    case SIM_AT_CLUSTER_BARRIER: return sim_finish_cluster_wait(warp);
    case SIM_AT_WGMMA_FENCE: return sim_finish_wgmma_fence(warp);
    case SIM_AT_WGMMA_WAIT: return sim_finish_wgmma_wait(warp);
    case SIM_AT_SETMAXNREG: return sim_finish_setmaxnreg(warp);
    case SIM_AT_TENSOR_MEMORY: return sim_finish_allocation(warp);
    default:
      return warp->live && (warp->active || warp->live & ~warp->gathering || warp->turn_over);
  }
}

/* Roughly the host's time so far, in units of one arithmetic instruction. */
static uint64_t work_done(const sim_worker *worker) {
  const sim_counters *counters = &worker->counters;
  return counters->instructions + counters->tensor_flops / 256 + worker->extra_work;
}

static void check_budget(sim_warp *warp) {
  const sim_cluster *cluster = warp->cluster;
  uint64_t budget = warp->run->context->config.instruction_budget * warp->run->blocks;
  if (!warp->live || (budget ? cluster->instructions <= budget : cluster->work <= DEFAULT_BUDGET))
    return;
  sim_fault(warp, sim_first_lane(warp->active ? warp->active : warp->live), SIM_TIMEOUT,
            "the block has used up its instruction budget, after %lu warp instructions",
            cluster->instructions);
}

static void run_round(sim_cluster *cluster) {
  sim_worker *worker = cluster->worker;
  bool ran = false;
  cluster->progressed = false;
  sim_turn turns[SIM_MAX_CLUSTER_BLOCKS * SIM_MAX_WARPS];
  sim_plan_round(&worker->run->schedule, cluster, turns);
  for (uint32_t i = 0; i < worker->run->warps; i++) {
    sim_warp *warp = &cluster->warps[turns[i].warp];
    if (!can_run(warp)) {
      ran |= sim_waits_for_other_clusters(warp); /* which is like a spin */
      continue;
    }
    uint64_t before = work_done(worker);
    sim_run_warp(warp, turns[i].instructions);
    cluster->work += work_done(worker) - before + 4;
    check_budget(warp);
    ran = true;
  }
  if (!ran) sim_report_deadlock(cluster);
  cluster->idle_rounds = cluster->progressed ? 0 : cluster->idle_rounds + 1;
  if (cluster->progressed) cluster->surely_waiting = true;
}

sim_cluster_state sim_run_cluster(sim_cluster *cluster, bool one_round) {
  uint64_t until = cluster->work + WORK_A_VISIT;
  if (cluster->worker->run->context->interrupted) {
    sim_text_clear(&cluster->worker->report);
    sim_text_add(&cluster->worker->report, "kernel %.200s was interrupted",
                 cluster->worker->run->function->name);
    sim_unwind(cluster->worker, SIM_TIMEOUT);
  }
  for (;;) {
    run_round(cluster);
    if (!cluster->live_blocks) {
      finish_cluster(cluster);
      return SIM_CLUSTER_DONE;
    }
    if ((cluster->idle_rounds && cluster->idle_rounds % IDLE_ROUNDS_A_VISIT == 0) ||
        cluster->polls > POLLS_A_VISIT) {
      cluster->polls = 0;
      return SIM_CLUSTER_POLLING;
    }
    if (one_round || cluster->work > until) return SIM_CLUSTER_BUSY;
  }
}
