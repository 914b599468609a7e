#include "harness/devices/cuda/driver/copy.h"

#include "harness/devices/cuda/driver/memory.h"
#include "harness/devices/cuda/driver/stream.h"

static CUresult check_side(const operation *work, const operation_side *side, bool on_device) {
  const operation_extent *extent = &work->extent;
  if (extent->width > side->row_pitch) return DRIVER_BAD_PITCH;
  if (memory_is_pageable(side->address)) {
    if (side->address && !on_device) return CUDA_SUCCESS;
    return memory_check_not_foreign(side->address)
               ?: driver_refuse(CUDA_ERROR_INVALID_VALUE, "%s: 0x%lx is not %s memory", work->name,
                                side->address, on_device ? "device" : "valid");
  }
  /* A program without PIE may have registered host memory that the simulator does not hold. */
  if (!sim_is_device_address(side->address) && !sim_holds(active->sim, side->address, 1))
    return CUDA_SUCCESS;
  const uint64_t span = (extent->depth - 1) * side->slice_pitch +
                        (extent->height - 1) * side->row_pitch + extent->width;
  if (sim_holds(active->sim, side->address, span)) return CUDA_SUCCESS;
  return memory_check_not_foreign(side->address)
             ?: driver_refuse(CUDA_ERROR_INVALID_VALUE, "%s: %s", work->name,
                              sim_message(active->sim));
}

static bool is_empty(operation_extent extent) {
  return !extent.width || !extent.height || !extent.depth;
}

/* When the host waits is as "API synchronization behavior" in NVIDIA's manuals has it. */
CUresult copy_box(operation_side target, operation_side source, operation_extent extent, int how,
                  CUstream stream) {
  if (is_empty(extent)) return CUDA_SUCCESS;
  operation work = {OPERATION_COPY,   driver.call,      .target = target,
                    .source = source, .extent = extent, .synchronous = !(how & COPY_ASYNC)};
  work.blocking = how & COPY_ASYNC ? memory_is_pageable(target.address)
                                   : !sim_is_device_address(target.address) ||
                                         !sim_is_device_address(source.address);
  work.staged = !work.blocking && memory_is_pageable(source.address);
  return check_side(&work, &target, how & COPY_TO_DEVICE) ?: check_side(&work, &source, how & COPY_FROM_DEVICE) ?: stream_submit(stream, &work);
}

CUresult copy_bytes(uint64_t target, uint64_t source, size_t bytes, int how, CUstream stream) {
  return copy_box((operation_side){target, bytes, 0}, (operation_side){source, bytes, 0},
                  (operation_extent){bytes, 1, 1}, how, stream);
}

CUresult copy_to_peer(uint64_t target, CUcontext peer, uint64_t source, size_t bytes,
                      CUstream stream) {
  if (!bytes) return CUDA_SUCCESS;
  const operation work = {OPERATION_COPY,
                          driver.call,
                          .target = {target, bytes, 0},
                          .source = {source, bytes, 0},
                          .extent = {bytes, 1, 1},
                          .peer = peer};
  return driver_require(peer->sim && sim_holds(peer->sim, target, bytes)) ?: check_side(&work, &work.source, true) ?: stream_submit(stream, &work);
}

CUresult copy_fill(operation_side target, uint32_t element, size_t element_bytes,
                   operation_extent extent, int how, CUstream stream) {
  static const uint32_t repeats[] = {[1] = 0x01010101, [2] = 0x00010001, [4] = 1};
  if (is_empty(extent)) return CUDA_SUCCESS;
  const operation work = {OPERATION_FILL,
                          driver.call,
                          .blocking = !(how & COPY_ASYNC) && !sim_is_device_address(target.address),
                          .target = target,
                          .extent = extent,
                          .synchronous = !(how & COPY_ASYNC),
                          .value = element * repeats[element_bytes],
                          .element_bytes = (unsigned)element_bytes};
  return driver_require(extent.width <= target.row_pitch && (target.address | target.row_pitch) % element_bytes == 0)
             ?: check_side(&work, &target, true) ?: stream_submit(stream, &work);
}
