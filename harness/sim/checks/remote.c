#include "harness/sim/checks/remote.h"

#include "harness/sim/machine/report.h"

static _Noreturn void report_exit(sim_warp *warp, uint32_t lane, uint64_t address) {
  sim_text *report = sim_begin_report(warp, lane);
  sim_text_add(report, "its access to ");
  sim_describe_address(report, warp, address);
  sim_text_add(report, " races with that block's exit: no barrier.cluster lies between them");
  sim_unwind(warp->worker, SIM_RACE);
}

void sim_note_remote_access(sim_warp *warp, const sim_access *access, uint64_t address,
                            sim_block *owner) {
  if (!owner->live_warps) report_exit(warp, access->lane, address);
  if (access->record.flags & (SIM_ACCESS_ASYNC | SIM_ACCESS_MBARRIER)) return;
  sim_visit *visit = &owner->visits[warp->index];
  sim_lanes earlier = visit->time == access->record.time ? visit->lanes : 0;
  *visit = (sim_visit){access->record.time, access->record.pc, earlier | sim_lane_bit(access->lane),
                       (uint32_t)address};
}

void sim_check_remote_accesses(sim_cluster *cluster, const sim_block *exiting) {
  const sim_run *run = cluster->worker->run;
  for (uint32_t visitor = 0; visitor < run->warps; visitor++) {
    const sim_visit *visit = &exiting->visits[visitor];
    sim_warp *warp = &cluster->warps[visitor];
    sim_record record = {
        .cluster = (uint32_t)cluster->index, .time = visit->time, .agent = warp->first_thread};
    sim_lanes lanes = visit->lanes;
    for (uint32_t thread = 0; lanes && thread < run->threads; thread++) {
      const sim_view *view = &exiting->warps[thread / SIM_LANES].views[thread % SIM_LANES];
      lanes = sim_unknown_lanes(view->known->times + record.agent, lanes, record.time);
      if (lanes && view->acquired)
        lanes = sim_search_snapshots(cluster->worker, view->acquired, &record, lanes);
    }
    if (!lanes) continue;
    warp->op = &run->function->code[visit->pc];
    report_exit(warp, sim_first_lane(lanes), sim_window(SIM_SHARED) | visit->address);
  }
}
