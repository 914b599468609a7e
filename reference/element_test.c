#include "reference/element.h"

#include <math.h>

#include "tests/unit.h"

static double load(hr_dtype dtype, uint16_t bits) { return element_load(dtype, &bits); }

static uint16_t store(hr_dtype dtype, double value) {
  uint16_t bits = 0;
  element_store(dtype, &bits, value);
  return bits;
}

TEST(known_values_decode) {
  assert_true(load(HR_F16, 0x3C00) == 1 && load(HR_F16, 0xFBFF) == -65504);
  assert_true(load(HR_F16, 1) == 0x1p-24 && load(HR_F16, 0x7C00) == INFINITY);
  assert_true(load(HR_BF16, 0xC049) == -3.140625 && load(HR_BF16, 1) == 0x1p-133);
  assert_true(load(HR_E5M2, 0x7B) == 57344 && load(HR_E5M2, 0x81) == -0x1p-16);
  assert_true(isinf(load(HR_E5M2, 0x7C)) && isnan(load(HR_E5M2, 0x7D)));
  assert_true(load(HR_E4M3, 0x7E) == 448 && load(HR_E4M3, 0x81) == -0x1p-9);
  assert_true(isnan(load(HR_F16, 0xFFFF)) && isnan(load(HR_BF16, 0xFFFF)));
  assert_true(isnan(load(HR_E4M3, 0xFF)) && isnan(load(HR_E4M3, store(HR_E4M3, NAN))));
}

TEST(every_value_round_trips_and_ties_go_to_even) {
  const int largest[] = {[HR_F16] = 0x7BFF, [HR_BF16] = 0x7F7F, [HR_E4M3] = 0x7E};
  for (hr_dtype dtype = HR_F16; dtype <= HR_E4M3; dtype++) {
    for (int bits = 0; bits < largest[dtype]; bits++) {
      const double tie = (load(dtype, bits) + load(dtype, bits + 1)) / 2;
      assert_int_equal(store(dtype, load(dtype, bits)), bits);
      assert_int_equal(store(dtype, tie), bits + bits % 2);
      assert_int_equal(store(dtype, nextafter(tie, 0)), bits);
      assert_true(load(dtype, store(dtype, -nextafter(tie, INFINITY))) == -load(dtype, bits + 1));
    }
  }
}

TEST(overflow_is_infinite_except_in_e4m3) {
  assert_int_equal(store(HR_F16, 65520), 0x7C00);
  assert_int_equal(store(HR_BF16, -1e300), 0xFF80);
  assert_int_equal(store(HR_E4M3, 470), 0x7E);
  assert_int_equal(store(HR_E4M3, -INFINITY), 0xFE);
}

TEST(loading_many_agrees_with_loading_one) {
  enum { COUNT = 1 << 16 };
  static uint16_t patterns[COUNT];
  static double values[COUNT];
  for (int i = 0; i < COUNT; i++) patterns[i] = (uint16_t)i;
  for (hr_dtype dtype = HR_F16; dtype <= HR_BF16; dtype++) {
    element_load_many(dtype, patterns, COUNT, values);
    for (int i = 0; i < COUNT; i++) {
      const double one = load(dtype, patterns[i]);
      assert_true(isnan(one) ? isnan(values[i]) : values[i] == one);
    }
  }
}

TEST(each_dtype_has_its_own_units) {
  const double units[DTYPE_COUNT][2] = {
      [HR_F16] = {0x1p-11, 0x1p-25},  [HR_BF16] = {0x1p-8, 0x1p-126},
      [HR_E4M3] = {0x1p-4, 0x1p-10},  [HR_E5M2] = {0x1p-3, 0x1p-17},
      [HR_F32] = {0x1p-24, 0x1p-126}, [HR_F64] = {0x1p-53, 0x1p-1022}};
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) {
    const dtype_format format = dtype_format_of(dtype);
    assert_true(dtype_rounding_unit(dtype) == units[dtype][0]);
    assert_true(dtype_underflow_unit(dtype) == units[dtype][1]);
    if (dtype_is_floating(dtype))
      assert_int_equal(1 + format.exponent_bits + format.fraction_bits, 8 * hr_dtype_bytes(dtype));
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_dtype_has_its_own_units),
      cmocka_unit_test(known_values_decode),
      cmocka_unit_test(every_value_round_trips_and_ties_go_to_even),
      cmocka_unit_test(overflow_is_infinite_except_in_e4m3),
      cmocka_unit_test(loading_many_agrees_with_loading_one),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
