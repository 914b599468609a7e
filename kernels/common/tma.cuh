// The tensor memory accelerator, the mbarriers on which its loads complete, and what else a
// producer needs to feed its consumers.
#ifndef KERNELS_COMMON_TMA_CUH
#define KERNELS_COMMON_TMA_CUH

#include "kernels/common/ptx.cuh"

// A CUtensorMap. It must be a `const __grid_constant__` parameter.
struct alignas(64) TensorMap {
  uint64_t opaque[16];
};

// True in one lane of the warp. Unlike a test of the lane's number, it lets ptxas see that only one
// lane starts a load.
DEVICE bool is_elected() {
  int elected;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p;}" : "=r"(elected));
  return elected;
}

struct Mbarrier {
  uint32_t address;

  DEVICE void init(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(arrivals)
                 : "memory");
  }

  DEVICE void arrive() const {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory");
  }

  // One arrival for the whole warp.
  DEVICE void warp_arrive() const {
    __syncwarp();
    if (lane_id() == 0) arrive();
  }

  // Arrives, and holds the phase open until loads have brought `bytes` more.
  DEVICE void arrive_expecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes)
                 : "memory");
  }

  // Waits until phase number `phase` has ended. Phase -1 has ended from the start.
  DEVICE void wait(uint32_t phase) const {
    asm volatile(
        "{.reg .pred done;\n"
        "retry: mbarrier.try_wait.parity.shared::cta.b64 done, [%0], %1;\n"
        "@!done bra.uni retry;}" ::"r"(address),
        "r"(phase & 1)
        : "memory");
  }
};

// Orders this thread's ordinary accesses to shared memory before those of TMA and wgmma.
DEVICE void fence_for_async_units() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

// Loads one box of a four-dimensional map. What lies outside the tensor arrives as zeros.
DEVICE void tma_load(uint32_t target, const TensorMap &map, Mbarrier arrived, int x, int y, int z,
                     int w) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes "
      "[%0], [%1, {%3, %4, %5, %6}], [%2];" ::"r"(target),
      "l"(&map), "r"(arrived.address), "r"(x), "r"(y), "r"(z), "r"(w)
      : "memory");
}

// Hands kStages buffers round between a producer and its consumers, each of which counts its own
// turns. It takes 16 bytes of shared memory a stage.
template <int kStages>
struct Ring {
  static constexpr int kBytes = 16 * kStages;
  uint32_t barriers;
  uint32_t turn = 0;

  DEVICE int stage() const { return turn % kStages; }
  DEVICE Mbarrier full() const { return {barriers + 16 * stage()}; }
  DEVICE Mbarrier empty() const { return {barriers + 16 * stage() + 8}; }

  DEVICE void init(int consumer_warps) const {
#pragma unroll
    for (int i = 0; i < 2 * kStages; i++)
      Mbarrier{barriers + 8 * i}.init(i % 2 ? consumer_warps : 1);
  }
  DEVICE void wait_until_empty() const { empty().wait(turn / kStages - 1); }
  DEVICE void wait_until_full() const { full().wait(turn / kStages); }
  DEVICE void release() {
    empty().warp_arrive();
    turn++;
  }
};

constexpr int kWarpgroupThreads = 128;

// A producer gives up registers so that consumers can take them. The whole warpgroup must call.
template <int kRegisters>
DEVICE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

template <int kRegisters>
DEVICE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kRegisters));
}

#endif
