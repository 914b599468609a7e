/* FlashAttention-2's backward kernels as a plugin. plugin.cu says what they need.
 *
 *   mkdir -p empty/ATen/cuda/detail
 *   touch empty/ATen/cuda/CUDAGeneratorImpl.h empty/ATen/cuda/detail/UnpackRaw.cuh
 *   nvcc -shared -Xcompiler -fPIC -cudart shared -arch=compute_80 -lineinfo -DNDEBUG \
 *     --expt-relaxed-constexpr --use_fast_math -Iempty -I"$FLASH_ATTN/csrc/flash_attn/src" \
 *     -isystem "$FLASH_ATTN/csrc/cutlass/include" $(pkg-config --cflags headroom) \
 *     backward.cu -o backward.so
 *   headroom run smoke op=prefill_backward --plugin backward.so --kernel flash_attention_2
 */
#include <headroom/hr_attention_backward.h>

#include <utility>

// Each needs the one before it.
// clang-format off
#include "without_torch.cuh"
#include <flash_bwd_preprocess_kernel.h>
#include <flash_bwd_kernel.h>
// clang-format on
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"  // CUTLASS makes it an error

using Params = flash::Flash_bwd_params;

enum Mask { kNone, kCausal, kWindowAndSoftcap };
constexpr int kPadding = 128;  // rows after each sequence, in delta and in the sums of dq

template <typename Tile>
__global__ void flash_delta(const Params params) {
  flash::compute_dot_do_o</*clear dq's sums*/ true, Tile>(params);
}

template <typename Tile, Mask mask>
__global__ void flash_backward(__grid_constant__ const Params params) {
  flash::compute_dq_dk_dv_seqk_parallel<
      Tile, /*dropout*/ false, mask == kCausal, mask == kWindowAndSoftcap, /*ALiBi*/ false,
      /*whole tiles*/ false, /*whole head*/ true, mask == kWindowAndSoftcap>(params);
}

template <typename Tile>
__global__ void flash_dq(const Params params) {
  flash::convert_dQ<Tile>(params, 1);
}

// FlashAttention takes lse head by head, and as +inf for a query that sees no key.
__global__ void convert_lse(const hr_tensor lse, float *by_head) {
  const int64_t token = blockIdx.x;
  for (int head = threadIdx.x; head < lse.shape[1]; head += blockDim.x) {
    const float value =
        reinterpret_cast<float *>(lse.data)[token * lse.stride[0] + head * lse.stride[1]];
    by_head[head * lse.shape[0] + token] = value == -INFINITY ? INFINITY : value;
  }
}

// It writes dk and dv for each query head, and leaves their sum to PyTorch.
template <typename T>
__global__ void sum_heads(const void *parts, int group, const hr_tensor sum) {
  const int64_t key = blockIdx.x, head = blockIdx.y, width = blockDim.x;
  const T *part = static_cast<const T *>(parts) + (key * gridDim.y + head) * group * width;
  float total = 0;
  for (int i = 0; i < group; i++) total += float(part[i * width + threadIdx.x]);
  reinterpret_cast<T *>(sum.data)[key * sum.stride[0] + head * sum.stride[1] + threadIdx.x] =
      T(total);
}

struct variant {
  hr_dtype dtype;
  int head_dim;
  Mask mask;
  void (*delta)(Params), (*backward)(Params), (*dq)(Params);
  void (*sum)(const void *, int, hr_tensor);
  int queries, keys, threads, shared_bytes, dq_shared_bytes;  // of a block
};

template <typename T, int head_dim, Mask mask>
static variant instantiate(hr_dtype dtype) {
  using Tile = Flash_bwd_kernel_traits<head_dim, 64, 128, 8, 2, 4, head_dim == 64 ? 4 : 2,
                                       head_dim == 64, false, T>;
  return {dtype,
          head_dim,
          mask,
          flash_delta<Tile>,
          flash_backward<Tile, mask>,
          flash_dq<Tile>,
          sum_heads<T>,
          Tile::kBlockM,
          Tile::kBlockN,
          Tile::kNThreads,
          Tile::kSmemSize1colblock,
          Tile::kSmemdQSize};
}

// Each line costs seconds of compilation. The tiles are among those that the package uses.
static const variant variants[] = {
    instantiate<cutlass::half_t, 128, kCausal>(HR_F16),
    instantiate<cutlass::half_t, 64, kWindowAndSoftcap>(HR_F16),
    instantiate<cutlass::bfloat16_t, 64, kNone>(HR_BF16),
};

static const variant *variant_for(const hr_prefill_problem &p) {
  const hr_attention_options &options = p.options;
  if (options.softcap ? !options.causal : options.window) return nullptr;
  const Mask mask = options.softcap ? kWindowAndSoftcap : options.causal ? kCausal : kNone;
  for (const variant &v : variants)
    if (v.dtype == p.q.dtype && v.head_dim == p.q.shape[2] && v.mask == mask) return &v;
  return nullptr;
}

static hr_status supports(const hr_kernel *, const void *problem, const hr_limits *limits,
                          hr_reason *reason) {
  const auto &b = *static_cast<const hr_prefill_backward_problem *>(problem);
  const hr_prefill_problem &p = *b.forward;
  const auto refuse = [&](const char *why) { return hr_refuse(reason, HR_UNSUPPORTED, "%s", why); };
  if (const char *why = refusal_of(p, *limits)) return refuse(why);
  if (b.deterministic) return refuse("the deterministic form is not set up");
  const variant *v = variant_for(p);
  if (!v || hr_present(&p.options.alibi_slopes))
    return refuse("this dtype, head_dim and set of options are not compiled in");
  if (v->shared_bytes > limits->shared_per_block)
    return refuse("its tile needs more shared memory");
  if (!rows_are_aligned(b.dout) || !rows_are_aligned(b.dq))
    return refuse("rows must start on multiples of 16 bytes");
  for (const hr_tensor *tensor : {&p.q, &p.out, &b.dout, &b.dq})
    if (tensor->stride[0] * v->queries > INT32_MAX) return refuse("it steps over tiles in 32 bits");
  return HR_OK;
}

struct buffers {
  hr_address lse, delta, dq_sums, dk_parts, dv_parts, end;
};

static buffers buffers_of(const hr_prefill_problem &p, hr_address next) {
  const auto take = [&](int64_t bytes) {
    return std::exchange(next, next + (bytes + 255) / 256 * 256);
  };
  const int64_t heads = p.q.shape[1], width = p.q.shape[2];
  const int64_t rows = (p.q.shape[0] + kPadding * p.batch) * heads;
  const int64_t part_bytes = p.k.shape[0] * heads * width * 2;
  return {take(rows * 4),   take(rows * 4),   take(rows * width * 4),
          take(part_bytes), take(part_bytes), next};
}

static uint64_t workspace(const hr_kernel *, const void *problem, const hr_limits *) {
  return buffers_of(*static_cast<const hr_prefill_backward_problem *>(problem)->forward, 0).end;
}

static Params backward_params(const hr_prefill_backward_problem &b, const buffers &at) {
  const hr_prefill_problem &p = *b.forward;
  Params params = {};
  static_cast<flash::Flash_fwd_params &>(params) = params_for(p, reinterpret_cast<float *>(at.lse));
  std::tie(params.do_ptr, params.do_row_stride, params.do_head_stride) = view(b.dout);
  std::tie(params.dq_ptr, params.dq_row_stride, params.dq_head_stride) = view(b.dq);
  params.dk_ptr = reinterpret_cast<void *>(at.dk_parts);
  params.dv_ptr = reinterpret_cast<void *>(at.dv_parts);
  params.dk_head_stride = params.dv_head_stride = params.d_rounded = params.d;
  params.dk_row_stride = params.dv_row_stride = int64_t{params.h} * params.d;
  params.dq_accum_ptr = reinterpret_cast<void *>(at.dq_sums);
  params.dsoftmax_sum = reinterpret_cast<void *>(at.delta);
  params.b = p.batch;
  params.seqlen_q = p.max_q_len;
  params.seqlen_k = p.max_kv_len;
  params.p_dropout = params.rp_dropout = 1;  // the share that is kept
  params.window_size_left = p.options.window ? p.options.window - 1 : p.max_kv_len;
  if (p.options.softcap) {
    params.softcap = p.options.scale / p.options.softcap;
    params.scale_softmax = p.options.softcap;
    params.scale_softmax_log2 = p.options.softcap * M_LOG2E;
  }
  params.scale_softmax_rp_dropout = params.scale_softmax;
  return params;
}

static hr_status enqueue(const hr_kernel *, const void *problem, hr_device *, hr_address scratch,
                         hr_stream on, hr_reason *reason) {
  const auto &b = *static_cast<const hr_prefill_backward_problem *>(problem);
  const hr_prefill_problem &p = *b.forward;
  const variant &v = *variant_for(p);
  const buffers at = buffers_of(p, scratch);
  const Params params = backward_params(b, at);
  const auto stream = cudaStream_t(on);
  const dim3 by_queries(cute::ceil_div(p.max_q_len, v.queries), p.batch, params.h);
  const dim3 by_keys(cute::ceil_div(p.max_kv_len, v.keys), p.batch, params.h);
  const dim3 key_rows(p.k.shape[0], p.k.shape[1]);
  // It writes nothing for the keys of a sequence that has no queries.
  cudaMemsetAsync(params.dk_ptr, 0, at.end - at.dk_parts, stream);
  cudaFuncSetAttribute(v.backward, cudaFuncAttributeMaxDynamicSharedMemorySize, v.shared_bytes);
  if (p.max_q_len) {
    convert_lse<<<p.q.shape[0], 32, 0, stream>>>(p.lse, reinterpret_cast<float *>(at.lse));
    v.delta<<<by_queries, v.threads, 0, stream>>>(params);
    if (p.max_kv_len) v.backward<<<by_keys, v.threads, v.shared_bytes, stream>>>(params);
    v.dq<<<by_queries, v.threads, v.dq_shared_bytes, stream>>>(params);
  }
  if (p.max_kv_len) {
    v.sum<<<key_rows, params.d, 0, stream>>>(params.dk_ptr, params.h_h_k_ratio, b.dk);
    v.sum<<<key_rows, params.d, 0, stream>>>(params.dv_ptr, params.h_h_k_ratio, b.dv);
  }
  const cudaError_t error = cudaGetLastError();
  return error ? hr_refuse(reason, HR_FAILED, "%s", cudaGetErrorString(error)) : HR_OK;
}

static const hr_kernel flash_attention_2 = {.size = sizeof(hr_kernel),
                                            .name = "flash_attention_2",
                                            .op = "prefill_backward",
                                            .supports = supports,
                                            .workspace = workspace,
                                            .enqueue = enqueue};
static const hr_kernel *const kernels[] = {&flash_attention_2, nullptr};

extern "C" const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, kernels};
