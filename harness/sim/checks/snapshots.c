/* Ordering through fences, atomics and flags. A release needs a fence or a .release; any strong
 * read acquires, since NVIDIA's own samples put no fence on that side. */
#include "harness/sim/machine/machine.h"

struct sim_snapshot {
  const sim_clock *known; /* NULL in one that only joins its parents */
  uint32_t cluster, time;
  sim_lanes lanes;
  uint16_t first_thread, collective_agent;
  sim_snapshot *parents[2];
  uint64_t visit;
  sim_snapshot *next_queued, *same_bucket;
};

/* An address through which something was published. */
struct sim_site {
  uint64_t key;
  uint32_t cluster;
  sim_snapshot *for_cluster, *for_device;
  sim_site *next;
};

/* A breadth-first search that is resumed as long as the root stays the same. */
struct sim_search {
  const sim_snapshot *root;
  uint64_t visit;
  sim_snapshot *first_queued, *last_queued;
  struct {
    uint64_t visit;
    sim_snapshot *snapshots;
  } by_cluster[SIM_SNAPSHOT_BUCKETS];
};

static sim_snapshot *new_snapshot(sim_worker *worker, sim_snapshot snapshot) {
  sim_snapshot *kept = sim_order_allocate(worker, sizeof *kept);
  *kept = snapshot;
  return kept;
}

static bool includes(const sim_snapshot *a, const sim_snapshot *b) {
  return !b || (a && (a == b || a->parents[0] == b || a->parents[1] == b));
}

sim_snapshot *sim_join_snapshots(sim_worker *worker, sim_snapshot *a, sim_snapshot *b) {
  if (includes(a, b)) return a;
  if (includes(b, a)) return b;
  return new_snapshot(worker, (sim_snapshot){.parents = {a, b}});
}

void sim_memory_fence(sim_warp *warp, sim_lanes lanes, bool cluster_scope) {
  while (lanes) {
    sim_view first = warp->views[sim_first_lane(lanes)];
    sim_snapshot *snapshot =
        new_snapshot(warp->worker, (sim_snapshot){.known = first.known,
                                                  .cluster = (uint32_t)warp->cluster->index,
                                                  .time = warp->time,
                                                  .first_thread = warp->first_thread,
                                                  .collective_agent = warp->collective_agent,
                                                  .parents = {first.acquired}});
    first.known->references++;
    SIM_EACH_LANE(lane, lanes) {
      sim_view *view = &warp->views[lane];
      if (view->known != first.known || view->acquired != first.acquired) continue;
      snapshot->lanes |= sim_lane_bit(lane);
      view->fenced_for_cluster = snapshot;
      if (!cluster_scope) view->fenced_for_device = snapshot;
    }
    lanes &= ~snapshot->lanes;
  }
  warp->time++;
}

static void enqueue(struct sim_search *search, sim_snapshot *snapshot) {
  if (!snapshot || snapshot->visit == search->visit) return;
  snapshot->visit = search->visit;
  snapshot->next_queued = NULL;
  *(search->first_queued ? &search->last_queued->next_queued : &search->first_queued) = snapshot;
  search->last_queued = snapshot;
}

static sim_snapshot **bucket_of(struct sim_search *search, uint32_t cluster) {
  __typeof__(search->by_cluster[0]) *bucket = &search->by_cluster[cluster % SIM_SNAPSHOT_BUCKETS];
  if (bucket->visit != search->visit) bucket->snapshots = NULL;
  bucket->visit = search->visit;
  return &bucket->snapshots;
}

static sim_lanes not_covered(const sim_snapshot *snapshot, const sim_record *earlier,
                             sim_lanes lanes) {
  if (snapshot->cluster != earlier->cluster) return lanes;
  if (earlier->time <= snapshot->time) {
    if (earlier->agent == snapshot->collective_agent) return 0;
    if (earlier->agent == snapshot->first_thread) lanes &= ~snapshot->lanes;
  }
  return sim_unknown_lanes(snapshot->known->times + earlier->agent, lanes, earlier->time);
}

static struct sim_search *search_from(sim_worker *worker, sim_snapshot *root) {
  struct sim_search *search = worker->order.search;
  if (!search)
    search = worker->order.search =
        memset(sim_order_allocate(worker, sizeof *search), 0, sizeof *search);
  if (search->root != root) {
    search->root = root;
    search->visit++;
    search->first_queued = NULL;
    enqueue(search, root);
  }
  return search;
}

sim_lanes sim_search_snapshots(sim_worker *worker, sim_snapshot *root, const sim_record *earlier,
                               sim_lanes lanes) {
  struct sim_search *search = search_from(worker, root);
  for (const sim_snapshot *snapshot = *bucket_of(search, earlier->cluster); snapshot && lanes;
       snapshot = snapshot->same_bucket) {
    lanes = not_covered(snapshot, earlier, lanes);
  }
  while (lanes && search->first_queued) {
    sim_snapshot *snapshot = search->first_queued;
    search->first_queued = snapshot->next_queued;
    enqueue(search, snapshot->parents[0]);
    enqueue(search, snapshot->parents[1]);
    if (!snapshot->known) continue;
    sim_snapshot **bucket = bucket_of(search, snapshot->cluster);
    snapshot->same_bucket = *bucket;
    *bucket = snapshot;
    lanes = not_covered(snapshot, earlier, lanes);
  }
  return lanes;
}

/* Shared addresses are a cluster's own. */
static uint64_t site_key(const sim_warp *warp, uint64_t address) {
  return address >> SIM_ALLOCATION_SHIFT ? address
                                         : UINT64_C(1) << 63 | warp->cluster->index << 32 |
                                               sim_cluster_address(warp, (uint32_t)address);
}

static sim_site **site_bucket(const sim_order *order, uint64_t key) {
  return &order->sites[(key * 0x9e3779b97f4a7c15 >> 32) & (order->site_buckets - 1)];
}

static sim_site *find_site(const sim_order *order, uint64_t key) {
  sim_site *site = order->site_count ? *site_bucket(order, key) : NULL;
  while (site && site->key != key) site = site->next;
  return site;
}

static void insert_site(sim_order *order, sim_site *site) {
  sim_site **bucket = site_bucket(order, site->key);
  site->next = *bucket;
  *bucket = site;
}

static sim_site *add_site(sim_worker *worker, uint64_t key) {
  sim_order *order = &worker->order;
  if (order->site_count == order->site_buckets) {
    sim_site **old = order->sites;
    size_t bytes = (order->site_count ? 2 * order->site_count : 16) * sizeof *old;
    order->sites = memset(sim_order_allocate(worker, bytes), 0, bytes);
    order->site_buckets = bytes / sizeof *old;
    for (size_t i = 0; i < order->site_count; i++) {
      for (sim_site *site = old[i], *next = NULL; site; site = next) {
        next = site->next;
        insert_site(order, site);
      }
    }
  }
  sim_site *site = sim_order_allocate(worker, sizeof *site);
  *site = (sim_site){.key = key};
  insert_site(order, site);
  order->site_count++;
  return site;
}

void sim_publish(sim_warp *warp, uint32_t lane, uint64_t address, bool cluster_scope,
                 bool continues) {
  const sim_view *view = &warp->views[lane];
  uint64_t key = site_key(warp, address);
  sim_site *site = find_site(&warp->worker->order, key);
  if (!site && !view->fenced_for_cluster) return;
  if (!site) site = add_site(warp->worker, key);
  if (!continues) site->for_device = NULL;
  if (!continues || site->cluster != (uint32_t)warp->cluster->index) site->for_cluster = NULL;
  site->cluster = (uint32_t)warp->cluster->index;
  site->for_cluster = sim_join_snapshots(warp->worker, site->for_cluster, view->fenced_for_cluster);
  if (!cluster_scope)
    site->for_device = sim_join_snapshots(warp->worker, site->for_device, view->fenced_for_device);
}

void sim_observe(sim_warp *warp, sim_lanes lanes, uint64_t address, bool cluster_scope) {
  const sim_site *site = find_site(&warp->worker->order, site_key(warp, address));
  if (!site) return;
  sim_snapshot *offered[2] = {
      cluster_scope ? NULL : site->for_device,
      site->cluster == (uint32_t)warp->cluster->index ? site->for_cluster : NULL};
  sim_snapshot *before = NULL;
  sim_snapshot *after = NULL;
  SIM_EACH_LANE(lane, lanes) {
    sim_snapshot **acquired = &warp->views[lane].acquired;
    if (!after || *acquired != before) {
      before = after = *acquired;
      /* A thread that polls must not grow its snapshots on every read. */
      if (before && includes(before->parents[0], offered[0]) && includes(before, offered[1]))
        continue;
      for (int i = 0; i < 2; i++) after = sim_join_snapshots(warp->worker, after, offered[i]);
    }
    *acquired = after;
  }
}
