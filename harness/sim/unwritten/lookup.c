/* Loads from a table by an index that is unwritten, but masked or clamped. */
#include "harness/sim/unwritten/facts.h"
#include "harness/sim/unwritten/unwritten.h"

static bool lies_within(uint64_t start, uint64_t end, uint64_t base, uint64_t bytes) {
  return start >= base && end <= base + bytes;
}

static bool is_in_one_shared_variable(const sim_run *run, uint64_t start, uint64_t end) {
  for (uint32_t i = 0; i < run->function->shared_count; i++) {
    const sim_shared_variable *variable = &run->function->shared[i];
    if (lies_within(start, end, variable->address, variable->bytes)) return true;
  }
  return lies_within(start, end, run->dynamic_shared_base, run->call->dynamic_shared_bytes);
}

/* The addresses are generic. */
static bool is_in_one_object(const sim_warp *warp, uint32_t lane, uint64_t start, uint64_t end) {
  if (sim_is_global(start)) {
    const sim_allocation *allocation = sim_nearest_allocation(warp->run->context, start);
    return allocation && !allocation->is_heap &&
           lies_within(start, end, allocation->base, allocation->bytes);
  }
  const uint64_t shared = sim_window(SIM_SHARED);
  if (sim_is_shared(start))
    return is_in_one_shared_variable(warp->run, start - shared, end - shared);
  const uint64_t frames =
      warp->slots[SIM_SLOT_FRAME][lane] + sim_current_routine(warp, lane)->local_bytes;
  return lies_within(start, end, sim_window(SIM_PARAM), warp->run->function->parameter_bytes) ||
         (!warp->stack_blocks[lane] && lies_within(start, end, sim_window(SIM_LOCAL), frames));
}

static bool stays_within_bounds(const sim_warp *warp, const sim_instruction *op, uint32_t lane) {
  const uint64_t window = sim_window(op->space);
  const unsigned bits = window ? 32 : 64;
  const uint64_t bytes = (uint64_t)op->count * sim_bytes(op->type);
  const uint64_t offset = (uint64_t)op->offsets[0];
  const uint64_t unwritten = sim_number_unwritten(warp, op->in, bits, lane);
  if (!unwritten || ((sim_number_value(warp, op->in, bits, lane) + offset) | unwritten) % bytes)
    return false;
  const sim_bounds bounds = sim_number_bounds(warp, op->in, bits, lane);
  const uint64_t start = ((bounds.low + offset) & sim_low_bits(bits)) | window;
  const uint64_t end = start + (bounds.high - bounds.low) + bytes;
  if (bounds.high - bounds.low > UINT32_MAX || end < start) return false;
  return (op->space == SIM_GENERIC || window || sim_is_global(start)) &&
         is_in_one_object(warp, lane, start, end);
}

sim_lanes sim_load_within_bounds(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  if (!sim_is_load(op) || op->strength != SIM_WEAK || op->space == SIM_FRAME) return 0;
  sim_lanes loaded = 0;
  SIM_EACH_LANE(lane, lanes) {
    if (!stays_within_bounds(warp, op, lane)) continue;
    sim_origin origin = sim_first_origin(warp, op->in, 2, sim_lane_bit(lane));
    sim_set_computed_from(warp, op->out, op->out_count, lane, origin);
    loaded |= sim_lane_bit(lane);
  }
  return loaded;
}
