#include "harness/sim/checks/signals.h"

#include "harness/sim/checks/snapshots.h"
#include "harness/sim/machine/memory.h"

typedef struct {
  sim_snapshot *by_scope[SIM_SCOPES];
  sim_snapshot *unfenced; /* the time of a store, whether or not a fence came before it */
} publication;

/* An address through which something was published. */
struct sim_site {
  uint64_t key;
  uint64_t version;       /* no other site has had it */
  uint32_t cluster, rank; /* of the latest writer, to whose scopes the publication belongs */
  publication published;
  sim_site *next;
};

static const sim_signals no_signals;

static const sim_signals *signals_of(const sim_warp *warp, uint32_t lane) {
  return warp->views[lane].signals ?: &no_signals;
}

/* Without clusters, a block's scope is its cluster's. */
static sim_scope narrowest_scope(const sim_warp *warp) {
  return warp->run->blocks > 1 ? SIM_BLOCK_SCOPE : SIM_CLUSTER_SCOPE;
}

static sim_scope scope_of(const sim_warp *warp) {
  return warp->op->scope == SIM_BLOCK_SCOPE ? narrowest_scope(warp) : warp->op->scope;
}

uint16_t sim_scope_flags(const sim_warp *warp) {
  const sim_scope scope = scope_of(warp);
  return (scope != SIM_DEVICE_SCOPE ? SIM_ACCESS_CLUSTER_SCOPE : 0) |
         (scope == SIM_BLOCK_SCOPE ? SIM_ACCESS_BLOCK_SCOPE : 0);
}

/* Returns `old` if nothing has changed, so that threads go on sharing it. */
static const sim_signals *keep(sim_worker *worker, const sim_signals *old,
                               const sim_signals *changed) {
  if (memcmp(old ?: &no_signals, changed, sizeof *changed) == 0) return old;
  return memcpy(sim_order_allocate(worker, sizeof *changed), changed, sizeof *changed);
}

static void change_signals(sim_warp *warp, sim_lanes group, const sim_signals *changed) {
  const sim_signals *kept = keep(warp->worker, warp->views[sim_first_lane(group)].signals, changed);
  SIM_EACH_LANE(lane, group) warp->views[lane].signals = kept;
}

static void receive(sim_worker *worker, sim_signals *target, const sim_signals *source) {
  sim_snapshot **mine = target->received;
  sim_snapshot *const *theirs = source->received;
  const bool all_acquired =
      mine[SIM_SEEN] == mine[SIM_ACQUIRED] && theirs[SIM_SEEN] == theirs[SIM_ACQUIRED];
  mine[SIM_ACQUIRED] = sim_join_snapshots(worker, mine[SIM_ACQUIRED], theirs[SIM_ACQUIRED]);
  mine[SIM_SEEN] = all_acquired ? mine[SIM_ACQUIRED]
                                : sim_join_snapshots(worker, mine[SIM_SEEN], theirs[SIM_SEEN]);
  mine[SIM_GLIMPSED] = sim_join_snapshots(worker, mine[SIM_GLIMPSED], theirs[SIM_GLIMPSED]);
  target->seen_in_cluster =
      sim_join_snapshots(worker, target->seen_in_cluster, source->seen_in_cluster);
}

const sim_signals *sim_join_signals(sim_worker *worker, const sim_signals *a,
                                    const sim_signals *b) {
  if (a == b || !b) return a;
  if (!a) return b;
  sim_signals joined = *a;
  receive(worker, &joined, b);
  for (int scope = 0; scope < SIM_SCOPES; scope++) {
    const bool as_wider = scope && a->fenced[scope] == a->fenced[scope - 1] &&
                          b->fenced[scope] == b->fenced[scope - 1];
    joined.fenced[scope] = as_wider
                               ? joined.fenced[scope - 1]
                               : sim_join_snapshots(worker, a->fenced[scope], b->fenced[scope]);
  }
  return keep(worker, a, &joined);
}

void sim_pass_on_fenced(sim_worker *worker, sim_view *target, const sim_view *source,
                        sim_scope scope) {
  if (!source->signals) return;
  sim_snapshot *fenced = source->signals->fenced[scope];
  sim_signals signals = target->signals ? *target->signals : no_signals;
  receive(worker, &signals,
          &(sim_signals){.received = {[SIM_ACQUIRED] = fenced, [SIM_SEEN] = fenced}});
  target->signals = keep(worker, target->signals, &signals);
}

static void lanes_receive(sim_warp *warp, sim_lanes lanes, const sim_signals *offered) {
  for (sim_lanes group = 0; lanes; lanes &= ~group) {
    group = sim_like_first(warp, lanes);
    sim_signals signals = *signals_of(warp, sim_first_lane(group));
    receive(warp->worker, &signals, offered);
    change_signals(warp, group, &signals);
  }
}

void sim_see(sim_warp *warp, sim_lanes lanes, const sim_view *source) {
  sim_snapshot *seen = sim_snapshot_of_view(warp, source);
  lanes_receive(warp, lanes, &(sim_signals){.received[SIM_SEEN] = seen, .seen_in_cluster = seen});
}

void sim_share_signals(sim_warp *warp, sim_lanes lanes) {
  if (!warp->worker->order.site_count || sim_like_first(warp, lanes) == lanes) return;
  sim_signals all = no_signals;
  for (sim_lanes rest = lanes; rest; rest &= ~sim_like_first(warp, rest))
    receive(warp->worker, &all, signals_of(warp, sim_first_lane(rest)));
  const sim_signals *kept = NULL;
  SIM_EACH_LANE(lane, lanes) {
    memcpy(all.fenced, signals_of(warp, lane)->fenced, sizeof all.fenced);
    if (memcmp(signals_of(warp, lane), &all, sizeof all) != 0)
      warp->views[lane].signals = kept = keep(warp->worker, kept, &all);
  }
}

void sim_release_fence(sim_warp *warp, sim_lanes lanes) {
  for (sim_lanes group = 0; lanes; lanes &= ~group) {
    group = sim_like_first(warp, lanes);
    sim_signals signals = *signals_of(warp, sim_first_lane(group));
    sim_snapshot *snapshot =
        sim_take_snapshot(warp, group, signals.received[SIM_ACQUIRED], signals.received[SIM_SEEN]);
    for (int scope = scope_of(warp); scope < SIM_SCOPES; scope++) signals.fenced[scope] = snapshot;
    change_signals(warp, group, &signals);
  }
  warp->time++;
}

void sim_acquire_fence(sim_warp *warp, sim_lanes lanes) {
  for (sim_lanes group = 0; lanes; lanes &= ~group) {
    group = sim_like_first(warp, lanes);
    sim_signals signals = *signals_of(warp, sim_first_lane(group));
    sim_snapshot **acquired = &signals.received[SIM_ACQUIRED];
    *acquired = scope_of(warp) == SIM_DEVICE_SCOPE
                    ? signals.received[SIM_SEEN]
                    : sim_join_snapshots(warp->worker, *acquired, signals.seen_in_cluster);
    signals.seen_in_cluster = NULL;
    change_signals(warp, group, &signals);
  }
}

/* Shared addresses are a cluster's own. */
static uint64_t site_key(const sim_warp *warp, uint64_t address) {
  return sim_is_global(address) ? address
                                : UINT64_C(1) << 63 | warp->cluster->index << 32 |
                                      sim_cluster_address(warp, (uint32_t)address);
}

static sim_site **site_bucket(const sim_order *order, uint64_t key) {
  return &order->sites[(key * 0x9e3779b97f4a7c15 >> 32) & (order->site_buckets - 1)];
}

static sim_site *find_site(const sim_warp *warp, uint64_t address) {
  const sim_order *order = &warp->worker->order;
  if (!order->site_count) return NULL;
  const uint64_t key = site_key(warp, address);
  sim_site *site = *site_bucket(order, key);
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

/* What a site holds for the scopes that its writer shares with the warp. */
static publication published_to(const sim_warp *warp, const sim_site *site) {
  publication visible = site ? site->published : (publication){0};
  if (!site) return visible;
  const bool same_cluster = site->cluster == (uint32_t)warp->cluster->index;
  if (!same_cluster) visible.by_scope[SIM_CLUSTER_SCOPE] = NULL;
  if (!same_cluster || site->rank != warp->block->rank) visible.by_scope[SIM_BLOCK_SCOPE] = NULL;
  return visible;
}

/* Puts the lane's latest release at the address, on top of `base`. */
static void publish(sim_warp *warp, uint32_t lane, uint64_t address, sim_site *site,
                    publication base) {
  sim_worker *worker = warp->worker;
  const sim_signals *signals = signals_of(warp, lane);
  if (!site && !signals->fenced[SIM_BLOCK_SCOPE] && !base.unfenced) return;
  if (!site) site = add_site(worker, site_key(warp, address));
  for (int scope = scope_of(warp); scope <= (int)narrowest_scope(warp); scope++)
    base.by_scope[scope] = sim_join_snapshots(worker, base.by_scope[scope], signals->fenced[scope]);
  if (memcmp(&base, &site->published, sizeof base) != 0) site->version = ++worker->order.versions;
  site->published = base;
  site->cluster = (uint32_t)warp->cluster->index;
  site->rank = warp->block->rank;
}

void sim_publish_atomic(sim_warp *warp, uint32_t lane, uint64_t address) {
  sim_site *site = find_site(warp, address);
  publish(warp, lane, address, site, published_to(warp, site));
}

void sim_publish_store(sim_warp *warp, sim_lanes lanes, const uint64_t addresses[SIM_LANES]) {
  const bool is_glimpsed = warp->op->strength == SIM_STRONG && scope_of(warp) == SIM_DEVICE_SCOPE;
  SIM_EACH_LANE(lane, lanes) {
    publication fresh = {0};
    if (is_glimpsed && sim_is_global(addresses[lane])) {
      fresh.unfenced = sim_take_snapshot(warp, sim_lane_bit(lane),
                                         signals_of(warp, lane)->received[SIM_GLIMPSED], NULL);
    }
    publish(warp, lane, addresses[lane], find_site(warp, addresses[lane]), fresh);
  }
  warp->time += is_glimpsed;
}

/* What a read of the site gives. */
static sim_signals offer(const sim_warp *warp, const sim_site *site) {
  const publication visible = published_to(warp, site);
  sim_snapshot *nearby = visible.by_scope[SIM_BLOCK_SCOPE];
  if (scope_of(warp) != SIM_BLOCK_SCOPE)
    nearby = sim_join_snapshots(warp->worker, nearby, visible.by_scope[SIM_CLUSTER_SCOPE]);
  sim_signals offered = {.received[SIM_SEEN] = nearby};
  if (scope_of(warp) == SIM_DEVICE_SCOPE) {
    offered.received[SIM_SEEN] =
        sim_join_snapshots(warp->worker, nearby, visible.by_scope[SIM_DEVICE_SCOPE]);
    offered.received[SIM_GLIMPSED] = visible.unfenced;
  }
  if (warp->op->acquires) {
    offered.received[SIM_ACQUIRED] = offered.received[SIM_SEEN];
  } else {
    offered.seen_in_cluster = nearby;
  }
  return offered;
}

void sim_observe(sim_warp *warp, sim_lanes lanes, uint64_t address) {
  const sim_site *site = find_site(warp, address);
  if (!site) return;
  /* A thread that polls must not grow its snapshots on every read. */
  const uint64_t observation =
      (site->version * SIM_SCOPES + scope_of(warp)) * 2 + warp->op->acquires;
  SIM_EACH_LANE(lane, lanes) {
    if (warp->observations[lane] == observation) lanes &= ~sim_lane_bit(lane);
    warp->observations[lane] = observation;
  }
  if (!lanes) return;
  const sim_signals offered = offer(warp, site);
  lanes_receive(warp, lanes, &offered);
}
