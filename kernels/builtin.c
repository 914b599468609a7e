#include "kernels/builtin.h"

#include "kernels/decode/decode.h"
#include "kernels/delta/delta.h"
#include "kernels/mla/mla.h"
#include "kernels/paged_prefill/paged_prefill.h"
#include "kernels/prefill/prefill.h"
#include "kernels/prefill_backward/prefill_backward.h"
#include "kernels/sparse_mla/sparse_mla.h"
#include "kernels/ssd/ssd.h"
#include "kernels/ssd_backward/ssd_backward.h"

const hr_kernel *const builtin_kernels[] = {
    &prefill_mma_kernel,
    &prefill_wgmma_kernel,
    &prefill_tcgen05_kernel,
    &prefill_backward_mma_kernel,
    &prefill_backward_wgmma_kernel,
    &decode_mma_kernel,
    &mla_mma_kernel,
    &mla_wgmma_kernel,
    &sparse_mla_mma_kernel,
    &sparse_mla_wgmma_kernel,
    &ssd_mma_kernel,
    &ssm_step_kernel,
    &delta_mma_kernel,
    &delta_step_kernel,
    &paged_mma_kernel,
    &paged_wgmma_kernel,
    &ssd_backward_mma_kernel,
#ifdef HR_TUNE
#include "kernels/decode/decode_mma_variants.inc"
#include "kernels/mla/mla_mma_variants.inc"
#include "kernels/mla/mla_wgmma_variants.inc"
#include "kernels/paged_prefill/paged_mma_variants.inc"
#include "kernels/paged_prefill/paged_wgmma_variants.inc"
#include "kernels/prefill/prefill_mma_variants.inc"
#include "kernels/prefill/prefill_wgmma_variants.inc"
#include "kernels/prefill/tcgen05/prefill_tcgen05_variants.inc"
#include "kernels/prefill_backward/prefill_backward_mma_variants.inc"
#include "kernels/prefill_backward/prefill_backward_wgmma_variants.inc"
#include "kernels/sparse_mla/sparse_mla_mma_variants.inc"
#include "kernels/sparse_mla/sparse_mla_wgmma_variants.inc"
#endif
    NULL,
};
