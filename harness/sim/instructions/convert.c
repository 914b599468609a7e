/* Conversions between types, and between address spaces. */
#include <math.h>

#include "harness/sim/instructions/instructions.h"

enum {
  ANY_INTEGER = SIM_INTEGERS | SIM_TYPE_BIT(SIM_U8) | SIM_TYPE_BIT(SIM_S8),
  FP8_PAIRS = SIM_TYPE_BIT(SIM_E4M3X2) | SIM_TYPE_BIT(SIM_E5M2X2),
};
#define FINITE_PAIRS \
  (SIM_TYPE_BIT(SIM_E2M1X2) | SIM_TYPE_BIT(SIM_E2M3X2) | SIM_TYPE_BIT(SIM_E3M2X2))
#define BLACKWELL_PAIRS (FINITE_PAIRS | SIM_TYPE_BIT(SIM_UE8M0X2))
#define CONVERTIBLE (ANY_INTEGER | SIM_FLOATS | SIM_HALVES | FP8_PAIRS | BLACKWELL_PAIRS)

static __int128 exact(sim_type type, uint64_t value) {
  return sim_is_signed(type) ? (__int128)(int64_t)value : value;
}

static uint64_t clamped_to(sim_type type, __int128 value) {
  return sim_clamp(value, sim_bits(type), sim_is_signed(type));
}

static double whole(double value, sim_rounding rounding) {
  switch (rounding) {
    case SIM_TOWARD_ZERO: return trunc(value);
    case SIM_DOWN: return floor(value);
    case SIM_UP: return ceil(value);
    default: return nearbyint(value);
  }
}

/* op->type is the source's element. */
static double source_value(const sim_instruction *op, uint64_t bits) {
  return sim_decode_float(
      op->type, op->flush && op->type == SIM_F32 ? sim_flush_subnormal(SIM_F32, bits) : bits);
}

static uint64_t float_result(const sim_instruction *op, double value) {
  sim_type type = sim_types[op->result_type].element;
  if (op->saturate) value = value > 0 ? fmin(value, 1) : 0;
  if (op->relu && value <= 0) value = 0;
  if (op->finite && fabs(value) > sim_largest_finite(type))
    value = copysign(sim_largest_finite(type), value);
  uint64_t bits = sim_encode_float(type, value, op->rounding);
  return op->flush && type == SIM_F32 ? sim_flush_subnormal(type, bits) : bits;
}

SIM_LANE_FUNCTION(integer_to_integer) {
  return op->saturate ? clamped_to(op->result_type, exact(op->type, a)) : a;
}

SIM_LANE_FUNCTION(float_to_integer) {
  double value = source_value(op, a);
  unsigned bits = sim_bits(op->result_type);
  if (isnan(value)) return op->type == SIM_F64 || bits == 64 ? UINT64_C(1) << (bits - 1) : 0;
  return clamped_to(op->result_type,
                    (__int128)fmax(fmin(whole(value, op->rounding), 0x1p65), -0x1p65));
}

SIM_LANE_FUNCTION(integer_to_float) {
  __int128 value = exact(op->type, a);
  double high = (double)(int64_t)(value >> 32) * 0x1p32;
  double low = (uint32_t)value;
  if (op->result_type != SIM_F64)
    return float_result(op, value ? sim_sticky_sum(high, low, SIM_NEAREST_EVEN) : 0);
  double nearest = high + low;
  bool down = op->rounding == SIM_DOWN || (op->rounding == SIM_TOWARD_ZERO && value > 0);
  if (op->rounding && (down ? (__int128)nearest > value : (__int128)nearest < value))
    nearest = nextafter(nearest, down ? -INFINITY : INFINITY);
  return float_result(op, nearest);
}

SIM_LANE_FUNCTION(float_to_float) { return float_result(op, source_value(op, a)); }
SIM_LANE_FUNCTION(float_to_whole) {
  return float_result(op, whole(source_value(op, a), op->rounding));
}

SIM_LANE_FUNCTION(floats_to_pair) {
  return float_to_float(op, a, 0, 0, 0) << sim_bits(op->result_type) / 2 |
         float_to_float(op, b, 0, 0, 0);
}

SIM_LANE_FUNCTION(pair_to_pair) {
  const unsigned half = sim_bits(op->input_types[0]) / 2;
  return floats_to_pair(op, a >> half, a & sim_low_bits(half), 0, 0);
}

SIM_LANE_FUNCTION(pack_saturated) {
  unsigned bits = op->count;
  uint64_t high = sim_clamp((int64_t)a, bits, op->variant) & sim_low_bits(bits);
  return c << 2 * bits | high << bits |
         (sim_clamp((int64_t)b, bits, op->variant) & sim_low_bits(bits));
}

static void decode_pack(sim_decoder *decoder) {
  int format = sim_need_one(decoder, "u2 s2 u4 s4 u8 s8 u16 s16");
  decoder->op->count = 2 << format / 2;
  decoder->op->variant = format % 2;
  sim_need(decoder, "sat");
  sim_need(decoder, "s32");
  sim_plain(decoder, pack_saturated, SIM_B32, sim_take(decoder, "b32") ? 3 : 2,
            (sim_type[]){SIM_S32, SIM_S32, SIM_B32});
}

static void require_types(sim_decoder *decoder, sim_type to, sim_type from) {
  const sim_instruction *op = decoder->op;
  uint64_t both = SIM_TYPE_BIT(to) | SIM_TYPE_BIT(from);
  bool bf16 = both & (SIM_TYPE_BIT(SIM_BF16) | SIM_TYPE_BIT(SIM_BF16X2));
  if (both & BLACKWELL_PAIRS) sim_require_specific_target(decoder, 100, SIM_ANY_LATER_TARGET);
  if ((SIM_TYPE_BIT(to) & FINITE_PAIRS) && !op->finite)
    sim_malformed(decoder, "a type with no infinity needs .satfinite");
  if (both & FP8_PAIRS) sim_require_target(decoder, 89);
  if (bf16 || to == SIM_TF32 || to == SIM_F16X2 || op->relu) sim_require_target(decoder, 80);
  if (bf16 && !(both & SIM_TYPE_BIT(SIM_F32))) sim_require_target(decoder, 90);
  if (to == SIM_TF32 && op->rounding != SIM_NEAREST_AWAY)
    sim_require_target(decoder, op->finite ? 100 : 90);
  if (from == SIM_BF16 && op->flush) sim_require_target(decoder, 90);
}

static sim_lane_function *choose_conversion(sim_decoder *decoder, sim_type to, sim_type from,
                                            bool to_whole) {
  if (sim_is_packed(to) && (from == SIM_F32 || sim_is_packed(from)))
    return from == SIM_F32 ? floats_to_pair : pair_to_pair;
  if (sim_is_packed(to) || sim_is_packed(from)) sim_unknown(decoder);
  if (!sim_is_float(from)) return sim_is_float(to) ? integer_to_float : integer_to_integer;
  if (sim_is_float(to)) return to_whole ? float_to_whole : float_to_float;
  if (!to_whole)
    sim_malformed(decoder, "a conversion to an integer needs .rni, .rzi, .rmi or .rpi");
  return float_to_integer;
}

static void decode_convert(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  if (sim_take(decoder, "pack")) {
    decode_pack(decoder);
    return;
  }
  sim_type to = sim_need_type(decoder, CONVERTIBLE | SIM_TYPE_BIT(SIM_TF32));
  sim_type from = sim_need_type(decoder, CONVERTIBLE);
  int to_whole = sim_take_one(decoder, "rni rzi rmi rpi");
  if (to_whole >= 0) op->rounding = to_whole;
  if (to_whole < 0 && !sim_take_rounding(decoder) && to == SIM_TF32 && sim_take(decoder, "rna"))
    op->rounding = SIM_NEAREST_AWAY;
  op->type = sim_types[from].element;
  op->flush = sim_take(decoder, "ftz");
  op->saturate = sim_take(decoder, "sat");
  op->relu = sim_is_float(to) && sim_take(decoder, "relu");
  op->finite = sim_is_float(to) && to != SIM_F64 && sim_take(decoder, "satfinite");
  require_types(decoder, to, from);
  sim_lane_function *lane = choose_conversion(decoder, to, from, to_whole >= 0);
  if (lane == integer_to_integer && !op->saturate) op->flow = SIM_FLOW_BITS;
  if (op->flow == SIM_FLOW_BITS && sim_bits(to) >= 32) op->algebra = SIM_CONVERSION;
  if (lane == floats_to_pair) op->flow = SIM_FLOW_PAIR;
  if (lane == pair_to_pair) op->flow = SIM_FLOW_REPACK;
  sim_plain(decoder, lane, to, lane == floats_to_pair ? 2 : 1, (sim_type[]){from, from});
}

SIM_LANE_FUNCTION(offset_address) { return a + (uint64_t)op->offsets[0]; }
SIM_LANE_FUNCTION(to_generic) {
  return (op->space == SIM_GLOBAL || op->space == SIM_CONST ? a : (uint32_t)a) +
         (uint64_t)op->offsets[0];
}

SIM_LANE_FUNCTION(is_in_space) {
  bool inside = sim_window(op->space) ? a >> SIM_WINDOW_SHIFT == op->space
                                      : op->space == SIM_GLOBAL && sim_is_global(a);
  const uint32_t top = (uint32_t)a >> SIM_RANK_SHIFT;
  if (op->variant && top && top != b >> SIM_RANK_SHIFT) inside = false; /* another block's */
  return inside ? UINT32_MAX : 0;
}

void sim_decode_address_of(sim_decoder *decoder, sim_type type, uint64_t window) {
  sim_instruction *op = decoder->op;
  sim_plain(decoder, offset_address, type, 0, NULL);
  op->input_types[0] = SIM_B64;
  op->takes_address = true;
  op->offsets[0] = (int64_t)((uint64_t)sim_use_symbol(decoder, sim_next_operand(decoder)) + window);
}

static void decode_convert_address(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  bool from_generic = sim_take(decoder, "to");
  op->space = sim_take_space(decoder);
  sim_type type = sim_need_type(decoder, SIM_TYPE_BIT(SIM_U64) | SIM_TYPE_BIT(SIM_U32));
  if (op->space == SIM_GENERIC) sim_unknown(decoder);
  uint64_t window = from_generic ? -sim_window(op->space) : sim_window(op->space);
  if (decoder->operand && decoder->operand->next &&
      decoder->operand->next->kind == SIM_OPERAND_SYMBOL) {
    sim_decode_address_of(decoder, type, window);
    return;
  }
  op->offsets[0] = (int64_t)window;
  sim_plain_uniform(decoder, from_generic ? offset_address : to_generic, type, 1);
}

static void decode_is_in_space(sim_decoder *decoder) {
  decoder->op->variant = sim_has(decoder, "shared") || sim_has(decoder, "shared::cta");
  decoder->op->space = sim_take_space(decoder);
  if (decoder->op->space == SIM_GENERIC) sim_unknown(decoder);
  sim_plain(decoder, is_in_space, SIM_PRED, 1, (sim_type[]){SIM_U64});
  sim_add_input(decoder, SIM_SLOT_OWN_SHARED);
  decoder->op->input_types[1] = SIM_U32;
}

const sim_opcode sim_convert_opcodes[] = {
    {"cvt", decode_convert, 0},          /* a in another type; two floats make a pair */
    {"cvta", decode_convert_address, 0}, /* an address to or from its generic form */
    {"isspacep", decode_is_in_space, 0}, /* whether a generic address is in a space */
    {0},
};
