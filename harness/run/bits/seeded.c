#include "harness/run/bits/seeded.h"

#include "harness/base/random.h"
#include "harness/cases/ops/op.h"

const char *const seeded_kind_names[SEEDED_KIND_COUNT] = {
    "ordinary",          "wide exponents", "cancellation",
    "subnormal factors", "subnormal sums", "overflow",
    "signed zeros",      "infinities",     "NaN",
    "ignored bits"};

/* Wider than any tensor core's adder, so that terms are cut off at every position. */
enum { WIDE_SPREAD = 30, NARROW_SPREAD = 3 };

static int bias(const number_format *format) { return (1 << (format->exponent_bits - 1)) - 1; }
static int least_normal_exponent(const number_format *format) { return 1 - bias(format); }
static int least_exponent(const number_format *format) {
  return least_normal_exponent(format) - format->fraction_bits;
}
static int greatest_exponent(const number_format *format) {
  return bias(format) + !format->has_infinity;
}

static uint32_t sign_bit(const number_format *format) { return 1U << (8 * format->bytes - 1); }
static uint32_t full_fraction(const number_format *format) {
  return (1U << format->fraction_bits) - 1;
}
static uint32_t full_exponent(const number_format *format) {
  return ((1U << format->exponent_bits) - 1) << format->fraction_bits;
}

static int clamp(int value, int low, int high) {
  if (value < low) return low;
  return value > high ? high : value;
}

typedef struct {
  const tensor_instruction *instruction;
  op_dice dice;
  dot_product dot;
} builder;

static int roll(builder *self, int low, int high) { return (int)op_roll(&self->dice, low, high); }

static uint32_t with_sign(builder *self, const number_format *format, uint32_t magnitude) {
  return (roll(self, 0, 1) ? sign_bit(format) : 0) | magnitude << format->ignored_bits;
}

/* A finite number, not zero, whose exponent is the nearest that the format has. */
static uint32_t number(builder *self, const number_format *format, int exponent) {
  exponent = clamp(exponent, least_exponent(format), greatest_exponent(format));
  const uint32_t fraction = roll(self, 0, (int)full_fraction(format));
  const int below_normal = least_normal_exponent(format) - exponent;
  uint32_t magnitude =
      below_normal > 0 ? (1U << format->fraction_bits | fraction) >> below_normal
                       : (uint32_t)(exponent + bias(format)) << format->fraction_bits | fraction;
  if (magnitude == (full_exponent(format) | full_fraction(format))) magnitude--; /* e4m3's NaN */
  return with_sign(self, format, magnitude);
}

/* The largest number stands in where the format has none. */
static uint32_t infinity(builder *self, const number_format *format) {
  return with_sign(self, format,
                   full_exponent(format) | (format->has_infinity ? 0 : full_fraction(format) - 1));
}

static uint32_t not_a_number(builder *self, const number_format *format) {
  const int full = (int)full_fraction(format);
  return with_sign(self, format,
                   full_exponent(format) | roll(self, format->has_infinity ? 1 : full, full));
}

static uint32_t zero(builder *self, const number_format *format) {
  return with_sign(self, format, 0);
}

/* Either factor may be the first. */
static void set_factors(builder *self, int k, uint32_t first, uint32_t second) {
  const bool swap = roll(self, 0, 1);
  dot_set(self->dot.a, self->instruction->input, k, swap ? second : first);
  dot_set(self->dot.b, self->instruction->input, k, swap ? first : second);
}

/* Factors whose exponents add up to `exponent`; the first's is from `low` to `high` if it can be.
 */
static void set_product(builder *self, int k, int exponent, int low, int high) {
  const number_format *input = self->instruction->input;
  const int least = clamp(exponent - greatest_exponent(input), low, high);
  const int first = roll(self, least, clamp(exponent - least_exponent(input), least, high));
  const uint32_t factor = number(self, input, first);
  set_factors(self, k, factor, number(self, input, exponent - first));
}

/* Gives each product, and c, an exponent up to `spread` below `top`. */
static void set_terms(builder *self, int top, int spread, int low, int high) {
  for (int k = 0; k < self->instruction->k; k++)
    set_product(self, k, top - roll(self, 0, spread), low, high);
  self->dot.c = number(self, self->instruction->accumulator, top - roll(self, 0, spread));
}

static void set_ordinary(builder *self) { set_terms(self, 1, NARROW_SPREAD, -2, 2); }

static void set_normal_terms(builder *self, int top, int spread) {
  const number_format *input = self->instruction->input;
  set_terms(self, top, spread, least_normal_exponent(input), greatest_exponent(input));
}

/* An exponent that both a product and a sum of many can have. */
static int roll_reachable_exponent(builder *self) {
  const number_format *input = self->instruction->input;
  const number_format *sums = self->instruction->accumulator;
  const int low = least_normal_exponent(sums);
  const int high = greatest_exponent(sums) - 4;
  return roll(self, clamp(2 * least_normal_exponent(input), low, high),
              clamp(2 * greatest_exponent(input), low, high));
}

/* Two large products cancel, in one block or in two, and what was kept of the others shows. */
static void set_cancellation(builder *self) {
  const number_format *input = self->instruction->input;
  const int depth = self->instruction->k;
  const int top = clamp(2 * greatest_exponent(input), 0, 12);
  set_normal_terms(self, top - roll(self, 1, WIDE_SPREAD), NARROW_SPREAD);
  const int first = roll(self, 0, depth - 1);
  const int second = (first + roll(self, 1, depth - 1)) % depth;
  set_product(self, first, top, top / 2, top / 2);
  set_factors(self, second, dot_get(self->dot.a, input, first),
              dot_get(self->dot.b, input, first) ^ sign_bit(input));
}

static void set_subnormal_factors(builder *self) {
  const number_format *input = self->instruction->input;
  const int high = least_normal_exponent(input) - 1;
  set_terms(self, high + roll(self, 0, greatest_exponent(input)), input->fraction_bits,
            least_exponent(input), high);
}

/* Makes none, about half or all of the products zero. */
static void zero_products(builder *self, int halves) {
  const number_format *input = self->instruction->input;
  for (int k = 0; k < self->instruction->k; k++) {
    if (roll(self, 1, 2) > halves) continue;
    const uint32_t other = dot_get(self->dot.b, input, k);
    set_factors(self, k, other, zero(self, input));
  }
}

static void set_subnormal_sums(builder *self) {
  const number_format *sums = self->instruction->accumulator;
  const int top = roll(self, least_exponent(sums) - 4, least_normal_exponent(sums) + 2);
  set_normal_terms(self, top, NARROW_SPREAD);
  zero_products(self, roll(self, 0, 2));
  if (!roll(self, 0, 3)) self->dot.c = zero(self, sums);
}

/* IEEE's sum is -0 only if every term is, so half the rows give all products one sign. */
static void set_signed_zeros(builder *self) {
  const number_format *input = self->instruction->input;
  set_ordinary(self);
  zero_products(self, 2);
  self->dot.c = zero(self, self->instruction->accumulator);
  if (roll(self, 0, 1)) return;
  const uint32_t sign = zero(self, input);
  for (int k = 0; k < self->instruction->k; k++) {
    const uint32_t a = dot_get(self->dot.a, input, k);
    dot_set(self->dot.a, input, k,
            a ^ sign ^ ((a ^ dot_get(self->dot.b, input, k)) & sign_bit(input)));
  }
}

/* Replaces one to three terms' operands. Zeros among the others make 0 times infinity. */
static void set_specials(builder *self, uint32_t (*special)(builder *, const number_format *)) {
  const tensor_instruction *of = self->instruction;
  set_ordinary(self);
  zero_products(self, roll(self, 0, 1));
  for (int left = roll(self, 1, 3); left > 0; left--) {
    if (!roll(self, 0, 3)) {
      self->dot.c = special(self, of->accumulator);
      continue;
    }
    const int k = roll(self, 0, of->k - 1);
    const uint32_t other = dot_get(self->dot.b, of->input, k);
    set_factors(self, k, other, special(self, of->input));
  }
}

static void set_ignored_bits(builder *self) {
  const number_format *input = self->instruction->input;
  const int all = (1 << input->ignored_bits) - 1;
  set_ordinary(self);
  for (int k = 0; k < self->instruction->k; k++) {
    dot_set(self->dot.a, input, k, dot_get(self->dot.a, input, k) | roll(self, 0, all));
    dot_set(self->dot.b, input, k, dot_get(self->dot.b, input, k) | roll(self, 0, all));
  }
}

dot_product seeded_dot(const tensor_instruction *instruction, seeded_kind kind, int row) {
  builder self = {.instruction = instruction, .dice = {.seed = random_bits(kind, row)}};
  const int greatest = greatest_exponent(instruction->accumulator);
  switch (kind) {
    case SEEDED_WIDE_EXPONENTS:
      set_normal_terms(&self, roll_reachable_exponent(&self), WIDE_SPREAD);
      break;
    case SEEDED_CANCELLATION: set_cancellation(&self); break;
    case SEEDED_SUBNORMAL_FACTORS: set_subnormal_factors(&self); break;
    case SEEDED_SUBNORMAL_SUMS: set_subnormal_sums(&self); break;
    case SEEDED_OVERFLOW:
      set_normal_terms(&self, greatest + roll(&self, -2, 1), NARROW_SPREAD);
      break;
    case SEEDED_SIGNED_ZEROS: set_signed_zeros(&self); break;
    case SEEDED_INFINITIES: set_specials(&self, infinity); break;
    case SEEDED_NANS: set_specials(&self, not_a_number); break;
    case SEEDED_IGNORED_BITS: set_ignored_bits(&self); break;
    default: set_ordinary(&self);
  }
  return self.dot;
}
