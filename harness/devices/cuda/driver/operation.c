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

operation *operation_clone(const operation *work) {
  operation *clone = malloc(sizeof *clone);
  if (!clone) return NULL;
  *clone = *work;
  clone->owned = NULL;
  if (work->kind == OPERATION_KERNEL ? keep_arguments(clone)
                                     : !work->data_bytes || keep_data(clone))
    return clone;
  free(clone);
  return NULL;
}

void operation_free(operation *work) {
  if (work) free(work->owned);
  free(work);
}

static size_t row_count(const operation *work) { return work->extent.height * work->extent.depth; }

static uint64_t row_address(const operation *work, const operation_side *side, size_t row) {
  return side->address + row / work->extent.height * side->slice_pitch +
         row % work->extent.height * side->row_pitch;
}

static bool stage_source(operation *work) {
  const size_t width = work->extent.width;
  char *staged = work->owned = malloc(width * row_count(work));
  if (!staged) return false;
  for (size_t row = 0; row < row_count(work); row++)
    memcpy(staged + row * width, (void *)row_address(work, &work->source, row), width);
  work->source = (operation_side){(uintptr_t)staged, width, width * work->extent.height};
  return true;
}

static bool fills_bytes(const operation *work) {
  return work->kind == OPERATION_FILL && work->value == (work->value & 0xff) * 0x01010101U;
}

/* The simulator does these itself, since it tracks which bytes have been written. */
static bool stays_on_device(const operation *work) {
  return sim_is_device_address(work->target.address) && !work->peer &&
         (fills_bytes(work) || sim_is_device_address(work->source.address));
}

/* For a fill of wider elements, or a copy to another device's simulator. */
static sim_status transfer_by_host(const operation *work, uint64_t target, uint64_t source) {
  const size_t bytes = work->extent.width;
  uint8_t *row = malloc(bytes);
  if (!row) return SIM_NO_MEMORY;
  sim_status status = work->peer ? sim_read(active->sim, row, source, bytes) : SIM_OK;
  for (size_t i = 0; !work->peer && i < bytes; i++) row[i] = (uint8_t)(work->value >> i % 4 * 8);
  if (!status) status = sim_write((work->peer ?: active)->sim, target, row, bytes);
  free(row);
  return status;
}

static sim_status transfer_row(const operation *work, size_t row, sim_stream *queue) {
  const uint64_t target = row_address(work, &work->target, row);
  const uint64_t source = row_address(work, &work->source, row);
  const size_t bytes = work->extent.width;
  if (stays_on_device(work)) {
    return work->kind == OPERATION_FILL
               ? sim_fill(active->sim, queue, target, (uint8_t)work->value, bytes)
               : sim_copy(active->sim, queue, target, source, bytes);
  }
  if (work->peer || (work->kind == OPERATION_FILL && !fills_bytes(work)))
    return transfer_by_host(work, target, source);
  if (sim_is_device_address(target)) return sim_write(active->sim, target, (void *)source, bytes);
  if (sim_is_device_address(source)) return sim_read(active->sim, (void *)target, source, bytes);
  if (work->kind == OPERATION_FILL) {
    memset((void *)target, (uint8_t)work->value, bytes);
  } else {
    memmove((void *)target, (void *)source, bytes);
  }
  return SIM_OK;
}

static sim_status transfer(const operation *work, sim_stream *queue) {
  sim_status status = SIM_OK;
  for (size_t row = 0; !status && row < row_count(work); row++)
    status = transfer_row(work, row, queue);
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

static sim_status finish(void *data) {
  operation *work = data;
  TAILQ_REMOVE(&active->queued, work, link);
  sim_status status = work->skipped || stays_on_device(work) ? SIM_OK : transfer(work, NULL);
  if (work->kind == OPERATION_FREE) memory_release(work->target.address);
  if (work->kind == OPERATION_TASK) status = work->task(work->data);
  call_back(work);
  if (!status) status = OWNER_ASK(finished, work);
  operation_free(work);
  return status;
}

CUresult operation_queue(const operation *work, sim_stream *queue) {
  operation *clone = operation_clone(work);
  if (!clone || (work->staged && !stage_source(clone))) {
    operation_free(clone);
    return CUDA_ERROR_OUT_OF_MEMORY;
  }
  sim_status status = SIM_OK;
  if (!work->skipped && work->kind == OPERATION_KERNEL)
    status = sim_launch(active->sim, queue, &work->launch);
  if (!work->skipped && stays_on_device(work)) status = transfer(work, queue);
  if (!status) status = sim_call(active->sim, queue, finish, clone);
  if (!status) {
    TAILQ_INSERT_TAIL(&active->queued, clone, link);
    return CUDA_SUCCESS;
  }
  operation_free(clone);
  if (status != SIM_LAUNCH_LIMIT) return driver_check(status);
  return driver_refuse(DRIVER_BAD_EXTENTS, "%s", sim_message(active->sim));
}

void operations_abandon(void) {
  operation_list dropped = TAILQ_HEAD_INITIALIZER(dropped);
  TAILQ_CONCAT(&dropped, &active->queued, link);
  for (operation *work = TAILQ_FIRST(&dropped), *next = NULL; work; work = next) {
    next = TAILQ_NEXT(work, link);
    call_back(work);
    operation_free(work);
  }
}
