// Chooses at run time which planted bug is live, and has what the bugs' edits call.
#pragma once

#include <cuda_fp16.h>
#include <headroom/hr_kernel.h>

__constant__ int device_bug;  // 0 for none
static int host_bug;

static __host__ __device__ int bug() {
#ifdef __CUDA_ARCH__
  return device_bug;
#else
  return host_bug;
#endif
}

// To f16's precision, but not its range, so that overflow does not give the bug away.
__device__ inline float rounded(float value) {
  return __uint_as_float((__float_as_uint(value) + 0x1000U) & ~0x1FFFU);
}

__device__ inline float naive_tanh(float x) { return (expf(2 * x) - 1) / (expf(2 * x) + 1); }

template <decltype(hr_kernel::enqueue) kEnqueue>
hr_status enqueue_with_bug(const hr_kernel *self, const void *problem, hr_device *device,
                           hr_address workspace, hr_stream stream, hr_reason *reason) {
  host_bug = *static_cast<const int *>(self->data);
  cudaMemcpyToSymbolAsync(device_bug, self->data, sizeof(int), 0, cudaMemcpyHostToDevice,
                          cudaStream_t(stream));
  return kEnqueue(self, problem, device, workspace, stream, reason);
}

template <decltype(hr_kernel::supports) kSupports, decltype(hr_kernel::enqueue) kEnqueue>
const hr_kernel *offer(const char *name, const char *op, int number) {
  return new hr_kernel{.size = sizeof(hr_kernel),
                       .name = name,
                       .op = op,
                       .data = new int(number),
                       .supports = kSupports,
                       .enqueue = enqueue_with_bug<kEnqueue>};
}
