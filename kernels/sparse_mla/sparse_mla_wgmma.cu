// Sparse MLA for Hopper: the consumers of mla_wgmma, fed by a warpgroup that gathers a token's keys
// for 64 heads. Every token has as many indices, so blocks need no balancing.
#include "kernels/decode/dependent_launch.cuh"
#include "kernels/mla/consumer.cuh"
#include "kernels/sparse_mla/gather_packed.cuh"

namespace {

struct GatheredKeys {
  const DecodeBlock &block;
  const int first_row;

  // A part arrives whole. A fence in the producer would have to wait for its loads in flight.
  static DEVICE void await(unsigned tile, int part, int panel) {
    if (panel > 0) return;
    panel_full(tile, part).wait(tile / STAGES);
    fence_for_async_units();
  }

  DEVICE void mask(float (&s)[KEYS / 8][4], int tile) const {
    mask_absent(s, block.p.options, shared_at<uint64_t>(present_bits(tile)));
  }
};

template <class T, bool kPacked>
DEVICE void sparse_mla(const decode_params &p) {
  const DecodeBlock block(p, KEYS);
  if (block.dismiss_empty_split()) return;
  init_barriers(4, kConsumerThreads / 32);
  const int warp = warp_id();
  if (warp < 4) {
    shrink_registers<kPacked ? 88 : 56>();
    if constexpr (kPacked) {
      PackedGather(block).run(block.tiles(KEYS));
    } else {
      gather(block);
    }
    let_dependent_start();
  } else {
    grow_registers<kPacked ? 208 : 224>();
    load_queries(block, ROWS, threadIdx.x - kWarpgroupThreads, kConsumerThreads);
    queries_full().wait(0);
    Consumer<T, GatheredKeys>(block, warp - 4, 0).run();
  }
}

}  // namespace

#define SPARSE_ENTRY(name, T, packed)                                                       \
  extern "C" __global__ void __launch_bounds__(WARPS * 32, 1) name(const decode_params p) { \
    sparse_mla<T, packed>(p);                                                               \
  }

SPARSE_ENTRY(sparse_mla_wgmma_f16, F16, false)
SPARSE_ENTRY(sparse_mla_wgmma_bf16, BF16, false)
SPARSE_ENTRY(sparse_mla_wgmma_packed, BF16, true)
