#include "harness/sim/checks/remote.h"

#include "harness/sim/checks/snapshots.h"
#include "harness/sim/machine/report.h"

static void report(sim_warp *warp, uint32_t lane, uint64_t address, const char *event) {
  sim_text place;
  sim_text_clear(&place);
  sim_describe_address(&place, warp, address);
  sim_suppressible_fault(
      warp, lane, SIM_RACE, NULL,
      "its access to %s races with that block's %s: no barrier.cluster orders them", place.chars,
      event);
}

static bool knows_of_start(sim_warp *warp, uint32_t lane, const sim_block *owner) {
  const sim_view *view = &warp->views[lane];
  sim_record start = {.cluster = (uint32_t)warp->cluster->index,
                      .time = 1,
                      .agent = warp->run->agents.started + owner->rank};
  return view->known->times[start.agent] ||
         !sim_search_snapshots(warp->worker, sim_received(view, SIM_SEEN), SIM_SEEN, &start, 1);
}

void sim_note_remote_access(sim_warp *warp, const sim_access *access, uint64_t address,
                            sim_block *owner) {
  if (!knows_of_start(warp, access->lane, owner)) report(warp, access->lane, address, "start");
  if (!owner->live_warps) report(warp, access->lane, address, "exit");
  if (access->record.flags & (SIM_ACCESS_ASYNC | SIM_ACCESS_MBARRIER)) return;
  sim_visit *visit = &owner->visits[warp->index];
  sim_visit earlier = visit->time == access->record.time ? *visit : (sim_visit){0};
  *visit = (sim_visit){.time = access->record.time,
                       .pc = access->record.pc,
                       .lanes = earlier.lanes | sim_lane_bit(access->lane),
                       .address = (uint32_t)address,
                       .cluster_arrivals = warp->cluster_arrivals,
                       .writes = earlier.writes || access->record.flags & SIM_ACCESS_WRITE};
}

/* The lanes of `visitor` whose visit no thread of the exiting block knows of. */
static sim_lanes unknown_visitors(sim_warp *visitor, const sim_visit *visit,
                                  const sim_block *exiting) {
  sim_record record = {.cluster = (uint32_t)visitor->cluster->index,
                       .time = visit->time,
                       .agent = visitor->first_thread,
                       .flags = visit->writes ? SIM_ACCESS_WRITE : 0};
  sim_lanes lanes = visit->lanes;
  for (uint32_t thread = 0; lanes && thread < visitor->run->threads; thread++) {
    const sim_view *view = &exiting->warps[thread / SIM_LANES].views[thread % SIM_LANES];
    lanes = sim_unknown_lanes(view->known->times + record.agent, lanes, record.time);
    lanes = sim_lanes_beyond_weak_releases(visitor, view, &record, &(sim_record){0}, lanes);
    lanes = sim_search_snapshots(visitor->worker, sim_received(view, SIM_SEEN), SIM_SEEN, &record,
                                 lanes);
  }
  return lanes;
}

static bool waited_for_next_arrival(const sim_visit *visit, const sim_block *exiting) {
  for (uint32_t i = 0; i < exiting->warps->run->block_warps; i++) {
    if (exiting->warps[i].cluster_waits > visit->cluster_arrivals) return true;
  }
  return false;
}

void sim_check_remote_accesses(sim_cluster *cluster, const sim_block *exiting) {
  const sim_run *run = cluster->worker->run;
  for (uint32_t index = 0; index < run->warps; index++) {
    const sim_visit *visit = &exiting->visits[index];
    sim_warp *visitor = &cluster->warps[index];
    sim_lanes lanes = visit->lanes ? unknown_visitors(visitor, visit, exiting) : 0;
    if (!lanes) continue;
    const sim_instruction *current = visitor->op;
    visitor->op = &run->function->code[visit->pc];
    /* On a card, a load whose value has been used is over. */
    if (!visit->writes && waited_for_next_arrival(visit, exiting)) {
      sim_hazard(visitor, sim_first_lane(lanes), SIM_RACE,
                 "only a relaxed arrival lies between this read of rank %u's shared memory and "
                 "that block's exit",
                 exiting->rank);
    } else {
      report(visitor, sim_first_lane(lanes), sim_window(SIM_SHARED) | visit->address, "exit");
    }
    visitor->op = current;
  }
}
