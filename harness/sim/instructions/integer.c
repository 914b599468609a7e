/* Integer arithmetic. */
#include "harness/sim/instructions/instructions.h"

enum { ADD, SUBTRACT, MINIMUM, MAXIMUM, DIVIDE, REMAINDER, ABSOLUTE, NEGATE, DISTANCE };
enum { LOW, HIGH, WIDE };
enum { PACKED_INTEGERS = SIM_TYPE_BIT(SIM_U16X2) | SIM_TYPE_BIT(SIM_S16X2) };

static bool less(const sim_instruction *op, uint64_t a, uint64_t b) {
  return sim_is_signed(op->type) ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t saturated(const sim_instruction *op, uint64_t value) {
  return op->saturate ? sim_clamp((int64_t)value, 32, true) : value;
}

static uint64_t rectified(const sim_instruction *op, uint64_t value) {
  return op->relu && (int64_t)value < 0 ? 0 : value;
}

/* PTX leaves division by zero unspecified; cards give all ones. */
static uint64_t quotient(const sim_instruction *op, uint64_t a, uint64_t b) {
  if (!b) return UINT64_MAX;
  if (!sim_is_signed(op->type)) return a / b;
  return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t product(const sim_instruction *op, uint64_t a, uint64_t b) {
  if (op->variant != HIGH) return a * b;
  if (sim_is_signed(op->type))
    return (uint64_t)((__int128)(int64_t)a * (int64_t)b >> sim_bits(op->type));
  return (uint64_t)((unsigned __int128)a * b >> sim_bits(op->type));
}

static uint64_t low_24(const sim_instruction *op, uint64_t a) {
  return sim_is_signed(op->type) ? (uint64_t)sim_sign_extend(a, 24) : a & 0xffffff;
}

/* Bit 0 of the variant says that a is signed, bit 1 that b is, and bit 2 picks b's upper bytes. */
static uint64_t dot(const sim_instruction *op, uint64_t a, uint64_t b, unsigned count) {
  unsigned bits = 32 / count;
  uint64_t sum = 0;
  if (op->variant & 4) b >>= 16;
  for (unsigned i = 0; i < count; i++, a >>= bits, b >>= 8) {
    sum += (op->variant & 1 ? (uint64_t)sim_sign_extend(a, bits) : a & sim_low_bits(bits)) *
           sim_extend(op->variant & 2 ? SIM_S8 : SIM_U8, b);
  }
  return sum;
}

SIM_LANE_FUNCTION(add) { return saturated(op, a + b); }
SIM_LANE_FUNCTION(subtract) { return saturated(op, a - b); }
SIM_LANE_FUNCTION(minimum) { return rectified(op, less(op, a, b) ? a : b); }
SIM_LANE_FUNCTION(maximum) { return rectified(op, less(op, a, b) ? b : a); }
SIM_LANE_FUNCTION(divide) { return quotient(op, a, b); }
SIM_LANE_FUNCTION(modulo) { return b ? a - quotient(op, a, b) * b : UINT64_MAX; }
SIM_LANE_FUNCTION(absolute) { return (int64_t)a < 0 ? -a : a; }
SIM_LANE_FUNCTION(negate) { return -a; }
SIM_LANE_FUNCTION(distance) { return c + (less(op, a, b) ? b - a : a - b); }
SIM_LANE_FUNCTION(multiply_add) { return saturated(op, product(op, a, b) + c); }
SIM_LANE_FUNCTION(multiply_add_24) {
  return saturated(
      op,
      sim_extend(op->type, low_24(op, a) * low_24(op, b) >> (op->variant == HIGH ? 16 : 0)) + c);
}
SIM_LANE_FUNCTION(dot_bytes) { return dot(op, a, b, 4) + c; }
SIM_LANE_FUNCTION(dot_halves) { return dot(op, a, b, 2) + c; }

static void decode_arithmetic(sim_decoder *decoder) {
  static const struct {
    sim_lane_function *lane;
    int inputs;
    uint32_t types;
    sim_algebra algebra;
  } forms[] = {
      [ADD] = {add, 2, SIM_INTEGERS | PACKED_INTEGERS, SIM_SUM},
      [SUBTRACT] = {subtract, 2, SIM_INTEGERS, SIM_DIFFERENCE},
      [MINIMUM] = {minimum, 2, SIM_INTEGERS | PACKED_INTEGERS, SIM_LESSER},
      [MAXIMUM] = {maximum, 2, SIM_INTEGERS | PACKED_INTEGERS, SIM_GREATER},
      [DIVIDE] = {divide, 2, SIM_INTEGERS, SIM_NO_ALGEBRA},
      [REMAINDER] = {modulo, 2, SIM_INTEGERS, SIM_REMAINDER},
      [ABSOLUTE] = {absolute, 1, SIM_SIGNED, SIM_NO_ALGEBRA},
      [NEGATE] = {negate, 1, SIM_SIGNED, SIM_NEGATION},
      [DISTANCE] = {distance, 3, SIM_INTEGERS, SIM_NO_ALGEBRA},
  };
  sim_instruction *op = decoder->op;
  sim_type type = sim_need_type(decoder, forms[op->variant].types);
  op->saturate = op->variant <= SUBTRACT && type == SIM_S32 && sim_take(decoder, "sat");
  op->relu = (op->variant == MINIMUM || op->variant == MAXIMUM) && sim_is_signed(type) &&
             sim_take(decoder, "relu");
  if (op->relu || sim_is_packed(type)) sim_require_target(decoder, 90);
  if (op->variant <= SUBTRACT && !op->saturate && sim_bits(type) <= 32) op->flow = SIM_FLOW_CARRY;
  if (!op->saturate && !op->relu && !sim_is_packed(type)) op->algebra = forms[op->variant].algebra;
  sim_plain_uniform(decoder, forms[op->variant].lane, type, forms[op->variant].inputs);
}

static void decode_product(sim_decoder *decoder, sim_lane_function *lane, uint32_t types,
                           const char *parts) {
  sim_instruction *op = decoder->op;
  int inputs = op->variant;
  op->variant = sim_need_one(decoder, parts);
  op->type = sim_need_type(decoder, op->variant == WIDE ? types & ~SIM_INTEGERS_64 : types);
  op->saturate =
      inputs == 3 && op->variant == HIGH && op->type == SIM_S32 && sim_take(decoder, "sat");
  sim_type result = op->variant == WIDE ? op->type + 1 : op->type;
  if (op->variant == LOW && sim_bits(result) <= 32) op->flow = SIM_FLOW_CARRY;
  op->algebra = op->variant != HIGH && lane == multiply_add ? SIM_PRODUCT : SIM_PART_OF_PRODUCT;
  sim_plain(decoder, lane, result, inputs, (sim_type[]){op->type, op->type, result});
}

static void decode_multiply(sim_decoder *decoder) {
  decode_product(decoder, multiply_add, SIM_INTEGERS, "lo hi wide");
}
static void decode_multiply_24(sim_decoder *decoder) {
  decode_product(decoder, multiply_add_24, SIM_INTEGERS_32, "lo hi");
}

static void decode_dot(sim_decoder *decoder) {
  bool halves = decoder->op->variant == 2;
  decoder->op->variant = halves && sim_need_one(decoder, "lo hi") ? 4 : 0;
  decoder->op->variant |= sim_is_signed(sim_need_type(decoder, SIM_INTEGERS_32));
  decoder->op->variant |= sim_is_signed(sim_need_type(decoder, SIM_INTEGERS_32)) << 1;
  sim_plain_uniform(decoder, halves ? dot_halves : dot_bytes, SIM_B32, 3);
}

const sim_opcode sim_integer_opcodes[] = {
    {"add", decode_arithmetic, ADD},       /* a + b */
    {"sub", decode_arithmetic, SUBTRACT},  /* a - b */
    {"mul", decode_multiply, 2},           /* the low half, high half or whole of a * b */
    {"mad", decode_multiply, 3},           /* that, + c */
    {"min", decode_arithmetic, MINIMUM},   /* the lesser */
    {"max", decode_arithmetic, MAXIMUM},   /* the greater */
    {"div", decode_arithmetic, DIVIDE},    /* a / b, toward zero */
    {"rem", decode_arithmetic, REMAINDER}, /* a % b */
    {"abs", decode_arithmetic, ABSOLUTE},  /* |a| */
    {"neg", decode_arithmetic, NEGATE},    /* -a */
    {"sad", decode_arithmetic, DISTANCE},  /* |a - b| + c */
    {"mul24", decode_multiply_24, 2},      /* the low or high 32 bits of a 24-bit product */
    {"mad24", decode_multiply_24, 3},      /* that, + c */
    {"dp4a", decode_dot, 4},               /* four bytes . four bytes + c */
    {"dp2a", decode_dot, 2},               /* two halves . two bytes + c */
    {0},
};
