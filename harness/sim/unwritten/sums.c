/* Integer sums of unwritten values, as in a scan that takes `inclusive - input`. Each value has a
 * pseudo-random name of 64 bits, and a sum is named by the sum of its terms' names. That is 0 when
 * they cancel, and otherwise only by a chance of one in 2^63. */
#include "harness/sim/unwritten/facts.h"
#include "harness/sim/unwritten/unwritten.h"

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

void sim_forecast_sum(sim_warp *warp, const sim_instruction *op, const sim_slot *const *operands,
                      uint32_t lane, sim_forecast *forecast) {
  const unsigned bits = sim_bits(op->result_type);
  const bool negates = op->algebra == SIM_NEGATION;
  if (bits < 32 || !(negates || op->algebra == SIM_SUM || op->algebra == SIM_DIFFERENCE)) return;
  const sum a = negates ? (sum){0} : read_sum(warp, operands[0], bits, lane);
  const sum b = read_sum(warp, operands[!negates], bits, lane);
  const uint64_t sign = op->algebra == SIM_SUM ? 1 : UINT64_MAX;
  const sum result = {a.name + sign * b.name, a.known + sign * b.known};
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
