// Launches kernels whose counts are known. The environment changes what it does.
#include <cstdio>
#include <cstdlib>

namespace {
__global__ void fill(int *words) { words[threadIdx.x] = 1; }
}  // namespace

template <int Stride>
__global__ void gather(const int *words, int *out) {
  out[threadIdx.x] = words[threadIdx.x * Stride];
}

static int setting(const char *name, int otherwise) {
  return getenv(name) ? atoi(getenv(name)) : otherwise;
}

int main() {
  int *words, *out;
  cudaStream_t first, second;
  cudaMalloc(&words, 4096);
  cudaMalloc(&out, 128);
  cudaStreamCreate(&first);
  cudaStreamCreate(&second);
  fill<<<1, 1024, setting("SHARED", 2048)>>>(words);
  for (int i = 0; i < setting("GATHERS", 2); i++)
    gather<1><<<1, setting("THREADS", 32), 0, first>>>(words, out);
  cudaMalloc(&out, 128);
  gather<8><<<1, 32, 0, second>>>(words, out);
  cudaDeviceSynchronize();
  puts("its own output");
  return setting("STATUS", 0);
}
