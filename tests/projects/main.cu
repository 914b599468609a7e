// A program of two units, compiled separately. Its argument names what it does.
#include <cooperative_groups.h>

#include <string>

#include "tests/projects/shapes.cuh"

static __device__ int offset = 5;
static __device__ Shape *kept;

__global__ void make() { kept = make_square(sides[1]); }

__global__ void measure(int *result) {
  *result = operation(kept->area()) + offset;
  delete kept;
}

__global__ void read_element(int *values, int index) { *values = element(values, index); }

__global__ void across_blocks(int *values) {
  values[blockIdx.x] = blockIdx.x + 1;
  cooperative_groups::this_grid().sync();
  values[2 + blockIdx.x] = values[1 - blockIdx.x];
}

__global__ void nest(int *values, bool launches) {
  *values = 1;
  if (launches) nest<<<1, 1>>>(values, false);
}

__global__ void take(int *granted, size_t bytes) {
  void *block = __nv_aligned_device_malloc(bytes, 512);
  *granted = block && reinterpret_cast<size_t>(block) % 512 == 0;
  free(block);
}

__global__ void on_stack(int *values, int count) {
  volatile int *squares = static_cast<int *>(alloca(count * sizeof(int)));
  for (int i = 0; i < count; i++) squares[i] = i * i;
  *values = element(const_cast<int *>(squares), count - 1);
}

static void use_limits(int *values) {
  OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 << 20));
  OK(cudaDeviceSetLimit(cudaLimitStackSize, 8192));
  take<<<1, 1>>>(values, 16 << 20);
  take<<<1, 1>>>(values + 1, 64 << 20);
  on_stack<<<1, 1>>>(values + 2, 1001);
  REFUSED(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 128 << 20), cudaErrorInvalidValue);
  EXPECT(fetch(values) == 1 && fetch(values + 1) == 0 && fetch(values + 2) == 1000000);
  make<<<1, 1>>>();
  Shape *shape;
  OK(cudaMemcpyFromSymbol(&shape, kept, sizeof shape));
  REFUSED(cudaMemcpy(values, shape, 4, cudaMemcpyDeviceToDevice), cudaErrorInvalidValue);
}

static void use_both_units(int *values) {
  make<<<1, 1>>>();
  measure<<<1, 1>>>(values);
  EXPECT(fetch(values) == 114 && last_side == 3);
  add_to_total<<<1, 1>>>(20);
  add_from_library(3);
  OK(cudaMemcpyFromSymbol(values, total<int>, 4, 0, cudaMemcpyDefault));
  EXPECT(fetch(values) == 23);
  OK(cudaMemcpyFromSymbol(values, shapes_made, 4, 0, cudaMemcpyDefault));
  EXPECT(fetch(values) == 1);
}

static void use_this_unit(int *values) {
  void *arguments[] = {&values};
  OK(cudaLaunchCooperativeKernel(across_blocks, 2, 1, arguments));
  EXPECT(fetch(values + 2) == 2);
  nest<<<1, 1>>>(values + 2, false);
  EXPECT(fetch(values + 2) == 1);
}

int main(int, char **argv) {
  const std::string task = argv[1];
  int *values = device_array<int>(4);
  if (task == "overrun") {
    read_element<<<1, 1>>>(values, 4);
  } else if (task == "nested") {
    nest<<<1, 1>>>(values, true);
  } else if (task == "limits") {
    use_limits(values);
  } else if (task == "alone") {
    use_this_unit(values);
  } else {
    use_both_units(values);
    if (task == "deleted") measure<<<1, 1>>>(values);
  }
  OK(cudaDeviceSynchronize());
}
