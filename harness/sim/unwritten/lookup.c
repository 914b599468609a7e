/* Loads from a table by an index that is unwritten, but masked, clamped or tested. */
#include <sys/param.h>

#include "harness/sim/machine/report.h"
#include "harness/sim/unwritten/doubt.h"
#include "harness/sim/unwritten/facts.h"
#include "harness/sim/unwritten/samples.h"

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

static unsigned address_bits(const sim_instruction *op) { return sim_window(op->space) ? 32 : 64; }

/* `bounds` are of the address register, and `varying` has the bits in which its values differ. */
static bool fits(const sim_warp *warp, const sim_instruction *op, uint32_t lane, sim_bounds bounds,
                 uint64_t varying) {
  const uint64_t window = sim_window(op->space);
  const unsigned bits = address_bits(op);
  const uint64_t bytes = (uint64_t)op->count * sim_bytes(op->type);
  const uint64_t offset = (uint64_t)op->offsets[0];
  if (((sim_number_value(warp, op->in, bits, lane) + offset) | varying) % bytes) return false;
  const uint64_t start = ((bounds.low + offset) & sim_low_bits(bits)) | window;
  const uint64_t end = start + (bounds.high - bounds.low) + bytes;
  if (bounds.high - bounds.low > UINT32_MAX || end < start) return false;
  return (op->space == SIM_GENERIC || window || sim_is_global(start)) &&
         is_in_one_object(warp, lane, start, end);
}

/* Only those count that would have come this way. */
static bool samples_fit(const sim_warp *warp, const sim_instruction *op, uint32_t lane) {
  /* Math libraries index local arrays within bounds that only their branches show. */
  if (warp->fork && op->space == SIM_LOCAL) return true;
  if (sim_has_outrun_samples(warp, lane)) return false;
  const uint64_t value = sim_number_value(warp, op->in, address_bits(op), lane);
  sim_bounds bounds = {UINT64_MAX, 0};
  uint64_t varying = 0;
  for (int k = 0; k < SIM_SAMPLES; k++) {
    if (!sim_sample_comes_here(warp, lane, k)) continue;
    const uint64_t upper = address_bits(op) > 32 ? sim_sample(warp, op->in[1], lane, k) : 0;
    const uint64_t address = upper << 32 | sim_sample(warp, op->in[0], lane, k);
    bounds = (sim_bounds){MIN(bounds.low, address), MAX(bounds.high, address)};
    varying |= address ^ value;
  }
  return bounds.low > bounds.high || fits(warp, op, lane, bounds, varying);
}

static void report_unproven(sim_warp *warp, uint32_t lane, sim_origin origin) {
  if (sim_hazard_is_known(warp, SIM_UNINITIALIZED)) return;
  sim_text source;
  sim_text_clear(&source);
  sim_describe_origin(&source, warp, origin);
  sim_hazard(warp, lane, SIM_UNINITIALIZED,
             "an unwritten value reaches the address of a load, which is right only if no value "
             "can take it out of bounds%s",
             source.chars);
}

sim_lanes sim_load_by_unwritten_address(sim_warp *warp, const sim_instruction *op,
                                        sim_lanes lanes) {
  if (!sim_is_load(op) || op->strength == SIM_STRONG || op->space == SIM_FRAME) return 0;
  const unsigned bits = address_bits(op);
  sim_lanes loaded = 0;
  SIM_EACH_LANE(lane, lanes) {
    const uint64_t unwritten = sim_number_unwritten(warp, op->in, bits, lane);
    if (!unwritten) continue;
    const sim_origin origin = sim_first_origin(warp, op->in, 2, sim_lane_bit(lane));
    if (!fits(warp, op, lane, sim_number_bounds(warp, op->in, bits, lane), unwritten)) {
      if (origin.stale || !samples_fit(warp, op, lane)) continue;
      report_unproven(warp, lane, origin);
    }
    sim_set_computed_from(warp, op->out, op->out_count, lane, origin);
    loaded |= sim_lane_bit(lane);
  }
  return loaded;
}
