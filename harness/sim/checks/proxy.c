#include "harness/sim/checks/proxy.h"

#include "harness/sim/checks/snapshots.h"
#include "harness/sim/machine/memory.h"
#include "harness/sim/machine/report.h"

typedef struct sim_acquired_map {
  struct sim_acquired_map *earlier;
  uint64_t address;
  uint32_t time, first_thread;
  sim_lanes lanes;
  sim_view view; /* what they knew; empty in a kernel that releases no map */
} acquired_map;

/* The lanes of `earlier` that no fence for `proxy` is known to follow. */
static sim_lanes unfenced_lanes(sim_warp *warp, const sim_view *view, sim_proxy proxy,
                                const sim_record *earlier) {
  uint16_t mirror = warp->run->agents.proxy[proxy];
  sim_lanes lanes = earlier->lanes;
  if (!mirror) return lanes;
  if (earlier->cluster == (uint32_t)warp->cluster->index)
    lanes = sim_unknown_lanes(view->known->times + mirror + earlier->agent, lanes, earlier->time);
  /* Where a flag orders the two, the fence may be on its reader's side or on its writer's. */
  if (lanes && view->known->fenced[proxy])
    lanes =
        sim_search_snapshots(warp->worker, view->known->fenced[proxy], SIM_SEEN, earlier, lanes);
  if (!lanes || !view->signals) return lanes;
  sim_record mirrored = *earlier;
  mirrored.agent += mirror;
  return sim_search_snapshots(warp->worker, sim_received(view, SIM_SEEN), SIM_SEEN, &mirrored,
                              lanes);
}

void sim_acquire_tensor_map(sim_warp *warp, uint32_t lane, uint64_t address) {
  const sim_view *view = &warp->views[lane];
  acquired_map *map = warp->block->acquired_maps;
  bool joins_latest = map && map->address == address && map->first_thread == warp->first_thread &&
                      map->time == warp->time &&
                      sim_same_view(view, &warp->views[sim_first_lane(map->lanes)]);
  if (!joins_latest) {
    map = sim_order_allocate(warp->worker, sizeof *map);
    *map = (acquired_map){.earlier = warp->block->acquired_maps,
                          .address = address,
                          .time = warp->time,
                          .first_thread = warp->first_thread};
    if (warp->run->agents.proxy[SIM_PROXY_TENSOR_MAP])
      sim_copy_view(warp->worker, &map->view, view);
    warp->block->acquired_maps = map;
  }
  map->lanes |= sim_lane_bit(lane);
}

/* Whether the lane comes after an acquisition of the map at `address`, and that after a release of
 * `write`, which may be NULL. */
static bool has_acquired(sim_warp *warp, uint32_t lane, uint64_t address, const sim_record *write) {
  const uint32_t *times = warp->views[lane].known->times;
  for (const acquired_map *map = warp->block->acquired_maps; map; map = map->earlier) {
    if (address - map->address >= SIM_TENSOR_MAP_BYTES) continue;
    bool own = map->first_thread == warp->first_thread && map->lanes >> lane & 1;
    if (!own && sim_unknown_lanes(times + map->first_thread, map->lanes, map->time) == map->lanes)
      continue;
    if (!write || !unfenced_lanes(warp, &map->view, SIM_PROXY_TENSOR_MAP, write)) return true;
  }
  return false;
}

void sim_check_tensor_map_acquired(sim_warp *warp, uint32_t lane, uint64_t address) {
  if (sim_hazard_is_known(warp, SIM_RACE) || has_acquired(warp, lane, address, NULL)) return;
  sim_text place;
  sim_text_clear(&place);
  sim_describe_address(&place, warp, address);
  sim_hazard(warp, lane, SIM_RACE,
             "no fence.proxy.tensormap in this block has acquired the tensor map in %s",
             place.chars);
}

static const char *missing_fence(const sim_access *access, uint64_t address) {
  if (!(access->record.flags & SIM_ACCESS_ASYNC))
    return "no fence.proxy.tensormap releases the map, for another to acquire it in this block";
  return sim_is_shared(address) ? "no fence.proxy.async for shared memory lies between them"
                                : "no fence.proxy.async for global memory lies between them";
}

/* Cards forgive a copy over what was only read, or over shared memory whose value it ignores. */
static bool is_only_hazard(const sim_access *access, const sim_record *earlier, uint64_t address) {
  unsigned flags = access->record.flags;
  return !(earlier->flags & SIM_ACCESS_WRITE) ||
         (sim_is_shared(address) && (flags & SIM_ACCESS_WRITE) && !(flags & SIM_ACCESS_STRONG));
}

static void report(sim_warp *warp, const sim_access *access, const sim_record *earlier,
                   sim_lanes lanes, uint64_t address, uint16_t bytes) {
  bool only_hazard = is_only_hazard(access, earlier, address);
  if (only_hazard && sim_hazard_is_known(warp, SIM_RACE)) return;
  const sim_instruction *other = &warp->run->function->code[earlier->pc];
  uint32_t lane = sim_first_lane(lanes);
  uint32_t offset = earlier->lane_bytes
                        ? (lane - sim_first_lane(earlier->lanes)) * earlier->lane_bytes
                        : (uint32_t)__builtin_ctz(earlier->bytes & bytes);
  sim_text text;
  sim_text_clear(&text);
  sim_text_add(&text, "its %s%s of ",
               access->record.flags & SIM_ACCESS_ASYNC ? "asynchronous " : "",
               access->record.flags & SIM_ACCESS_WRITE ? "write" : "read");
  sim_describe_address(&text, warp, address - address % SIM_CELL_BYTES + offset);
  sim_text_add(&text, " races with the %s by ",
               earlier->flags & SIM_ACCESS_WRITE ? "write" : "read");
  sim_describe_thread(&text, warp->run, earlier->cluster, earlier->thread + lane);
  sim_text_add(&text, ", ");
  sim_describe_instruction(&text, warp->run->function, other);
  sim_text_add(&text, ": %s", missing_fence(access, address));
  if (only_hazard) {
    sim_hazard(warp, access->lane, SIM_RACE, "%s", text.chars);
  } else {
    sim_suppressible_fault(warp, access->lane, SIM_RACE, other, "%s", text.chars);
  }
}

/* Atomics and bulk reductions may meet in any order. */
static bool needs_fence(const sim_record *earlier, const sim_access *access, uint16_t bytes) {
  return (earlier->bytes & bytes) && ((earlier->flags | access->record.flags) & SIM_ACCESS_WRITE) &&
         !(earlier->flags & (SIM_ACCESS_ASYNC | SIM_ACCESS_MBARRIER)) &&
         !(earlier->flags & access->record.flags & SIM_ACCESS_STRONG);
}

static void check_list(sim_warp *warp, const sim_history *history, uint32_t index,
                       const sim_access *access, uint64_t address, uint16_t bytes) {
  const sim_view *view = &warp->views[access->lane];
  sim_proxy proxy = sim_is_shared(address) ? SIM_PROXY_SHARED : SIM_PROXY_GLOBAL;
  for (; index; index = history->records[index].next) {
    const sim_record *earlier = &history->records[index];
    if (!needs_fence(earlier, access, bytes)) continue;
    sim_lanes lanes = 0;
    if (access->record.flags & SIM_ACCESS_ASYNC) {
      lanes = unfenced_lanes(warp, view, proxy, earlier);
    } else if (!has_acquired(warp, access->lane, address, earlier)) {
      lanes = earlier->lanes;
    }
    /* Where not even a barrier lies between them, the history has the better report. */
    if (lanes && (!(access->record.flags & SIM_ACCESS_WRITE) ||
                  sim_comes_before(warp, earlier, access, bytes)))
      report(warp, access, earlier, lanes, address, bytes);
  }
}

void sim_check_proxy(sim_warp *warp, const sim_history *history, const sim_cell *cell,
                     const sim_access *access, uint64_t address, uint16_t bytes) {
  check_list(warp, history, cell->writes, access, address, bytes);
  check_list(warp, history, cell->atomics, access, address, bytes);
  if (access->record.flags & SIM_ACCESS_WRITE)
    check_list(warp, history, cell->reads, access, address, bytes);
}
