// Mamba-2's plain recurrence, for the scan and the step: one warp for each channel of a head, with
// that channel's row of the state in shared memory.
#include "tests/planted/plain/support.cuh"

constexpr int MAX_STATE_DIM = 256;

__device__ int64_t token_row(const hr_tensor &tensor, int token, int head) {
  return token * tensor.stride[0] + head * tensor.stride[1];
}

__device__ float *state_row(const hr_tensor &state, int sequence, int head, int channel) {
  const int64_t start = sequence * state.stride[0];
  return &element<float>(state, start + head * state.stride[1] + channel * state.stride[2]);
}

__global__ void recur(const hr_ssm_problem p) {
  const int channel = blockIdx.x, head = blockIdx.y, sequence = blockIdx.z;
  const int heads = p.x.shape[1], groups = p.b.shape[1], state_dim = p.b.shape[2];
  const int group = head / (heads / groups);
  const int begin = p.cu_seqlens.rank ? element<int>(p.cu_seqlens, sequence) : sequence;
  const int end = p.cu_seqlens.rank ? element<int>(p.cu_seqlens, sequence + 1) : sequence + 1;
  const float rate = element<float>(p.a, head);
  const float bias = of_head(p.dt_bias, head, 0), skip = of_head(p.d, head, 0);

  __shared__ float state[MAX_STATE_DIM];
  for (int n = threadIdx.x; n < state_dim; n += LANES)
    state[n] = p.initial_state.rank ? state_row(p.initial_state, sequence, head, channel)[n] : 0;
  for (int token = begin; token < end; token++) {
    float step = load(p.dt, token_row(p.dt, token, head)) + bias;
    if (p.dt_softplus) step = fmaxf(step, 0) + log1pf(expf(-fabsf(step)));
    const float decay = expf(step * rate), x = load(p.x, token_row(p.x, token, head) + channel);
    const int64_t b = token_row(p.b, token, group), c = token_row(p.c, token, group);
    float y = 0;
    for (int n = threadIdx.x; n < state_dim; n += LANES) {
      const float updated = decay * state[n] + step * x * load(p.b, b + n);
      y += updated * load(p.c, c + n);
      state[n] = updated;
    }
    y = sum_over_warp(y) + skip * x;
    if (p.z.rank) {
      const float z = load(p.z, token_row(p.z, token, head) + channel);
      y *= z / (1 + expf(-z));
    }
    if (threadIdx.x == 0) store(p.out, token_row(p.out, token, head) + channel, y);
  }
  for (int n = threadIdx.x; n < state_dim; n += LANES)
    state_row(p.final_state, sequence, head, channel)[n] = state[n];
}

static hr_status supports(const hr_kernel *, const void *problem, const hr_limits *,
                          hr_reason *reason) {
  const auto &p = *static_cast<const hr_ssm_problem *>(problem);
  if (p.b.shape[2] <= MAX_STATE_DIM) return HR_OK;
  return hr_refuse(reason, HR_UNSUPPORTED, "state_dim is over %d", MAX_STATE_DIM);
}

static hr_status enqueue(const hr_kernel *, const void *problem, hr_device *, hr_address,
                         hr_stream stream, hr_reason *reason) {
  const auto &p = *static_cast<const hr_ssm_problem *>(problem);
  recur<<<dim3(p.x.shape[2], p.x.shape[1], p.batch), LANES, 0, cudaStream_t(stream)>>>(p);
  return launch_status(reason);
}
