/* Who makes an access, and at what addresses. */
#include "harness/sim/machine/memory.h"
#include "harness/sim/machine/report.h"

void sim_require_alignment(sim_warp *warp, uint32_t lane, uint64_t address, uint32_t alignment) {
  if (!(address & (alignment - 1))) return;
  sim_text *report = sim_begin_report(warp, lane);
  sim_text_add(report, "the address is no multiple of %u: ", alignment);
  sim_describe_address(report, warp, address);
  sim_unwind(warp->worker, SIM_MISALIGNED);
}

uint64_t sim_generic_address(sim_warp *warp, uint32_t lane, sim_space space, uint64_t address) {
  if (space == SIM_GENERIC) return address;
  if (space != SIM_GLOBAL && space != SIM_CONST)
    return sim_window(space == SIM_FRAME ? SIM_LOCAL : space) | (uint32_t)address;
  if (!sim_is_global(address))
    sim_fault(warp, lane, SIM_OUT_OF_BOUNDS,
              "out-of-bounds access: address 0x%lx, in no allocation", address);
  return address;
}

uint64_t sim_operand_address(sim_warp *warp, uint32_t lane, sim_space space, const sim_slot *slots,
                             int index) {
  return sim_generic_address(
      warp, lane, space, sim_wide_input(warp, slots, lane) + (uint64_t)warp->op->offsets[index]);
}

sim_access sim_thread_access(const sim_warp *warp, uint32_t lane, uint16_t flags) {
  if (warp->run->context->config.suppression_count && sim_races_are_suppressed(warp))
    flags |= SIM_ACCESS_SUPPRESSED;
  return (sim_access){
      {.cluster = (uint32_t)warp->cluster->index,
       .time = warp->time,
       .pc = warp->op->space < SIM_LOCAL ? sim_current_site(warp) : sim_current_pc(warp),
       .lanes = sim_lane_bit(lane),
       .agent = warp->first_thread,
       .thread = warp->first_thread,
       .flags = flags},
      lane,
      sim_lane_bit(lane)};
}

sim_access sim_agent_access(const sim_warp *warp, uint32_t lane, uint32_t agent, uint32_t time,
                            uint16_t flags) {
  sim_access access = sim_thread_access(warp, lane, flags);
  access.record.lanes = 1;
  access.record.agent = agent;
  access.record.thread += lane;
  access.record.time = time;
  return access;
}

void sim_begin_request(sim_warp *warp, sim_request *request, sim_lanes lanes, uint32_t bytes,
                       uint16_t flags) {
  request->lanes = lanes;
  request->bytes = bytes;
  request->collective = false;
  request->access = sim_thread_access(warp, 0, flags);
  warp->worker->extra_work +=
      (uint64_t)__builtin_popcount(lanes) * (flags & SIM_ACCESS_WRITE ? 2 : 1) * SIM_PIECE_WORK;
}

void sim_make_collective(sim_warp *warp, sim_request *request) {
  sim_converge(warp, warp->live);
  request->collective = true;
  request->access =
      sim_agent_access(warp, 0, warp->collective_agent, warp->time, request->access.record.flags);
  request->access.own = 0;
}

SIM_VECTORIZED void sim_address_request(sim_warp *warp, sim_request *request, sim_space space,
                                        const sim_slot *slots, int index) {
  const uint32_t *low = warp->slots[slots[0]];
  const uint32_t *high = warp->slots[slots[1]];
  uint64_t *restrict addresses = request->addresses;
  uint64_t window = sim_window(space == SIM_FRAME ? SIM_LOCAL : space);
  uint64_t kept = window ? UINT32_MAX : UINT64_MAX;
  uint64_t offset = (uint64_t)warp->op->offsets[index];
  sim_lanes shared = 0;
  sim_lanes global = 0;
  sim_lanes misaligned = 0;
  for (int lane = 0; lane < SIM_LANES; lane++) {
    uint64_t address = addresses[lane] =
        (((low[lane] | (uint64_t)high[lane] << 32) + offset) & kept) | window;
    uint32_t upper = (uint32_t)(address >> 32);
    shared |= -(uint32_t)(upper == SIM_SHARED) & sim_lane_bits[lane];
    global |= -(uint32_t)(upper >> (SIM_ALLOCATION_SHIFT - 32) != 0) & sim_lane_bits[lane];
    misaligned |=
        -(uint32_t)(((uint32_t)address & (request->bytes - 1)) != 0) & sim_lane_bits[lane];
  }
  request->shared = shared & request->lanes;
  request->global = global & request->lanes;
  SIM_EACH_LANE(lane,
                request->lanes & (misaligned | (!window && space != SIM_GENERIC ? ~global : 0))) {
    sim_require_alignment(warp, lane, sim_generic_address(warp, lane, space, addresses[lane]),
                          request->bytes);
  }
}
