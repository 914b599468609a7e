/* Moves between registers, with packing and unpacking. */
#include "harness/sim/instructions/instructions.h"

enum { MOST_SLOTS = 4 };

SIM_VECTORIZED static void move_word(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  if (op->in[0] != op->out[0]) sim_put(warp, op->out[0], warp->slots[op->in[0]], lanes);
}

SIM_VECTORIZED static void move_words(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  sim_vector words[MOST_SLOTS];
  for (int i = 0; i < op->in_count; i++) memcpy(words[i], warp->slots[op->in[i]], sizeof words[i]);
  for (int i = 0; i < op->out_count; i++) sim_put(warp, op->out[i], words[i], lanes);
}

/* These two are for parts narrower than a slot. */
SIM_VECTORIZED static void pack_parts(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  unsigned bits = sim_bits(op->type);
  uint32_t kept = (uint32_t)sim_low_bits(bits);
  sim_vector words[2] = {0};
  for (unsigned i = 0; i < op->in_count; i++) {
    const uint32_t *part = warp->slots[op->in[i]];
    for (int lane = 0; lane < SIM_LANES; lane++)
      words[i * bits / 32][lane] |= (part[lane] & kept) << i * bits % 32;
  }
  for (int i = 0; i < op->out_count; i++) sim_put(warp, op->out[i], words[i], lanes);
}

SIM_VECTORIZED static void unpack_parts(sim_warp *warp, const sim_instruction *op,
                                        sim_lanes lanes) {
  unsigned bits = sim_bits(op->type);
  uint32_t kept = (uint32_t)sim_low_bits(bits);
  sim_vector parts[MOST_SLOTS];
  for (unsigned i = 0; i < op->out_count; i++) {
    const uint32_t *word = warp->slots[op->in[i * bits / 32]];
    for (int lane = 0; lane < SIM_LANES; lane++)
      parts[i][lane] = word[lane] >> i * bits % 32 & kept;
  }
  for (int i = 0; i < op->out_count; i++) sim_put(warp, op->out[i], parts[i], lanes);
}

/* There is no time here, but loops that wait for a clock must end. */
static void read_clock(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  enum { TICKS_A_READ = 64 };
  uint64_t ticks = (warp->cluster->clock += TICKS_A_READ) >> op->variant;
  for (int i = 0; i < op->out_count; i++, ticks >>= 32) {
    SIM_EACH_LANE(lane, lanes) warp->slots[op->out[i]][lane] = (uint32_t)ticks;
  }
}

static bool decode_clock(sim_decoder *decoder, const sim_operand *source, sim_type type) {
  static const char *const clocks[] = {"%clock",          "%clock64",  "%globaltimer",
                                       "%globaltimer_lo", "%clock_hi", "%globaltimer_hi"};
  for (size_t i = 0; source->kind == SIM_OPERAND_NAME && i < SIM_COUNT(clocks); i++) {
    if (!sim_word_is(source->name, clocks[i])) continue;
    decoder->op->variant = i < 4 ? 0 : 32;
    sim_output(decoder, type);
    sim_next_operand(decoder);
    sim_effect(decoder, read_clock);
    return true;
  }
  return false;
}

static sim_type part_type(sim_decoder *decoder, sim_type whole, int count) {
  unsigned bits = count == 2 || count == 4 ? sim_bits(whole) / (unsigned)count : 0;
  if (bits < 8 || whole == SIM_PRED)
    sim_malformed(decoder, ".%s cannot be split into %d", sim_types[whole].name, count);
  return SIM_B8 + __builtin_ctz(bits / 8);
}

static bool is_parts(const sim_operand *operand) {
  return operand->kind == SIM_OPERAND_VECTOR && operand->count != 1;
}

SIM_LANE_FUNCTION(identity) { return a; }

static void decode_move(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  sim_type type =
      sim_need_type(decoder, SIM_SCALARS | SIM_TYPE_BIT(SIM_PRED) | SIM_TYPE_BIT(SIM_B128));
  const sim_operand *target = decoder->operand;
  const sim_operand *source = target ? target->next : NULL;
  if (!source) sim_malformed(decoder, "too few operands");
  op->flow = SIM_FLOW_BITS;
  if (decode_clock(decoder, source, type)) return;
  if (source->kind == SIM_OPERAND_SYMBOL && type != SIM_B128) {
    sim_decode_address_of(decoder, type, 0);
  } else if (source->negated && type == SIM_PRED) {
    sim_plain_uniform(decoder, identity, type, 1);
  } else {
    int outputs = is_parts(target) ? target->count : 1;
    int inputs = is_parts(source) && outputs == 1 ? source->count : 1;
    op->type = outputs * inputs == 1 ? type : part_type(decoder, type, outputs * inputs);
    sim_output_vector(decoder, outputs > 1 ? op->type : type, outputs);
    sim_input_vector(decoder, inputs > 1 ? op->type : type, inputs);
    op->is_move = true;
    if (op->in_count == op->out_count && op->out_count <= 2 && sim_bits(op->type) >= 32)
      op->algebra = SIM_COPY;
    op->run = op->in_count > op->out_count   ? pack_parts
              : op->in_count < op->out_count ? unpack_parts
              : op->in_count == 1            ? move_word
                                             : move_words;
  }
}

const sim_opcode sim_move_opcodes[] = {
    {"mov", decode_move, 0}, /* a copy, an address, or parts joined or split */
    {0},
};
