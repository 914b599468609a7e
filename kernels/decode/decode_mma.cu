// Paged decode with separate K and V caches.
#include "kernels/decode/paged_attention.cuh"

PAGED_ATTENTION_ENTRY(decode_mma_f16, F16, false, false)
PAGED_ATTENTION_ENTRY(decode_mma_f16_fp8, F16, true, false)
#ifdef HAS_BF16
PAGED_ATTENTION_ENTRY(decode_mma_bf16, BF16, false, false)
PAGED_ATTENTION_ENTRY(decode_mma_bf16_fp8, BF16, true, false)
#endif
