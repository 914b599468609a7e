// FlashAttention-2's parameters from Headroom's, for both of its passes.
#pragma once

#include <headroom/hr_attention.h>
#include <headroom/hr_kernel.h>

#include <tuple>

// All that the kernel takes from PyTorch is the seed for dropout, which is off.
namespace at {
struct PhiloxCudaState {};
namespace cuda::philox {
__device__ inline std::tuple<uint64_t, uint64_t> unpack(PhiloxCudaState) { return {0, 0}; }
}  // namespace cuda::philox
}  // namespace at

#include <flash.h>

static bool rows_are_aligned(const hr_tensor &t) {
  return t.data % 16 == 0 && t.stride[0] % 8 == 0 && t.stride[1] % 8 == 0;
}

static auto view(const hr_tensor &t) {
  return std::tuple(reinterpret_cast<void *>(t.data), t.stride[0], t.stride[1]);
}

static flash::Flash_fwd_params params_for(const hr_prefill_problem &p, float *lse_by_head) {
  flash::Flash_fwd_params params = {};
  std::tie(params.q_ptr, params.q_row_stride, params.q_head_stride) = view(p.q);
  std::tie(params.k_ptr, params.k_row_stride, params.k_head_stride) = view(p.k);
  std::tie(params.v_ptr, params.v_row_stride, params.v_head_stride) = view(p.v);
  std::tie(params.o_ptr, params.o_row_stride, params.o_head_stride) = view(p.out);
  params.softmax_lse_ptr = lse_by_head;
  params.unpadded_lse = true;
  params.cu_seqlens_q = reinterpret_cast<int *>(p.cu_seqlens_q.data);
  params.cu_seqlens_k = reinterpret_cast<int *>(p.cu_seqlens_k.data);
  params.is_seqlens_k_cumulative = true;
  params.total_q = p.q.shape[0];
  params.h = p.q.shape[1];
  params.h_k = p.k.shape[1];
  params.h_h_k_ratio = params.h / params.h_k;
  params.d = p.q.shape[2];
  params.scale_softmax = p.options.scale;
  params.scale_softmax_log2 = p.options.scale * M_LOG2E;
  return params;
}

// Why neither pass takes the problem, or null.
static const char *refusal_of(const hr_prefill_problem &p, const hr_limits &limits) {
  if (limits.cc < 80) return "it needs compute capability 8.0";
  if (hr_present(&p.options.sinks)) return "FlashAttention-2 has no sinks";
  if (p.v.shape[2] != p.q.shape[2]) return "v_dim must equal head_dim";
  if (p.options.scale <= 0) return "the scale must be positive";
  for (const hr_tensor *tensor : {&p.q, &p.k, &p.v, &p.out})
    if (!rows_are_aligned(*tensor)) return "rows must start on multiples of 16 bytes";
  if (p.batch > HR_MAX_GRID_YZ || p.q.shape[1] > HR_MAX_GRID_YZ)
    return "it takes at most 65535 sequences and heads";
  if (p.q.shape[0] * p.q.shape[1] > INT32_MAX) return "lse must have under 2^31 elements";
  return nullptr;
}
