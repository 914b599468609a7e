// Prefill for Blackwell's data-centre cards: the FlashAttention-4 algorithm on TMA and tcgen05.
//
// The tensor cores are twice as fast as Hopper's and the exponentials no faster, so everything here
// serves to hide the softmax. One block stays on each multiprocessor, and takes 256 queries at a
// time, in two halves. While one half's warps do their softmax, the tensor cores work for the
// other. Scores, weights and output stay in tensor memory. The warps have these jobs:
//
//   0 to 7    weights.cuh    the softmax, four warps for each half
//   8 to 11   output.cuh     divide the finished output by its sum, and write it
//   12        products.cuh   one thread starts Q K^T and P V
//   13        loads.cuh      one thread claims tiles, longest first, and loads Q, K and V
//
// A row's peak moves only when a logit passes it by a threshold. Rescaling is then so rare that the
// softmax warps do it themselves, and a step has one handover fewer than with warps for the
// purpose.
//
// As in prefill_wgmma, tiles of keys are counted back from the last visible one, and TMA fills what
// lies before the sequence with zeros.
#include "kernels/prefill/tcgen05/loads.cuh"
#include "kernels/prefill/tcgen05/output.cuh"
#include "kernels/prefill/tcgen05/products.cuh"
#include "kernels/prefill/tcgen05/weights.cuh"

namespace {

constexpr int kThreads = WARPS * 32;
constexpr int kFirstOutputWarp = 8, kIssuerWarp = 12, kLoaderWarp = 13;
constexpr int kSoftmaxRegisters = 192, kOutputRegisters = 64, kOtherRegisters = 64;
static_assert(kThreads == 4 * kWarpgroupThreads);
static_assert((2 * kSoftmaxRegisters + kOutputRegisters + kOtherRegisters) * kWarpgroupThreads <=
              65536);

// The output warps are the last to use tensor memory. They meet the warp that frees it here.
constexpr int kLastBarrier = 1, kLastThreads = kWarpgroupThreads + 32;

template <class T>
DEVICE void prefill(const prefill_params &p, const prefill_schedule &schedule,
                    const TensorMap &q_map, const TensorMap &k_map, const TensorMap &v_map) {
  const int warp = warp_id();
  if (threadIdx.x == 0) {
    TileQueue().init(kIssuerWarp + 1);
    Slots<T>().init(1);
    Half<T>{0}.init();
    Half<T>{1}.init();
    fence_for_async_units();
  }
  if (warp == kIssuerWarp) allocate_tensor_memory(shared_base() + kTensorAddressOffset);
  fence_before_barrier();
  __syncthreads();
  fence_after_barrier();

  if (warp < kFirstOutputWarp) {
    grow_registers<kSoftmaxRegisters>();
    SoftmaxWarp<T>{p, warp}.run();
  } else if (warp < kIssuerWarp) {
    shrink_registers<kOutputRegisters>();
    OutputWarp<T>{p, 32 * (warp - kFirstOutputWarp)}.run();
    barrier_arrive(kLastBarrier, kLastThreads);
  } else {
    shrink_registers<kOtherRegisters>();
    if (warp == kLoaderWarp && is_elected()) Loader<T>{p, q_map, k_map, v_map}.run(schedule);
    if (warp == kIssuerWarp) {
      if (is_elected()) Issuer<T>{p}.run();
      __syncwarp();
      barrier_sync(kLastBarrier, kLastThreads);
      fence_after_barrier();
      free_tensor_memory(tensor_base());
    }
  }
}

}  // namespace

#define PREFILL_TCGEN05_ENTRY(name, T)                                                       \
  extern "C" __global__ void __launch_bounds__(kThreads, 1)                                  \
      name(const __grid_constant__ TensorMap q_map, const __grid_constant__ TensorMap k_map, \
           const __grid_constant__ TensorMap v_map, const prefill_params p,                  \
           const prefill_schedule schedule) {                                                \
    prefill<T>(p, schedule, q_map, k_map, v_map);                                            \
  }

PREFILL_TCGEN05_ENTRY(prefill_tcgen05_f16, F16)
PREFILL_TCGEN05_ENTRY(prefill_tcgen05_bf16, BF16)
