#include "reference/cublas/cublas_kernels.h"

const hr_kernel *const cublas_kernels[] = {
    &cublas_prefill,    &cublas_decode,           &cublas_mla_decode,    &cublas_ssd_scan,
    &cublas_ssm_step,   &cublas_prefill_backward, &cublas_delta_scan,    &cublas_delta_step,
    &cublas_sparse_mla, &cublas_ssd_backward,     &cublas_paged_prefill, NULL,
};
