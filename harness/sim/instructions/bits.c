/* Logic, shifts and bit fields. */
#include "harness/sim/instructions/instructions.h"

enum { AND, OR, XOR, NOT, LOGICAL_NOT, REVERSE };
enum { WORDS_32_64 = SIM_TYPE_BIT(SIM_B32) | SIM_TYPE_BIT(SIM_B64), B32 = SIM_TYPE_BIT(SIM_B32) };

static unsigned width(const sim_instruction *op) { return sim_bits(op->type); }
static uint64_t at_most(uint64_t value, uint64_t limit) { return value < limit ? value : limit; }
/* The variant of shf, bmsk and szext has bit 0 set for .clamp. */
static unsigned shift_amount(const sim_instruction *op, uint64_t amount) {
  return (unsigned)(op->variant & 1 ? at_most(amount, 32) : amount & 31);
}

SIM_LANE_FUNCTION(bitwise_and) { return a & b; }
SIM_LANE_FUNCTION(bitwise_or) { return a | b; }
SIM_LANE_FUNCTION(bitwise_xor) { return a ^ b; }
SIM_LANE_FUNCTION(bitwise_not) { return ~a; }
SIM_LANE_FUNCTION(logical_not) { return !a; }
SIM_LANE_FUNCTION(shift_left) { return b >= width(op) ? 0 : a << b; }
SIM_LANE_FUNCTION(shift_right) {
  return sim_is_signed(op->type) ? (uint64_t)((int64_t)a >> at_most(b, 63))
         : b >= width(op)        ? 0
                                 : a >> b;
}
SIM_LANE_FUNCTION(funnel) {
  return op->variant & 2 ? (b << 32 | a) >> shift_amount(op, c)
                         : (b << 32 | a) << shift_amount(op, c) >> 32;
}
SIM_LANE_FUNCTION(population) { return (uint64_t)__builtin_popcountll(a); }
SIM_LANE_FUNCTION(leading_zeros) { return a ? __builtin_clzll(a) - (64 - width(op)) : width(op); }
SIM_LANE_FUNCTION(bit_mask) { return sim_low_bits(shift_amount(op, b)) << shift_amount(op, a); }

SIM_LANE_FUNCTION(extend_from) {
  unsigned bits = shift_amount(op, b);
  return bits && sim_is_signed(op->type) ? (uint64_t)sim_sign_extend(a, bits)
                                         : a & sim_low_bits(bits);
}

SIM_LANE_FUNCTION(reverse) {
  uint64_t result = 0;
  for (unsigned i = 0; i < width(op); i++) result |= (a >> i & 1) << (width(op) - 1 - i);
  return result;
}

SIM_LANE_FUNCTION(highest_bit) {
  if (sim_is_signed(op->type) && (int64_t)a < 0) a = ~a;
  if (!a) return UINT32_MAX;
  unsigned position = 63 - __builtin_clzll(a);
  return op->variant ? width(op) - 1 - position : position;
}

SIM_LANE_FUNCTION(nth_set_bit) {
  int64_t left = (int64_t)c;
  if (!left) return b < 32 && (a >> b & 1) ? b : UINT32_MAX;
  for (int step = left > 0 ? 1 : -1; b < 32; b += (uint64_t)(int64_t)step) {
    if ((a >> b & 1) && (left -= step) == 0) return b;
  }
  return UINT32_MAX;
}

SIM_LANE_FUNCTION(extract) {
  unsigned position = b & 0xff;
  unsigned length = c & 0xff;
  if (!length) return 0;
  if (!sim_is_signed(op->type))
    return position >= width(op) ? 0 : a >> position & sim_low_bits(length);
  return (uint64_t)sim_sign_extend((uint64_t)((int64_t)a >> at_most(position, 63)),
                                   (unsigned)at_most(length, 64));
}

SIM_LANE_FUNCTION(insert) {
  unsigned position = c & 0xff;
  if (position >= width(op)) return b;
  uint64_t field = sim_low_bits(d & 0xff) << position;
  return (b & ~field) | (a << position & field);
}

SIM_LANE_FUNCTION(look_up) {
  uint64_t result = 0;
  for (unsigned row = 0; row < 8; row++) {
    if (op->variant >> row & 1)
      result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  }
  return result;
}

SIM_LANE_FUNCTION(look_up_and_test) {
  uint32_t result = (uint32_t)look_up(op, a, b, c, 0);
  bool holds = op->count ? result && d : result || d;
  return result | (holds ? UINT64_MAX << 32 : 0);
}

SIM_LANE_FUNCTION(permute) {
  static const uint16_t modes[][4] = {
      {0x3210, 0x4321, 0x5432, 0x6543}, {0x5670, 0x6701, 0x7012, 0x0123},
      {0x0000, 0x1111, 0x2222, 0x3333}, {0x3210, 0x3211, 0x3222, 0x3333},
      {0x0000, 0x1110, 0x2210, 0x3210}, {0x1010, 0x3232, 0x1010, 0x3232}};
  uint64_t selectors = op->variant ? modes[op->variant - 1][c & 3] : c;
  uint64_t result = 0;
  for (unsigned shift = 0; shift < 32; shift += 8, selectors >>= 4) {
    uint64_t byte = (b << 32 | a) >> 8 * (selectors & 7) & 0xff;
    result |= (selectors & 8 ? (byte >> 7) * 0xff : byte) << shift;
  }
  return result;
}

/* Data inputs have the instruction's type; the counts and positions after them are .u32. */
static void decode_mover(sim_decoder *decoder, sim_lane_function *lane, uint32_t allowed, int data,
                         int counts) {
  sim_type types[4] = {SIM_U32, SIM_U32, SIM_U32, SIM_U32};
  decoder->op->type = sim_need_type(decoder, allowed);
  decoder->op->flow = SIM_FLOW_BITS;
  for (int i = 0; i < data; i++) types[i] = decoder->op->type;
  sim_plain(decoder, lane, decoder->op->type, data + counts, types);
}

static void decode_logic(sim_decoder *decoder) {
  static sim_lane_function *const lanes[] = {bitwise_and, bitwise_or,  bitwise_xor,
                                             bitwise_not, logical_not, reverse};
  int variant = decoder->op->variant;
  if (variant == XOR) decoder->op->algebra = SIM_EXCLUSIVE_OR;
  decode_mover(decoder, lanes[variant],
               variant <= NOT ? SIM_WORDS | SIM_TYPE_BIT(SIM_PRED) : SIM_WORDS,
               variant < NOT ? 2 : 1, 0);
}

static void decode_shift_left(sim_decoder *decoder) {
  decoder->op->algebra = SIM_LEFT_SHIFT;
  decode_mover(decoder, shift_left, SIM_WORDS, 1, 1);
}
static void decode_shift_right(sim_decoder *decoder) {
  decode_mover(decoder, shift_right, SIM_WORDS | SIM_INTEGERS, 1, 1);
}
static void decode_extract(sim_decoder *decoder) {
  decode_mover(decoder, extract, SIM_INTEGERS_32 | SIM_INTEGERS_64, 1, 2);
}
static void decode_insert(sim_decoder *decoder) {
  decode_mover(decoder, insert, WORDS_32_64, 2, 2);
}

static void decode_funnel(sim_decoder *decoder) {
  decoder->op->variant = sim_need_one(decoder, "l r") << 1;
  decoder->op->variant |= sim_need_one(decoder, "wrap clamp");
  decode_mover(decoder, funnel, B32, 2, 1);
}

static void decode_permute(sim_decoder *decoder) {
  decoder->op->variant = 1 + sim_take_one(decoder, "f4e b4e rc8 ecl ecr rc16");
  decode_mover(decoder, permute, B32, 2, 1);
}

static void decode_mask(sim_decoder *decoder) {
  bool extends = decoder->op->variant;
  decoder->op->variant = sim_need_one(decoder, "wrap clamp");
  decode_mover(decoder, extends ? extend_from : bit_mask, extends ? SIM_INTEGERS_32 : B32, 1, 1);
}

static void decode_look_up(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  int combiner = sim_take_one(decoder, "or and");
  op->type = sim_need_type(decoder, B32);
  op->flow = SIM_FLOW_BITS;
  op->run = sim_run_plain;
  op->lane = combiner < 0 ? look_up : look_up_and_test;
  op->result_type = combiner < 0 ? SIM_B32 : SIM_B64; /* d, with p above it */
  op->count = combiner == 1;
  sim_output(decoder, SIM_B32);
  if (combiner >= 0) sim_output(decoder, SIM_PRED);
  for (int i = 0; i < 3; i++) sim_input(decoder, op->input_types[i] = SIM_B32);
  op->variant = (uint8_t)sim_immediate(decoder, INT8_MIN, UINT8_MAX);
  if (combiner >= 0) sim_input(decoder, op->input_types[3] = SIM_PRED);
}

static void decode_counter(sim_decoder *decoder, sim_lane_function *lane, uint32_t allowed) {
  decoder->op->type = sim_need_type(decoder, allowed);
  sim_plain(decoder, lane, SIM_U32, 1, &decoder->op->type);
}

static void decode_population(sim_decoder *decoder) {
  decode_counter(decoder, population, WORDS_32_64);
}
static void decode_leading_zeros(sim_decoder *decoder) {
  decode_counter(decoder, leading_zeros, WORDS_32_64);
}

static void decode_highest_bit(sim_decoder *decoder) {
  decoder->op->variant = sim_take(decoder, "shiftamt");
  decode_counter(decoder, highest_bit, SIM_INTEGERS_32 | SIM_INTEGERS_64);
}

static void decode_nth_set_bit(sim_decoder *decoder) {
  sim_plain(decoder, nth_set_bit, sim_need_type(decoder, B32), 3,
            (sim_type[]){SIM_B32, SIM_U32, SIM_S32});
}

const sim_opcode sim_bit_opcodes[] = {
    {"and", decode_logic, AND},          /* a & b */
    {"or", decode_logic, OR},            /* a | b */
    {"xor", decode_logic, XOR},          /* a ^ b */
    {"shl", decode_shift_left, 0},       /* a << b, with b clamped to the width */
    {"shr", decode_shift_right, 0},      /* a >> b, likewise */
    {"not", decode_logic, NOT},          /* ~a */
    {"cnot", decode_logic, LOGICAL_NOT}, /* !a */
    {"lop3", decode_look_up, 0},         /* any function of three, by its truth table */
    {"shf", decode_funnel, 0},           /* 32 bits of b:a, shifted by c */
    {"prmt", decode_permute, 0},         /* four of the bytes of b:a, picked by c */
    {"bfe", decode_extract, 0},          /* c bits of a from position b */
    {"bfi", decode_insert, 0},           /* b, with d bits of a put at position c */
    {"brev", decode_logic, REVERSE},     /* a's bits in reverse */
    {"bmsk", decode_mask, 0},            /* b ones from position a */
    {"szext", decode_mask, 1},           /* a's low b bits, extended */
    {"popc", decode_population, 0},      /* the number of ones */
    {"clz", decode_leading_zeros, 0},    /* the number of leading zeros */
    {"bfind", decode_highest_bit, 0},    /* the position of the highest bit that is not a sign */
    {"fns", decode_nth_set_bit, 0},      /* the position of the c-th one from position b */
    {0},
};
