/* What real timings do: noise that differs by case, hops between levels, and slow hosts. */
#include <math.h>

#include "harness/base/random.h"
#include "harness/history/gate/stats/slowdown.h"
#include "harness/history/gate/stats/study/made_up.h"
#include "tests/unit.h"

enum { CASES = 40, BASE = 10, HEAD = 3, RUNS = BASE + HEAD, SHORT_CASES = 20 };

static run_time times[CASES][RUNS];
static timed_case cases[CASES];

/* Half of the cases take 20 us and half 5 ms. The long ones have 0.5% of noise. */
static void draw(double short_noise) {
  for (int i = 0; i < CASES; i++) {
    for (int run = 0; run < RUNS; run++) {
      const double noise = (i < SHORT_CASES ? short_noise : 0.005) * random_normal(i, run);
      times[i][run] = (run_time){log(i < SHORT_CASES ? 20 : 5000) + noise, run};
    }
    cases[i] = (timed_case){
        .base = times[i], .head = times[i] + BASE, .base_count = BASE, .head_count = HEAD};
  }
}

/* `runs` has a character for each run, and each unit of a digit makes it slower by `step`. */
static void slow(int index, const char *runs, double step) {
  for (int run = 0; run < RUNS; run++) times[index][run].log_time += (runs[run] - '0') * step;
}

static void slow_host(const char *runs) {
  for (int i = 0; i < SHORT_CASES; i++) slow(i, runs, 0.2 + 0.01 * i);
}

/* Returns how many cases changed. */
static int judge(void) {
  slowdown_summary summary;
  assert_true(slowdown_judge(cases, CASES, &summary));
  int changed = 0;
  for (int i = 0; i < CASES; i++) changed += cases[i].changed;
  return changed;
}

static int count_doubts(slowdown_doubt doubt) {
  int count = 0;
  for (int i = 0; i < CASES; i++) count += cases[i].doubt == doubt;
  return count;
}

static double detectable(int index) {
  return slowdown_detectable_percent(&cases[index].sensitivity, 2);
}

TEST(a_head_on_a_level_that_the_base_visited_is_no_change) {
  draw(0.005);
  slow(0, "0010010100111", 0.2);
  assert_int_equal(judge(), 0);
  assert_true(cases[0].sensitivity.hops);
  assert_false(cases[1].sensitivity.hops);
  assert_true(detectable(0) > 20 && detectable(1) < 5);
}

TEST(one_visit_is_enough_where_like_cases_hop) {
  draw(0.005);
  slow(0, "0000010000111", 0.2);
  assert_int_equal(judge(), 1);
  slow(1, "0100101000010", 0.2);
  assert_int_equal(judge(), 0);
}

TEST(a_hopping_case_is_slower_when_its_levels_move) {
  draw(0.005);
  slow(0, "0010010100011", 0.2);
  slow(0, "0000000000111", 0.3);
  assert_int_equal(judge(), 1);
  assert_true(cases[0].changed && cases[0].head_level - cases[0].base_level > 0.28);
}

TEST(outliers_in_a_hopping_head_are_no_change_unless_every_run_is_one) {
  draw(0.005);
  slow(0, "0010010100055", 0.2);
  assert_int_equal(judge(), 0);
  slow(0, "0000000000204", 0.2);
  assert_int_equal(judge(), 1);
}

TEST(a_step_is_no_hop_and_undoing_it_is_a_change) {
  draw(0.005);
  slow(0, "1111100000111", 0.2);
  slow(1, "0100101000010", 0.2);
  assert_int_equal(judge(), 1);
  assert_true(cases[0].changed);
}

TEST(noisy_short_cases_hide_nothing_in_long_ones) {
  draw(0.04);
  slow(CASES - 1, "0000000000111", 0.03);
  assert_int_equal(judge(), 1);
  for (int i = 0; i < CASES; i++) {
    assert_true(i < SHORT_CASES ? detectable(i) > 10 : detectable(i) < 3.5);
  }
}

TEST(runs_on_a_slow_host_hide_nothing) {
  draw(0.005);
  slow_host("0100110100000");
  slow(0, "0000000000111", 0.05);
  assert_int_equal(judge(), 1);
  assert_true(detectable(0) < 5);
  assert_int_equal(cases[0].base_count, BASE);
}

TEST(a_head_on_a_slow_host_is_a_doubt_unless_the_sides_took_turns) {
  draw(0.005);
  slow_host("0000000000111");
  assert_int_equal(judge(), 0);
  assert_int_equal(count_doubts(DOUBT_HOST), SHORT_CASES);
  for (int i = 0; i < CASES; i++) cases[i].interleaved = true;
  assert_int_equal(judge(), SHORT_CASES);
}

TEST(a_slow_host_excuses_neither_a_long_case_nor_a_far_slower_one) {
  draw(0.005);
  slow_host("0000000000111");
  slow(0, "0000000000111", 1);
  slow(CASES - 1, "0000000000111", 0.1);
  assert_int_equal(judge(), 2);
  assert_true(cases[0].changed && cases[CASES - 1].changed);
}

TEST(every_case_slower_is_no_host) {
  draw(0.005);
  for (int i = 0; i < CASES; i++) slow(i, "0000000000111", 0.1);
  assert_int_equal(judge(), CASES);
}

TEST(between_single_runs_many_small_slowdowns_are_a_doubt) {
  draw(0.005);
  for (int i = 0; i < CASES; i++) cases[i].base_count = cases[i].head_count = 1;
  for (int i = 0; i < CASES; i += 4) {
    assert_int_equal(judge() + count_doubts(DOUBT_WIDESPREAD), i < 36 ? 0 : i / 4);
    slow(i, "0000000000111", 0.15);
  }
  for (int i = 0; i < CASES; i++) slow(i, "0000000000111", i % 4 ? 0.08 : -0.07);
  assert_int_equal(judge(), 0);
  assert_int_equal(count_doubts(DOUBT_WIDESPREAD), CASES);
}

TEST(what_is_called_detectable_is_found_four_times_in_five) {
  const made_up_setting settings[] = {
      {"", 20, 10, 3, .spread = 0.5, .outlier_share = 0.01},
      {"", 20, 10, 3, .spread = 0.35, .hop_share = 1},
      {"", 20, 3, 3, .spread = 0.35},
  };
  for (int i = 0; i < 3; i++) {
    const double found = made_up_measure(&settings[i], 300).found_detectable;
    assert_in_range(lround(100 * found), 80, i == 1 ? 99 : 95);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_head_on_a_level_that_the_base_visited_is_no_change),
      cmocka_unit_test(one_visit_is_enough_where_like_cases_hop),
      cmocka_unit_test(a_hopping_case_is_slower_when_its_levels_move),
      cmocka_unit_test(outliers_in_a_hopping_head_are_no_change_unless_every_run_is_one),
      cmocka_unit_test(a_step_is_no_hop_and_undoing_it_is_a_change),
      cmocka_unit_test(noisy_short_cases_hide_nothing_in_long_ones),
      cmocka_unit_test(runs_on_a_slow_host_hide_nothing),
      cmocka_unit_test(a_head_on_a_slow_host_is_a_doubt_unless_the_sides_took_turns),
      cmocka_unit_test(a_slow_host_excuses_neither_a_long_case_nor_a_far_slower_one),
      cmocka_unit_test(every_case_slower_is_no_host),
      cmocka_unit_test(between_single_runs_many_small_slowdowns_are_a_doubt),
      cmocka_unit_test(what_is_called_detectable_is_found_four_times_in_five),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
