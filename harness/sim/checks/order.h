/* The order between accesses, which tells a race from correct sharing.
 *
 * Each warp counts its own time, from 1, and adds 1 whenever it signals to others. Each thread has
 * a vector clock, which says up to what time it knows every other thread to be done. Memory
 * remembers who last touched it, and at what time (history.h). An access is a race if it conflicts
 * with an earlier one whose time its clock has not reached. With x in shared memory:
 *
 *   thread 0               thread 32              x remembers         32's clock for 0
 *   st x     (time 1)                             written by 0 at 1   0
 *   bar.sync (time -> 2)   bar.sync (time -> 2)                       1
 *                          ld x                   read by 32 at 2     1: covers the store
 *   st x     (time 2)
 *
 * Without the barrier, the load would find 0 in its clock, less than the store's 1: a race. The
 * last store is one, since thread 0 knows thread 32 only up to time 1, and the load came at 2.
 *
 * Besides threads, a clock has an entry for every other agent that accesses memory: a warp acting
 * as one (ldmatrix), a thread's asynchronous copies, a warpgroup's wgmmas, the copies that
 * complete on one mbarrier, and tcgen05's work. Threads that have met share one clock, so a barrier
 * costs a warp one pass over it.
 *
 * A clock covers one cluster. Fences and atomics can also order different clusters, so a fence
 * takes a snapshot of the clock (snapshots.h), and an atomic passes it on (signals.h).
 */
#ifndef HARNESS_SIM_CHECKS_ORDER_H
#define HARNESS_SIM_CHECKS_ORDER_H

#include "harness/sim/checks/history.h"

typedef struct sim_worker sim_worker;
typedef struct sim_snapshot sim_snapshot;
typedef struct sim_site sim_site;

enum { SIM_COPY_BARRIERS = 128, SIM_ISSUERS = 32 };

/* Where each kind of agent starts in a clock. Threads start at 0. A mirror has a second entry for
 * each thread and collective, and is 0 in a kernel that needs none. */
typedef struct {
  uint16_t collective, synchronous; /* the second is where the collectives end */
  uint16_t proxy[SIM_PROXIES];      /* mirrors: the times that a proxy fence has covered */
  uint16_t narrow;                  /* a mirror: the times told by sim_release_narrowly */
  uint16_t copy, bulk_read, bulk_write, wgmma, mbarrier;
  /* These come last, and are all that a relaxed arrival passes on. */
  uint16_t started;     /* for each block, 1 if it is known to exist */
  uint16_t initialized; /* for each warp, its time at a fence.mbarrier_init; 0 if there is none */
  uint16_t arrived;     /* for each warp, its time at a relaxed arrival at the cluster's barrier */
  uint16_t tensor_use, tensor_load, tensor_store, issuer; /* see tensor_memory/access.h */
  uint32_t count; /* the others hold only if this fits 16 bits */
} sim_agents;

typedef struct sim_clock {
  struct sim_clock *next_spare;
  uint32_t references;
  sim_snapshot *fenced[SIM_PROXIES]; /* what had been acquired when a proxy fence came */
  _Alignas(32) uint32_t times[];
} sim_clock;

/* How surely a snapshot has reached a thread. Relying on any but the first is a hazard. */
typedef enum {
  SIM_ACQUIRED,
  SIM_SEEN,     /* released and read, whether or not an acquire followed */
  SIM_GLIMPSED, /* flagged with no release, which can only mean that its reads are over */
  SIM_CERTAINTIES
} sim_certainty;

/* The snapshots that a thread holds. It never changes once made, so threads share it. */
typedef struct {
  sim_snapshot *received[SIM_CERTAINTIES];
  sim_snapshot *seen_in_cluster;    /* what a fence of less than the device's scope would acquire */
  sim_snapshot *fenced[SIM_SCOPES]; /* what an atomic or a flag would publish */
} sim_signals;

/* What a thread, or a barrier, knows to have happened. */
typedef struct {
  sim_clock *known;
  const sim_signals *signals; /* NULL until it has a snapshot */
} sim_view;

SIM_INLINE bool sim_same_view(const sim_view *a, const sim_view *b) {
  return a->known == b->known && a->signals == b->signals;
}

SIM_INLINE sim_snapshot *sim_received(const sim_view *view, sim_certainty certainty) {
  return view->signals ? view->signals->received[certainty] : NULL;
}

typedef struct {
  sim_arena arena;
  sim_clock *spare_clocks;
  sim_site **sites;
  size_t site_count, site_buckets;
  uint64_t versions; /* of all sites */
  struct sim_search *searches[SIM_CERTAINTIES];
} sim_order;

SIM_INLINE sim_lanes sim_unknown_lanes(const uint32_t *times, sim_lanes lanes, uint32_t time) {
  sim_lanes unknown = 0;
  SIM_EACH_LANE(lane, lanes) unknown |= (sim_lanes)(times[lane] < time) << lane;
  return unknown;
}

sim_agents sim_lay_out_agents(const sim_function *function, uint32_t blocks, uint32_t warps);
void sim_reset_order(sim_order *order);
void *sim_order_allocate(sim_worker *worker, size_t bytes);

/* A view that knows only that its own block exists. */
sim_view sim_first_view(sim_worker *worker, uint32_t rank);
void sim_drop_view(sim_worker *worker, sim_view *view);
void sim_copy_view(sim_worker *worker, sim_view *target, const sim_view *source);
void sim_learn(sim_worker *worker, sim_view *view, uint32_t agent, uint32_t time);

/* Those of `lanes` that have the first one's view. */
sim_lanes sim_like_first(const sim_warp *warp, sim_lanes lanes);

/* Adds all that `lanes` have done and know to `target`. */
void sim_release(sim_warp *warp, sim_lanes lanes, sim_view *target);
/* Adds only which blocks exist, and what an earlier fence has released to `scope`. */
void sim_release_relaxed(sim_warp *warp, sim_lanes lanes, sim_scope scope, sim_view *target);
/* A release of .cta scope to another block. It lets that block reuse what the lanes have read, and
 * copy over what they have written, since CUTLASS frees its buffers so. It publishes no data. */
void sim_release_narrowly(sim_warp *warp, sim_lanes lanes, sim_view *target);
/* Those of `lanes` whose access `earlier` neither of those two releases puts before `later`. */
sim_lanes sim_lanes_beyond_weak_releases(const sim_warp *warp, const sim_view *view,
                                         const sim_record *earlier, const sim_record *later,
                                         sim_lanes lanes);
/* For a barrier that waited until those of `warps` that never came had exited. */
void sim_release_exited(sim_warp *warps, uint32_t count, sim_view *target);
void sim_acquire(sim_warp *warp, sim_lanes lanes, const sim_view *source);
/* For a wait that is relaxed, or of too narrow a scope. To rely on what threads did before it is a
 * hazard, until a fence acquires that. */
void sim_acquire_weakly(sim_warp *warp, sim_lanes lanes, const sim_view *source);
/* A quicker acquire, of a view that the lanes have just released into. */
void sim_adopt(sim_warp *warp, sim_lanes lanes, const sim_view *source);
void sim_synchronize_lanes(sim_warp *warp, sim_lanes lanes);
void sim_lanes_learn(sim_warp *warp, sim_lanes lanes, uint32_t agent, uint32_t time);
/* `proxies` has one bit for each sim_proxy. */
void sim_proxy_fence(sim_warp *warp, sim_lanes lanes, unsigned proxies);

#endif
