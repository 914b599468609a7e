// Scenarios about the order of work: streams, events, callbacks and host threads.
#include <atomic>
#include <thread>
#include <vector>

#include "ordering.cuh"

SCENARIO(stream_order) {
  int *number = managed_zero();
  cudaStream_t first = new_stream(0), second = new_stream(0), apart = new_stream();
  int *other = managed_zero();
  append_digit<<<1, 1, 0, apart>>>(other, 9);
  append_digit<<<1, 1, 0, first>>>(number, 1);
  OK(cudaStreamDestroy(first));
  append_digit<<<1, 1>>>(number, 2);
  append_digit<<<1, 1, 0, second>>>(number, 3);
  EXPECT(*number == 0);
  OK(cudaStreamSynchronize(second));
  EXPECT(fetch(number) == 123 && *other == 0);
  make_wait(second, apart);
  while (cudaStreamQuery(second) == cudaErrorNotReady) continue;
  EXPECT(*other == 9);
  REFUSED(cudaStreamSynchronize(first), cudaErrorInvalidResourceHandle);
}

SCENARIO(stream_ordered_memory) {
  int *device, *pinned;
  cudaStream_t stream = new_stream();
  OK(cudaMallocHost(&pinned, 4));
  OK(cudaMallocAsync(&device, 4, stream));
  *pinned = 0;
  store<<<1, 1, 0, stream>>>(device, 7);
  OK(cudaMemcpyAsync(pinned, device, 4, cudaMemcpyDeviceToHost, stream));
  OK(cudaFreeAsync(device, stream));
  EXPECT(*pinned == 0);
  OK(cudaStreamSynchronize(stream));
  EXPECT(*pinned == 7);
  REFUSED(cudaMemset(device, 0, 4), cudaErrorInvalidValue);
}

SCENARIO(created_pool) {
  cudaMemPool_t pool, current, original;
  cudaMemPoolProps properties = {};
  REFUSED(cudaMemPoolCreate(&pool, &properties), cudaErrorInvalidValue);
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location.type = cudaMemLocationTypeDevice;
  OK(cudaMemPoolCreate(&pool, &properties));
  OK(cudaDeviceGetDefaultMemPool(&original, 0));
  unsigned long long threshold = 64;
  OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &threshold));
  OK(cudaMemPoolGetAttribute(original, cudaMemPoolAttrReleaseThreshold, &threshold));
  EXPECT(threshold == 0);
  OK(cudaDeviceSetMemPool(0, pool));
  OK(cudaDeviceGetMemPool(&current, 0));
  EXPECT(current == pool);

  int *device;
  OK(cudaMallocFromPoolAsync(&device, 4, pool, nullptr));
  OK(cudaMemPoolDestroy(pool));
  store<<<1, 1>>>(device, 7);
  EXPECT(fetch(device) == 7);
  OK(cudaFreeAsync(device, nullptr));
  OK(cudaDeviceGetMemPool(&current, 0));
  EXPECT(current == original);
  REFUSED(cudaMallocFromPoolAsync(&device, 4, pool, nullptr), cudaErrorInvalidValue);
  REFUSED(cudaMemPoolDestroy(original), cudaErrorInvalidValue);
}

SCENARIO(event_times) {
  cudaEvent_t start, stop;
  float milliseconds = -1;
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&stop));
  OK(cudaEventRecord(start));
  REFUSED(cudaEventElapsedTime(&milliseconds, start, stop), cudaErrorInvalidResourceHandle);
  int *number = managed_zero();
  append_digit<<<1, 1>>>(number, 4);
  OK(cudaEventRecord(stop));
  EXPECT(cudaEventElapsedTime(&milliseconds, start, stop) == cudaErrorNotReady);
  EXPECT(cudaEventQuery(stop) == cudaErrorNotReady && cudaStreamQuery(0) == cudaErrorNotReady);
  EXPECT(cudaEventQuery(start) == cudaSuccess && cudaGetLastError() == cudaSuccess);
  while (cudaEventQuery(stop) == cudaErrorNotReady) continue;
  OK(cudaEventElapsedTime(&milliseconds, start, stop));
  EXPECT(*number == 4 && milliseconds > 0);
  printf("%f ms\n", milliseconds);
}

// The host makes no call while it waits.
SCENARIO(callbacks) {
  static std::atomic<int> seen;
  int *number = managed_zero();
  append_digit<<<1, 1>>>(number, 1);
  OK(cudaLaunchHostFunc(
      0, [](void *data) { *static_cast<int *>(data) += 4; }, number));
  append_digit<<<1, 1>>>(number, 2);
  auto last = [](cudaStream_t, cudaError_t error, void *data) {
    EXPECT(error == cudaSuccess && cudaDeviceSynchronize() == cudaErrorNotPermitted);
    seen = *static_cast<int *>(data);
  };
  OK(cudaStreamAddCallback(0, last, number, 0));
  while (!seen) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  EXPECT(seen == 52);
}

// This program is compiled for sm_80, which has no griddepcontrol.
SCENARIO(dependent_launch_of_old_code) {
  int *number = managed_zero();
  cudaLaunchAttribute overlap = {cudaLaunchAttributeProgrammaticStreamSerialization};
  overlap.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config = {1, 1, 0, 0, &overlap, 1};
  for (int digit : {1, 2}) OK(cudaLaunchKernelEx(&config, append_digit, number, digit));
  EXPECT(fetch(number) == 12);
}

SCENARIO(host_threads) {
  EXPECT(cudaSetDevice(1) == cudaErrorInvalidDevice);
  std::vector<std::thread> threads;
  for (int id = 0; id < 4; id++) {
    threads.emplace_back([id] {
      OK(cudaGetLastError());
      for (int round = 0; round < 50; round++) {
        int *value = device_array<int>(1);
        store<<<1, 1, 0, cudaStreamPerThread>>>(value, id + round);
        EXPECT(fetch(value) == id + round);
        OK(cudaFree(value));
      }
    });
  }
  for (auto &thread : threads) thread.join();
  EXPECT(cudaGetLastError() == cudaErrorInvalidDevice);
}
