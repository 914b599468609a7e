#include "harness/devices/cuda/driver/upload.h"

#include <string.h>

#include "harness/devices/cuda/driver/memory.h"

void upload_note(const operation *work) {
  if (work->kind != OPERATION_COPY || !memory_is_pageable(work->source.address) ||
      memory_kind_at(work->target.address) != MEMORY_DEVICE)
    return;
  const uint64_t last_row =
      operation_row_address(work, &work->target, operation_row_count(work) - 1);
  active->upload.address = work->target.address;
  active->upload.bytes = last_row + work->extent.width - work->target.address;
  active->upload.name = work->name;
}

static bool is_uploaded(uint64_t address) {
  return address - active->upload.address < active->upload.bytes;
}

static bool names_upload(const operation *work) {
  if (work->kind == OPERATION_COPY || work->kind == OPERATION_FILL)
    return is_uploaded(work->target.address) || is_uploaded(work->source.address);
  if (work->kind != OPERATION_KERNEL) return false;
  const sim_function *function = work->launch.function;
  for (int i = 0; i < sim_parameter_count(function); i++) {
    for (size_t at = 0; at + sizeof(uint64_t) <= sim_parameter_bytes(function, i);
         at += sizeof(uint64_t)) {
      uint64_t word = 0;
      memcpy(&word, (const char *)work->launch.arguments[i] + at, sizeof word);
      if (is_uploaded(word)) return true;
    }
  }
  return false;
}

CUresult upload_check(CUstream stream, const operation *work) {
  if (!active->upload.bytes || !(stream->flags & CU_STREAM_NON_BLOCKING) ||
      stream == active->lent || !names_upload(work))
    return CUDA_SUCCESS;
  return driver_check(sim_report_hazard(
      active->sim, SIM_RACE, work->kind == OPERATION_KERNEL ? work->launch.function : NULL,
      "on stream #%llu, which is non-blocking, %s is given memory that %s may still be writing: "
      "a copy from pageable memory returns before it ends; wait for the device, or copy on that "
      "stream",
      stream->id - STREAM_LENT_ID, work->kind == OPERATION_KERNEL ? "a launch" : work->name,
      active->upload.name));
}
