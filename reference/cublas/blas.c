#include "reference/cublas/blas.h"

#include <cublas_v2.h>
#include <stdlib.h>

#include "reference/cublas/dynamic_library.h"

#define CUBLAS_CALLS(X)         \
  X(cublasCreate)               \
  X(cublasDestroy)              \
  X(cublasGemmStridedBatchedEx) \
  X(cublasGetStatusName)        \
  X(cublasSetMathMode)          \
  X(cublasSetStream)            \
  X(cublasSetWorkspace)

static struct { CUBLAS_CALLS(DYNAMIC_MEMBER) } cublas;

#define CUBLAS_CALL(reason, call, ...) succeeded(cublas.call(__VA_ARGS__), #call, reason)

struct blas_handle {
  const hr_device *device;
  cublasHandle_t cublas;
  blas_handle *next;
};

static blas_handle *handles;
static hr_reason given_up;

static bool succeeded(cublasStatus_t status, const char *call, hr_reason *reason) {
  if (status == CUBLAS_STATUS_SUCCESS) return true;
  hr_refuse(reason, HR_FAILED, "%s: %s", call, cublas.cublasGetStatusName(status));
  return false;
}

hr_status blas_available(const hr_limits *limits, hr_reason *reason) {
  static const char *const names[] = {CUBLAS_CALLS(DYNAMIC_NAME) NULL};
  static bool loaded;
  if (limits->simulated) return hr_refuse(reason, HR_UNSUPPORTED, "cuBLAS needs a real GPU");
  if (*given_up.text) return hr_refuse(reason, HR_UNSUPPORTED, "%s", given_up.text);
  hr_reason cause;
  loaded = loaded || dynamic_load("libcublas.so." DYNAMIC_EXPANDED(CUBLAS_VER_MAJOR), names,
                                  &cublas, &cause) == DYNAMIC_LOADED;
  if (loaded) return HR_OK;
  return hr_refuse(reason, HR_UNSUPPORTED, "no cuBLAS (%s); add its folder to LD_LIBRARY_PATH",
                   cause.text);
}

void blas_give_up(const char *reason) {
  hr_refuse(&given_up, HR_UNSUPPORTED, "cuBLAS did not start: %s", reason);
}

/* The sizes that cuBLAS's manual recommends: more from Hopper on. */
uint64_t blas_workspace_bytes(const hr_limits *limits) { return limits->tma ? 32 << 20 : 4 << 20; }

static blas_handle **slot_of(const hr_device *device) {
  blas_handle **slot = &handles;
  while (*slot && (*slot)->device != device) slot = &(*slot)->next;
  return slot;
}

static bool create(const hr_device *device, blas_handle **slot, hr_reason *reason) {
  blas_handle *handle = calloc(1, sizeof *handle);
  if (!handle) {
    hr_refuse(reason, HR_FAILED, "out of memory");
    return false;
  }
  if (!CUBLAS_CALL(reason, cublasCreate, &handle->cublas)) {
    free(handle);
    return false;
  }
  handle->device = device;
  *slot = handle;
  return true;
}

static void *pointer_to(hr_address address) { return (void *)(uintptr_t)address; }

hr_status blas_begin(hr_device *device, hr_stream stream, hr_address workspace,
                     blas_handle **handle, hr_reason *reason) {
  const hr_status status = blas_available(device->limits, reason);
  if (status != HR_OK) return status;
  blas_handle **slot = slot_of(device);
  if (!*slot && !create(device, slot, reason)) return HR_FAILED;
  *handle = *slot;
  cublasHandle_t library = (*slot)->cublas;
  /* Setting the stream resets the workspace, so it comes first. Without the math mode, partial
   * sums of a split product may be rounded to the output's type. */
  const bool ok = CUBLAS_CALL(reason, cublasSetStream, library, stream) &&
                  CUBLAS_CALL(reason, cublasSetWorkspace, library, pointer_to(workspace),
                              blas_workspace_bytes(device->limits)) &&
                  CUBLAS_CALL(reason, cublasSetMathMode, library,
                              CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION);
  return ok ? HR_OK : HR_FAILED;
}

static cudaDataType type_of(hr_dtype dtype) {
  static const cudaDataType types[] = {
      [HR_F16] = CUDA_R_16F, [HR_BF16] = CUDA_R_16BF, [HR_E4M3] = CUDA_R_8F_E4M3,
      [HR_F32] = CUDA_R_32F, [HR_F64] = CUDA_R_64F,   [HR_I32] = CUDA_R_32I,
      [HR_I64] = CUDA_R_64I, [HR_U8] = CUDA_R_8U,     [HR_E5M2] = CUDA_R_8F_E5M2};
  return types[dtype];
}

static cublasOperation_t operation_of(const blas_matrix *matrix) {
  return matrix->transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
}

static void *entry_of(const blas_matrix *matrix, hr_dtype dtype, int64_t index) {
  return pointer_to(matrix->data + index * matrix->batch_stride * hr_dtype_bytes(dtype));
}

/* c = a b + kept * c */
static hr_status multiply(blas_handle *handle, const blas_product *product, float kept,
                          hr_reason *reason) {
  static const float one = 1;
  const blas_matrix *a = &product->a, *b = &product->b, *c = &product->c;
  if ((product->m | product->n | product->k | a->row_stride | b->row_stride | c->row_stride) >
      INT32_MAX) {
    return hr_refuse(reason, HR_UNSUPPORTED, "a matrix side or stride is over cuBLAS's 2^31 - 1");
  }
  /* cuBLAS's kernels put the batch on a grid's third axis. */
  for (int64_t first = 0; first < product->batch; first += HR_MAX_GRID_YZ) {
    const int64_t left = product->batch - first;
    /* cuBLAS is column-major, so it is asked for c' = b' a'. */
    if (!CUBLAS_CALL(reason, cublasGemmStridedBatchedEx, handle->cublas, operation_of(b),
                     operation_of(a), (int)product->n, (int)product->m, (int)product->k, &one,
                     entry_of(b, product->input, first), type_of(product->input),
                     (int)b->row_stride, b->batch_stride, entry_of(a, product->input, first),
                     type_of(product->input), (int)a->row_stride, a->batch_stride, &kept,
                     entry_of(c, product->output, first), type_of(product->output),
                     (int)c->row_stride, c->batch_stride,
                     left < HR_MAX_GRID_YZ ? (int)left : HR_MAX_GRID_YZ, CUBLAS_COMPUTE_32F,
                     CUBLAS_GEMM_DEFAULT)) {
      return HR_FAILED;
    }
  }
  return HR_OK;
}

hr_status blas_multiply(blas_handle *handle, const blas_product *product, hr_reason *reason) {
  return multiply(handle, product, 0, reason);
}

hr_status blas_multiply_add(blas_handle *handle, const blas_product *product, hr_reason *reason) {
  return multiply(handle, product, 1, reason);
}

void blas_release(const hr_device *device) {
  blas_handle **slot = slot_of(device);
  blas_handle *handle = *slot;
  if (!handle) return;
  *slot = handle->next;
  hr_reason reason;
  if (!CUBLAS_CALL(&reason, cublasDestroy, handle->cublas)) fprintf(stderr, "%s\n", reason.text);
  free(handle);
}
