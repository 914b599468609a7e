/* A plugin in ordinary CUDA C++: plain attention, one warp for each query and head.
 *
 *   nvcc -shared -Xcompiler -fPIC -cudart shared $(pkg-config --cflags headroom) plugin.cu -o my.so
 *   headroom run smoke op=prefill --plugin my.so --kernel plain_attention
 */
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <headroom/hr_attention.h>
#include <headroom/hr_kernel.h>

constexpr int WARP = 32, MAX_V_DIM = 512;

template <typename T>
__device__ T *row_of(const hr_tensor &tensor, int64_t token, int head) {
  return reinterpret_cast<T *>(tensor.data) + token * tensor.stride[0] + head * tensor.stride[1];
}

template <typename T>
__device__ float dot(const T *a, const T *b, int length) {
  float sum = 0;
  for (int i = threadIdx.x; i < length; i += WARP) sum += float(a[i]) * float(b[i]);
  for (int step = WARP / 2; step; step /= 2) sum += __shfl_xor_sync(~0u, sum, step);
  return sum;
}

__device__ float per_head(const hr_tensor &optional, int head, float otherwise) {
  return optional.rank ? *row_of<float>(optional, head, 0) : otherwise;
}

template <typename T>
__global__ void attention(const hr_prefill_problem p) {
  const int query = blockIdx.x, head = blockIdx.y, v_dim = p.v.shape[2];
  const int kv_head = head / int(p.q.shape[1] / p.k.shape[1]);
  const int *q_range = row_of<int>(p.cu_seqlens_q, blockIdx.z, 0);
  const int *k_range = row_of<int>(p.cu_seqlens_k, blockIdx.z, 0);
  const int token = q_range[0] + query, kv_len = k_range[1] - k_range[0];
  if (token >= q_range[1]) return;

  const hr_attention_options &options = p.options;
  const int position = kv_len - (q_range[1] - token);
  const int first = options.window ? max(0, position - options.window + 1) : 0;
  const int end = options.causal ? position + 1 : kv_len;
  const float slope = per_head(options.alibi_slopes, head, 0);

  // An online softmax. A sink is a key that has a score and no value.
  __shared__ float sums[MAX_V_DIM];
  for (int i = threadIdx.x; i < v_dim; i += WARP) sums[i] = 0;
  float largest = per_head(options.sinks, head, -INFINITY), total = 1;
  for (int key = first; key < end; key++) {
    const T *k = row_of<T>(p.k, k_range[0] + key, kv_head);
    const T *v = row_of<T>(p.v, k_range[0] + key, kv_head);
    float score = options.scale * dot<T>(row_of<T>(p.q, token, head), k, p.q.shape[2]);
    if (options.softcap) score = options.softcap * tanhf(score / options.softcap);
    score -= slope * abs(position - key);

    const float next = fmaxf(largest, score);
    const float shrink = expf(largest - next), weight = expf(score - next);
    for (int i = threadIdx.x; i < v_dim; i += WARP)
      sums[i] = sums[i] * shrink + weight * float(v[i]);
    total = total * shrink + weight;
    largest = next;
  }
  for (int i = threadIdx.x; i < v_dim; i += WARP)
    row_of<T>(p.out, token, head)[i] = sums[i] / total;
  if (threadIdx.x == 0) *row_of<float>(p.lse, token, head) = largest + logf(total);
}

static hr_status supports(const hr_kernel *, const void *problem, const hr_limits *,
                          hr_reason *reason) {
  const auto &p = *static_cast<const hr_prefill_problem *>(problem);
  if (p.v.shape[2] > MAX_V_DIM)
    return hr_refuse(reason, HR_UNSUPPORTED, "v_dim is %ld; the limit is %d", p.v.shape[2],
                     MAX_V_DIM);
  if (p.batch > HR_MAX_GRID_YZ || p.q.shape[1] > HR_MAX_GRID_YZ)
    return hr_refuse(reason, HR_UNSUPPORTED, "it takes at most 65535 sequences and heads");
  return HR_OK;
}

static hr_status enqueue(const hr_kernel *, const void *problem, hr_device *, hr_address,
                         hr_stream stream, hr_reason *reason) {
  const auto &p = *static_cast<const hr_prefill_problem *>(problem);
  if (p.max_q_len == 0) return HR_OK;
  const auto kernel = p.q.dtype == HR_F16 ? attention<half> : attention<nv_bfloat16>;
  kernel<<<dim3(p.max_q_len, p.q.shape[1], p.batch), WARP, 0, cudaStream_t(stream)>>>(p);
  const cudaError_t error = cudaGetLastError();
  return error ? hr_refuse(reason, HR_FAILED, "%s", cudaGetErrorString(error)) : HR_OK;
}

static const hr_kernel plain_attention = {.size = sizeof(hr_kernel),
                                          .name = "plain_attention",
                                          .op = "prefill",
                                          .supports = supports,
                                          .enqueue = enqueue};
static const hr_kernel *const kernels[] = {&plain_attention, nullptr};

extern "C" const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, kernels};
