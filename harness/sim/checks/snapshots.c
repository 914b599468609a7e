#include "harness/sim/checks/snapshots.h"

#include "harness/sim/machine/machine.h"

enum {
  CLUSTER_BUCKETS = 4096,
  /* Two searches may be under way in one graph, since glimpsed snapshots form their own. */
  TRACKS = 2,
};

typedef struct moment {
  const sim_clock *known;
  uint32_t cluster, time;
  sim_lanes lanes;
  uint16_t first_thread, collective_agent;
  struct moment *same_bucket[TRACKS];
} moment;

struct sim_snapshot {
  moment *taken; /* NULL in one that only joins its parents */
  sim_snapshot *parents[2];
  sim_snapshot *next_queued[TRACKS];
  uint64_t visits[TRACKS];
};

/* A breadth-first search that is resumed as long as the root stays the same. */
struct sim_search {
  const sim_snapshot *root;
  uint64_t visit;
  int track;
  sim_snapshot *first_queued, *last_queued;
  struct {
    uint64_t visit;
    moment *moments;
  } by_cluster[CLUSTER_BUCKETS];
};

static sim_snapshot *new_snapshot(sim_worker *worker, moment *taken, sim_snapshot *a,
                                  sim_snapshot *b) {
  sim_snapshot *snapshot = sim_order_allocate(worker, sizeof *snapshot);
  *snapshot = (sim_snapshot){.taken = taken, .parents = {a, b}};
  return snapshot;
}

sim_snapshot *sim_take_snapshot(sim_warp *warp, sim_lanes lanes, sim_snapshot *acquired,
                                sim_snapshot *seen) {
  sim_clock *known = warp->views[sim_first_lane(lanes)].known;
  known->references++;
  moment *taken = sim_order_allocate(warp->worker, sizeof *taken);
  *taken = (moment){.known = known,
                    .cluster = (uint32_t)warp->cluster->index,
                    .time = warp->time,
                    .lanes = lanes,
                    .first_thread = warp->first_thread,
                    .collective_agent = warp->collective_agent};
  return new_snapshot(warp->worker, taken, acquired, seen);
}

sim_snapshot *sim_snapshot_of_view(sim_warp *warp, const sim_view *view) {
  view->known->references++;
  moment *taken = sim_order_allocate(warp->worker, sizeof *taken);
  *taken = (moment){.known = view->known, .cluster = (uint32_t)warp->cluster->index};
  return new_snapshot(warp->worker, taken, sim_received(view, SIM_ACQUIRED),
                      sim_received(view, SIM_SEEN));
}

static bool includes(const sim_snapshot *a, const sim_snapshot *b) {
  return !b || (a && (a == b || a->parents[0] == b || (!a->taken && a->parents[1] == b)));
}

sim_snapshot *sim_join_snapshots(sim_worker *worker, sim_snapshot *a, sim_snapshot *b) {
  if (includes(a, b)) return a;
  if (includes(b, a)) return b;
  return new_snapshot(worker, NULL, a, b);
}

static void enqueue(struct sim_search *search, sim_snapshot *snapshot) {
  const int track = search->track;
  if (!snapshot || snapshot->visits[track] == search->visit) return;
  snapshot->visits[track] = search->visit;
  snapshot->next_queued[track] = NULL;
  *(search->first_queued ? &search->last_queued->next_queued[track] : &search->first_queued) =
      snapshot;
  search->last_queued = snapshot;
}

static moment **bucket_of(struct sim_search *search, uint32_t cluster) {
  __typeof__(search->by_cluster[0]) *bucket = &search->by_cluster[cluster % CLUSTER_BUCKETS];
  if (bucket->visit != search->visit) bucket->moments = NULL;
  bucket->visit = search->visit;
  return &bucket->moments;
}

static sim_lanes not_covered(const moment *taken, const sim_record *earlier, sim_lanes lanes) {
  if (taken->cluster != earlier->cluster) return lanes;
  if (earlier->time <= taken->time) {
    if (earlier->agent == taken->collective_agent) return 0;
    if (earlier->agent == taken->first_thread) lanes &= ~taken->lanes;
  }
  return sim_unknown_lanes(taken->known->times + earlier->agent, lanes, earlier->time);
}

static struct sim_search *search_from(sim_worker *worker, sim_snapshot *root,
                                      sim_certainty certainty) {
  struct sim_search *search = worker->order.searches[certainty];
  if (!search) {
    search = memset(sim_order_allocate(worker, sizeof *search), 0, sizeof *search);
    search->track = certainty == SIM_SEEN;
    worker->order.searches[certainty] = search;
  }
  if (search->root != root) {
    search->root = root;
    search->visit++;
    search->first_queued = NULL;
    enqueue(search, root);
  }
  return search;
}

sim_lanes sim_search_snapshots(sim_worker *worker, sim_snapshot *root, sim_certainty certainty,
                               const sim_record *earlier, sim_lanes lanes) {
  if (!lanes || !root) return lanes;
  struct sim_search *search = search_from(worker, root, certainty);
  const int track = search->track;
  for (const moment *taken = *bucket_of(search, earlier->cluster); taken && lanes;
       taken = taken->same_bucket[track]) {
    lanes = not_covered(taken, earlier, lanes);
  }
  while (lanes && search->first_queued) {
    sim_snapshot *snapshot = search->first_queued;
    moment *taken = snapshot->taken;
    search->first_queued = snapshot->next_queued[track];
    enqueue(search, snapshot->parents[0]);
    if (!taken || certainty != SIM_ACQUIRED) enqueue(search, snapshot->parents[1]);
    if (!taken) continue;
    moment **bucket = bucket_of(search, taken->cluster);
    taken->same_bucket[track] = *bucket;
    *bucket = taken;
    lanes = not_covered(taken, earlier, lanes);
  }
  return lanes;
}
