/* The lifetime and name of a borrowed buffer, and the host's uses of it. */
#include "harness/sim/borrowed/runs.h"
#include "harness/sim/checks/global.h"
#include "harness/sim/streams/races.h"
#include "harness/sim/streams/uses.h"

sim_status sim_borrow(sim_context *context, void *memory, uint64_t bytes, const char *name,
                      uint64_t *address) {
  if (!memory && bytes) return sim_refuse(context, SIM_INVALID, "'%s' is at a null pointer", name);
  const sim_allocation *buffer = sim_new_borrowed_allocation(context, memory, bytes, name);
  if (!buffer) return sim_refuse_allocation(context, bytes, name);
  *address = buffer->base;
  return SIM_OK;
}

sim_status sim_give_back(sim_context *context, uint64_t address) {
  sim_allocation *buffer = sim_nearest_allocation(context, address);
  if (!buffer || !buffer->borrowed || buffer->base != address)
    return sim_refuse(context, SIM_INVALID, "0x%lx is not the start of a buffer", address);
  if (buffer->usage) sim_forget_usage(context, buffer->usage);
  sim_release_allocation(context, buffer);
  return SIM_OK;
}

uint64_t sim_buffer_near(const sim_context *context, uint64_t address) {
  const sim_allocation *buffer = sim_nearest_allocation(context, address);
  return buffer ? buffer->base : 0;
}

void sim_alias_buffer(sim_context *context, uint64_t address, const char *alias) {
  sim_allocation *buffer = sim_nearest_allocation(context, address);
  if (!buffer) return;
  buffer->name = alias ?: buffer->own_name;
  sim_usage *usage = buffer->usage;
  if (usage) usage->name = alias ?: usage->own_name;
}

size_t sim_undoable_pages(const sim_context *context, uint64_t *addresses, size_t capacity) {
  size_t count = 0;
  for (const sim_page_copy *copy = context->undo; copy; copy = copy->next) {
    const sim_allocation *buffer = context->allocations[copy->allocation];
    if (buffer && count < capacity) addresses[count] = buffer->base + copy->offset;
    count += buffer != NULL;
  }
  return count;
}

sim_status sim_use_region(sim_context *context, const sim_region *region, bool writes) {
  sim_runs runs;
  sim_status status = sim_start_runs(context, region, SIM_ANY_ORDER, &runs);
  while (!status && sim_next_run(&runs))
    status = sim_use_bytes(context, runs.buffer, runs.offset, runs.bytes, writes);
  return status;
}
