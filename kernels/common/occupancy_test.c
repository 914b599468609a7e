#include "kernels/common/occupancy.h"

#include "kernels/common/architectures.h"
#include "tests/unit.h"

TEST(a_budget_is_the_most_that_keeps_that_many_blocks_resident) {
  for (const architecture *each = architectures; each->cc; each++) {
    const hr_limits limits = architecture_limits(each);
    for (int blocks = 1; blocks <= limits.blocks_per_multiprocessor; blocks++) {
      const int bytes = occupancy_shared_budget(&limits, blocks);
      assert_true(occupancy_of(&limits, (block_needs){32, 0, bytes}).blocks >= blocks);
      assert_true(occupancy_of(&limits, (block_needs){32, 0, bytes + 1}).blocks < blocks);
    }
  }
}

TEST(an_unknown_capability_has_the_limits_of_the_nearest_older_one) {
  assert_int_equal(architecture_near(86)->cc, 86);
  assert_int_equal(architecture_near(88)->cc, 87);
  assert_int_equal(architecture_near(70)->cc, 75);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_budget_is_the_most_that_keeps_that_many_blocks_resident),
      cmocka_unit_test(an_unknown_capability_has_the_limits_of_the_nearest_older_one),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
