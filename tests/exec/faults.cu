// Scenarios that go wrong. Most ignore their errors, and never synchronize.
#include <unistd.h>

#include <cassert>
#include <thread>

#include "scenario.cuh"

__global__ void copy_word(int *target, const int *source) { *target = *source; }

__global__ void reverse(int *values) {
  __shared__ int staged[64];
  staged[threadIdx.x] = threadIdx.x;
  values[threadIdx.x] = staged[63 - threadIdx.x];
}

__global__ void insist(int value) { assert(value > 0); }

__global__ void sample(cudaTextureObject_t texture, float *out) { *out = tex1D<float>(texture, 0); }

SCENARIO(overrun) { store<<<1, 9>>>(device_array<int>(8), 1); }

SCENARIO(managed_overrun) {
  int *values;
  OK(cudaMallocManaged(&values, 32));
  store<<<1, 9>>>(values, 1);
}

SCENARIO(host_pointer) {
  int value;
  store<<<1, 1>>>(&value, 1);
}

SCENARIO(use_after_free) {
  int *value = device_array<int>(1);
  OK(cudaFreeAsync(value, 0));
  store<<<1, 1>>>(value, 1);
}

SCENARIO(misaligned) { store<<<1, 1>>>(reinterpret_cast<int *>(device_array<char>(8) + 1), 1); }

SCENARIO(uninitialized) { copy_word<<<1, 1>>>(device_array<int>(1), device_array<int>(1)); }

__global__ void copy_short_tile(int4 *out, int count) {
  __shared__ int4 staged[32];
  for (int i = threadIdx.x; i < count; i += 32) reinterpret_cast<int *>(staged)[i] = i;
  __syncthreads();
  out[threadIdx.x] = staged[threadIdx.x];
}

SCENARIO(unwritten_tail) {
  int4 *out = device_array<int4>(32), copy[32];
  copy_short_tile<<<1, 32>>>(out, 127);
  cudaMemcpy(copy, out, sizeof copy, cudaMemcpyDeviceToHost);
}

SCENARIO(race) { reverse<<<1, 64>>>(device_array<int>(64)); }

SCENARIO(refused_launch) {
  store<<<1, 1, 200 << 10>>>(device_array<int>(1), 1);
  OK(cudaDeviceSynchronize());
}

SCENARIO(error_of_another_thread) {
  store<<<1, 2048>>>(nullptr, 1);
  std::thread([] {
    store<<<1, 2048>>>(nullptr, 1);
    EXPECT(cudaGetLastError() != cudaSuccess);
  }).join();
}

SCENARIO(replaced_error) {
  store<<<1, 2048>>>(nullptr, 1);
  cudaSetDevice(99);
  EXPECT(cudaGetLastError() == cudaErrorInvalidDevice);
}

SCENARIO(lingering_child) {
  OK(cudaDeviceSynchronize());
  if (fork() != 0) return;
  close(STDOUT_FILENO);
  close(STDERR_FILENO);
  while (access("linger", F_OK) == 0) usleep(10000);
  _exit(0);
}

SCENARIO(assertion) {
  insist<<<1, 1>>>(0);
  EXPECT(cudaDeviceSynchronize() == cudaErrorAssert);
}

SCENARIO(sticky) {
  int *value, device;
  store<<<1, 1>>>(nullptr, 1);
  OK(cudaGetLastError());
  EXPECT(cudaDeviceSynchronize() == cudaErrorIllegalAddress);
  EXPECT(cudaGetLastError() == cudaErrorIllegalAddress);
  EXPECT(cudaMalloc(&value, 4) == cudaErrorIllegalAddress);
  OK(cudaGetDevice(&device));
  OK(cudaDeviceReset());
  value = device_array<int>(1);
  store<<<1, 1>>>(value, 1);
  EXPECT(fetch(value) == 1);
}

SCENARIO(polls_for_ever) {
  store<<<1, 1>>>(nullptr, 1);
  while (cudaStreamQuery(0) != cudaSuccess) continue;
}

SCENARIO(abrupt_end) {
  store<<<1, 1>>>(nullptr, 1);
  _exit(0);
}

SCENARIO(missing_call) {
  cudaIpcMemHandle_t handle;
  cudaIpcGetMemHandle(&handle, device_array<int>(1));
}

SCENARIO(unknown_instruction) { sample<<<1, 1>>>(0, device_array<float>(1)); }
