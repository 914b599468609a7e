// Compiles a kernel as it runs. The driver API loads it, in the context that the runtime made.
#include <cuda.h>

#include <string>

#include "expect.cuh"

// A toolkit with cuBLAS has NVRTC's library, but not always its header.
using nvrtcProgram = struct _nvrtcProgram *;
extern "C" {
int nvrtcCreateProgram(nvrtcProgram *, const char *, const char *, int, const char **,
                       const char **);
int nvrtcCompileProgram(nvrtcProgram, int, const char **);
int nvrtcGetPTXSize(nvrtcProgram, size_t *);
int nvrtcGetPTX(nvrtcProgram, char *);
int nvrtcGetCUBINSize(nvrtcProgram, size_t *);
int nvrtcGetCUBIN(nvrtcProgram, char *);
}

int main() {
  const char *source =
      R"(extern "C" __global__ void square(int *x) { x[threadIdx.x] = threadIdx.x * threadIdx.x; })";
  const char *option = "--gpu-architecture=sm_86";
  nvrtcProgram program;
  size_t bytes;
  EXPECT(!nvrtcCreateProgram(&program, source, "square.cu", 0, nullptr, nullptr));
  EXPECT(!nvrtcCompileProgram(program, 1, &option) && !nvrtcGetPTXSize(program, &bytes));
  std::string ptx(bytes, 0);
  EXPECT(!nvrtcGetPTX(program, ptx.data()) && !nvrtcGetCUBINSize(program, &bytes));
  std::string cubin(bytes, 0);
  EXPECT(!nvrtcGetCUBIN(program, cubin.data()));

  int *values = device_array<int>(8);
  void *arguments[] = {&values};
  CUmodule module;
  CUfunction square;
  EXPECT(!cuModuleLoadData(&module, cubin.data()) &&
         !cuModuleGetFunction(&square, module, "square"));
  EXPECT(!cuLaunchKernel(square, 1, 1, 1, 4, 1, 1, 0, nullptr, arguments, nullptr));
  EXPECT(fetch(values + 3) == 9);

  cudaLibrary_t library;
  cudaKernel_t kernel;
  OK(cudaLibraryLoadData(&library, ptx.data(), nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(cudaLibraryGetKernel(&kernel, library, "square"));
  OK(cudaLaunchKernel(kernel, 1, 8, arguments));
  EXPECT(fetch(values + 7) == 49);
}
