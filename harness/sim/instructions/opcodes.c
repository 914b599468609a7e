/* Finds a statement's decoder, and runs plain instructions. */
#include "harness/sim/instructions/instructions.h"

enum { PLAIN_WORK = 12 };

/* Arithmetic opcodes belong to the float family or the integer one, by their type. */
static const sim_opcode *const families[] = {
    sim_move_opcodes,           sim_integer_opcodes, sim_bit_opcodes,
    sim_load_store_opcodes,     sim_compare_opcodes, sim_convert_opcodes,
    sim_control_opcodes,        sim_float_opcodes,   sim_mma_opcodes,
    sim_matrix_move_opcodes,    sim_lane_opcodes,    sim_barrier_opcodes,
    sim_cp_async_opcodes,       sim_atomic_opcodes,  sim_carry_opcodes,
    sim_mbarrier_opcodes,       sim_wgmma_opcodes,   sim_wmma_opcodes,
    sim_tensor_map_opcodes,     sim_video_opcodes,   sim_cluster_opcodes,
    sim_stack_opcodes,          sim_fence_opcodes,   sim_tcgen05_opcodes,
    sim_launch_control_opcodes,
};

static const sim_opcode *find_in(const sim_opcode *family, sim_word name) {
  while (family->name && !sim_word_is(name, family->name)) family++;
  return family->name ? family : NULL;
}

static bool has_usual_operands(const sim_instruction *op) {
  return !op->negated && !op->offsets[0] && !op->count &&
         op->out_count == sim_slots_of(op->result_type);
}

void sim_decode_opcode(sim_decoder *decoder) {
  sim_word spelling = decoder->opcode;
  for (int i = 0; i < decoder->modifier_count; i++)
    spelling.length += 1 + decoder->modifiers[i].length;
  const sim_opcode *opcode = NULL;
  if (sim_is_float(sim_peek_type(decoder))) opcode = find_in(sim_float_opcodes, decoder->opcode);
  if (sim_has(decoder, "cc")) opcode = find_in(sim_carry_opcodes, decoder->opcode);
  for (size_t i = 0; !opcode && i < SIM_COUNT(families); i++)
    opcode = find_in(families[i], decoder->opcode);
  if (!opcode) sim_unknown(decoder);
  sim_instruction *op = decoder->op;
  op->variant = opcode->variant;
  opcode->decode(decoder);
  if (op->run == sim_run_plain && has_usual_operands(op)) {
    sim_handler *faster = sim_vector_handler(spelling);
    if (faster) op->run = faster;
  }
}

static uint64_t run_packed(const sim_instruction *op, const uint64_t in[4]) {
  unsigned bits = sim_bits(op->type);
  uint64_t result = 0;
  for (unsigned shift = 0; shift <= bits; shift += bits) {
    uint64_t element =
        op->lane(op, sim_extend(op->type, in[0] >> shift), sim_extend(op->type, in[1] >> shift),
                 sim_extend(op->type, in[2] >> shift), 0);
    result |= (element & sim_low_bits(bits)) << shift;
  }
  return result;
}

static void read_inputs(const sim_warp *warp, const sim_instruction *op,
                        uint64_t values[4][SIM_LANES]) {
  for (int i = 0, slot = 0; i < 4 && op->input_types[i]; i++) {
    sim_type type = op->input_types[i];
    const uint32_t *low = warp->slots[op->in[slot]];
    const uint32_t *high = warp->slots[sim_bits(type) == 64 ? op->in[slot + 1] : SIM_SLOT_ZERO];
    uint32_t flipped = op->negated >> slot & 1 ? UINT32_MAX : 0;
    uint64_t kept = sim_low_bits(sim_bits(type));
    uint64_t sign = sim_is_signed(type) ? kept / 2 + 1 : 0;
    for (int lane = 0; lane < SIM_LANES; lane++) {
      values[i][lane] =
          ((((low[lane] ^ flipped) | (uint64_t)high[lane] << 32) & kept) ^ sign) - sign;
    }
    slot += sim_slots_of(type);
  }
}

void sim_run_plain(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  uint64_t in[4][SIM_LANES] = {0};
  read_inputs(warp, op, in);
  uint64_t kept =
      op->result_type == SIM_PRED ? UINT64_MAX : sim_low_bits(sim_bits(op->result_type));
  uint64_t sign = sim_is_signed(op->result_type) ? kept / 2 + 1 : 0;
  uint32_t *low = warp->slots[op->out[0]];
  uint32_t *high = warp->slots[op->out_count > 1 ? op->out[1] : SIM_SLOT_SINK];
  SIM_EACH_LANE(lane, lanes) {
    uint64_t result = op->packed
                          ? run_packed(op, (uint64_t[]){in[0][lane], in[1][lane], in[2][lane], 0})
                          : op->lane(op, in[0][lane], in[1][lane], in[2][lane], in[3][lane]);
    result = ((result & kept) ^ sign) - sign;
    low[lane] = (uint32_t)result;
    high[lane] = (uint32_t)(result >> 32);
  }
  warp->worker->extra_work += PLAIN_WORK;
}

void sim_run_nothing(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  (void)warp;
  (void)op;
  (void)lanes;
}

void sim_plain(sim_decoder *decoder, sim_lane_function *lane, sim_type result, int inputs,
               const sim_type *types) {
  sim_instruction *op = decoder->op;
  op->run = sim_run_plain;
  op->lane = lane;
  op->result_type = result;
  const sim_operand *target = sim_next_operand(decoder);
  /* A register wider than the result gets it extended. */
  sim_use_output(decoder, target,
                 result != SIM_PRED && sim_bits(target->type) == 64 ? SIM_B64 : result);
  if (result == SIM_PRED && decoder->operand && decoder->operand->after_bar)
    sim_output(decoder, SIM_PRED);
  for (int i = 0; i < inputs; i++) {
    op->input_types[i] = types[i];
    sim_input(decoder, types[i]);
  }
}

void sim_plain_uniform(sim_decoder *decoder, sim_lane_function *lane, sim_type type, int inputs) {
  decoder->op->type = sim_types[type].element;
  decoder->op->packed = sim_is_packed(type);
  if (sim_is_packed(type))
    decoder->op->flow = sim_bits(type) == 32 ? SIM_FLOW_HALVES : SIM_FLOW_WORDS;
  sim_plain(decoder, lane, type, inputs, (sim_type[]){type, type, type, type});
}

void sim_effect(sim_decoder *decoder, sim_handler *run) {
  decoder->op->run = run;
  decoder->op->flow = SIM_FLOW_HANDLER;
  sim_end_control_inputs(decoder);
}
