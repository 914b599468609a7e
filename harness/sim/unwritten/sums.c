/* Integer sums of unwritten values, as in a scan that takes `inclusive - input`. Each value has a
 * pseudo-random name of 64 bits, and a sum is named by the sum of its terms' names. That is 0 when
 * they cancel, and otherwise only by a remote chance. A chain of xors is named likewise. */
#include "harness/sim/unwritten/facts.h"
#include "harness/sim/unwritten/unwritten.h"

/* Even factors shift bits out of a name. With too few left, names might cancel by chance. */
enum { MOST_BITS_LOST = 16 };

typedef struct {
  uint64_t name, known;
} sum;

static uint64_t mix(uint64_t a, uint64_t b) {
  for (int round = 0; round < 3; round++) {
    a = (a ^ a >> 31) * 0x9e3779b97f4a7c15 + b;
    b = b << 23 | b >> 41;
  }
  return (a ^ a >> 29) | 1;
}

uint64_t sim_new_name(sim_worker *worker) { return mix(++worker->names, 1); }

/* For a word that is used as something other than the sum that it is part of. */
static uint64_t name_of_word(const sim_facts *facts, uint32_t value) {
  return facts->name ? mix(mix(facts->name, facts->known), facts->part) : mix(value, 2);
}

static bool are_halves(const sim_facts halves[2], uint64_t value) {
  for (int i = 0; i < 2; i++) {
    const sim_facts *own = &halves[i];
    const sim_facts *other = &halves[!i];
    if (!own->name) continue;
    if (own->part != (i ? SIM_UPPER_HALF : SIM_LOWER_HALF)) return false;
    if (other->name ? other->name != own->name || other->known != own->known
                    : !own->other_is_written || own->other != (uint32_t)(value >> 32 * !i))
      return false;
  }
  return true;
}

static sum read_sum(sim_warp *warp, const sim_slot *slots, unsigned bits, uint32_t lane) {
  const uint64_t value = sim_number_value(warp, slots, bits, lane);
  if (!sim_number_unwritten(warp, slots, bits, lane)) return (sum){0, value};
  const sim_facts lower = sim_share_facts(warp, slots[0], lane);
  if (bits == 32 && lower.part == SIM_WHOLE) return (sum){lower.name, lower.known};
  if (bits == 32) return (sum){name_of_word(&lower, 0), 0};
  const sim_facts halves[] = {lower, sim_share_facts(warp, slots[1], lane)};
  if (are_halves(halves, value)) return (sum){halves[!lower.name].name, halves[!lower.name].known};
  return (sum){mix(name_of_word(&halves[0], (uint32_t)value),
                   name_of_word(&halves[1], (uint32_t)(value >> 32))),
               0};
}

/* False unless one factor is written. */
static bool multiply(sum a, sum b, unsigned bits, sum *product) {
  if (a.name && b.name) return false;
  const sum term = a.name ? a : b;
  const uint64_t factor = (uint64_t)sim_sign_extend(a.name ? b.known : a.known, bits);
  *product = (sum){term.name * factor, term.known * factor};
  return !term.name || !factor || product->name & sim_low_bits(MOST_BITS_LOST);
}

/* False if the result is no sum of the operands. */
static bool combine(sim_warp *warp, const sim_instruction *op, const sim_slot *const *operands,
                    uint32_t lane, sum *result) {
  const unsigned bits = sim_bits(op->result_type);
  const bool is_linear = op->algebra >= SIM_SUM && op->algebra <= SIM_PRODUCT;
  if (bits < 32 || bits != sim_bits(op->input_types[0]) ||
      !(is_linear || op->algebra == SIM_LEFT_SHIFT))
    return false;
  const sum a = read_sum(warp, operands[0], bits, lane);
  sum others[2] = {0};
  for (int i = 1; i < 3 && op->input_types[i]; i++)
    others[i - 1] = read_sum(warp, operands[i], sim_bits(op->input_types[i]), lane);
  const sum b = others[0];
  switch (op->algebra) {
    case SIM_SUM: *result = (sum){a.name + b.name, a.known + b.known}; return true;
    case SIM_DIFFERENCE: *result = (sum){a.name - b.name, a.known - b.known}; return true;
    case SIM_NEGATION: *result = (sum){-a.name, -a.known}; return true;
    case SIM_LEFT_SHIFT:
      return !b.name && b.known < bits &&
             multiply(a, (sum){0, UINT64_C(1) << b.known}, bits, result);
    default:
      if (!multiply(a, b, bits, result)) return false;
      *result = (sum){result->name + others[1].name, result->known + others[1].known};
      return true;
  }
}

void sim_forecast_sum(sim_warp *warp, const sim_instruction *op, const sim_slot *const *operands,
                      uint32_t lane, sim_forecast *forecast) {
  const unsigned bits = sim_bits(op->result_type);
  sum result;
  if (!combine(warp, op, operands, lane, &result)) return;
  if (!result.name) {
    forecast->settled = UINT64_MAX;
    forecast->value = result.known;
    return;
  }
  for (int i = 0; i < op->out_count; i++) {
    forecast->facts[i].name = result.name;
    forecast->facts[i].known = result.known;
    forecast->facts[i].part = bits == 32 ? SIM_WHOLE : i ? SIM_UPPER_HALF : SIM_LOWER_HALF;
  }
}

static sum read_xored(sim_warp *warp, sim_slot slot, uint32_t lane) {
  if (!sim_unwritten_bits(warp, slot, lane)) return (sum){0, warp->slots[slot][lane]};
  const sim_facts facts = sim_share_facts(warp, slot, lane);
  return facts.part == SIM_XORED ? (sum){facts.name, facts.known}
                                 : (sum){name_of_word(&facts, 0), 0};
}

/* Nothing carries, so each word stands alone. */
void sim_forecast_xor(sim_warp *warp, const sim_instruction *op, const sim_slot *const *operands,
                      uint32_t lane, sim_forecast *forecast) {
  const int words = op->type == SIM_PRED ? 0 : (int)sim_bits(op->type) / 32;
  for (int i = 0; i < words && i < 2; i++) {
    const sum a = read_xored(warp, operands[0][i], lane);
    const sum b = read_xored(warp, operands[1][i], lane);
    if (a.name == b.name) {
      forecast->settled |= (uint64_t)UINT32_MAX << 32 * i;
      forecast->value |= (a.known ^ b.known) << 32 * i;
    } else {
      forecast->facts[i] =
          (sim_facts){.name = a.name ^ b.name, .known = a.known ^ b.known, .part = SIM_XORED};
    }
  }
}
