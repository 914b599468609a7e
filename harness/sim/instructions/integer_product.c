#include "harness/sim/instructions/integer_product.h"

enum { COUNTS_XOR, COUNTS_AND };
enum { MAX_ROW_ELEMENTS = 64 };

sim_type sim_need_integer_factor(sim_decoder *decoder) {
  static const struct {
    sim_type type;
    uint8_t narrow_bits;
  } factors[] = {{SIM_S8, 0}, {SIM_U8, 0}, {SIM_S8, 4}, {SIM_U8, 4}, {SIM_U8, 1}};
  const int choice = sim_need_one(decoder, "s8 u8 s4 u4 b1");
  decoder->op->shape.narrow_bits = factors[choice].narrow_bits;
  return factors[choice].type;
}

void sim_decode_integer_product(sim_decoder *decoder) {
  sim_instruction *op = decoder->op;
  sim_matrix_shape *shape = &op->shape;
  sim_need(decoder, "s32");
  shape->c = shape->d = SIM_S32;
  shape->a = sim_need_integer_factor(decoder);
  const uint8_t a_bits = shape->narrow_bits;
  shape->b = sim_need_integer_factor(decoder);
  if (shape->narrow_bits != a_bits) sim_malformed(decoder, "the factors differ in width");
  if (a_bits == 1) {
    op->variant = (uint8_t)sim_need_one(decoder, "xor and");
    sim_need(decoder, "popc");
    if (op->variant == COUNTS_AND) sim_require_target(decoder, 80);
  } else {
    op->saturate = sim_take(decoder, "satfinite");
  }
}

void sim_gather_rows(sim_fragment fragment, const sim_vector *words, uint32_t *rows) {
  const unsigned each = 32 / fragment.bits;
  for (unsigned slot = 0; slot < sim_fragment_slots(fragment); slot++) {
    for (unsigned lane = 0, row = 0, column = 0; lane < SIM_LANES; lane++) {
      sim_fragment_position(fragment, lane, slot * each, &row, &column);
      rows[(row * fragment.columns + column) / each] = words[slot][lane];
    }
  }
}

SIM_INLINE void widen(sim_fragment fragment, const uint32_t *rows, int16_t *values) {
  const unsigned bits = fragment.bits;
  for (unsigned i = 0; i < fragment.rows * fragment.columns; i++) {
    const uint64_t element = rows[i * bits / 32] >> i * bits % 32 & sim_low_bits(bits);
    values[i] =
        (int16_t)(sim_is_signed(fragment.type) ? sim_sign_extend(element, bits) : (int64_t)element);
  }
}

SIM_INLINE int32_t dot(const int16_t *a, const int16_t *b, unsigned count) {
  int32_t sum = 0;
  for (unsigned k = 0; k < count; k++) sum += a[k] * b[k];
  return sum;
}

SIM_INLINE int32_t count_bits(int operation, const uint32_t *a, const uint32_t *b, unsigned words) {
  int32_t count = 0;
  for (unsigned i = 0; i < words; i++)
    count += __builtin_popcount(operation == COUNTS_AND ? a[i] & b[i] : a[i] ^ b[i]);
  return count;
}

SIM_INLINE bool any_bit(const uint32_t *a, const uint32_t *b, unsigned words) {
  uint32_t bits = 0;
  for (unsigned i = 0; i < words; i++) bits |= a[i] | b[i];
  return bits;
}

SIM_VECTORIZED void sim_multiply_integers(const sim_instruction *op, bool shadows,
                                          const uint32_t *a, const uint32_t *b, const sim_vector *c,
                                          sim_vector *d) {
  const sim_matrix_shape *shape = &op->shape;
  const sim_fragment left = sim_fragment_of(shape, SIM_MATRIX_A, shape->a);
  const sim_fragment sums = sim_fragment_of(shape, SIM_MATRIX_C, SIM_S32);
  const unsigned words = shape->k * left.bits / 32;
  int16_t a_values[32 * MAX_ROW_ELEMENTS];
  int16_t b_values[SIM_MAX_N * MAX_ROW_ELEMENTS];
  if (!shadows && left.bits > 1) {
    widen(left, a, a_values);
    widen(sim_fragment_of(shape, SIM_MATRIX_B, shape->b), b, b_values);
  }
  for (unsigned slot = 0; slot < sim_fragment_slots(sums); slot++) {
    unsigned first_row = 0;
    unsigned first_column = 0;
    sim_fragment_position(sums, 0, slot, &first_row, &first_column);
    for (unsigned lane = 0; lane < SIM_LANES; lane++) {
      const unsigned row = first_row + lane / 4;
      const unsigned column = first_column + lane % 4 * 2;
      int64_t sum = c ? (int32_t)c[slot][lane] : 0;
      if (shadows) {
        sum = sum || any_bit(a + row * words, b + column * words, words) ? -1 : 0;
      } else if (left.bits == 1) {
        sum += count_bits(op->variant, a + row * words, b + column * words, words);
      } else {
        sum += dot(a_values + row * shape->k, b_values + column * shape->k, shape->k);
      }
      d[slot][lane] = (uint32_t)(op->saturate ? sim_clamp(sum, 32, true) : (uint64_t)sum);
    }
  }
}
