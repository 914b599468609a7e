/* The least and the greatest that an integer with unwritten bits may be. */
#include <sys/param.h>

#include "harness/sim/unwritten/facts.h"
#include "harness/sim/unwritten/unwritten.h"

/* Of whole numbers, before they wrap to the result's width. */
typedef struct {
  __int128 low, high;
} range;

sim_bounds sim_word_bounds(const sim_word_copy *word) {
  return (sim_bounds){MAX(word->value & ~word->unwritten, word->facts.low),
                      MIN(word->value | word->unwritten, ~word->facts.below_top)};
}

static sim_bounds word_bounds(const sim_warp *warp, sim_slot slot, uint32_t lane) {
  const sim_word_copy word = sim_read_word(warp, slot, lane);
  return sim_word_bounds(&word);
}

sim_bounds sim_number_bounds(const sim_warp *warp, const sim_slot *slots, unsigned bits,
                             uint32_t lane) {
  if (bits < 32) {
    const uint64_t value = sim_number_value(warp, slots, bits, lane);
    const uint64_t unwritten = sim_number_unwritten(warp, slots, bits, lane);
    return (sim_bounds){value & ~unwritten, value | unwritten};
  }
  const sim_bounds lower = word_bounds(warp, slots[0], lane);
  const sim_bounds upper = bits > 32 ? word_bounds(warp, slots[1], lane) : (sim_bounds){0};
  return (sim_bounds){upper.low << 32 | lower.low, upper.high << 32 | lower.high};
}

/* Where the sign makes no difference, a negative number is the smaller way to read the bits. */
static range read_range(const sim_warp *warp, const sim_instruction *op, const sim_slot *slots,
                        int index, uint32_t lane) {
  const sim_type type = op->input_types[index];
  const unsigned bits = sim_bits(type);
  const sim_bounds bounds = sim_number_bounds(warp, slots, bits, lane);
  const bool sign_matters = op->algebra >= SIM_LESSER || bits < sim_bits(op->result_type);
  if (sign_matters && !sim_is_signed(type)) return (range){bounds.low, bounds.high};
  const __int128 half = (__int128)1 << (bits - 1);
  if (bounds.low < half && bounds.high >= half) return (range){-half, half - 1};
  return (range){sim_sign_extend(bounds.low, bits), sim_sign_extend(bounds.high, bits)};
}

static range multiply_add(range a, range b, range c) {
  const __int128 corners[] = {a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high};
  range product = {corners[0], corners[0]};
  for (size_t i = 1; i < SIM_COUNT(corners); i++)
    product = (range){MIN(product.low, corners[i]), MAX(product.high, corners[i])};
  return (range){product.low + c.low, product.high + c.high};
}

static bool is_zero(range a) { return !a.low && !a.high; }

static range combine(const sim_instruction *op, range a, range b, range c) {
  const range anything = {-1, 0}; /* it wraps */
  switch (op->algebra) {
    case SIM_SELECT: return (range){MIN(a.low, b.low), MAX(a.high, b.high)};
    case SIM_SUM: return (range){a.low + b.low, a.high + b.high};
    case SIM_DIFFERENCE: return (range){a.low - b.high, a.high - b.low};
    case SIM_NEGATION: return (range){-a.high, -a.low};
    case SIM_PRODUCT: return multiply_add(a, b, c);
    case SIM_PART_OF_PRODUCT: return is_zero(a) || is_zero(b) ? c : anything;
    case SIM_LEFT_SHIFT:
      if (b.low < 0 || b.high >= MIN(sim_bits(op->result_type), 32)) return anything;
      return multiply_add(a, (range){(__int128)1 << b.low, (__int128)1 << b.high}, c);
    case SIM_LESSER: return (range){MIN(a.low, b.low), MIN(a.high, b.high)};
    case SIM_GREATER: return (range){MAX(a.low, b.low), MAX(a.high, b.high)};
    case SIM_REMAINDER: return a.low >= 0 && b.low > 0 ? (range){0, b.high - 1} : anything;
    case SIM_COMPARISON: {
      const uint32_t nearest = (uint32_t)op->lane(op, (uint64_t)a.high, (uint64_t)b.low, 0, 0);
      const uint32_t farthest = (uint32_t)op->lane(op, (uint64_t)a.low, (uint64_t)b.high, 0, 0);
      const bool overlap = a.high > b.low && b.high > a.low;
      return overlap || nearest != farthest ? anything : (range){nearest, nearest};
    }
    default: return a;
  }
}

static unsigned trailing_zeros(uint64_t bits) { return bits ? __builtin_ctzll(bits) : 64; }

/* Carries only go up, so an address keeps its alignment. */
static uint64_t unspoiled_bits(const sim_warp *warp, const sim_instruction *op,
                               const sim_slot *const *operands, uint32_t lane) {
  if (op->algebra < SIM_SUM || op->algebra > SIM_PRODUCT) return 0;
  unsigned count = 64;
  for (int i = 0; i < 3 && op->input_types[i]; i++) {
    const unsigned bits = sim_bits(op->input_types[i]);
    unsigned first = trailing_zeros(sim_number_unwritten(warp, operands[i], bits, lane));
    if (op->algebra == SIM_PRODUCT && i < 2) {
      first += trailing_zeros(sim_number_value(warp, operands[!i], bits, lane) |
                              sim_number_unwritten(warp, operands[!i], bits, lane));
    }
    count = MIN(count, first);
  }
  return sim_low_bits(count);
}

void sim_forecast_bounds(const sim_warp *warp, const sim_instruction *op,
                         const sim_slot *const *operands, uint32_t lane, sim_forecast *forecast) {
  const unsigned bits = sim_bits(op->result_type);
  range inputs[3] = {0};
  for (int i = 0; i < 3 && op->input_types[i]; i++)
    inputs[i] = read_range(warp, op, operands[i], i, lane);
  const range result = combine(op, inputs[0], inputs[1], inputs[2]);
  forecast->unspoiled = unspoiled_bits(warp, op, operands, lane);
  if (result.low >> bits != result.high >> bits) return;
  const uint64_t low = (uint64_t)result.low;
  const uint64_t high = (uint64_t)result.high;
  forecast->settled = low == high ? UINT64_MAX : ~(UINT64_MAX >> __builtin_clzll(low ^ high));
  forecast->value = low;
  if (bits < 32) return;
  const int word = (low ^ high) >> 32 != 0;
  forecast->facts[word].low = (uint32_t)(low >> 32 * word);
  forecast->facts[word].below_top = ~(uint32_t)(high >> 32 * word);
}
