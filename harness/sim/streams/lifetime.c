/* Memory that tasks allocate and free, in the order of their streams. */
#include "harness/sim/streams/races.h"
#include "harness/sim/streams/uses.h"

static sim_status find_start(sim_context *context, uint64_t address, sim_allocation **allocation) {
  *allocation = sim_nearest_allocation(context, address);
  if (*allocation && (*allocation)->base == address) return SIM_OK;
  return sim_refuse(context, SIM_OUT_OF_BOUNDS, "0x%lx is not the start of an allocation", address);
}

static sim_status note_change(sim_context *context, sim_allocation *allocation, bool frees) {
  if (!context->work || !context->work->records) return SIM_OK;
  sim_usage *usage = sim_usage_of(context, allocation);
  if (!usage) return sim_refuse(context, SIM_NO_MEMORY, "out of host memory");
  sim_work **latest = frees ? &usage->freer : &usage->allocator;
  sim_drop_work(*latest);
  *latest = sim_keep_work(context->work);
  return SIM_OK;
}

sim_status sim_begin_lifetime(sim_context *context, uint64_t address) {
  sim_allocation *allocation = NULL;
  const sim_status status = find_start(context, address, &allocation);
  if (status) return status;
  allocation->bytes += allocation->dormant_bytes;
  allocation->dormant_bytes = 0;
  return note_change(context, allocation, false);
}

sim_status sim_end_lifetime(sim_context *context, uint64_t address) {
  sim_allocation *allocation = NULL;
  sim_status status = find_start(context, address, &allocation);
  if (!status) status = sim_check_free(context, allocation);
  if (!status) status = note_change(context, allocation, true);
  if (status) return status;
  sim_discard_contents(allocation);
  allocation->dormant_bytes += allocation->bytes;
  allocation->bytes = 0;
  return SIM_OK;
}
