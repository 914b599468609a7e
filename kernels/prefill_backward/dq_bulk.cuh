// Hopper's two ways for a warp to add its 16 rows of dQ to the sums of dq_sums.cuh. Both keep a
// lane's four values of each block together.
#ifndef KERNELS_PREFILL_BACKWARD_DQ_BULK_CUH
#define KERNELS_PREFILL_BACKWARD_DQ_BULK_CUH

#include "kernels/common/tma.cuh"
#include "kernels/prefill_backward/dq_sums.cuh"

// Through shared memory, from which one bulk reduction adds it while the warp goes on.
struct StagedAdder {
  static constexpr int kBytes = 16 * 64 * 4;
  uint32_t buffer;

  DEVICE void add(const float (&dq)[8][4], uint64_t sums) const {
    if (lane_id() == 0) asm volatile("cp.async.bulk.wait_group.read 0;" ::: "memory");
    __syncwarp();
#pragma unroll
    for (int j = 0; j < 8; j++) {
      shared_at<float4>(buffer + 16 * lane_id() + 512 * j) = {dq[j][0], dq[j][1], dq[j][2],
                                                              dq[j][3]};
    }
    fence_for_async_units();
    __syncwarp();
    if (lane_id() == 0) {
      asm volatile(
          "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.f32 [%0], [%1], %2;\n"
          "cp.async.bulk.commit_group;" ::"l"(sums),
          "r"(buffer), "n"(kBytes)
          : "memory");
    }
  }

  // Orders the bulk reduction after a turn that has been waited for.
  DEVICE void begin_turn() const { asm volatile("fence.proxy.async.global;" ::: "memory"); }

  DEVICE void complete() const {
    if (lane_id() == 0) asm volatile("cp.async.bulk.wait_group 0;" ::: "memory");
  }
};

// From registers, where shared memory has no room.
struct DirectAdder {
  DEVICE explicit DirectAdder(uint32_t) {}

  template <int kBlocks>
  DEVICE void add(const float (&dq)[kBlocks][4], uint64_t sums) const {
#pragma unroll
    for (int j = 0; j < kBlocks; j++) {
      asm volatile(
          "red.global.add.v4.f32 [%0], {%1, %2, %3, %4};" ::"l"(sums + 16 * lane_id() + 512 * j),
          "f"(dq[j][0]), "f"(dq[j][1]), "f"(dq[j][2]), "f"(dq[j][3]));
    }
  }

  DEVICE void begin_turn() const {}
  DEVICE void complete() const {}
};

#endif
