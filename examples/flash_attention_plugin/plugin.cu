/* FlashAttention-2's forward kernel as a plugin, without PyTorch. FLASH_ATTN is the unpacked source
 * package of flash-attn 2.8.3. Two of PyTorch's headers have to exist, and may be empty.
 *
 *   mkdir -p empty/ATen/cuda/detail
 *   touch empty/ATen/cuda/CUDAGeneratorImpl.h empty/ATen/cuda/detail/UnpackRaw.cuh
 *   nvcc -shared -Xcompiler -fPIC -cudart shared -arch=compute_80 -lineinfo -DNDEBUG \
 *     --expt-relaxed-constexpr --use_fast_math -Iempty -I"$FLASH_ATTN/csrc/flash_attn/src" \
 *     -isystem "$FLASH_ATTN/csrc/cutlass/include" $(pkg-config --cflags headroom) \
 *     plugin.cu -o flash.so
 *   headroom run smoke op=prefill --plugin flash.so --kernel flash_attention_2
 */
#include "without_torch.cuh"
// That must come first.
#include <flash_fwd_kernel.h>
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"  // CUTLASS makes it an error

template <typename Tile, bool causal>
__global__ void flash_forward(__grid_constant__ const flash::Flash_fwd_params params) {
  flash::compute_attn<Tile, /*dropout*/ false, causal, /*window*/ false, /*ALiBi*/ false,
                      /*whole tiles*/ false, /*whole head*/ true, /*softcap*/ false,
                      /*return P*/ false>(params);
}

// FlashAttention gives lse head by head, and as +inf for a query that sees no key.
__global__ void convert_lse(const float *by_head, const hr_tensor lse) {
  const int64_t token = blockIdx.x;
  for (int head = threadIdx.x; head < lse.shape[1]; head += blockDim.x) {
    const float value = by_head[head * lse.shape[0] + token];
    reinterpret_cast<float *>(lse.data)[token * lse.stride[0] + head * lse.stride[1]] =
        value == INFINITY ? -INFINITY : value;
  }
}

struct variant {
  int head_dim;
  bool causal;
  void (*kernel)(flash::Flash_fwd_params);
  int queries, threads, shared_bytes;  // of a block
};

template <int head_dim, int queries, int keys, bool causal>
static variant instantiate() {
  using Tile = Flash_fwd_kernel_traits<head_dim, queries, keys, 4, false, false, cutlass::half_t>;
  return {head_dim, causal, flash_forward<Tile, causal>, queries, Tile::kNThreads, Tile::kSmemSize};
}

// Each line costs seconds of compilation. The tiles are among those that the package uses.
static const variant variants[] = {
    instantiate<64, 128, 128, true>(),
    instantiate<128, 128, 64, true>(),
    instantiate<128, 128, 32, false>(),
    instantiate<256, 64, 64, true>(),
};

static const variant *variant_for(const hr_prefill_problem &p) {
  for (const variant &v : variants)
    if (v.head_dim == p.q.shape[2] && v.causal == p.options.causal) return &v;
  return nullptr;
}

static hr_status supports(const hr_kernel *, const void *problem, const hr_limits *limits,
                          hr_reason *reason) {
  const auto &p = *static_cast<const hr_prefill_problem *>(problem);
  const auto refuse = [&](const char *why) { return hr_refuse(reason, HR_UNSUPPORTED, "%s", why); };
  if (const char *why = refusal_of(p, *limits)) return refuse(why);
  if (p.q.dtype != HR_F16) return refuse("only f16 is compiled in");
  if (p.options.window || p.options.softcap || hr_present(&p.options.alibi_slopes))
    return refuse("windows, softcap and ALiBi are not compiled in");
  if (!variant_for(p))
    return refuse("only head_dim 128, and 64 and 256 with a causal mask, are compiled in");
  return HR_OK;
}

static uint64_t workspace(const hr_kernel *, const void *problem, const hr_limits *) {
  const hr_tensor &lse = static_cast<const hr_prefill_problem *>(problem)->lse;
  return lse.shape[0] * lse.shape[1] * sizeof(float);
}

static hr_status enqueue(const hr_kernel *, const void *problem, hr_device *, hr_address scratch,
                         hr_stream stream, hr_reason *reason) {
  const auto &p = *static_cast<const hr_prefill_problem *>(problem);
  if (p.max_q_len == 0) return HR_OK;
  const variant &v = *variant_for(p);
  float *lse_by_head = reinterpret_cast<float *>(scratch);
  const dim3 grid(cute::ceil_div(p.max_q_len, v.queries), p.batch, p.q.shape[1]);
  cudaFuncSetAttribute(v.kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, v.shared_bytes);
  v.kernel<<<grid, v.threads, v.shared_bytes, cudaStream_t(stream)>>>(params_for(p, lse_by_head));
  convert_lse<<<p.q.shape[0], 32, 0, cudaStream_t(stream)>>>(lse_by_head, p.lse);
  const cudaError_t error = cudaGetLastError();
  return error ? hr_refuse(reason, HR_FAILED, "%s", cudaGetErrorString(error)) : HR_OK;
}

static const hr_kernel flash_attention_2 = {.size = sizeof(hr_kernel),
                                            .name = "flash_attention_2",
                                            .op = "prefill",
                                            .supports = supports,
                                            .workspace = workspace,
                                            .enqueue = enqueue};
static const hr_kernel *const kernels[] = {&flash_attention_2, nullptr};

extern "C" const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, kernels};
