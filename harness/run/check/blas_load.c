#include "harness/run/check/blas_load.h"

#include "reference/cublas/blas.h"

enum { SIDE = 16, MATRIX_BYTES = SIDE * SIDE * sizeof(float) };

static bool multiply(device *gpu, hr_address memory) {
  const blas_product product = {.m = SIDE,
                                .n = SIDE,
                                .k = SIDE,
                                .batch = 1,
                                .input = HR_F16,
                                .output = HR_F32,
                                .a = {memory, SIDE},
                                .b = {memory, SIDE},
                                .c = {memory + MATRIX_BYTES, SIDE}};
  blas_handle *handle = NULL;
  hr_reason reason;
  if (gpu->api.fill(&gpu->api, gpu->stream, memory, 0, MATRIX_BYTES) != HR_OK) return false;
  if (blas_begin(&gpu->api, gpu->stream, memory + 2 * MATRIX_BYTES, &handle, &reason) == HR_OK &&
      blas_multiply(handle, &product, &reason) == HR_OK) {
    return gpu->synchronize(gpu);
  }
  outcome_set(&gpu->failure, STATUS_FAULT, FAULT_CRASH, "%s", reason.text);
  return false;
}

bool blas_load(device *gpu) {
  hr_reason unused;
  hr_address memory = 0;
  gpu->failure = (result_outcome){0};
  if (blas_available(&gpu->info.limits, &unused) != HR_OK) return true;
  const uint64_t bytes = 2 * MATRIX_BYTES + blas_workspace_bytes(&gpu->info.limits);
  if (!gpu->alloc(gpu, bytes, "cuBLAS's first product", &memory)) return false;
  const bool ok = multiply(gpu, memory);
  gpu->free(gpu, memory);
  return ok && gpu->failure.status == STATUS_PASS;
}
