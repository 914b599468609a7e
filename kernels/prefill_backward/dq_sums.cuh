// How blocks add up dQ, to which every tile of keys contributes.
//
// The sums are f32, and lie in the order in which accumulators hold them, so a warp's additions
// touch whole sectors. Additions in any order give different last bits. So with `deterministic`
// the tiles of keys take turns, earliest first, with a counter for each warp's share of a slot.
// Such waits are safe only if the block that is waited for has started, and a card does not promise
// to start blocks in order. Each block therefore takes its work by a ticket, drawn as it starts.
#ifndef KERNELS_PREFILL_BACKWARD_DQ_SUMS_CUH
#define KERNELS_PREFILL_BACKWARD_DQ_SUMS_CUH

#include "kernels/prefill_backward/tiles.cuh"

// The number of this block's work. All threads must call it; it passes through shared `scratch`.
DEVICE int draw_ticket(const backward_params &p, uint32_t scratch) {
  if (!p.deterministic) return blockIdx.x;
  if (threadIdx.x == 0) {
    uint32_t ticket;
    asm volatile("atom.global.add.u32 %0, [%1], 1;" : "=r"(ticket) : "l"(p.work.ticket));
    shared_at<uint32_t>(scratch) = ticket;
  }
  __syncthreads();
  return __shfl_sync(kAllLanes, shared_at<int>(scratch), 0);
}

// The address of the 16 x 8 block at `row` and `channel`, in slots of `rows` by `channels`.
DEVICE uint64_t dq_block(const backward_params &p, uint32_t slot, int rows, int channels, int row,
                         int channel) {
  return p.work.dq_sums + uint64_t(slot) * uint32_t(4 * rows * channels) +
         uint32_t(4 * (row * channels + 16 * channel));
}

struct Turn {
  uint64_t counter;

  static DEVICE Turn of(const backward_params &p, uint32_t slot, int warp) {
    return {p.work.turns + 4ull * BACKWARD_TURNS * slot + 4 * warp};
  }

  DEVICE void wait(uint32_t earlier) const {
    uint32_t done;
    do {
      asm volatile("ld.acquire.gpu.global.u32 %0, [%1];" : "=r"(done) : "l"(counter) : "memory");
    } while (done != earlier);
  }

  // The whole warp calls it, after its additions.
  DEVICE void pass() const {
    __syncwarp();
    if (lane_id() == 0) {
      asm volatile("red.release.gpu.global.add.u32 [%0], 1;" ::"l"(counter) : "memory");
    }
  }
};

#endif
