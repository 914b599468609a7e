#include "harness/sim/unwritten/members.h"

enum {
  WIDEST_SCALAR = 8,
  CELLS_NEAR = 2,
  LOCAL_CELLS = 64, /* a larger stack wraps round */
};

/* For each cell of memory. */
struct sim_cell_members {
  uint32_t generation; /* of the cluster; an older entry means nothing */
  uint8_t sizes;
};

/* NULL if nothing is kept for the address, as for another block's shared memory. */
static sim_cell_members *find(const sim_warp *warp, uint32_t lane, uint64_t address) {
  const size_t cell = (uint32_t)address / SIM_CELL_BYTES;
  if (address >> SIM_WINDOW_SHIFT == SIM_LOCAL && warp->local_members)
    return &warp->local_members[cell % LOCAL_CELLS * SIM_LANES + lane];
  if (sim_is_shared(address) && warp->block->members && cell < warp->run->shared_cells)
    return &warp->block->members[cell];
  return NULL;
}

static void make_room(sim_warp *warp, sim_cell_members **table, size_t count) {
  if (!*table) *table = sim_worker_allocate_zeroed(warp->worker, count * sizeof **table);
}

void sim_record_members(sim_warp *warp, const sim_request *request, uint32_t size) {
  if (size > WIDEST_SCALAR) return;
  if (request->global) {
    const uint64_t address = request->addresses[sim_first_lane(request->global)];
    sim_allocation *target = sim_nearest_allocation(warp->run->context, address);
    if (!(target->member_sizes & size)) target->member_sizes |= size;
  }
  const sim_lanes on_chip = request->lanes & ~request->global;
  if (request->shared) make_room(warp, &warp->block->members, warp->run->shared_cells);
  if (on_chip & ~request->shared) make_room(warp, &warp->local_members, LOCAL_CELLS * SIM_LANES);
  const uint32_t generation = warp->cluster->generation;
  SIM_EACH_LANE(lane, on_chip) {
    sim_cell_members *entry = find(warp, lane, request->addresses[lane]);
    if (entry)
      *entry = (sim_cell_members){generation,
                                  size | (entry->generation == generation ? entry->sizes : 0)};
  }
}

uint8_t sim_members_near(const sim_warp *warp, uint32_t lane, uint64_t address) {
  if (sim_is_global(address))
    return sim_nearest_allocation(warp->run->context, address)->member_sizes;
  uint8_t sizes = 0;
  for (int64_t step = -CELLS_NEAR; step <= CELLS_NEAR; step++) {
    const sim_cell_members *entry = find(warp, lane, address + (uint64_t)(step * SIM_CELL_BYTES));
    if (entry && entry->generation == warp->cluster->generation) sizes |= entry->sizes;
  }
  return sizes;
}

void sim_forget_local_members(sim_warp *warp, sim_lanes lanes, uint32_t from, uint32_t end) {
  for (uint64_t at = sim_align_up(from, SIM_CELL_BYTES); warp->local_members && at < end;
       at += SIM_CELL_BYTES) {
    SIM_EACH_LANE(lane, lanes) find(warp, lane, sim_window(SIM_LOCAL) | at)->sizes = 0;
  }
}
