/* Every instruction's kernel, on every simulated architecture, against docs/tensor-cores.md written
 * out a second time: in integers, and with none of the simulator's code. */
#include <stdlib.h>

#include "harness/base/random.h"
#include "harness/devices/backends/catalog.h"
#include "harness/run/bits/seeded.h"
#include "tests/unit.h"

enum { ROWS = 128, NO_FLOOR = -1000 };

typedef enum { FINITE, INFINITE, NOT_A_NUMBER } number_class;

/* It is significand * 2^(exponent - point). */
typedef struct {
  number_class class;
  bool negative;
  int64_t significand;
  int exponent, point;
} number;

static int least_exponent(const number_format *format) {
  return 2 - (1 << (format->exponent_bits - 1));
}

static uint32_t sign_bit(const number_format *format) { return 1U << (8 * format->bytes - 1); }

static number decode(const number_format *format, uint32_t bits) {
  const uint32_t one = 1U << format->fraction_bits;
  const uint32_t magnitude = (bits & ~sign_bit(format)) >> format->ignored_bits;
  const uint32_t fraction = magnitude % one;
  const int field = (int)(magnitude / one);
  number value = {FINITE, bits & sign_bit(format), field ? one + fraction : fraction,
                  least_exponent(format) + (field ? field - 1 : 0), format->fraction_bits};
  if (field + 1 == 1 << format->exponent_bits && (format->has_infinity || fraction == one - 1))
    value.class = fraction ? NOT_A_NUMBER : INFINITE;
  return value;
}

static number multiply(number a, number b) {
  number product = {a.class > b.class ? a.class : b.class, a.negative != b.negative,
                    a.significand * b.significand, a.exponent + b.exponent, a.point + b.point};
  if (product.class == INFINITE && !product.significand) product.class = NOT_A_NUMBER;
  return product;
}

static int64_t shift_left(int64_t magnitude, int by) {
  if (by >= 0) return magnitude << by;
  return by > -63 ? magnitude >> -by : 0;
}

typedef struct {
  int fraction_bits, floor, result_bits;
  bool to_nearest;
} adder;

static uint32_t infinity_of(const number_format *format, bool negative) {
  return (negative ? sign_bit(format) : 0) | (sign_bit(format) - (1U << format->fraction_bits));
}

/* Rounds sum * 2^unit. */
static uint32_t encode(const number_format *format, adder rule, int64_t sum, int unit) {
  if (!sum) return 0;
  const int64_t magnitude = llabs(sum);
  int exponent = unit + 63 - __builtin_clzll(magnitude);
  if (exponent < least_exponent(format)) exponent = least_exponent(format);
  const int dropped = exponent - (rule.result_bits - 1) - unit;
  int64_t kept = shift_left(magnitude, -dropped);
  if (rule.to_nearest && dropped > 0 && dropped < 63) {
    const int64_t rest = magnitude - (kept << dropped);
    kept += rest + kept % 2 > INT64_C(1) << (dropped - 1);
  }
  /* The leading 1 carries into the exponent's field. */
  const int64_t bits = ((int64_t)(exponent - least_exponent(format)) << format->fraction_bits) +
                       (kept << (format->fraction_bits + 1 - rule.result_bits));
  if (bits >= infinity_of(format, false)) return infinity_of(format, sum < 0);
  return (bits && sum < 0 ? sign_bit(format) : 0) | (uint32_t)bits;
}

static uint32_t add(const number_format *format, adder rule, const number *terms, int count) {
  bool infinite[2] = {false, false};
  int top = rule.floor;
  for (const number *term = terms; term < terms + count; term++) {
    infinite[term->negative] |= term->class != FINITE;
    infinite[!term->negative] |= term->class == NOT_A_NUMBER;
    if (term->significand && term->exponent > top) top = term->exponent;
  }
  if (infinite[0] && infinite[1]) return sign_bit(format) - 1;
  if (infinite[0] || infinite[1]) return infinity_of(format, infinite[1]);
  const int unit = top - rule.fraction_bits;
  int64_t sum = 0;
  for (const number *term = terms; term < terms + count; term++) {
    if (!term->significand) continue;
    const int64_t cut = shift_left(term->significand, term->exponent - term->point - unit);
    sum += term->negative ? -cut : cut;
  }
  return encode(format, rule, sum, unit);
}

static uint32_t add_in_blocks(const number_format *format, adder rule, const number *products,
                              int count, int block, uint32_t sum) {
  for (int first = 0; first < count; first += block) {
    number terms[DOT_BYTES + 1] = {decode(format, sum)};
    const int taken = count - first < block ? count - first : block;
    memcpy(terms + 1, products + first, taken * sizeof *terms);
    sum = add(format, rule, terms, taken + 1);
  }
  return sum;
}

static uint32_t model(int cc, const tensor_instruction *of, const dot_product *dot) {
  const number_format *sums = of->accumulator;
  const bool half = sums == &format_f16;
  const bool fp8 = of->input->bytes == 1;
  const bool widened = fp8 && of->family == FAMILY_MMA && cc >= 90 && cc < 120;
  number products[DOT_BYTES] = {0};
  for (int k = 0; k < of->k; k++) {
    const number a = decode(of->input, dot_get(dot->a, of->input, k));
    const number b = decode(of->input, dot_get(dot->b, of->input, k));
    products[widened ? (k % 4 < 2 ? 0 : of->k / 2) + k / 4 * 2 + k % 2 : k] = multiply(a, b);
  }
  adder rule = {24, half ? -20 : -132, sums->fraction_bits + 1, half};
  int block = 16 / of->input->bytes;
  if (cc >= 90) rule.fraction_bits++, rule.floor--, block *= 2;
  if (of->family == FAMILY_WMMA && of->input == &format_tf32) block = 4;
  if (fp8 && (cc == 89 || of->family == FAMILY_WGMMA))
    rule = (adder){13, NO_FLOOR, half ? 11 : 14, half};
  if (!widened) return add_in_blocks(sums, rule, products, of->k, block, dot->c);

  /* An ordinary addition: with this many bits, what is cut cannot change the rounding. */
  const adder ordinary = {56, NO_FLOOR, sums->fraction_bits + 1, true};
  const uint32_t total = add_in_blocks(sums, rule, products, of->k, of->k / 2, 0);
  return add(sums, ordinary, (number[]){decode(sums, total), decode(sums, dot->c)}, 2);
}

static dot_product any_bits(const tensor_instruction *of, int row) {
  dot_product dot = {0};
  for (int k = 0; k < of->k; k++) {
    dot_set(dot.a, of->input, k, (uint32_t)random_bits(row, k));
    dot_set(dot.b, of->input, k, (uint32_t)random_bits(row, DOT_BYTES + k));
  }
  dot_set(&dot.c, of->accumulator, 0, (uint32_t)random_bits(row, 2 * DOT_BYTES));
  return dot;
}

static void check_instruction(device *on, const tensor_instruction *of) {
  enum { COUNT = (SEEDED_KIND_COUNT + 1) * ROWS };
  static dot_product dots[COUNT];
  static uint32_t results[COUNT];
  for (int i = 0; i < COUNT; i++)
    dots[i] = i / ROWS < SEEDED_KIND_COUNT ? seeded_dot(of, i / ROWS, i % ROWS) : any_bits(of, i);
  if (!dot_run(on, of, dots, COUNT, results)) fail_msg("%s", on->failure.reason);
  const instruction_label name = instruction_name(of);
  for (int i = 0; i < COUNT; i++) {
    const uint32_t expected = model(on->info.limits.cc, of, &dots[i]);
    if (results[i] == expected) continue;
    fail_msg("%s, %s %s into %s, %s, row %d: %#x, and not %#x", on->info.identity.id, name.text,
             of->input->name, of->accumulator->name,
             i / ROWS < SEEDED_KIND_COUNT ? seeded_kind_names[i / ROWS] : "any bits", i % ROWS,
             results[i], expected);
  }
}

TEST(the_simulator_follows_the_model_on_hard_inputs) {
  device_list all = {0};
  catalog_add_simulated(&all);
  assert_true(all.count > 0);
  for (const device_info *info = all.items; info < all.items + all.count; info++) {
    diagnostic error;
    device *on = device_open(info, 1, &error);
    assert_non_null(on);
    for (int i = 0; i < tensor_instruction_count; i++) {
      if (instruction_runs_on(&tensor_instructions[i], info->limits.cc))
        check_instruction(on, &tensor_instructions[i]);
    }
    on->close(on);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_simulator_follows_the_model_on_hard_inputs),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
