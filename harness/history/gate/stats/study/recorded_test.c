#include "harness/history/gate/stats/study/recorded.h"

#include "harness/base/random.h"
#include "tests/unit.h"

enum { CASES = 8, RUNS = 60 };

TEST(a_step_lasts_and_a_burst_does_not) {
  double times[CASES * RUNS];
  for (int i = 0; i < CASES * RUNS; i++) times[i] = 5 + 0.002 * random_normal(1, i);
  for (int run = 15; run < RUNS; run++) times[run] += 0.1;
  for (int run = 40; run < 43; run++) times[RUNS + run] += 0.1;
  recorded_rates rates;
  assert_true(recorded_measure(&(recorded_history){RUNS, CASES, times}, 10, 3, 50, &rates));
  assert_int_equal(rates.windows, RUNS - 12);
  assert_int_equal(rates.alarms, 2);
  assert_int_equal(rates.transient_alarms, 1);
  assert_int_equal(rates.doubts + rates.passes_all_slower, 0);
  assert_true(rates.found[RECORDED_SIZES - 1] > 0.9);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_step_lasts_and_a_burst_does_not)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
