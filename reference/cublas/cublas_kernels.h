/* Every op as batched cuBLAS products and small kernels: the baseline on a GPU. */
#ifndef REFERENCE_CUBLAS_CUBLAS_KERNELS_H
#define REFERENCE_CUBLAS_CUBLAS_KERNELS_H

#include "kernels/api/hr_kernel.h"

/* Ends with NULL. */
extern const hr_kernel *const cublas_kernels[];

extern const hr_kernel cublas_prefill, cublas_decode, cublas_mla_decode, cublas_sparse_mla;
extern const hr_kernel cublas_paged_prefill;
extern const hr_kernel cublas_delta_scan, cublas_delta_step;
extern const hr_kernel cublas_prefill_backward, cublas_ssd_backward;
extern const hr_kernel cublas_ssd_scan, cublas_ssm_step;

#define CUBLAS_KERNEL(op_name, supports_call, workspace_call, enqueue_call)                 \
  {                                                                                         \
    .size = sizeof(hr_kernel), .name = "cublas", .op = (op_name), .role = HR_ROLE_BASELINE, \
    .supports = (supports_call), .workspace = (workspace_call), .enqueue = (enqueue_call)   \
  }

#endif
