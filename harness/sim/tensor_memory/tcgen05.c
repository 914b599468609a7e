#include "harness/sim/tensor_memory/tcgen05.h"

void sim_need_group(sim_decoder *decoder) {
  const uint8_t blocks = 1 + sim_need_one(decoder, "cta_group::1 cta_group::2");
  uint8_t *group = &decoder->function->tensor_group;
  if (*group && *group != blocks)
    sim_malformed(decoder, "an earlier instruction of this kernel has .cta_group::%d", *group);
  *group = blocks;
}

void sim_tensor_operand(sim_decoder *decoder) { sim_address(decoder, &(sim_space){SIM_GENERIC}); }

sim_block_group sim_group_of(sim_warp *warp, uint32_t lane) {
  if (warp->run->function->tensor_group == 1) return (sim_block_group){warp->block, 1};
  sim_require_pairs(warp, lane);
  return (sim_block_group){warp->block - warp->block->rank % 2, 2};
}

void sim_require_uniform(sim_warp *warp, sim_lanes lanes, int inputs) {
  sim_require_whole_warp(warp, lanes);
  for (int i = 0; i < inputs; i++) {
    const uint32_t *values = warp->slots[warp->op->in[i]];
    for (uint32_t lane = 1; lane < SIM_LANES; lane++) {
      if (values[lane] == values[0]) continue;
      sim_fault(warp, lane, SIM_TRAP,
                "the whole warp must give the same operands, but this thread gives 0x%x and the "
                "first 0x%x",
                values[lane], values[0]);
    }
  }
}

static void decode_tcgen05(sim_decoder *decoder) {
  static sim_decode_function *const decoders[] = {
      sim_decode_allocation,   sim_decode_release,        sim_decode_relinquish,
      sim_decode_tensor_load,  sim_decode_tensor_store,   sim_decode_tensor_copy,
      sim_decode_tensor_shift, sim_decode_tensor_product, sim_decode_tensor_commit};
  sim_require_specific_target(decoder, 100, 110);
  decoder->function->uses_tensor_memory = true;
  const int wait = sim_take_one(decoder, "wait::ld wait::st");
  const int fence = sim_take_one(decoder, "fence::after_thread_sync fence::before_thread_sync");
  if (wait >= 0) {
    sim_decode_tensor_wait(decoder, wait);
  } else if (fence >= 0) {
    sim_decode_tensor_fence(decoder, fence);
  } else {
    decoders[sim_need_one(
        decoder, "alloc dealloc relinquish_alloc_permit ld st cp shift mma commit")](decoder);
  }
}

const sim_opcode sim_tcgen05_opcodes[] = {
    {"tcgen05", decode_tcgen05, 0}, /* tensor memory, and the products that go to it */
    {0},
};
