#include "harness/history/gate/stats/slowdown.h"

#include <math.h>

#include "harness/base/random.h"
#include "harness/history/gate/stats/student.h"
#include "harness/history/gate/stats/study/made_up.h"
#include "tests/unit.h"

TEST(critical_values_match_the_tables) {
  assert_near(student_critical(0.025, 1), 12.706, 0.001);
  assert_near(student_critical(0.025, 2), 4.303, 0.001);
  assert_near(student_critical(0.005, 11), 3.106, 0.001);
  assert_near(student_critical(0.0005, 30), 3.646, 0.001);
  assert_near(digamma(1), -0.57722, 0.0001);
  assert_near(trigamma(0.5), M_PI * M_PI / 2, 0.0001);
}

static const made_up_setting standard = {
    "", 100, 10, 3, .spread = 0.35, .outlier_share = 0.01, .slowdown = 0.05};

TEST(false_alarms_are_rare_and_five_percent_is_found) {
  const made_up_rates rates = made_up_measure(&standard, 1000);
  assert_true(rates.false_alarms <= 0.02);
  assert_true(rates.found >= 0.95);
}

TEST(a_single_case_needs_no_others) {
  made_up_setting setting = standard;
  setting.cases = 1;
  const made_up_rates rates = made_up_measure(&setting, 1000);
  assert_true(rates.false_alarms <= 0.02);
  assert_true(rates.found >= 0.95);
}

TEST(a_step_or_a_bad_run_in_the_base_hides_nothing) {
  made_up_setting setting = standard;
  setting.step = 0.2;
  assert_true(made_up_measure(&setting, 200).found >= 0.9);
  setting = standard;
  setting.bad_run = 0.3;
  assert_true(made_up_measure(&setting, 200).found >= 0.9);
}

TEST(steps_are_found_where_they_begin_and_outliers_are_not_steps) {
  run_time times[60];
  for (int i = 0; i < 60; i++) {
    const double level = (i >= 20 && i < 25 ? 0.1 : 0) + (i >= 45 ? -0.05 : 0);
    times[i] = (run_time){level + (i == 8 || i == 59 ? 0.3 : 0) + 0.007 * random_normal(5, i), i};
  }
  int starts[STEPS_MAX_RUNS + 1];
  assert_int_equal(steps_find(times, 60, steps_rough_noise(times, 60), starts), 4);
  assert_memory_equal(starts, ((int[]){0, 20, 25, 45, 60}), 5 * sizeof(int));
}

TEST(a_step_at_the_last_base_commit_is_not_the_heads) {
  run_time times[13];
  for (int i = 0; i < 13; i++)
    times[i] = (run_time){(i >= 9) * 0.2 + 0.005 * random_normal(6, i), i};
  timed_case item = {.base = times, .head = times + 10, .base_count = 10, .head_count = 3};
  slowdown_summary summary;
  assert_true(slowdown_judge(&item, 1, &summary));
  assert_true(item.changed);
  item.newest_count = 1;
  assert_true(slowdown_judge(&item, 1, &summary));
  assert_false(item.changed);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(critical_values_match_the_tables),
      cmocka_unit_test(false_alarms_are_rare_and_five_percent_is_found),
      cmocka_unit_test(a_single_case_needs_no_others),
      cmocka_unit_test(a_step_or_a_bad_run_in_the_base_hides_nothing),
      cmocka_unit_test(steps_are_found_where_they_begin_and_outliers_are_not_steps),
      cmocka_unit_test(a_step_at_the_last_base_commit_is_not_the_heads),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
