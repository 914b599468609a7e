/* tcgen05.cp, from shared memory to tensor memory, and shift, within it. */
#include "harness/sim/tensor_memory/shared_operand.h"
#include "harness/sim/tensor_memory/tcgen05.h"

enum { DESCRIPTOR = 2, CELL_COLUMNS = SIM_CELL_BYTES / 4, SHIFTED_COLUMNS = 8 };
/* In the order of the decoder's names. */
enum { WIDE, NARROW, ONE_LANE_EACH, TO_ALL, TO_02_13, TO_01_23 };

/* Each quarter gets `lanes` rows of `cells`, from its own first row on. */
static const struct {
  uint8_t lanes, cells, first_rows[SIM_QUARTERS];
} shapes[] = {
    [WIDE] = {32, 2, {0, 32, 64, 96}},      [NARROW] = {32, 1, {0, 32, 64, 96}},
    [ONE_LANE_EACH] = {1, 2, {0, 1, 2, 3}}, [TO_ALL] = {32, 1, {0, 0, 0, 0}},
    [TO_02_13] = {32, 1, {0, 32, 0, 32}},   [TO_01_23] = {32, 1, {0, 0, 32, 32}},
};

/* op->count is the bits of an element that is widened to a byte, or 8. */
static void copy_patch(sim_warp *warp, const sim_access *access, sim_shared_matrix source,
                       sim_patch patch) {
  const sim_instruction *op = warp->op;
  sim_tensor_memory *memory = patch.block->tensor_memory;
  sim_write_patch(warp, access, patch);
  uint32_t row = shapes[op->variant].first_rows[patch.quarter];
  SIM_EACH_LANE(lane, patch.lanes) {
    for (uint32_t cell = 0; cell < shapes[op->variant].cells; cell++) {
      sim_piece piece;
      sim_origin origin = {0};
      sim_read_operand_cell(warp, access, patch.block, sim_k_major_cell(source, row, cell),
                            op->count, &piece, &origin);
      for (uint32_t i = 0; i < CELL_COLUMNS; i++) {
        const uint32_t column = patch.column + cell * CELL_COLUMNS + i;
        memory->words[column][patch.quarter][lane] = piece.data[i];
        sim_mark_words(memory, column, patch.quarter, sim_lane_bit(lane), ~piece.written[i],
                       origin);
      }
    }
    row++;
  }
}

static void copy(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) {
    const sim_block_group group = sim_group_of(warp, lane);
    const uint32_t address = sim_tensor_operand_at(warp, lane, 0, 0);
    const uint32_t height = shapes[op->variant].lanes;
    if (sim_lane_of(address) > SIM_LANES - height) {
      sim_fault(warp, lane, SIM_OUT_OF_BOUNDS,
                "out-of-bounds write of tensor memory: it fills every quarter, so it cannot start "
                "at lane %u",
                sim_lane_of(address));
    }
    const sim_shared_matrix source = sim_read_descriptor(warp, lane, op->in + DESCRIPTOR, false, 1);
    const sim_access access = sim_issue(warp, lane);
    for (uint32_t i = 0; i < group.count * SIM_QUARTERS; i++) {
      copy_patch(warp, &access, source,
                 (sim_patch){group.first + i / SIM_QUARTERS, i % SIM_QUARTERS,
                             (sim_lanes)sim_low_bits(height) << sim_lane_of(address),
                             sim_column_of(address), shapes[op->variant].cells * CELL_COLUMNS});
    }
  }
}

void sim_decode_tensor_copy(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  sim_need_group(decoder);
  op->variant = (uint8_t)sim_need_one(decoder, "128x256b 128x128b 4x256b 32x128b 64x128b");
  if (op->variant == TO_ALL) sim_need(decoder, "warpx4");
  if (op->variant == TO_02_13) op->variant += sim_need_one(decoder, "warpx2::02_13 warpx2::01_23");
  op->count = sim_take(decoder, "b8x16") ? 4 + 2 * sim_need_one(decoder, "b4x16_p64 b6x16_p32") : 8;
  sim_tensor_operand(decoder);
  sim_input(decoder, SIM_B64);
  sim_effect(decoder, copy);
}

/* Each lane but a quarter's last takes the next one's words. */
static void shift_patch(sim_warp *warp, const sim_access *access, sim_patch patch) {
  sim_tensor_memory *memory = patch.block->tensor_memory;
  sim_write_patch(warp, access, patch);
  for (uint32_t column = patch.column; column < patch.column + patch.columns; column++) {
    uint32_t *words = memory->words[column][patch.quarter];
    for (uint32_t lane = 0; lane + 1 < SIM_LANES; lane++) {
      words[lane] = words[lane + 1];
      sim_mark_words(memory, column, patch.quarter, sim_lane_bit(lane),
                     sim_unwritten_in(memory, column, patch.quarter, lane + 1),
                     sim_origin_in(warp, memory, column, patch.quarter, lane + 1));
    }
  }
}

static void shift(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)op;
  SIM_EACH_LANE(lane, lanes) {
    const sim_block_group group = sim_group_of(warp, lane);
    const uint32_t address = sim_tensor_operand_at(warp, lane, 0, 0);
    if (sim_lane_of(address) % SIM_LANES)
      sim_fault(warp, lane, SIM_MISALIGNED, "lane %u is no multiple of 32", sim_lane_of(address));
    if (sim_lane_of(address))
      sim_fault(warp, lane, SIM_UNCHECKED, "the simulator knows only shifts from lane 0");
    const sim_access access = sim_issue(warp, lane);
    for (uint32_t i = 0; i < group.count * SIM_QUARTERS; i++) {
      shift_patch(warp, &access,
                  (sim_patch){group.first + i / SIM_QUARTERS, i % SIM_QUARTERS, SIM_ALL_LANES,
                              sim_column_of(address), SHIFTED_COLUMNS});
    }
  }
}

void sim_decode_tensor_shift(sim_decoder *decoder) {
  if (decoder->module->target_suffix != 'a')
    sim_refuse_target(decoder, "sm_100a, sm_103a or sm_110a");
  sim_need_group(decoder);
  sim_need(decoder, "down");
  sim_tensor_operand(decoder);
  sim_effect(decoder, shift);
}
