#include "harness/run/bits/difference.h"

#include "tests/unit.h"

static tensor_difference between(uint16_t *left, uint16_t *right) {
  static const safetensors_type f16 = {"F16", 2, 'f', HR_F16};
  const safetensors_entry a = {.type = &f16, .rank = 2, .shape = {2, 3}, .count = 6, .data = left};
  safetensors_entry b = a;
  b.data = right;
  return difference_between(&a, &b);
}

TEST(it_counts_steps_across_exponents_and_finds_the_first_place) {
  const tensor_difference found = between((uint16_t[]){1, 2, 3, 0x3c00, 0xbc00, 0x3bff},
                                          (uint16_t[]){1, 2, 3, 0x3c00, 0xbc01, 0x3c02});
  assert_int_equal(found.differing, 2);
  assert_int_equal(found.max_ulps, 3);
  assert_memory_equal(found.first, ((int64_t[]){1, 1}), 2 * sizeof(int64_t));
  assert_memory_equal(found.first_bits, ((uint64_t[]){0xbc00, 0xbc01}), sizeof found.first_bits);
}

TEST(steps_go_through_zero_whose_signs_differ_by_none) {
  assert_int_equal(between((uint16_t[6]){0x8002}, (uint16_t[6]){3}).max_ulps, 5);
  const tensor_difference zeros = between((uint16_t[6]){0x8000}, (uint16_t[6]){0});
  assert_int_equal(zeros.differing, 1);
  assert_int_equal(zeros.max_ulps, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(it_counts_steps_across_exponents_and_finds_the_first_place),
      cmocka_unit_test(steps_go_through_zero_whose_signs_differ_by_none),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
