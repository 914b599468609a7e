/* Each kind of seeded dot product must hold what it is named for, for every instruction. */
#include "harness/run/bits/seeded.h"

#include <math.h>

#include "tests/unit.h"

enum { ROWS = 256, MANY = ROWS / 16 };

static double decode(const number_format *format, uint32_t bits) {
  const double sign = bits >> (8 * format->bytes - 1) ? -1 : 1;
  const uint32_t one = 1U << format->fraction_bits;
  const int top = (1 << format->exponent_bits) - 1;
  const uint32_t fraction = bits >> format->ignored_bits & (one - 1);
  const int exponent = (int)(bits >> format->ignored_bits >> format->fraction_bits) & top;
  if (exponent == top && format->has_infinity) return fraction ? NAN : sign * INFINITY;
  if (exponent == top && fraction == one - 1) return NAN;
  return sign * ldexp(exponent ? one + fraction : 2 * fraction,
                      exponent - top / 2 - format->fraction_bits);
}

static double least_normal(const number_format *format) {
  return ldexp(1, 2 - (1 << (format->exponent_bits - 1)));
}

/* Counts of rows. */
typedef struct {
  int nan, positive_infinity, negative_infinity, negative_zero, positive_zero;
  int overflowing, subnormal_sum, subnormal_factor, zero_product, wide, cancelling;
} census;

static void count_row(const tensor_instruction *of, const dot_product *dot, census *rows) {
  double sum = decode(of->accumulator, dot->c);
  double largest = 0;
  double smallest = fabs(sum);
  bool subnormal_factor = false;
  for (int k = 0; k < of->k; k++) {
    const double a = decode(of->input, dot_get(dot->a, of->input, k));
    const double b = decode(of->input, dot_get(dot->b, of->input, k));
    sum += a * b;
    largest = fmax(largest, fabs(a * b));
    smallest = fmin(smallest, fabs(a * b));
    subnormal_factor |= a * b != 0 && fmin(fabs(a), fabs(b)) < least_normal(of->input);
  }
  rows->nan += isnan(sum) != 0;
  rows->positive_infinity += sum == INFINITY;
  rows->negative_infinity += sum == -INFINITY;
  rows->negative_zero += sum == 0 && signbit(sum);
  rows->positive_zero += sum == 0 && !signbit(sum);
  rows->overflowing += isfinite(sum) && fabs(sum) >= 4 / least_normal(of->accumulator);
  rows->subnormal_sum += sum != 0 && fabs(sum) < least_normal(of->accumulator);
  rows->subnormal_factor += subnormal_factor;
  rows->zero_product += smallest == 0;
  rows->wide += smallest > 0 && largest / smallest > 0x1p15;
  rows->cancelling += fabs(sum) < 0x1p-10 * largest;
}

static census take_census(const tensor_instruction *of, seeded_kind kind) {
  census rows = {0};
  for (int row = 0; row < ROWS; row++) {
    const dot_product dot = seeded_dot(of, kind, row);
    count_row(of, &dot, &rows);
  }
  return rows;
}

#define EACH_INSTRUCTION(of)                                 \
  for (const tensor_instruction *(of) = tensor_instructions; \
       (of) < tensor_instructions + tensor_instruction_count; (of)++)

TEST(finite_kinds_fill_the_depth_with_finite_numbers) {
  EACH_INSTRUCTION(of) {
    assert_int_equal(take_census(of, SEEDED_ORDINARY).zero_product, 0);
    for (seeded_kind kind = 0; kind < SEEDED_INFINITIES; kind++) {
      const census rows = take_census(of, kind);
      assert_int_equal(rows.nan + rows.positive_infinity + rows.negative_infinity, 0);
    }
  }
}

TEST(the_ends_of_the_range_are_reached) {
  EACH_INSTRUCTION(of) {
    assert_true(take_census(of, SEEDED_WIDE_EXPONENTS).wide > MANY);
    assert_true(take_census(of, SEEDED_CANCELLATION).cancelling > MANY);
    assert_int_equal(take_census(of, SEEDED_SUBNORMAL_FACTORS).subnormal_factor, ROWS);
    assert_true(take_census(of, SEEDED_SUBNORMAL_SUMS).subnormal_sum > MANY);
    const bool can_overflow = of->accumulator == &format_f16 || of->input->exponent_bits == 8;
    const int overflowing = take_census(of, SEEDED_OVERFLOW).overflowing;
    if (can_overflow) assert_in_range(overflowing, MANY, ROWS - MANY);
  }
}

TEST(special_values_come_in_both_signs) {
  EACH_INSTRUCTION(of) {
    const census zeros = take_census(of, SEEDED_SIGNED_ZEROS);
    assert_true(zeros.negative_zero > MANY);
    assert_int_equal(zeros.negative_zero + zeros.positive_zero, ROWS);
    const census infinities = take_census(of, SEEDED_INFINITIES);
    assert_true(infinities.positive_infinity > MANY && infinities.negative_infinity > MANY);
    if (of->input->has_infinity) assert_true(infinities.nan > MANY);
    assert_int_equal(take_census(of, SEEDED_NANS).nan, ROWS);
  }
}

TEST(only_one_kind_sets_the_bits_that_tf32_ignores) {
  const tensor_instruction tf32 = {FAMILY_MMA, &format_tf32, &format_f32, 8, 80};
  for (seeded_kind kind = 0; kind < SEEDED_KIND_COUNT; kind++) {
    uint32_t seen = 0;
    for (int row = 0; row < ROWS; row++) {
      const dot_product dot = seeded_dot(&tf32, kind, row);
      seen |= dot_get(dot.a, &format_tf32, 0) & 0x1fff;
    }
    assert_int_equal(seen, kind == SEEDED_IGNORED_BITS ? 0x1fff : 0);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(finite_kinds_fill_the_depth_with_finite_numbers),
      cmocka_unit_test(the_ends_of_the_range_are_reached),
      cmocka_unit_test(special_values_come_in_both_signs),
      cmocka_unit_test(only_one_kind_sets_the_bits_that_tf32_ignores),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
