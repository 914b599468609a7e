// Kernels that compute on unwritten values, and one that races inside a library function.
// It is built both optimized and with -G. The second argument is how many results are kept.
#include <cstdlib>
#include <cstring>
#include <cub/block/block_scan.cuh>

constexpr int THREADS = 64, VALID = 37;

__global__ void trigonometry(float *out, int kept) {
  __shared__ float in[THREADS], results[THREADS];
  const int t = threadIdx.x;
  if (t < VALID) in[t] = 1e5f * t;
  __syncthreads();
  float sine, cosine;
  sincosf(in[t], &sine, &cosine);
  results[t] = sine + cosine + tanf(in[t] + 1) + sin(2.0 * in[t]) + cos(3.0 * in[t]);
  __syncthreads();
  if (t < kept) out[t] = results[t];
}

// Its own test of the same limit must not be taken for the library's.
__global__ void limit(float *out, int kept) {
  __shared__ float in[THREADS];
  const int t = threadIdx.x;
  if (t < VALID) in[t] = t;
  __syncthreads();
  if (t < kept && fabsf(in[t]) >= 105615.0f) out[t] = sinf(in[t]);
}

// An exclusive sum reaches one place past the inputs.
template <typename T>
__global__ void scan(T *out, int kept) {
  using Scan = cub::BlockScan<T, THREADS>;
  __shared__ typename Scan::TempStorage storage;
  __shared__ T in[THREADS];
  const int t = threadIdx.x;
  if (t < VALID) in[t] = t;
  __syncthreads();
  T value = in[t];
  Scan(storage).ExclusiveSum(value, value);
  if (t <= kept) out[t] = value;
  if (t <= kept && value != t * (t - 1) / 2) __trap();
}

__global__ void count(int *out) {
  __shared__ int total;
  atomicAdd(out, 1);                            // first add
  if (threadIdx.x == 0) atomicExch(&total, 0);  // reset
  if (threadIdx.x == 32) out[1] = total;
}

int main(int, char **argv) {
  void *out = nullptr;
  const int kept = atoi(argv[2]);
  cudaMalloc(&out, 8 * THREADS);
  cudaMemset(out, 0, 8 * THREADS);
  const auto is = [&](const char *name) { return strcmp(argv[1], name) == 0; };
  if (is("trigonometry")) trigonometry<<<1, THREADS>>>(static_cast<float *>(out), kept);
  if (is("limit")) limit<<<1, THREADS>>>(static_cast<float *>(out), kept);
  if (is("scan")) scan<<<1, THREADS>>>(static_cast<int *>(out), kept);
  if (is("wide_scan")) scan<<<1, THREADS>>>(static_cast<long long *>(out), kept);
  if (is("count")) count<<<1, THREADS>>>(static_cast<int *>(out));
  return cudaDeviceSynchronize() != cudaSuccess;
}
