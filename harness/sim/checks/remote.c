#include "harness/sim/checks/remote.h"

#include "harness/sim/checks/snapshots.h"
#include "harness/sim/machine/report.h"

#define UNORDERED_START "start: no barrier.cluster lies between them"
#define UNORDERED_EXIT "exit: no barrier.cluster orders them"

static void report(sim_warp *warp, uint32_t lane, uint64_t address, const char *event) {
  sim_text place;
  sim_text_clear(&place);
  sim_describe_address(&place, warp, address);
  sim_suppressible_fault(warp, lane, SIM_RACE, NULL, "its access to %s races with that block's %s",
                         place.chars, event);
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
  if (!knows_of_start(warp, access->lane, owner))
    report(warp, access->lane, address, UNORDERED_START);
  if (!owner->live_warps) report(warp, access->lane, address, UNORDERED_EXIT);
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

void sim_note_remote_signal(sim_warp *warp, sim_lanes lanes, sim_mbarrier *barrier, bool is_copy) {
  if (!is_copy && barrier->visit.writes && barrier->visited_phase == barrier->phase) return;
  barrier->visit = (sim_visit){.time = warp->time,
                               .pc = sim_current_pc(warp),
                               .lanes = lanes,
                               .address = barrier->address,
                               .cluster_arrivals = warp->cluster_arrivals,
                               .writes = is_copy};
  barrier->visitor = warp->index;
  barrier->visited_phase = barrier->phase;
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

static bool knows_committed_work(const sim_visit *visit, const sim_block *exiting) {
  for (uint32_t thread = 0; visit->issuer && thread < exiting->warps->run->threads; thread++) {
    const sim_view *view = &exiting->warps[thread / SIM_LANES].views[thread % SIM_LANES];
    if (view->known->times[visit->issuer] >= visit->issued) return true;
  }
  return false;
}

/* Only a wait for its phase shows that a copy has landed. An arrival may be ordered otherwise. A
 * commit that was made, and whose work is over, has all but arrived; Gluon's pairs rely on that. */
static void check_signal(sim_cluster *cluster, const sim_mbarrier *barrier,
                         const sim_block *exiting) {
  const sim_visit *visit = &barrier->visit;
  sim_warp *visitor = &cluster->warps[barrier->visitor];
  if (!visit->lanes || barrier->seen_phase > barrier->visited_phase) return;
  const bool was_sent =
      waited_for_next_arrival(visit, exiting) || !unknown_visitors(visitor, visit, exiting);
  if (!visit->writes && was_sent) return;
  const sim_instruction *current = visitor->op;
  visitor->op = &visitor->run->function->code[visit->pc];
  if (was_sent && knows_committed_work(visit, exiting)) {
    sim_hazard(visitor, sim_first_lane(visit->lanes), SIM_RACE,
               "rank %u exits after this commit's work is over, but with no wait for its arrival",
               exiting->rank);
  } else {
    report(visitor, sim_first_lane(visit->lanes), sim_window(SIM_SHARED) | visit->address,
           "exit: that block does not wait for this phase of the mbarrier");
  }
  visitor->op = current;
}

void sim_check_remote_accesses(sim_cluster *cluster, const sim_block *exiting) {
  const sim_run *run = cluster->worker->run;
  for (uint32_t i = 0; i < cluster->mbarrier_count; i++) {
    if (sim_marked_rank(cluster->mbarriers[i].address) == exiting->rank)
      check_signal(cluster, &cluster->mbarriers[i], exiting);
  }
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
      report(visitor, sim_first_lane(lanes), sim_window(SIM_SHARED) | visit->address,
             UNORDERED_EXIT);
    }
    visitor->op = current;
  }
}
