/* Vector clocks, shared between threads and copied on write. */
#include "harness/sim/checks/signals.h"
#include "harness/sim/checks/snapshots.h"
#include "harness/sim/machine/report.h"

enum { CLOCK_STEP = 8 };

static uint16_t add_agents(sim_agents *agents, uint32_t count) {
  agents->count += count;
  return (uint16_t)(agents->count - count);
}

sim_agents sim_lay_out_agents(const sim_function *function, uint32_t blocks, uint32_t warps) {
  uint32_t threads = warps * SIM_LANES;
  uint32_t synchronous = threads + (uint32_t)sim_align_up(warps, CLOCK_STEP);
  sim_agents agents = {.collective = threads, .synchronous = synchronous, .count = synchronous};
  for (int proxy = 0; proxy < SIM_PROXIES; proxy++) {
    if (function->fenced_proxies >> proxy & 1)
      agents.proxy[proxy] = add_agents(&agents, synchronous);
  }
  if (function->releases_to_mbarriers && blocks > 1)
    agents.narrow = add_agents(&agents, synchronous);
  agents.copy = add_agents(&agents, function->uses_cp_async ? threads : 0);
  agents.bulk_read = add_agents(&agents, function->uses_bulk ? threads : 0);
  agents.bulk_write = add_agents(&agents, function->uses_bulk ? threads : 0);
  agents.mbarrier = add_agents(&agents, function->uses_bulk ? SIM_COPY_BARRIERS * blocks : 0);
  agents.wgmma = add_agents(&agents, function->uses_wgmma ? synchronous - threads : 0);
  agents.started = add_agents(&agents, blocks > 1 ? SIM_MAX_CLUSTER_BLOCKS : 0);
  if (function->fences_mbarrier_init)
    agents.initialized = add_agents(&agents, synchronous - threads);
  if (blocks > 1) agents.arrived = add_agents(&agents, synchronous - threads);
  if (function->uses_tensor_memory) {
    agents.tensor_use = add_agents(&agents, synchronous - threads);
    agents.tensor_load = add_agents(&agents, synchronous - threads);
    agents.tensor_store = add_agents(&agents, synchronous - threads);
    agents.issuer = add_agents(&agents, 2 * SIM_ISSUERS * blocks);
  }
  return agents;
}

void sim_reset_order(sim_order *order) {
  sim_arena_reset(&order->arena);
  *order = (sim_order){.arena = order->arena};
}

void *sim_order_allocate(sim_worker *worker, size_t bytes) {
  void *block = sim_arena_raw(&worker->order.arena, bytes);
  if (!block) sim_out_of_memory(worker);
  return block;
}

static sim_clock *new_clock(sim_worker *worker, const sim_clock *like) {
  size_t bytes = worker->run->agents.count * sizeof(uint32_t);
  sim_clock *clock = worker->order.spare_clocks;
  if (clock) {
    worker->order.spare_clocks = clock->next_spare;
  } else {
    clock = sim_order_allocate(worker, sizeof *clock + bytes);
  }
  clock->references = 1;
  for (int proxy = 0; proxy < SIM_PROXIES; proxy++)
    clock->fenced[proxy] = like ? like->fenced[proxy] : NULL;
  if (like) {
    memcpy(clock->times, like->times, bytes);
  } else {
    memset(clock->times, 0, bytes);
  }
  return clock;
}

static void drop_clock(sim_worker *worker, sim_clock *clock, uint32_t references) {
  if (!clock) return;
  clock->references -= references;
  if (clock->references) return;
  clock->next_spare = worker->order.spare_clocks;
  worker->order.spare_clocks = clock;
}

static uint32_t *writable_times(sim_worker *worker, sim_view *view) {
  if (!view->known || view->known->references > 1) {
    sim_clock *copy = new_clock(worker, view->known);
    drop_clock(worker, view->known, 1);
    view->known = copy;
  }
  return view->known->times;
}

SIM_VECTORIZED static void join_times(uint32_t *restrict target, const uint32_t *restrict source,
                                      uint32_t count) {
  for (uint32_t i = 0; i < count; i++) target[i] = target[i] > source[i] ? target[i] : source[i];
}

sim_view sim_first_view(sim_worker *worker, uint32_t rank) {
  sim_view view = {.known = new_clock(worker, NULL)};
  if (worker->run->blocks > 1) view.known->times[worker->run->agents.started + rank] = 1;
  return view;
}

void sim_drop_view(sim_worker *worker, sim_view *view) {
  drop_clock(worker, view->known, 1);
  *view = (sim_view){0};
}

void sim_copy_view(sim_worker *worker, sim_view *target, const sim_view *source) {
  if (source->known) source->known->references++;
  drop_clock(worker, target->known, 1);
  *target = *source;
}

static void raise_to(uint32_t *time, uint32_t least) {
  if (*time < least) *time = least;
}

void sim_learn(sim_worker *worker, sim_view *view, uint32_t agent, uint32_t time) {
  raise_to(&writable_times(worker, view)[agent], time);
}

sim_lanes sim_like_first(const sim_warp *warp, sim_lanes lanes) {
  const sim_view *first = &warp->views[sim_first_lane(lanes)];
  sim_lanes alike = 0;
  SIM_EACH_LANE(lane, lanes) alike |= (sim_lanes)sim_same_view(&warp->views[lane], first) << lane;
  return alike;
}

static void join_clocks(sim_worker *worker, sim_view *target, const sim_clock *source) {
  join_times(writable_times(worker, target), source->times, worker->run->agents.count);
  sim_snapshot **fenced = target->known->fenced;
  for (int proxy = 0; proxy < SIM_PROXIES; proxy++) {
    if (source->fenced[proxy])
      fenced[proxy] = sim_join_snapshots(worker, fenced[proxy], source->fenced[proxy]);
  }
}

static void join_views(sim_worker *worker, sim_view *target, const sim_view *source) {
  if (!target->known) {
    sim_copy_view(worker, target, source);
    return;
  }
  if (target->known != source->known) join_clocks(worker, target, source->known);
  target->signals = sim_join_signals(worker, target->signals, source->signals);
}

/* Everything that the lanes did so far has a time no later than the warp's. */
static void stamp(sim_warp *warp, sim_lanes lanes, uint32_t *times) {
  SIM_EACH_LANE(lane, lanes) times[warp->first_thread + lane] = warp->time;
  times[warp->collective_agent] = warp->time;
}

void sim_release(sim_warp *warp, sim_lanes lanes, sim_view *target) {
  for (sim_lanes rest = lanes; rest; rest &= ~sim_like_first(warp, rest)) {
    join_views(warp->worker, target, &warp->views[sim_first_lane(rest)]);
  }
  uint32_t *times = writable_times(warp->worker, target);
  stamp(warp, lanes, times);
  if (warp->run->function->uses_cp_async) {
    SIM_EACH_LANE(lane, lanes) raise_to(&times[warp->copy_agent + lane], warp->copies_done[lane]);
  }
  warp->time++;
}

/* Passes on only the clock's entries from `first` on. */
static void join_from(sim_worker *worker, sim_view *target, const sim_view *source,
                      uint32_t first) {
  join_times(writable_times(worker, target) + first, source->known->times + first,
             worker->run->agents.count - first);
}

void sim_release_relaxed(sim_warp *warp, sim_lanes lanes, sim_scope scope, sim_view *target) {
  for (; lanes; lanes &= ~sim_like_first(warp, lanes)) {
    const sim_view *source = &warp->views[sim_first_lane(lanes)];
    join_from(warp->worker, target, source, warp->run->agents.started);
    sim_pass_on_fenced(warp->worker, target, source, scope);
  }
}

void sim_release_narrowly(sim_warp *warp, sim_lanes lanes, sim_view *target) {
  const sim_agents *agents = &warp->run->agents;
  uint32_t *narrow = writable_times(warp->worker, target) + agents->narrow;
  for (sim_lanes rest = lanes; rest; rest &= ~sim_like_first(warp, rest)) {
    const sim_view *source = &warp->views[sim_first_lane(rest)];
    join_from(warp->worker, target, source, agents->synchronous);
    sim_pass_on_fenced(warp->worker, target, source, SIM_CLUSTER_SCOPE);
    join_times(narrow, source->known->times, agents->synchronous);
  }
  stamp(warp, lanes, narrow);
  warp->time++;
}

sim_lanes sim_lanes_beyond_weak_releases(const sim_warp *warp, const sim_view *view,
                                         const sim_record *earlier, const sim_record *later,
                                         sim_lanes lanes) {
  const sim_agents *agents = &warp->run->agents;
  const uint32_t *times = view->known->times;
  if (earlier->agent >= agents->synchronous) return lanes;
  bool wrote = earlier->flags & SIM_ACCESS_WRITE;
  /* A warp that has gone on to a barrier is done with its waits, and Triton then invalidates. */
  const uint16_t published = wrote ? agents->initialized : agents->arrived;
  if ((earlier->flags & SIM_ACCESS_MBARRIER) && published &&
      earlier->time <= times[published + earlier->agent / SIM_LANES])
    return 0;
  bool copies_over = (later->flags & SIM_ACCESS_WRITE) && (later->flags & SIM_ACCESS_NEEDS_FENCE);
  /* A pair's product reads each block's operands on that block's own multiprocessor. */
  bool is_tcgen05 = agents->issuer && later->agent >= agents->issuer;
  return agents->narrow && (!wrote || copies_over || is_tcgen05)
             ? sim_unknown_lanes(times + agents->narrow + earlier->agent, lanes, earlier->time)
             : lanes;
}

void sim_release_exited(sim_warp *warps, uint32_t count, sim_view *target) {
  for (uint32_t i = 0; i < count; i++) {
    if (!warps[i].live) sim_release(&warps[i], SIM_ALL_LANES, target);
  }
}

void sim_adopt(sim_warp *warp, sim_lanes lanes, const sim_view *source) {
  source->known->references += (uint32_t)__builtin_popcount(lanes);
  sim_clock *old = NULL;
  uint32_t references = 0;
  SIM_EACH_LANE(lane, lanes) {
    if (warp->views[lane].known != old) {
      drop_clock(warp->worker, old, references);
      old = warp->views[lane].known;
      references = 0;
    }
    references++;
    warp->views[lane] = *source;
  }
  drop_clock(warp->worker, old, references);
}

void sim_synchronize_lanes(sim_warp *warp, sim_lanes lanes) {
  sim_view view = {0};
  sim_release(warp, lanes, &view);
  sim_adopt(warp, lanes, &view);
  sim_drop_view(warp->worker, &view);
}

/* Takes from `*rest` a group of lanes with one view, and returns a copy of it to be changed. */
static sim_view borrow_view(sim_warp *warp, sim_lanes *rest, sim_lanes *group) {
  sim_view view = {0};
  *group = sim_like_first(warp, *rest);
  *rest &= ~*group;
  sim_copy_view(warp->worker, &view, &warp->views[sim_first_lane(*group)]);
  return view;
}

static void return_view(sim_warp *warp, sim_lanes group, sim_view *view) {
  sim_adopt(warp, group, view);
  sim_drop_view(warp->worker, view);
}

void sim_acquire(sim_warp *warp, sim_lanes lanes, const sim_view *source) {
  for (sim_lanes group = 0; lanes && source->known;) {
    sim_view view = borrow_view(warp, &lanes, &group);
    join_views(warp->worker, &view, source);
    return_view(warp, group, &view);
  }
}

void sim_acquire_weakly(sim_warp *warp, sim_lanes lanes, const sim_view *source) {
  if (!source->known) return;
  for (sim_lanes rest = lanes, group = 0; rest;) {
    sim_view view = borrow_view(warp, &rest, &group);
    join_from(warp->worker, &view, source, warp->run->agents.synchronous);
    return_view(warp, group, &view);
  }
  sim_see(warp, lanes, source);
}

void sim_lanes_learn(sim_warp *warp, sim_lanes lanes, uint32_t agent, uint32_t time) {
  for (sim_lanes group = 0; lanes;) {
    sim_view view = borrow_view(warp, &lanes, &group);
    if (view.known->times[agent] < time) sim_learn(warp->worker, &view, agent, time);
    return_view(warp, group, &view);
  }
}

void sim_proxy_fence(sim_warp *warp, sim_lanes lanes, unsigned proxies) {
  const sim_agents *agents = &warp->run->agents;
  for (sim_lanes group = 0; lanes;) {
    sim_view view = borrow_view(warp, &lanes, &group);
    uint32_t *times = writable_times(warp->worker, &view);
    for (int proxy = 0; proxy < SIM_PROXIES; proxy++) {
      if (!(proxies >> proxy & 1)) continue;
      uint32_t *mirror = times + agents->proxy[proxy];
      join_times(mirror, times, agents->synchronous);
      if (agents->narrow) join_times(mirror, times + agents->narrow, agents->synchronous);
      stamp(warp, group, mirror);
      view.known->fenced[proxy] = sim_received(&view, SIM_SEEN);
    }
    return_view(warp, group, &view);
  }
  warp->time++;
}
