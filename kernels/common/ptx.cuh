// Single instructions and raw addresses. Nothing here needs a CUDA header, which keeps nvcc quick.
#ifndef KERNELS_COMMON_PTX_CUH
#define KERNELS_COMMON_PTX_CUH

#include <stdint.h>

#define DEVICE __device__ __forceinline__

constexpr unsigned kAllLanes = 0xffffffffu;
constexpr float kLog2E = 1.4426950408889634f;
constexpr float kLn2 = 0.6931471805599453f;
constexpr float kInfinity = __builtin_huge_valf();

DEVICE int lane_id() { return threadIdx.x % 32; }

// The shuffle tells ptxas that all lanes agree, so what derives from it can use uniform registers.
DEVICE int warp_id() { return __shfl_sync(kAllLanes, threadIdx.x / 32, 0); }

// Hides a value's origin, so that what derives from it is computed here, and is not carried in
// registers round the enclosing loop.
DEVICE int recomputed(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

// The address of the block's dynamic shared memory.
DEVICE uint32_t shared_base() {
  extern __shared__ __align__(1024) char dynamic_shared[];
  return __cvta_generic_to_shared(dynamic_shared);
}

template <class Value>
DEVICE Value &shared_at(uint32_t address) {
  return *static_cast<Value *>(__cvta_shared_to_generic(address));
}

// Only for memory that the running kernel does not write. Plain pointers made from integers would
// give generic loads, which are slower and which ptxas takes to differ between lanes.
template <class Value>
DEVICE Value load_global(uint64_t address) {
  return __ldg(reinterpret_cast<const Value *>(address));
}

template <class Value>
DEVICE void store_global(uint64_t address, Value value) {
  __stwb(reinterpret_cast<Value *>(address), value);
}

// Named barriers, for some of a block's warps. Barrier 0 belongs to __syncthreads.
DEVICE void barrier_sync(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

DEVICE void barrier_arrive(int barrier, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

DEVICE float fast_exp2(float x) {
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

DEVICE float fast_log2(float x) {
  asm("lg2.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

DEVICE float fast_reciprocal(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

#endif
