/* Copies and fills, in one, two and three dimensions, and to and from symbols. */
#include "harness/devices/cuda/driver/copy.h"

#include "harness/devices/cuda/runtime/runtime.h"

#define BAD_DIRECTION ((CUresult)cudaErrorInvalidMemcpyDirection)

static operation_side flat(const void *pointer, size_t pitch) {
  return (operation_side){(uintptr_t)pointer, pitch, 0};
}

static operation_side pitched(struct cudaPitchedPtr pointer, struct cudaPos at) {
  const uint64_t slice = pointer.pitch * pointer.ysize;
  return (operation_side){(uintptr_t)pointer.ptr + at.z * slice + at.y * pointer.pitch + at.x,
                          pointer.pitch, slice};
}

static operation_extent extent_of(struct cudaExtent extent) {
  return (operation_extent){extent.width, extent.height, extent.depth};
}

static CUresult submit(operation_side target, operation_side source, operation_extent extent,
                       enum cudaMemcpyKind kind, int how, CUstream stream) {
  static const int ends[cudaMemcpyDefault + 1] = {[cudaMemcpyHostToDevice] = COPY_TO_DEVICE,
                                                  [cudaMemcpyDeviceToHost] = COPY_FROM_DEVICE,
                                                  [cudaMemcpyDeviceToDevice] = COPY_ON_DEVICE};
  return kind > cudaMemcpyDefault ? BAD_DIRECTION
                                  : copy_box(target, source, extent, how | ends[kind], stream);
}

static CUresult copy(void *target, const void *source, size_t bytes, enum cudaMemcpyKind kind,
                     int how, CUstream stream) {
  return submit(flat(target, bytes), flat(source, bytes), (operation_extent){bytes, 1, 1}, kind,
                how, stream);
}

static CUresult copy_3d(const struct cudaMemcpy3DParms *box, int how, CUstream stream) {
  if (!box || box->srcArray || box->dstArray) return CUDA_ERROR_INVALID_VALUE;
  return submit(pitched(box->dstPtr, box->dstPos), pitched(box->srcPtr, box->srcPos),
                extent_of(box->extent), box->kind, how, stream);
}

CUresult runtime_locate_in_symbol(const void *symbol, size_t offset, size_t bytes,
                                  enum cudaMemcpyKind kind, enum cudaMemcpyKind outward,
                                  void **pointer) {
  CUdeviceptr address = 0;
  size_t size = 0;
  const CUresult error = runtime_find_variable(symbol, &address, &size);
  if (error) return error;
  if (offset > size || bytes > size - offset) {
    return driver_refuse(CUDA_ERROR_INVALID_VALUE,
                         "%zu bytes at offset %zu do not fit a symbol of %zu", bytes, offset, size);
  }
  *pointer = (void *)(address + offset);
  return kind == outward || kind == cudaMemcpyDeviceToDevice || kind == cudaMemcpyDefault
             ? CUDA_SUCCESS
             : BAD_DIRECTION;
}

static CUresult to_symbol(const void *symbol, const void *source, size_t bytes, size_t offset,
                          enum cudaMemcpyKind kind, int how, CUstream stream) {
  void *target = NULL;
  return runtime_locate_in_symbol(symbol, offset, bytes, kind, cudaMemcpyHostToDevice, &target)
             ?: copy(target, source, bytes, kind, how, stream);
}

static CUresult from_symbol(void *target, const void *symbol, size_t bytes, size_t offset,
                            enum cudaMemcpyKind kind, int how, CUstream stream) {
  void *source = NULL;
  return runtime_locate_in_symbol(symbol, offset, bytes, kind, cudaMemcpyDeviceToHost, &source)
             ?: copy(target, source, bytes, kind, how, stream);
}

cudaError_t cudaMemcpy(void *target, const void *source, size_t bytes, enum cudaMemcpyKind kind) {
  return RUNTIME_CALL(copy(target, source, bytes, kind, 0, NULL));
}

cudaError_t cudaMemcpyAsync(void *target, const void *source, size_t bytes,
                            enum cudaMemcpyKind kind, cudaStream_t stream) {
  return RUNTIME_CALL(copy(target, source, bytes, kind, COPY_ASYNC, stream));
}

cudaError_t cudaMemcpyPeer(void *target, int to, const void *source, int from, size_t bytes) {
  return RUNTIME_CALL(context_check_device(to) ?: context_check_device(from) ?: copy(target, source, bytes, cudaMemcpyDeviceToDevice, COPY_ASYNC, NULL));
}

cudaError_t cudaMemcpyPeerAsync(void *target, int to, const void *source, int from, size_t bytes,
                                cudaStream_t stream) {
  return RUNTIME_CALL(context_check_device(to) ?: context_check_device(from) ?: copy(target, source, bytes, cudaMemcpyDeviceToDevice, COPY_ASYNC, stream));
}

cudaError_t cudaMemcpy2D(void *target, size_t target_pitch, const void *source, size_t source_pitch,
                         size_t width, size_t height, enum cudaMemcpyKind kind) {
  return RUNTIME_CALL(submit(flat(target, target_pitch), flat(source, source_pitch),
                             (operation_extent){width, height, 1}, kind, 0, NULL));
}

cudaError_t cudaMemcpy2DAsync(void *target, size_t target_pitch, const void *source,
                              size_t source_pitch, size_t width, size_t height,
                              enum cudaMemcpyKind kind, cudaStream_t stream) {
  return RUNTIME_CALL(submit(flat(target, target_pitch), flat(source, source_pitch),
                             (operation_extent){width, height, 1}, kind, COPY_ASYNC, stream));
}

cudaError_t cudaMemcpy3D(const struct cudaMemcpy3DParms *box) {
  return RUNTIME_CALL(copy_3d(box, 0, NULL));
}

cudaError_t cudaMemcpy3DAsync(const struct cudaMemcpy3DParms *box, cudaStream_t stream) {
  return RUNTIME_CALL(copy_3d(box, COPY_ASYNC, stream));
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *source, size_t bytes, size_t offset,
                               enum cudaMemcpyKind kind) {
  return RUNTIME_CALL(to_symbol(symbol, source, bytes, offset, kind, 0, NULL));
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *source, size_t bytes,
                                    size_t offset, enum cudaMemcpyKind kind, cudaStream_t stream) {
  return RUNTIME_CALL(to_symbol(symbol, source, bytes, offset, kind, COPY_ASYNC, stream));
}

cudaError_t cudaMemcpyFromSymbol(void *target, const void *symbol, size_t bytes, size_t offset,
                                 enum cudaMemcpyKind kind) {
  return RUNTIME_CALL(from_symbol(target, symbol, bytes, offset, kind, 0, NULL));
}

cudaError_t cudaMemcpyFromSymbolAsync(void *target, const void *symbol, size_t bytes, size_t offset,
                                      enum cudaMemcpyKind kind, cudaStream_t stream) {
  return RUNTIME_CALL(from_symbol(target, symbol, bytes, offset, kind, COPY_ASYNC, stream));
}

cudaError_t cudaMemset(void *target, int value, size_t bytes) {
  return RUNTIME_CALL(
      copy_fill(flat(target, bytes), (uint8_t)value, 1, (operation_extent){bytes, 1, 1}, 0, NULL));
}

cudaError_t cudaMemsetAsync(void *target, int value, size_t bytes, cudaStream_t stream) {
  return RUNTIME_CALL(copy_fill(flat(target, bytes), (uint8_t)value, 1,
                                (operation_extent){bytes, 1, 1}, COPY_ASYNC, stream));
}

cudaError_t cudaMemset2D(void *target, size_t pitch, int value, size_t width, size_t height) {
  return RUNTIME_CALL(copy_fill(flat(target, pitch), (uint8_t)value, 1,
                                (operation_extent){width, height, 1}, 0, NULL));
}

cudaError_t cudaMemset2DAsync(void *target, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return RUNTIME_CALL(copy_fill(flat(target, pitch), (uint8_t)value, 1,
                                (operation_extent){width, height, 1}, COPY_ASYNC, stream));
}

cudaError_t cudaMemset3D(struct cudaPitchedPtr target, int value, struct cudaExtent extent) {
  return RUNTIME_CALL(copy_fill(pitched(target, (struct cudaPos){0}), (uint8_t)value, 1,
                                extent_of(extent), 0, NULL));
}

cudaError_t cudaMemset3DAsync(struct cudaPitchedPtr target, int value, struct cudaExtent extent,
                              cudaStream_t stream) {
  return RUNTIME_CALL(copy_fill(pitched(target, (struct cudaPos){0}), (uint8_t)value, 1,
                                extent_of(extent), COPY_ASYNC, stream));
}
