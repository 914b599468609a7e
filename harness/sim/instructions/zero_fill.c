/* st.bulk, by which one thread clears a range of its block's shared memory. */
#include "harness/sim/instructions/instructions.h"

enum { STEP = 8, SIZE = 2 };

static void fill(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  const sim_piece zeros = {.written = {UINT32_MAX, UINT32_MAX}};
  SIM_EACH_LANE(lane, lanes) {
    const uint64_t address = sim_operand_address(warp, lane, op->space, op->in, 0);
    const uint64_t bytes = sim_wide_input(warp, op->in + SIZE, lane);
    if (!sim_is_shared(address))
      sim_fault(warp, lane, SIM_OUT_OF_BOUNDS, "address 0x%lx is not in shared memory", address);
    sim_require_alignment(warp, lane, address, STEP);
    if (bytes % STEP)
      sim_fault(warp, lane, SIM_MISALIGNED, "the size %lu is no multiple of 8", bytes);
    const sim_access access = sim_thread_access(warp, lane, SIM_ACCESS_WRITE);
    for (uint64_t at = 0; at < bytes; at += STEP)
      sim_write_piece(warp, &access, address + at, STEP, &zeros);
  }
}

void sim_decode_zero_fill(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  sim_require_target(decoder, 100);
  sim_take(decoder, "weak");
  op->space = sim_take(decoder, "shared shared::cta") ? SIM_SHARED : SIM_GENERIC;
  sim_address(decoder, &op->space);
  const bool is_narrow = decoder->operand && sim_bits(decoder->operand->type) == 32;
  sim_input(decoder, is_narrow ? SIM_B32 : SIM_B64);
  if (is_narrow) sim_add_input(decoder, SIM_SLOT_ZERO);
  sim_immediate(decoder, 0, 0);
  sim_effect(decoder, fill);
}
