/* Copies and fills. Each has a twin that takes a stream. */
#include "harness/devices/cuda/driver/copy.h"

/* One end of a CUDA_MEMCPY2D, or with its slices of a CUDA_MEMCPY3D. */
#define END(box, end)                                                                  \
  ((copy_end){(box)->end##MemoryType, (uintptr_t)(box)->end##Host, (box)->end##Device, \
              (box)->end##XInBytes, (box)->end##Y, (box)->end##Pitch})

typedef struct {
  CUmemorytype type;
  uint64_t host, device;
  size_t x, y, pitch;
} copy_end;

static operation_side side_of(copy_end end, size_t z, size_t height, size_t width) {
  const size_t pitch = end.pitch ?: end.x + width;
  const uint64_t start = end.type == CU_MEMORYTYPE_HOST ? end.host : end.device;
  return (operation_side){start + (z * height + end.y) * pitch + end.x, pitch, height * pitch};
}

static CUresult check_end(copy_end end, size_t width) {
  if (end.type == CU_MEMORYTYPE_ARRAY) return driver_lacks("a copy to or from an array");
  return driver_require(end.type && end.type <= CU_MEMORYTYPE_UNIFIED &&
                        (!end.pitch || end.x + width <= end.pitch));
}

static int ends_on_device(copy_end to, copy_end from) {
  return (to.type == CU_MEMORYTYPE_DEVICE ? COPY_TO_DEVICE : 0) |
         (from.type == CU_MEMORYTYPE_DEVICE ? COPY_FROM_DEVICE : 0);
}

static CUresult copy_2d(const CUDA_MEMCPY2D *box, int how, CUstream stream) {
  if (!box) return CUDA_ERROR_INVALID_VALUE;
  const copy_end to = END(box, dst), from = END(box, src);
  const size_t width = box->WidthInBytes;
  return check_end(to, width) ?: check_end(from, width) ?: copy_box(side_of(to, 0, 0, width), side_of(from, 0, 0, width), (operation_extent){width, box->Height, 1}, how | ends_on_device(to, from), stream);
}

static CUresult copy_3d(const CUDA_MEMCPY3D *box, int how, CUstream stream) {
  if (!box) return CUDA_ERROR_INVALID_VALUE;
  const copy_end to = END(box, dst), from = END(box, src);
  const size_t width = box->WidthInBytes;
  const size_t to_height = box->dstHeight ?: to.y + box->Height;
  const size_t from_height = box->srcHeight ?: from.y + box->Height;
  return check_end(to, width) ?: check_end(from, width) ?: driver_require(to.y + box->Height <= to_height && from.y + box->Height <= from_height) ?: copy_box(side_of(to, box->dstZ, to_height, width), side_of(from, box->srcZ, from_height, width), (operation_extent){width, box->Height, box->Depth}, how | ends_on_device(to, from), stream);
}

static CUresult copy_peer(CUdeviceptr target, CUcontext to, CUdeviceptr source, CUcontext from,
                          size_t bytes, CUstream stream) {
  const CUresult error = context_check_live(to) ?: context_check_live(from);
  if (error) return error;
  if (from != active) return driver_lacks("a copy from a context that is not current");
  if (to == from) return copy_bytes(target, source, bytes, COPY_ON_DEVICE | COPY_ASYNC, stream);
  if (to->device == from->device) return driver_lacks("a copy between two contexts of one device");
  return copy_to_peer(target, to, source, bytes, stream);
}

static CUresult fill(CUdeviceptr target, size_t pitch, uint32_t value, size_t element_bytes,
                     size_t count, size_t height, int how, CUstream stream) {
  size_t width = 0;
  if (__builtin_mul_overflow(count, element_bytes, &width)) return CUDA_ERROR_INVALID_VALUE;
  return copy_fill((operation_side){target, height == 1 ? width : pitch, 0}, value, element_bytes,
                   (operation_extent){width, height, 1}, how, stream);
}

CUresult cuMemcpy(CUdeviceptr target, CUdeviceptr source, size_t bytes) {
  return DRIVER_CALL(copy_bytes(target, source, bytes, 0, NULL));
}

CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
  return DRIVER_CALL(copy_bytes(target, source, bytes, COPY_ASYNC, stream));
}

CUresult cuMemcpyHtoD(CUdeviceptr target, const void *source, size_t bytes) {
  return DRIVER_CALL(copy_bytes(target, (uintptr_t)source, bytes, COPY_TO_DEVICE, NULL));
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr target, const void *source, size_t bytes, CUstream stream) {
  return DRIVER_CALL(
      copy_bytes(target, (uintptr_t)source, bytes, COPY_ASYNC | COPY_TO_DEVICE, stream));
}

CUresult cuMemcpyDtoH(void *target, CUdeviceptr source, size_t bytes) {
  return DRIVER_CALL(copy_bytes((uintptr_t)target, source, bytes, COPY_FROM_DEVICE, NULL));
}

CUresult cuMemcpyDtoHAsync(void *target, CUdeviceptr source, size_t bytes, CUstream stream) {
  return DRIVER_CALL(
      copy_bytes((uintptr_t)target, source, bytes, COPY_ASYNC | COPY_FROM_DEVICE, stream));
}

CUresult cuMemcpyDtoD(CUdeviceptr target, CUdeviceptr source, size_t bytes) {
  return DRIVER_CALL(copy_bytes(target, source, bytes, COPY_ON_DEVICE, NULL));
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr target, CUdeviceptr source, size_t bytes, CUstream stream) {
  return DRIVER_CALL(copy_bytes(target, source, bytes, COPY_ASYNC | COPY_ON_DEVICE, stream));
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D *box) { return DRIVER_CALL(copy_2d(box, 0, NULL)); }

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *box, CUstream stream) {
  return DRIVER_CALL(copy_2d(box, COPY_ASYNC, stream));
}

CUresult cuMemcpy2DUnaligned(const CUDA_MEMCPY2D *box) {
  return DRIVER_CALL(copy_2d(box, 0, NULL));
}

CUresult cuMemcpy3D(const CUDA_MEMCPY3D *box) { return DRIVER_CALL(copy_3d(box, 0, NULL)); }

CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D *box, CUstream stream) {
  return DRIVER_CALL(copy_3d(box, COPY_ASYNC, stream));
}

CUresult cuMemcpyPeer(CUdeviceptr target, CUcontext to, CUdeviceptr source, CUcontext from,
                      size_t bytes) {
  return DRIVER_CALL(copy_peer(target, to, source, from, bytes, NULL)
                         ?: (to == from ? CUDA_SUCCESS : cuStreamSynchronize(NULL)));
}

CUresult cuMemcpyPeerAsync(CUdeviceptr target, CUcontext to, CUdeviceptr source, CUcontext from,
                           size_t bytes, CUstream stream) {
  return DRIVER_CALL(copy_peer(target, to, source, from, bytes, stream));
}

CUresult cuMemsetD8(CUdeviceptr target, unsigned char value, size_t count) {
  return DRIVER_CALL(fill(target, 0, value, sizeof value, count, 1, 0, NULL));
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t count, CUstream stream) {
  return DRIVER_CALL(fill(target, 0, value, sizeof value, count, 1, COPY_ASYNC, stream));
}

CUresult cuMemsetD2D8(CUdeviceptr target, size_t pitch, unsigned char value, size_t count,
                      size_t height) {
  return DRIVER_CALL(fill(target, pitch, value, sizeof value, count, height, 0, NULL));
}

CUresult cuMemsetD2D8Async(CUdeviceptr target, size_t pitch, unsigned char value, size_t count,
                           size_t height, CUstream stream) {
  return DRIVER_CALL(fill(target, pitch, value, sizeof value, count, height, COPY_ASYNC, stream));
}

CUresult cuMemsetD16(CUdeviceptr target, unsigned short value, size_t count) {
  return DRIVER_CALL(fill(target, 0, value, sizeof value, count, 1, 0, NULL));
}

CUresult cuMemsetD16Async(CUdeviceptr target, unsigned short value, size_t count, CUstream stream) {
  return DRIVER_CALL(fill(target, 0, value, sizeof value, count, 1, COPY_ASYNC, stream));
}

CUresult cuMemsetD2D16(CUdeviceptr target, size_t pitch, unsigned short value, size_t count,
                       size_t height) {
  return DRIVER_CALL(fill(target, pitch, value, sizeof value, count, height, 0, NULL));
}

CUresult cuMemsetD2D16Async(CUdeviceptr target, size_t pitch, unsigned short value, size_t count,
                            size_t height, CUstream stream) {
  return DRIVER_CALL(fill(target, pitch, value, sizeof value, count, height, COPY_ASYNC, stream));
}

CUresult cuMemsetD32(CUdeviceptr target, unsigned value, size_t count) {
  return DRIVER_CALL(fill(target, 0, value, sizeof value, count, 1, 0, NULL));
}

CUresult cuMemsetD32Async(CUdeviceptr target, unsigned value, size_t count, CUstream stream) {
  return DRIVER_CALL(fill(target, 0, value, sizeof value, count, 1, COPY_ASYNC, stream));
}

CUresult cuMemsetD2D32(CUdeviceptr target, size_t pitch, unsigned value, size_t count,
                       size_t height) {
  return DRIVER_CALL(fill(target, pitch, value, sizeof value, count, height, 0, NULL));
}

CUresult cuMemsetD2D32Async(CUdeviceptr target, size_t pitch, unsigned value, size_t count,
                            size_t height, CUstream stream) {
  return DRIVER_CALL(fill(target, pitch, value, sizeof value, count, height, COPY_ASYNC, stream));
}
