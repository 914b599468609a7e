// The kernels that driver_only.cu loads, as PTX, a fat binary or a cubin.
__device__ int offset = 5;

extern "C" __global__ void scale(char factor, int *values) {
  values[threadIdx.x] = values[threadIdx.x] * factor + offset;
}

extern "C" __global__ void stage(int *values, int words) {
  extern __shared__ int staged[];
  staged[words - 1] = words;
  *values = staged[words - 1];
}
