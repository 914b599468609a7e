/* Fills and copies, at the moment when they run. */
#include "harness/sim/streams/races.h"
#include "harness/sim/streams/uses.h"
#include "harness/sim/unwritten/to_host.h"

sim_status sim_fill_now(sim_context *context, uint64_t address, uint8_t value, uint64_t bytes) {
  sim_allocation *target = NULL;
  const sim_status status = sim_use_range(context, address, bytes, &value, true, &target);
  if (!status) sim_fill_range(target, address - target->base, value, bytes);
  return status;
}

sim_status sim_copy_now(sim_context *context, uint64_t target, uint64_t source, uint64_t bytes) {
  sim_allocation *to = NULL;
  sim_allocation *from = NULL;
  sim_status status = sim_use_range(context, source, bytes, NULL, false, &from);
  if (status) return status;
  status = sim_use_range(context, target, bytes, from->data + (source - from->base), false, &to);
  if (status) return status;
  sim_copy_range(to, target - to->base, from, source - from->base, bytes);
  to->member_sizes |= from->member_sizes;
  if (!to->on_host) return SIM_OK;
  return sim_hand_to_host(context, to->data + (target - to->base), from, source - from->base,
                          bytes);
}

sim_status sim_write(sim_context *context, uint64_t address, const void *source, uint64_t bytes) {
  sim_allocation *target = NULL;
  sim_status status = sim_synchronize(context);
  if (status || !bytes || (status = sim_use_range(context, address, bytes, source, false, &target)))
    return status;
  memcpy(target->data + (address - target->base), source, bytes);
  sim_mark_written(target, address - target->base, bytes);
  return SIM_OK;
}

sim_status sim_read(sim_context *context, void *target, uint64_t address, uint64_t bytes) {
  sim_allocation *source = NULL;
  sim_status status = sim_synchronize(context);
  if (status || !bytes || (status = sim_use_range(context, address, bytes, NULL, false, &source)))
    return status;
  memcpy(target, source->data + (address - source->base), bytes);
  return SIM_OK;
}

sim_status sim_download(sim_context *context, void *target, uint64_t address, uint64_t bytes) {
  const sim_status status = sim_read(context, target, address, bytes);
  if (status || !bytes) return status;
  const sim_allocation *source = sim_nearest_allocation(context, address);
  return sim_hand_to_host(context, target, source, address - source->base, bytes);
}
