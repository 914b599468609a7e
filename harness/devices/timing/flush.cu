// Evicts the L2 cache by reading a larger buffer. Writing one would leave dirty lines, which the
// card then writes back while the next kernel is timed.
#include <stdint.h>

extern "C" __global__ void timing_flush(uint4 *zeros, uint64_t count) {
  uint32_t seen = 0;
  for (uint64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const uint4 words = __ldcg(zeros + i);
    seen |= words.x | words.y | words.z | words.w;
  }
  if (seen) zeros->x = 0;  // never runs, but keeps the compiler from dropping the loads
}
