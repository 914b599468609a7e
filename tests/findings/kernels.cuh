// Kernels with one finding each. The tests find a line by the name in its comment.
#pragma once

namespace sample {

// Its two warps meet at different barrier instructions, which is a hazard.
__global__ void split_barrier(int *out) {
  if (threadIdx.x < 32) {
    asm volatile("bar.sync 0; // the first warp's" ::: "memory");
  } else {
    asm volatile("bar.sync 0; // the second warp's" ::: "memory");
  }
  out[blockIdx.x * 64 + threadIdx.x] = 1;
}

__device__ __forceinline__ void set(volatile int *word, int value) {
  *word = value;  // line: set
}

__device__ __forceinline__ void clear(volatile int *word) {
  set(word, 0);  // line: clear
}

// The clearing races with the first read, and with `again` so does a later store with that read.
template <int Threads>
__global__ void racy(int *out, bool again) {
  __shared__ volatile int tile[Threads];
  tile[threadIdx.x] = 1;
  __syncthreads();
  clear(&tile[threadIdx.x]);                           // line: call of clear
  out[threadIdx.x] = tile[Threads - 1 - threadIdx.x];  // line: read
  __syncthreads();
  if (again) tile[0] = threadIdx.x + 2;  // line: later store
}

__device__ __forceinline__ int load(const volatile int *word) {
  return *word;  // line: load
}

__device__ __forceinline__ int load_in_column(const volatile int *tile) {
  return load(tile + threadIdx.x * 32);  // line: column
}

__global__ void transpose(int *out) {
  __shared__ volatile int tile[32 * 32];
  for (int row = 0; row < 32; row++) tile[row * 32 + threadIdx.x] = row;
  __syncthreads();
  int sum = load(tile + threadIdx.x);  // line: by row
  sum += load_in_column(tile);         // line: by column
  out[threadIdx.x * 8] = sum;          // line: scattered
}

__device__ int last_block;

// No access races, but the result is that of the block that runs last.
__global__ void note_last_block() { atomicExch(&last_block, blockIdx.x); }

}  // namespace sample
