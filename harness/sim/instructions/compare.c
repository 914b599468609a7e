/* Comparison and selection. */
#include "harness/sim/instructions/instructions.h"

enum { ALONE, AND, OR, XOR };

static unsigned outcome(const sim_instruction *op, uint64_t a, uint64_t b) {
  if (!sim_is_float(op->type)) {
    return a == b                                                        ? SIM_EQUAL
           : (sim_is_signed(op->type) ? (int64_t)a < (int64_t)b : a < b) ? SIM_LESS
                                                                         : SIM_GREATER_THAN;
  }
  double x = sim_decode_float(op->type, op->flush ? sim_flush_subnormal(op->type, a) : a);
  double y = sim_decode_float(op->type, op->flush ? sim_flush_subnormal(op->type, b) : b);
  return x < y ? SIM_LESS : x == y ? SIM_EQUAL : x > y ? SIM_GREATER_THAN : SIM_UNORDERED_REALS;
}

static bool combine(const sim_instruction *op, bool holds, bool other) {
  switch (op->count) {
    case AND: return holds && other;
    case OR: return holds || other;
    case XOR: return holds != other;
    default: return holds;
  }
}

static bool holds_for(const sim_instruction *op, uint64_t a, uint64_t b) {
  return op->variant & outcome(op, a, b);
}

/* The second predicate is for the upper halves of packed inputs, and otherwise for the opposite. */
SIM_LANE_FUNCTION(set_predicates) {
  bool packed = sim_is_packed(op->input_types[0]);
  bool first = packed ? holds_for(op, a & 0xffff, b & 0xffff) : holds_for(op, a, b);
  bool second = packed ? holds_for(op, a >> 16, b >> 16) : !first;
  return (combine(op, first, c) ? UINT32_MAX : 0) | (combine(op, second, c) ? UINT64_MAX << 32 : 0);
}

SIM_LANE_FUNCTION(set_value) {
  uint64_t predicates = set_predicates(op, a, b, c, d);
  sim_type element = sim_types[op->result_type].element;
  uint64_t truth =
      sim_is_float(element) ? sim_encode_float(element, 1, SIM_NEAREST_EVEN) : UINT32_MAX;
  if (!sim_is_packed(op->input_types[0])) return predicates & truth;
  return (predicates & truth & 0xffff) | (predicates >> 32 & truth & 0xffff) << 16;
}

SIM_LANE_FUNCTION(choose) { return c ? a : b; }
SIM_LANE_FUNCTION(choose_by_sign) {
  return outcome(op, c, 0) & (SIM_EQUAL | SIM_GREATER_THAN) ? a : b;
}

static uint8_t need_comparison(sim_decoder *decoder, sim_type type) {
  static const uint8_t ordered[] = {SIM_EQUAL,        SIM_LESS | SIM_GREATER_THAN,
                                    SIM_LESS,         SIM_LESS | SIM_EQUAL,
                                    SIM_GREATER_THAN, SIM_GREATER_THAN | SIM_EQUAL};
  int choice = sim_take_one(decoder, "eq ne lt le gt ge");
  if (choice >= 0) return ordered[choice];
  if (!sim_is_float(type)) return ordered[2 + sim_need_one(decoder, "lo ls hi hs")];
  choice = sim_take_one(decoder, "equ neu ltu leu gtu geu");
  if (choice >= 0) return ordered[choice] | SIM_UNORDERED_REALS;
  return sim_need_one(decoder, "num nan") ? SIM_UNORDERED_REALS
                                          : SIM_LESS | SIM_EQUAL | SIM_GREATER_THAN;
}

static void decode_comparison(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  sim_type result = op->variant ? sim_need_type(decoder, (SIM_INTEGERS & ~SIM_INTEGERS_64) |
                                                             SIM_TYPE_BIT(SIM_F32) | SIM_HALVES)
                                : SIM_PRED;
  sim_type type = sim_need_type(decoder, SIM_SCALARS | SIM_HALVES);
  op->type = sim_types[type].element;
  if (op->type == SIM_BF16 || sim_types[result].element == SIM_BF16)
    sim_require_target(decoder, 90);
  op->variant = op->outcomes = need_comparison(decoder, type);
  op->count = 1 + sim_take_one(decoder, "and or xor");
  op->flush = sim_is_float(type) && sim_take(decoder, "ftz");
  if (result == SIM_PRED && op->count == ALONE && !sim_is_float(type)) op->algebra = SIM_COMPARISON;
  sim_plain(decoder, result == SIM_PRED ? set_predicates : set_value, result, op->count ? 3 : 2,
            (sim_type[]){type, type, SIM_PRED});
}

static void decode_select(sim_decoder *decoder) {
  sim_type type = sim_need_type(decoder, SIM_SCALARS);
  decoder->op->flow = SIM_FLOW_BITS;
  decoder->op->algebra = SIM_SELECT;
  sim_plain(decoder, choose, type, 3, (sim_type[]){type, type, SIM_PRED});
}

static void decode_select_by_sign(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  sim_type type = sim_need_type(decoder, SIM_SCALARS);
  op->type = sim_need_type(decoder, SIM_TYPE_BIT(SIM_S32) | SIM_TYPE_BIT(SIM_F32));
  op->flush = op->type == SIM_F32 && sim_take(decoder, "ftz");
  op->flow = SIM_FLOW_BITS;
  sim_plain(decoder, choose_by_sign, type, 3, (sim_type[]){type, type, op->type});
}

const sim_opcode sim_compare_opcodes[] = {
    {"setp", decode_comparison, 0},     /* p = a ? b, optionally combined with c */
    {"set", decode_comparison, 1},      /* the same as a number: all ones, or 1.0 */
    {"selp", decode_select, 0},         /* c ? a : b */
    {"slct", decode_select_by_sign, 0}, /* c >= 0 ? a : b */
    {0},
};
