/* FlashInfer's paged decode as a plugin, without PyTorch. FLASHINFER is the folder `flashinfer` of
 * the package flashinfer-python 0.6.4. The keys are never split, so a small batch leaves most of a
 * card idle.
 *
 *   nvcc -shared -Xcompiler -fPIC -cudart shared -arch=compute_80 -lineinfo -DNDEBUG \
 *     --use_fast_math -I"$FLASHINFER/data/include" $(pkg-config --cflags headroom) \
 *     plugin.cu -o flashinfer.so
 *   headroom run smoke op=decode --plugin flashinfer.so --kernel flashinfer_decode
 */
#include <headroom/hr_attention.h>
#include <headroom/hr_kernel.h>

#include <algorithm>
#include <flashinfer/attention/decode.cuh>
#include <flashinfer/attention/default_decode_params.cuh>
#include <flashinfer/attention/variants.cuh>
#include <utility>

using Params = flashinfer::BatchDecodeParams<half, half, half, int>;
using Attention = flashinfer::DefaultAttention</*custom mask*/ false, /*window*/ true,
                                               /*softcap*/ false, /*ALiBi*/ false>;

template <typename T>
__host__ __device__ T *elements(const hr_tensor &tensor) {
  return reinterpret_cast<T *>(tensor.data);
}

// FlashInfer takes the sequences' pages end to end in one list, and a list of each block's work.
__global__ void list_pages(const hr_decode_problem p, const Params params) {
  const int sequence = blockIdx.x, page_size = p.k_cache.shape[1];
  const int *lengths = elements<int>(p.kv_lens);
  const auto pages_of = [&](int i) { return flashinfer::ceil_div(lengths[i], page_size); };
  int first = 0;
  for (int earlier = threadIdx.x; earlier < sequence; earlier += warpSize)
    first += pages_of(earlier);
  first = __reduce_add_sync(~0u, first);

  const int pages = pages_of(sequence);
  const int *row = elements<int>(p.page_table) + sequence * p.page_table.stride[0];
  for (int i = threadIdx.x; i < pages; i += warpSize) params.paged_kv.indices[first + i] = row[i];
  if (threadIdx.x != 0) return;
  params.paged_kv.indptr[sequence + 1] = first + pages;
  params.paged_kv.last_page_len[sequence] = lengths[sequence] - (pages - 1) * page_size;
  params.request_indices[sequence] = sequence;
  params.kv_tile_indices[sequence] = 0;
  if (sequence != 0) return;
  params.paged_kv.indptr[0] = 0;
  *params.kv_chunk_size_ptr = p.max_kv_len;
}

// FlashInfer's lse is in base 2, and finite for an empty sequence.
__global__ void convert_lse(const hr_decode_problem p) {
  const int64_t sequence = blockIdx.x, heads = p.q.shape[2];
  float *lse = elements<float>(p.lse) + sequence * heads;
  for (int head = threadIdx.x; head < heads; head += blockDim.x)
    lse[head] = elements<int>(p.kv_lens)[sequence] ? lse[head] * float(M_LN2) : -INFINITY;
}

static bool is_dense(const hr_tensor &tensor) {
  int64_t stride = 1;
  for (int i = tensor.rank - 1; i >= 0; stride *= tensor.shape[i--])
    if (tensor.shape[i] > 1 && tensor.stride[i] != stride) return false;
  return true;
}

static bool rows_are_aligned(const hr_tensor &t) {
  return t.data % 16 == 0 && (t.stride[0] | t.stride[1] | t.stride[2]) % 8 == 0;
}

static hr_status supports(const hr_kernel *, const void *problem, const hr_limits *limits,
                          hr_reason *reason) {
  const auto &p = *static_cast<const hr_decode_problem *>(problem);
  const auto refuse = [&](const char *why) { return hr_refuse(reason, HR_UNSUPPORTED, "%s", why); };
  const int64_t batch = p.q.shape[0], heads = p.q.shape[2], head_dim = p.q.shape[3];
  const int64_t group = heads / p.k_cache.shape[2];
  if (limits->cc < 80) return refuse("it is compiled for compute capability 8.0 and later");
  if (p.q.shape[1] != 1) return refuse("this kernel of FlashInfer's takes one query a sequence");
  if (hr_present(&p.options.sinks)) return refuse("this kernel of FlashInfer's has no sinks");
  if (group > 4 && group != 8) return refuse("a KV head must have 1, 2, 3, 4 or 8 query heads");
  if (p.v_cache.shape[3] != head_dim) return refuse("v_dim must equal head_dim");
  if (p.q.dtype != HR_F16 || p.k_cache.dtype != HR_F16) return refuse("only f16 is compiled in");
  if (head_dim != 64 && head_dim != 128 && head_dim != 256)
    return refuse("only head_dim 64, 128 and 256 are compiled in");
  if (p.options.softcap || hr_present(&p.options.alibi_slopes))
    return refuse("softcap and ALiBi are not compiled in");
  if (p.splits > 1) return refuse("this plugin does not split the keys");
  if (!is_dense(p.out) || !is_dense(p.lse)) return refuse("the outputs must be dense");
  if (!std::equal(p.k_cache.stride, p.k_cache.stride + 3, p.v_cache.stride))
    return refuse("K and V must have the same strides");
  for (const hr_tensor *tensor : {&p.q, &p.k_cache, &p.v_cache, &p.out})
    if (!rows_are_aligned(*tensor)) return refuse("rows must start on multiples of 16 bytes");
  if (std::max({batch * p.q.stride[0], heads * p.q.stride[2], batch * heads * head_dim,
                p.k_cache.stride[0], p.k_cache.stride[1], p.k_cache.stride[2],
                batch * p.page_table.shape[1] * p.k_cache.shape[1]}) > INT32_MAX)
    return refuse("offsets of queries, the cache's strides and its tokens must fit in 31 bits");
  return HR_OK;
}

// Room for the lists that params_for lays out.
static uint64_t workspace(const hr_kernel *, const void *problem, const hr_limits *) {
  const hr_tensor &table = static_cast<const hr_decode_problem *>(problem)->page_table;
  return (table.shape[0] * (table.shape[1] + 4) + 2) * sizeof(int);
}

static Params params_for(const hr_decode_problem &p, int *scratch) {
  const auto take = [&](int64_t count) { return std::exchange(scratch, scratch + count); };
  const int64_t batch = p.q.shape[0];
  Params params;
  params.paged_kv = flashinfer::paged_kv_t<half, int>(
      p.k_cache.shape[2], p.k_cache.shape[1], p.q.shape[3], batch, flashinfer::QKVLayout::kNHD,
      elements<half>(p.k_cache), elements<half>(p.v_cache), p.k_cache.stride,
      /*indices*/ take(batch * p.page_table.shape[1]), /*indptr*/ take(batch + 1),
      /*last_page_len*/ take(batch));
  params.request_indices = take(batch);
  params.kv_tile_indices = take(batch);
  params.kv_chunk_size_ptr = take(1);
  params.padded_batch_size = batch;
  params.num_qo_heads = p.q.shape[2];
  params.q = elements<half>(p.q);
  params.q_stride_n = p.q.stride[0];
  params.q_stride_h = p.q.stride[2];
  params.o = elements<half>(p.out);
  params.lse = elements<float>(p.lse);
  params.window_left = p.options.window - 1;
  params.sm_scale = p.options.scale;
  return params;
}

template <int head_dim>
static cudaError_t decode(const Params &params, cudaStream_t stream) {
  return flashinfer::BatchDecodeWithPagedKVCacheDispatched<
      head_dim, flashinfer::PosEncodingMode::kNone, Attention>(params, nullptr, nullptr,
                                                               /*dependent*/ false, stream);
}

static hr_status enqueue(const hr_kernel *, const void *problem, hr_device *, hr_address scratch,
                         hr_stream stream, hr_reason *reason) {
  const auto &p = *static_cast<const hr_decode_problem *>(problem);
  const Params params = params_for(p, reinterpret_cast<int *>(scratch));
  const int batch = p.q.shape[0], head_dim = p.q.shape[3];
  const auto launch = head_dim == 64 ? decode<64> : head_dim == 128 ? decode<128> : decode<256>;
  list_pages<<<batch, 32, 0, cudaStream_t(stream)>>>(p, params);
  cudaError_t error = launch(params, cudaStream_t(stream));
  convert_lse<<<batch, 32, 0, cudaStream_t(stream)>>>(p);
  if (!error) error = cudaGetLastError();
  return error ? hr_refuse(reason, HR_FAILED, "%s", cudaGetErrorString(error)) : HR_OK;
}

static const hr_kernel flashinfer_decode = {.size = sizeof(hr_kernel),
                                            .name = "flashinfer_decode",
                                            .op = "decode",
                                            .supports = supports,
                                            .workspace = workspace,
                                            .enqueue = enqueue};
static const hr_kernel *const kernels[] = {&flashinfer_decode, nullptr};

extern "C" const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, kernels};
