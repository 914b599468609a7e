#include "harness/sim/tensor_memory/product.h"

enum { BLOCK_ROWS = SIM_QUARTERS * SIM_LANES, MOST_HALVINGS = 15 };

/* Which of its block's rows, and of the whole product's columns, a quarter has. */
typedef struct {
  sim_patch d;
  uint32_t first_row, first_column;
} share;

static share share_of(const sim_product *product, sim_block *block, uint32_t quarter) {
  sim_warp *warp = product->warp;
  const uint32_t address = sim_tensor_operand_at(warp, product->lane, SIM_INPUT_D, 0);
  const uint32_t lane = sim_lane_of(address);
  const bool is_short = product->shape.m < BLOCK_ROWS * product->group.count;
  const bool takes_half = is_short && product->group.count == 1;
  if (lane && !(takes_half && lane == SIM_HALF_QUARTER)) {
    sim_fault(warp, product->lane, SIM_TRAP, "D must start at lane 0%s of tensor memory, not at %u",
              takes_half ? " or 16" : "", lane);
  }
  share own = {{block, quarter, SIM_ALL_LANES, sim_column_of(address), product->shape.n},
               quarter * SIM_LANES,
               0};
  if (takes_half) {
    own.d.lanes = SIM_LOWER_LANES << lane;
    own.first_row /= 2;
  } else if (is_short) {
    own.d.columns /= 2;
    own.first_row %= BLOCK_ROWS / 2;
    own.first_column = quarter / 2 * own.d.columns;
  }
  return own;
}

static void take_rows(const sim_product *product, const sim_factor *a, uint32_t row,
                      sim_quarter_product *part) {
  const uint32_t depth = product->shape.k;
  const float sign = product->shape.negated ? -1 : 1;
  if (part->d.lanes != SIM_ALL_LANES) memset(part->a, 0, depth * sizeof part->a[0]);
  part->spoiled_lanes = 0;
  SIM_EACH_LANE(lane, part->d.lanes) {
    for (uint32_t k = 0; k < depth; k++) part->a[k][lane] = sign * a->values[row * depth + k];
    part->spoiled_lanes |= (sim_lanes)a->spoiled[row++] << lane;
  }
}

static sim_lanes disabled_lanes(const sim_product *product, sim_patch d) {
  const sim_instruction *op = product->warp->op;
  if (!op->tensor.has_lane_masks) return 0;
  const uint32_t index = (uint32_t)(d.block - product->group.first) * SIM_QUARTERS + d.quarter;
  return product->warp->slots[op->in[SIM_INPUT_REST + index]][product->lane];
}

/* An unwritten factor spoils its row or column. Nothing is said of the half above an f16. */
static void mark_results(const sim_product *product, const sim_quarter_product *part) {
  const sim_patch d = part->d;
  sim_tensor_memory *memory = d.block->tensor_memory;
  const uint32_t used = product->shape.d == SIM_F16 ? UINT16_MAX : UINT32_MAX;
  for (uint32_t i = 0, column = d.column; i < d.columns; i++, column++) {
    const sim_column_mark *mark = &memory->marks[column][d.quarter];
    sim_lanes spoiled = d.lanes & (part->spoiled_columns[i] ? SIM_ALL_LANES : part->spoiled_lanes);
    if (!spoiled && !(mark->unwritten & d.lanes) && used == UINT32_MAX) continue;
    sim_lanes before = product->accumulates ? mark->unwritten & d.lanes : 0;
    SIM_EACH_LANE(lane, before & mark->partly) {
      if (!(sim_unwritten_in(memory, column, d.quarter, lane) & used))
        before &= ~sim_lane_bit(lane);
    }
    const sim_origin origin =
        before ? sim_origin_in(product->warp, memory, column, d.quarter, sim_first_lane(before))
               : part->origin;
    spoiled |= before;
    sim_mark_words(memory, column, d.quarter, d.lanes & ~spoiled, ~used, (sim_origin){0});
    sim_mark_words(memory, column, d.quarter, spoiled, UINT32_MAX, origin);
  }
}

static void run_quarter(const sim_product *product, share own, sim_factor *a, const sim_factor *b) {
  const bool a_in_tensor_memory = product->warp->op->tensor.a_in_tensor_memory;
  sim_quarter_product part;
  part.d = own.d;
  if (a_in_tensor_memory) {
    a->origin.pc = 0;
    sim_read_tensor_factor(product, own.d, a);
  }
  take_rows(product, a, a_in_tensor_memory ? 0 : own.first_row, &part);
  part.b = b->values + own.first_column * product->shape.k;
  memcpy(part.spoiled_columns, b->spoiled + own.first_column, own.d.columns);
  part.origin = b->origin.pc || !part.spoiled_lanes ? b->origin : a->origin;
  if (product->shape.scale) sim_read_scales(product, own.first_row, &part);
  part.d.lanes &= ~disabled_lanes(product, own.d);
  sim_write_patch(product->warp, &product->access, part.d);
  sim_multiply_quarter(product, &part);
  mark_results(product, &part);
}

/* The blocks of a pair supply their own rows of A, and half of B each. */
static void run_product(const sim_product *product) {
  const sim_block_group group = product->group;
  const uint32_t columns = product->shape.n / group.count;
  sim_factor a;
  sim_factor b;
  b.origin = (sim_origin){0};
  for (uint32_t i = 0; i < group.count; i++)
    sim_read_shared_factor(product, true, group.first + i, i * columns, columns, &b);
  for (sim_block *block = group.first; block < group.first + group.count; block++) {
    a.origin = (sim_origin){0};
    if (!product->warp->op->tensor.a_in_tensor_memory)
      sim_read_shared_factor(product, false, block, 0, product->shape.m / group.count, &a);
    for (uint32_t quarter = 0; quarter < SIM_QUARTERS; quarter++)
      run_quarter(product, share_of(product, block, quarter), &a, &b);
  }
}

static void multiply(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  SIM_EACH_LANE(lane, lanes) {
    sim_product product = {.warp = warp, .lane = lane, .group = sim_group_of(warp, lane)};
    if (warp->block != product.group.first)
      sim_fault(warp, lane, SIM_TRAP, "a pair's product is issued by its block of even rank");
    product.accumulates = !warp->slots[op->in[op->in_count - 1]][lane] != !op->negated;
    sim_read_instruction_descriptor(&product);
    product.access = sim_issue(warp, lane);
    run_product(&product);
    const uint64_t flops = UINT64_C(2) * product.shape.m * product.shape.n * product.shape.k;
    warp->worker->counters.tensor_flops += flops;
    warp->worker->counters.tcgen05_flops += flops;
  }
}

static void decode_scale_count(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  const int of_32 = op->variant == SIM_KIND_MXF8F6F4 ? 1 : 2;
  sim_need(decoder, "block_scale");
  const int vector = sim_take_one(decoder, "scale_vec::1X scale_vec::2X scale_vec::4X");
  const int block = sim_take_one(decoder, "block32 block16");
  op->count = (uint8_t)(vector >= 0 ? 1 << vector : block > 0 ? 4 : of_32);
  if (op->variant == SIM_KIND_MXF4NVF4 ? op->count == 1 || (vector < 0 && block < 0)
                                       : op->count != of_32)
    sim_malformed(decoder, "this kind does not take that size of block");
}

static bool next_is(const sim_decoder *decoder, sim_operand_kind kind) {
  return decoder->operand && decoder->operand->kind == kind;
}

static void decode_modifiers(sim_decoder *decoder) {
  const sim_module *module = decoder->module;
  sim_need_group(decoder);
  decoder->op->variant = (uint8_t)sim_need_one(decoder, SIM_KIND_NAMES);
  if (decoder->op->variant == SIM_KIND_I8 &&
      (module->target_suffix != 'a' || module->target == 103))
    sim_refuse_target(decoder, "sm_100a or sm_110a");
  if (decoder->op->variant >= SIM_KIND_MXF8F6F4) decode_scale_count(decoder);
  /* The collector is a cache that a card may ignore. */
  sim_take(decoder,
           "collector::a::fill collector::a::use collector::a::lastuse collector::a::discard");
  if (decoder->modifier_count) sim_unknown(decoder);
}

void sim_decode_tensor_product(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  decode_modifiers(decoder);
  sim_tensor_operand(decoder);
  op->tensor.a_in_tensor_memory = next_is(decoder, SIM_OPERAND_ADDRESS);
  if (op->tensor.a_in_tensor_memory) {
    sim_tensor_operand(decoder);
  } else {
    sim_input(decoder, SIM_B64);
  }
  sim_input(decoder, SIM_B64);
  sim_input(decoder, SIM_B32);
  if (op->variant >= SIM_KIND_MXF8F6F4) {
    sim_tensor_operand(decoder);
    sim_tensor_operand(decoder);
  } else if (next_is(decoder, SIM_OPERAND_VECTOR)) {
    op->tensor.has_lane_masks = true;
    sim_input_vector(decoder, SIM_B32, SIM_QUARTERS * decoder->function->tensor_group);
  }
  sim_input(decoder, SIM_PRED);
  if (decoder->operand && op->variant <= SIM_KIND_TF32) {
    sim_require_specific_target(decoder, 100, 109);
    op->tensor.halvings = (uint8_t)sim_immediate(decoder, 0, MOST_HALVINGS);
  }
  sim_effect(decoder, multiply);
}
