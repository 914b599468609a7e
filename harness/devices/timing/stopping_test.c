#include "harness/devices/timing/stopping.h"

#include <math.h>

#include "harness/result/result.h"
#include "tests/unit.h"

static const stopping_rule standard = {0.5, 15};

/* How many samples are taken of work that alternates between two times, back to back. */
static int samples_taken(double even_us, double odd_us) {
  stopping_tally kept = {0};
  do {
    stopping_add(&kept, kept.count % 2 ? odd_us : even_us);
  } while (!stopping_done(&standard, &kept, 0, kept.count * kept.mean / 1e6));
  return kept.count;
}

TEST(defaults_give_way_to_the_limit_that_is_set) {
  assert_true(stopping_rule_of(0, 0).min_seconds == 0.5 &&
              stopping_rule_of(0, 0).max_seconds == 15);
  assert_true(stopping_rule_of(0, 0.125).min_seconds == 0.125);
  assert_true(stopping_rule_of(60, 0).max_seconds == 120);
}

TEST(noise_is_the_sample_deviation_over_the_mean) {
  stopping_tally tally = {0};
  stopping_add(&tally, 2);
  assert_true(stopping_noise(&tally) == 0);
  stopping_add(&tally, 4);
  stopping_add(&tally, 6);
  assert_true(fabs(stopping_noise(&tally) - 0.5) < 1e-12);
}

TEST(quiet_work_needs_ten_samples_and_half_a_second) {
  assert_int_equal(samples_taken(200000, 200000), 10);
  assert_int_equal(samples_taken(10000, 10000), 50);
  assert_int_equal(samples_taken(10000, 10090), 50);
}

TEST(noisy_work_runs_to_the_time_limit) { assert_int_equal(samples_taken(100000, 101200), 150); }

TEST(short_work_stops_when_the_samples_are_full) {
  assert_int_equal(samples_taken(5, 5), RESULT_MAX_SAMPLES);
}

TEST(slow_work_still_gets_three_samples) { assert_int_equal(samples_taken(2e7, 2e7), 3); }

TEST(dropped_samples_end_only_at_the_time_limit) {
  const stopping_tally none = {0};
  assert_false(stopping_done(&standard, &none, 5000, 14));
  assert_true(stopping_done(&standard, &none, 5000, 15));
}

TEST(the_rest_is_half_the_least_time_and_at_most_a_second) {
  assert_true(stopping_rest_seconds(&standard) == 0.25);
  assert_true(stopping_rest_seconds(&(stopping_rule){60, 120}) == 1);
}

/* The seconds spent warming up 1 ms of work, while a figure climbs to its final value. */
static double warmup_seconds(double ramp_seconds, bool clock_known, bool time_follows) {
  stopping_warmup warmup = {0};
  double seconds = 0, microseconds = 0, mhz = 0;
  do {
    mhz = 500 + 1500 * fmin(1, seconds / ramp_seconds);
    microseconds = time_follows ? 1000 * 2000 / mhz : 1000;
    seconds += microseconds / 1e6;
  } while (!stopping_warm(&standard, &warmup, microseconds, clock_known ? mhz : 0, seconds));
  return seconds;
}

TEST(a_steady_boost_clock_does_not_end_the_warm_up_early) {
  const double seconds = warmup_seconds(1e-9, true, true);
  assert_true(seconds >= 0.5 && seconds < 0.55);
}

TEST(warming_up_outlasts_the_clocks_climb) {
  const double by_clock = warmup_seconds(0.6, true, false);
  const double by_time = warmup_seconds(0.6, false, true);
  assert_true(by_clock > 0.6 && by_clock < 0.75);
  assert_true(by_time > 0.6 && by_time < 0.75);
}

TEST(warming_up_gives_up_on_a_clock_that_never_settles) {
  stopping_warmup warmup = {0};
  int rounds = 1;
  while (!stopping_warm(&standard, &warmup, 1000, rounds % 2 ? 1500 : 1900, rounds / 8.0)) rounds++;
  assert_int_equal(rounds, 16);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(defaults_give_way_to_the_limit_that_is_set),
      cmocka_unit_test(noise_is_the_sample_deviation_over_the_mean),
      cmocka_unit_test(quiet_work_needs_ten_samples_and_half_a_second),
      cmocka_unit_test(noisy_work_runs_to_the_time_limit),
      cmocka_unit_test(short_work_stops_when_the_samples_are_full),
      cmocka_unit_test(slow_work_still_gets_three_samples),
      cmocka_unit_test(dropped_samples_end_only_at_the_time_limit),
      cmocka_unit_test(the_rest_is_half_the_least_time_and_at_most_a_second),
      cmocka_unit_test(a_steady_boost_clock_does_not_end_the_warm_up_early),
      cmocka_unit_test(warming_up_outlasts_the_clocks_climb),
      cmocka_unit_test(warming_up_gives_up_on_a_clock_that_never_settles),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
