/* Says who waits for what. */
#include "harness/sim/machine/report.h"
#include "harness/sim/tensor_memory/allocation.h"

static void describe_poll(sim_text *text, const sim_warp *warp) {
  bool shared = warp->polled_address >> SIM_WINDOW_SHIFT == SIM_SHARED;
  const sim_mbarrier *barrier =
      shared ? sim_find_mbarrier(warp, (uint32_t)warp->polled_address) : NULL;
  sim_text_add(text, barrier ? "for the mbarrier in " : "for a change to ");
  sim_describe_address(text, warp, warp->polled_address);
  if (barrier && barrier->valid) {
    sim_text_add(text, ", whose phase %u lacks %ld of %u arrivals and %ld bytes,", barrier->phase,
                 barrier->pending, barrier->expected, barrier->pending_bytes);
  } else if (barrier) {
    sim_text_add(text, ", which is not initialized,");
  }
}

static bool is_polling(const sim_warp *warp) {
  return warp->wait == SIM_RUNNABLE && warp->live & ~warp->gathering;
}

static const sim_instruction *waiting_instruction(const sim_warp *warp, uint32_t *lane) {
  const sim_instruction *code = warp->run->function->code;
  *lane = sim_first_lane(warp->live);
  if (warp->wait != SIM_RUNNABLE) return warp->op;
  if (is_polling(warp)) {
    if (warp->polling_lanes) *lane = sim_first_lane(warp->polling_lanes);
    return warp->polling_lanes ? &code[warp->poll_pc] : warp->op;
  }
  return &code[warp->lane_pc[*lane]];
}

static void describe_gather(sim_text *text, const sim_warp *warp, uint32_t first) {
  const sim_function *function = warp->run->function;
  SIM_EACH_LANE(lane, warp->live) {
    if (warp->lane_pc[lane] == warp->lane_pc[first]) continue;
    sim_text_add(text, "for its lane %u, which waits at ", lane);
    sim_describe_instruction(text, function,
                             &function->code[sim_site_of(warp, lane, warp->lane_pc[lane])]);
    sim_text_add(text, ",");
    return;
  }
  sim_text_add(text, "for lanes that name another mask");
}

static void describe_wait(sim_text *text, const sim_warp *warp) {
  uint32_t lane = 0;
  const sim_instruction *op = waiting_instruction(warp, &lane);
  sim_text_clear(text);
  if (warp->wait == SIM_AT_BARRIER) {
    const sim_barrier *barrier = &warp->block->barriers[warp->awaited];
    sim_text_add(text, "for barrier %u, which has %u of %u threads,", warp->awaited,
                 barrier->arrived,
                 barrier->expected ? barrier->expected : warp->block->live_warps * SIM_LANES);
  } else if (warp->wait == SIM_AT_CLUSTER_BARRIER) {
    sim_text_add(text, "for the cluster's barrier");
  } else if (warp->wait == SIM_AT_WGMMA_FENCE || warp->wait == SIM_AT_WGMMA_WAIT) {
    sim_text_add(text, "for the rest of its warpgroup to issue its wgmma");
  } else if (warp->wait == SIM_AT_SETMAXNREG) {
    sim_text_add(text, "for %u more registers a thread, with %u free,",
                 warp->awaited - warp->registers, warp->block->spare_registers);
  } else if (warp->wait == SIM_AT_TENSOR_MEMORY) {
    sim_describe_allocation_wait(text, warp);
  } else if (!is_polling(warp)) {
    describe_gather(text, warp, lane);
  } else if (warp->polling_lanes) {
    describe_poll(text, warp);
  } else {
    sim_text_add(text, "in a loop");
  }
  sim_text_add(text, " at ");
  const sim_function *function = warp->run->function;
  const uint32_t site = sim_site_of(warp, lane, (uint32_t)(op - function->code));
  sim_describe_instruction(text, function, &function->code[site]);
}

void sim_report_deadlock(sim_cluster *cluster) {
  uint32_t warps = cluster->worker->run->warps;
  uint32_t first = 0;
  uint32_t lane = 0;
  while (!cluster->warps[first].live) first++;
  cluster->warps[first].op = waiting_instruction(&cluster->warps[first], &lane);
  sim_text *report = sim_begin_report(&cluster->warps[first], lane);
  sim_text_add(report, "no thread can advance");
  sim_text wait;
  sim_text next;
  for (uint32_t last = 0; first < warps; first = last + 1) {
    last = first;
    if (!cluster->warps[first].live) continue;
    describe_wait(&wait, &cluster->warps[first]);
    for (; last + 1 < warps && cluster->warps[last + 1].live &&
           cluster->warps[last + 1].index_in_block;
         last++) {
      describe_wait(&next, &cluster->warps[last + 1]);
      if (strcmp(wait.chars, next.chars) != 0) break;
    }
    uint32_t start = cluster->warps[first].index_in_block;
    sim_text_add(report, last == first ? "; warp %u" : "; warps %u-%u", start,
                 start + last - first);
    if (warps > cluster->worker->run->block_warps)
      sim_text_add(report, " of rank %u", cluster->warps[first].block->rank);
    sim_text_add(report, " %s %s", last == first ? "waits" : "wait", wait.chars);
  }
  sim_unwind(cluster->worker, SIM_DEADLOCK);
}
