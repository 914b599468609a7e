/* The tcgen05 instructions' decoders, and what their handlers share. */
#ifndef HARNESS_SIM_TENSOR_MEMORY_TCGEN05_H
#define HARNESS_SIM_TENSOR_MEMORY_TCGEN05_H

#include "harness/sim/instructions/fragments.h"
#include "harness/sim/tensor_memory/access.h"

void sim_decode_allocation(sim_decoder *decoder);
void sim_decode_release(sim_decoder *decoder);
void sim_decode_relinquish(sim_decoder *decoder);
void sim_decode_tensor_load(sim_decoder *decoder);
void sim_decode_tensor_store(sim_decoder *decoder);
void sim_decode_tensor_copy(sim_decoder *decoder);
void sim_decode_tensor_shift(sim_decoder *decoder);
void sim_decode_tensor_product(sim_decoder *decoder);
void sim_decode_tensor_commit(sim_decoder *decoder);
void sim_decode_tensor_wait(sim_decoder *decoder, bool for_stores);
void sim_decode_tensor_fence(sim_decoder *decoder, bool before);

/* Takes .cta_group, which must be the same throughout a kernel. */
void sim_need_group(sim_decoder *decoder);
/* An operand `[taddr]`. Like any address it takes two inputs and an offset. */
void sim_tensor_operand(sim_decoder *decoder);
static inline uint32_t sim_tensor_operand_at(const sim_warp *warp, uint32_t lane, int input,
                                             int index) {
  return warp->slots[warp->op->in[input]][lane] + (uint32_t)warp->op->offsets[index];
}

/* The blocks that an instruction works on: its own, or the two of its pair. */
typedef struct {
  sim_block *first;
  uint32_t count;
} sim_block_group;
sim_block_group sim_group_of(sim_warp *warp, uint32_t lane);

/* For an .aligned instruction, whose first `inputs` must also be the same in every lane. */
void sim_require_uniform(sim_warp *warp, sim_lanes lanes, int inputs);

#endif
