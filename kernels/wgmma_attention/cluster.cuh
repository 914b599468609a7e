// What the blocks of a cluster do to one another's shared memory.
#ifndef KERNELS_WGMMA_ATTENTION_CLUSTER_CUH
#define KERNELS_WGMMA_ATTENTION_CLUSTER_CUH

#include "kernels/common/tma.cuh"

DEVICE uint32_t cluster_rank() {
  uint32_t rank;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  return rank;
}

// For every thread of the cluster.
DEVICE void cluster_sync() {
  asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

// The same place in the shared memory of block `rank`.
DEVICE uint32_t in_block(uint32_t address, uint32_t rank) {
  asm("mapa.shared::cluster.u32 %0, %0, %1;" : "+r"(address) : "r"(rank));
  return address;
}

DEVICE void arrive_in_block(Mbarrier barrier, uint32_t rank) {
  asm volatile("mbarrier.arrive.shared::cluster.b64 _, [%0];" ::"r"(in_block(barrier.address, rank))
               : "memory");
}

// `address` is from in_block.
DEVICE void store_in_cluster(uint32_t address, const float (&four)[4]) {
  asm volatile("st.shared::cluster.v4.f32 [%0], {%1, %2, %3, %4};" ::"r"(address), "f"(four[0]),
               "f"(four[1]), "f"(four[2]), "f"(four[3])
               : "memory");
}

// As tma_load, but the box is read once, and arrives in each of the cluster's first `blocks`.
DEVICE void tma_multicast(uint32_t target, const TensorMap &map, Mbarrier arrived, int blocks,
                          int x, int y, int z, int w) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
      ".multicast::cluster [%0], [%1, {%3, %4, %5, %6}], [%2], %7;" ::"r"(target),
      "l"(&map), "r"(arrived.address), "r"(x), "r"(y), "r"(z), "r"(w),
      "h"(uint16_t((1 << blocks) - 1))
      : "memory");
}

#endif
