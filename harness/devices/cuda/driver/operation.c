#include "harness/devices/cuda/driver/operation.h"

#include <stdlib.h>
#include <string.h>

#include "harness/devices/cuda/driver/memory.h"
#include "harness/devices/cuda/driver/owner.h"

static bool keep_arguments(operation *work) {
  const sim_function *function = work->launch.function;
  const int count = sim_parameter_count(function);
  size_t bytes = count * sizeof(void *);
  for (int i = 0; i < count; i++) bytes += sim_parameter_bytes(function, i);
  void **arguments = work->owned = malloc(bytes + 1);
  if (!arguments) return false;
  char *next = (char *)(arguments + count);
  for (int i = 0; i < count; next += sim_parameter_bytes(function, i++))
    arguments[i] = memcpy(next, work->launch.arguments[i], sim_parameter_bytes(function, i));
  work->launch.arguments = arguments;
  return true;
}

static bool keep_data(operation *work) {
  work->owned = malloc(work->data_bytes);
  if (work->owned) work->data = memcpy(work->owned, work->data, work->data_bytes);
  return work->owned != NULL;
}

static bool changes_lifetime(const operation *work) {
  return work->kind == OPERATION_ALLOCATE || work->kind == OPERATION_FREE;
}

operation *operation_clone(const operation *work) {
  operation *clone = malloc(sizeof *clone);
  if (!clone) return NULL;
  *clone = *work;
  clone->owned = NULL;
  if (changes_lifetime(work)) memory_hold(work->target.address);
  if (work->kind == OPERATION_KERNEL ? keep_arguments(clone)
                                     : !work->data_bytes || keep_data(clone))
    return clone;
  free(clone);
  return NULL;
}

void operation_free(operation *work) {
  if (!work) return;
  if (changes_lifetime(work)) memory_drop(work->target.address);
  free(work->owned);
  free(work);
}

static bool stage_source(operation *work) {
  const size_t width = work->extent.width;
  char *staged = work->owned = malloc(width * operation_row_count(work));
  if (!staged) return false;
  for (size_t row = 0; row < operation_row_count(work); row++)
    memcpy(staged + row * width, (void *)operation_row_address(work, &work->source, row), width);
  work->source = (operation_side){(uintptr_t)staged, width, width * work->extent.height};
  return true;
}

static bool fills_bytes(const operation *work) {
  return work->kind == OPERATION_FILL && work->value == (work->value & 0xff) * 0x01010101U;
}

/* The simulator does the part of a transfer that is in its memory, since it checks every use. */
static bool is_simulated(uint64_t address, size_t bytes) {
  return sim_is_device_address(address) || sim_holds(active->sim, address, bytes);
}

/* For a fill of wider elements, or a copy to another device's simulator. */
static sim_status transfer_by_host(const operation *work, uint64_t target, uint64_t source) {
  const size_t bytes = work->extent.width;
  uint8_t *row = malloc(bytes);
  if (!row) return SIM_NO_MEMORY;
  sim_status status = work->peer ? sim_download(active->sim, row, source, bytes) : SIM_OK;
  for (size_t i = 0; !work->peer && i < bytes; i++) row[i] = (uint8_t)(work->value >> i % 4 * 8);
  if (!status) status = sim_write((work->peer ?: active)->sim, target, row, bytes);
  free(row);
  return status;
}

static sim_status transfer_row(const operation *work, size_t row) {
  const uint64_t target = operation_row_address(work, &work->target, row);
  const uint64_t source = operation_row_address(work, &work->source, row);
  const size_t bytes = work->extent.width;
  if (work->peer || (work->kind == OPERATION_FILL && !fills_bytes(work)))
    return transfer_by_host(work, target, source);
  const bool to_simulator = is_simulated(target, bytes);
  if (work->kind == OPERATION_FILL) {
    if (to_simulator) return sim_fill(active->sim, NULL, target, (uint8_t)work->value, bytes);
    memset((void *)target, (uint8_t)work->value, bytes);
    return SIM_OK;
  }
  if (is_simulated(source, bytes)) {
    return to_simulator ? sim_copy(active->sim, NULL, target, source, bytes)
                        : sim_download(active->sim, (void *)target, source, bytes);
  }
  if (to_simulator) return sim_write(active->sim, target, (void *)source, bytes);
  memmove((void *)target, (void *)source, bytes);
  return SIM_OK;
}

static sim_status transfer(const operation *work) {
  sim_status status = SIM_OK;
  for (size_t row = 0; !status && !work->skipped && row < operation_row_count(work); row++)
    status = transfer_row(work, row);
  return status;
}

/* At exit, what a callback points to may be gone. */
static void call_back(const operation *work) {
  if (driver.exiting || work->kind != OPERATION_CALL) return;
  CUcontext context = active;
  driver.in_callback = true;
  if (work->callback) work->callback(work->callback_stream, context->sticky, work->data);
  if (work->function && !context->sticky) work->function(work->data);
  driver.in_callback = false;
  active = context; /* a query within the callback changes it */
}

static sim_status perform(const operation *work) {
  switch (work->kind) {
    case OPERATION_COPY:
    case OPERATION_FILL: return transfer(work);
    case OPERATION_ALLOCATE: return sim_begin_lifetime(active->sim, work->target.address);
    case OPERATION_FREE: return memory_end_lifetime(work->target.address);
    case OPERATION_TASK: return work->task(work->data);
    default: call_back(work); return SIM_OK;
  }
}

static sim_status finish(void *data) {
  operation *work = data;
  TAILQ_REMOVE(&active->queued, work, link);
  active->queued_calls -= work->kind == OPERATION_CALL;
  const sim_status status = perform(work) ?: OWNER_ASK(finished, work);
  operation_free(work);
  return status;
}

static CUresult check_queued(sim_status status) {
  if (status != SIM_LAUNCH_LIMIT) return driver_check(status);
  return driver_refuse(DRIVER_BAD_EXTENTS, "%s", sim_message(active->sim));
}

CUresult operation_check(const operation *work) {
  return check_queued(work->kind == OPERATION_KERNEL ? sim_check_launch(active->sim, &work->launch)
                                                     : SIM_OK);
}

CUresult operation_queue(const operation *work, sim_stream *queue) {
  static const sim_call_kind kinds[] = {
      [OPERATION_KERNEL] = SIM_CALL_FOLLOW_UP, [OPERATION_COPY] = SIM_CALL_TRANSFER,
      [OPERATION_FILL] = SIM_CALL_TRANSFER,    [OPERATION_ALLOCATE] = SIM_CALL_ALLOCATION,
      [OPERATION_FREE] = SIM_CALL_TRANSFER,    [OPERATION_CALL] = SIM_CALL_PROGRAM,
      [OPERATION_TASK] = SIM_CALL_LIBRARY};
  operation *clone = operation_clone(work);
  if (!clone || (work->staged && !stage_source(clone))) {
    operation_free(clone);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  const sim_host_call call = {
      work->name, kinds[work->kind], {work->target.address, work->source.address}, finish, clone};
  const bool launches = !work->skipped && work->kind == OPERATION_KERNEL;
  const sim_status status = (launches ? sim_launch(active->sim, queue, &work->launch) : SIM_OK)
                                ?: sim_call(active->sim, queue, &call);
  if (status) {
    operation_free(clone);
    return check_queued(status);
  }
  TAILQ_INSERT_TAIL(&active->queued, clone, link);
  active->queued_calls += work->kind == OPERATION_CALL;
  return CUDA_SUCCESS;
}

void operations_abandon(void) {
  operation_list dropped = TAILQ_HEAD_INITIALIZER(dropped);
  TAILQ_CONCAT(&dropped, &active->queued, link);
  active->queued_calls = 0;
  for (operation *work = TAILQ_FIRST(&dropped), *next = NULL; work; work = next) {
    next = TAILQ_NEXT(work, link);
    call_back(work);
    operation_free(work);
  }
}
