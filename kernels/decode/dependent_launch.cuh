// The two sides of a dependent launch, which starts while the launch ahead of it still runs.
// Compiled for an architecture before 9.0, they do nothing.
#ifndef KERNELS_DECODE_DEPENDENT_LAUNCH_CUH
#define KERNELS_DECODE_DEPENDENT_LAUNCH_CUH

#include "kernels/common/ptx.cuh"

// The next launch may start once every block has called this, or has ended.
DEVICE void let_dependent_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Waits until the launch ahead has ended, and what it wrote can be read.
DEVICE void wait_for_launch_ahead() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

// Loads what the launch ahead wrote. A read-only load, as in load_global, may be moved before the
// wait.
template <class Value>
DEVICE Value load_from_launch_ahead(uint64_t address) {
  return __ldcg(reinterpret_cast<const Value *>(address));
}

#endif
