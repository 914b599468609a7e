// D = A B for the CUTLASS programs. The inputs are small integers, so the answer is exact.
#pragma once

#include <cutlass/half.h>

#include <vector>

#include "expect.cuh"

template <class T>
T *on_device(const std::vector<T> &host) {
  T *device = device_array<T>(host.size());
  OK(cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice));
  return device;
}

// `factor(row, step, seed)` gives A with seed 1, and B's transpose with seed 2.
template <class Factor>
void expect_product(const float *d, int m, int n, int k, Factor factor) {
  std::vector<float> host(m * n);
  OK(cudaMemcpy(host.data(), d, host.size() * sizeof host[0], cudaMemcpyDeviceToHost));
  for (int i = 0; i < m * n; i++) {
    float sum = 0;
    for (int step = 0; step < k; step++) sum += factor(i / n, step, 1) * factor(i % n, step, 2);
    EXPECT(host[i] == sum);
  }
  printf("all %d x %d elements are exact\n", m, n);
}

struct GemmProblem {
  // No extent is a multiple of a tile, and K takes more steps than a pipeline has stages.
  static constexpr int m = 248, n = 136, k = 328;
  cutlass::half_t *a = upload(m, 1);  // row-major
  cutlass::half_t *b = upload(n, 2);  // column-major
  float *d = device_array<float>(m * n);

  static int element(int row, int step, int seed) {
    return (row * 31 + step * 17 + row * step * seed) % 7 - 3;
  }

  static cutlass::half_t *upload(int rows, int seed) {
    std::vector<cutlass::half_t> host(rows * k);
    for (int i = 0; i < rows * k; i++) host[i] = cutlass::half_t(element(i / k, i % k, seed));
    return on_device(host);
  }

  void check() const { expect_product(d, m, n, k, element); }
};
