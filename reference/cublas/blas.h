/* Row-major batched matrix products through cuBLAS, with float32 accumulation. */
#ifndef REFERENCE_CUBLAS_BLAS_H
#define REFERENCE_CUBLAS_BLAS_H

#include "kernels/api/hr_device.h"

typedef struct {
  hr_address data;
  int64_t row_stride; /* in elements, as stored */
  int64_t batch_stride;
  bool transposed; /* stored as the transpose of what the product uses */
} blas_matrix;

/* c[m, n] = a[m, k] b[k, n], for each of `batch` entries. */
typedef struct {
  int64_t m, n, k, batch;
  hr_dtype input;  /* f16, bf16 or f32 */
  hr_dtype output; /* the same, or f32 */
  blas_matrix a, b, c;
} blas_product;

typedef struct blas_handle blas_handle;

/* HR_UNSUPPORTED on a simulated device, or where the library cannot be opened. */
hr_status blas_available(const hr_limits *limits, hr_reason *reason);

/* From now on the library counts as absent, for this reason. */
void blas_give_up(const char *reason);

uint64_t blas_workspace_bytes(const hr_limits *limits);

/* Points the device's handle at a stream and a 256-byte aligned workspace. The first call on a
 * device, and the first product of each shape, may wait for the device. */
hr_status blas_begin(hr_device *device, hr_stream stream, hr_address workspace,
                     blas_handle **handle, hr_reason *reason);
hr_status blas_multiply(blas_handle *handle, const blas_product *product, hr_reason *reason);
/* c += a b */
hr_status blas_multiply_add(blas_handle *handle, const blas_product *product, hr_reason *reason);

/* Destroys the device's handle, if it has one. Its context must be current. */
void blas_release(const hr_device *device);

#endif
