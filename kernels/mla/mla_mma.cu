// MLA decode for every architecture: paged decode in which one copy of a cache row serves as both
// key and value. Four warps slice the channels and hold Q in registers, so shared memory is left to
// the cache, and a stage fits even in 64 KB.
#include "kernels/decode/paged_attention.cuh"

PAGED_ATTENTION_ENTRY(mla_mma_f16, F16, false, true)
PAGED_ATTENTION_ENTRY(mla_mma_f16_fp8, F16, true, true)
#ifdef HAS_BF16
PAGED_ATTENTION_ENTRY(mla_mma_bf16, BF16, false, true)
PAGED_ATTENTION_ENTRY(mla_mma_bf16_fp8, BF16, true, true)
#endif
