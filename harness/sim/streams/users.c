/* Predicts which streams will use each allocation, from the addresses that queued tasks hold, so
 * that memory which only one stream uses needs no record of its bytes. A wrong prediction cannot
 * hide a race: the allocation as a whole is still recorded, and a conflict with that is unchecked.
 */
#include "harness/sim/streams/uses.h"

#define SEVERAL_USERS UINT64_MAX

/* A set of users is 0, one stream's number plus 1, or SEVERAL_USERS. */
static void add_user(uint64_t *users, uint64_t stream) {
  *users = !*users || *users == stream + 1 ? stream + 1 : SEVERAL_USERS;
}

static bool add_address(sim_context *context, uint64_t address, uint64_t stream) {
  sim_allocation *allocation = sim_nearest_allocation(context, address);
  sim_usage *usage = allocation ? sim_usage_of(context, allocation) : NULL;
  if (usage) add_user(&usage->users, stream);
  return usage || !allocation;
}

static bool add_task(sim_context *context, const sim_task *task) {
  const uint64_t stream = task->moment.at.stream;
  const sim_function *function = task->kernel.function;
  /* A bulk copy may get its address from a tensor map in memory. */
  if (function ? function->loads_addresses || function->uses_bulk
               : sim_task_is_call(task, SIM_CALL_LIBRARY))
    add_user(&context->users_of_any_memory, stream);
  for (uint32_t at = 0; function && at + sizeof(uint64_t) <= function->parameter_bytes;
       at += sizeof(uint32_t)) {
    uint64_t word = 0;
    memcpy(&word, task->kernel.parameters + at, sizeof word);
    if (!add_address(context, word, stream)) return false;
  }
  return add_address(context, task->host.addresses[0], stream) &&
         add_address(context, task->host.addresses[1], stream);
}

bool sim_predict_users(sim_context *context) {
  if (context->predicted_serial == context->last_serial) return true;
  for (const sim_stream *stream = context->streams; stream; stream = stream->next) {
    for (const sim_task *task = stream->first; task; task = task->next) {
      if (task->moment.at.serial > context->predicted_serial && !add_task(context, task))
        return false;
    }
  }
  context->predicted_serial = context->last_serial;
  return true;
}

bool sim_has_other_users(const sim_context *context, const sim_allocation *allocation) {
  const uint64_t own = context->work->at.stream + 1;
  const uint64_t named = allocation->usage->users;
  const uint64_t any = context->users_of_any_memory;
  /* Kernels reach a module's variables by name, and the heap by malloc. */
  return allocation->owner || allocation->is_heap || (named && named != own) || (any && any != own);
}
