/* Copies and fills, in one, two and three dimensions. */
#ifndef HARNESS_DEVICES_CUDA_DRIVER_COPY_H
#define HARNESS_DEVICES_CUDA_DRIVER_COPY_H

#include "harness/devices/cuda/driver/operation.h"

/* What a call says of a copy's ends, and whether it is one of the Async calls. */
enum { COPY_TO_DEVICE = 1, COPY_FROM_DEVICE = 2, COPY_ON_DEVICE = 3, COPY_ASYNC = 4 };

CUresult copy_box(operation_side target, operation_side source, operation_extent extent, int how,
                  CUstream stream);
CUresult copy_bytes(uint64_t target, uint64_t source, size_t bytes, int how, CUstream stream);
/* From the active context to one on another device. */
CUresult copy_to_peer(uint64_t target, CUcontext peer, uint64_t source, size_t bytes,
                      CUstream stream);
/* An element has 1, 2 or 4 bytes. */
CUresult copy_fill(operation_side target, uint32_t element, size_t element_bytes,
                   operation_extent extent, int how, CUstream stream);

#endif
