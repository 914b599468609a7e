/* The rules that need no device: budgets, profiles, traces, baselines and blame. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/qualify/checks/judge.h"
#include "harness/qualify/checks/peers.h"
#include "harness/qualify/fleet/fleet.h"
#include "tests/unit.h"

TEST(each_level_ends_in_time_whatever_hangs) {
  const struct {
    const char *level, *duration;
    double most;
  } levels[] = {{"quick", NULL, 115}, {"standard", NULL, 880}, {"burn", "8h", 8 * 3600 + 1000}};
  for (int i = 0; i < COUNT_OF(levels); i++) {
    schedule plan;
    diagnostic error;
    assert_true(schedule_make(levels[i].level, levels[i].duration, 0, &plan, &error));
    double begin = plan.start;
    for (phase of = 0; of < PHASE_COUNT; of++) {
      assert_true(schedule_end(&plan, of) - begin > schedule_work(&plan, of) + 3);
      begin = schedule_end(&plan, of);
    }
    assert_true(begin - plan.start <= levels[i].most);
  }
}

TEST(built_in_profiles_give_every_floor_a_source) {
  static const check_id needed[] = {CHECK_DEVICE_COPY, CHECK_GEMM_F16, CHECK_GEMM_F32,
                                    CHECK_SUSTAINED_GEMM};
  profile limits = {0};
  diagnostic error;
  assert_true(profile_add_built_in(&limits, &error));
  for (const profile_limit *one = limits.limits; one < limits.limits + limits.count; one++) {
    assert_true(!strncmp(one->source, "derived: ", 9) || !strncmp(one->source, "DCGM's ", 7));
    for (int i = 0; i < COUNT_OF(needed); i++) {
      assert_non_null(profile_find(&limits, one->model, needed[i]));
    }
  }
  assert_null(profile_find(&limits, "NVIDIA H100 80GB HBM3 MIG 1g.10gb", CHECK_GEMM_F16));
  free(limits.limits);
}

TEST(a_profile_is_read_as_people_save_it) {
  static const char *const bad[] = {"gemm_f16 = 1",      "[A\ngemm_f16 = 1",   "[A]\nmemory = 5",
                                    "[A]\ngemm_f16",     "[A|]\nnvlink = 1",   "[A]\nnvlink = -1",
                                    "[A]\nnvlink = nan", "[A]\nnvlink = 2 GB", "# nothing"};
  profile limits = {0};
  diagnostic error;
  assert_true(profile_add_text(
      &limits, "p", "\r\n [ A 1 | b ] \r\nGEMM_F16 , nvlink=2 # why\r\n[B]\nnvlink = 3", &error));
  assert_string_equal(profile_find(&limits, "a 1", CHECK_GEMM_F16)->source, "why");
  assert_string_equal(profile_find(&limits, "b", CHECK_NVLINK)->source, "p:5");
  for (int i = 0; i < COUNT_OF(bad); i++) {
    assert_false(profile_add_text(&limits, "p", bad[i], &error));
  }
  free(limits.limits);
}

TEST(a_long_trace_keeps_its_shape) {
  static trace line;
  for (int i = 0; i < 100000; i++) trace_add(&line, i, i < 90000 ? 10 : 5);
  assert_in_range(line.count, TRACE_POINTS / 2, TRACE_POINTS);
  assert_true(trace_median(&line, 0.8, 0.9) == 10 && trace_median(&line, 0.9, 1) == 5);
}

TEST(slow_cards_do_not_drag_the_baseline_down) {
  double speeds[] = {50, 50, 50, 93, 96, 100, 100, 101};
  assert_true(fleet_baseline(speeds, COUNT_OF(speeds)) == 100);
}

TEST(a_figure_that_is_not_a_number_never_passes) {
  static card record;
  card_init(&record);
  check_measure(&record.checks[CHECK_STEADINESS], NAN, "none");
  check_measure(&record.checks[CHECK_HOST_TO_DEVICE], INFINITY, "in no time");
  judge_figures(&record, &(profile){0}, 1);
  assert_int_equal(record.checks[CHECK_STEADINESS].status, CHECK_FAILED);
  assert_int_equal(record.checks[CHECK_HOST_TO_DEVICE].status, CHECK_SKIPPED);
  assert_int_equal(record.checks[CHECK_MEMORY].status, CHECK_SKIPPED);
}

TEST(heat_and_an_old_uncorrected_error_fail_and_a_slow_link_only_by_a_profile) {
  static card record;
  static watch_log log = {.begun = true, .finished = true, .width_under_load = 16};
  static const char *const expected[] = {
      "ecc_uncorrected, temperature",
      "ecc_uncorrected, pcie_generation, host_to_device, temperature"};
  profile limits = {0};
  diagnostic error;
  log.before[HEALTH_PCIE_MAX_GENERATION].value = 5;
  log.highest[HEALTH_PCIE_GENERATION] = 4;
  log.before[HEALTH_SLOWDOWN_CELSIUS].value = 89;
  log.highest[HEALTH_CELSIUS] = 90;
  log.before[HEALTH_ECC_UNCORRECTED].value = log.after[HEALTH_ECC_UNCORRECTED].value = 1;
  for (int i = 0; i < COUNT_OF(expected); i++) {
    card_init(&record);
    TEXT_SET(record.identity.name, "A");
    record.load_start = 1;
    check_measure(&record.checks[CHECK_HOST_TO_DEVICE], 14, "a cloud's uplink");
    judge_health(&record, &log, 1);
    judge_figures(&record, &limits, 1);
    char causes[256] = "";
    card_append_causes(&record, causes, sizeof causes);
    assert_string_equal(causes, expected[i]);
    assert_true(
        profile_add_text(&limits, "p", "[A]\npcie_generation = 5\nhost_to_device = 20", &error));
  }
  free(limits.limits);
}

TEST(sensors_that_were_seldom_or_never_read_under_load_give_no_answer) {
  static card record;
  static watch_log log = {.begun = true,
                          .finished = true,
                          .width_under_load = NAN,
                          .load_samples = 6,
                          .unanswered_samples = 1900};
  static const check_id unread[] = {CHECK_PCIE_WIDTH, CHECK_PCIE_GENERATION, CHECK_THROTTLING,
                                    CHECK_TEMPERATURE};
  card_init(&record);
  record.load_start = 1;
  log.highest[HEALTH_PCIE_WIDTH] = log.before[HEALTH_PCIE_MAX_WIDTH].value = 16;
  log.highest[HEALTH_PCIE_GENERATION] = log.highest[HEALTH_CELSIUS] = NAN;
  judge_health(&record, &log, 1);
  judge_figures(&record, &(profile){0}, 1);
  for (int i = 0; i < COUNT_OF(unread); i++) {
    assert_int_equal(record.checks[unread[i]].status, CHECK_SKIPPED);
  }
}

TEST(a_slow_copy_with_another_model_is_not_held_to_the_floor) {
  static shared_card shared_cards[3];
  check pairs[9];
  TEXT_SET(shared_cards[2].info.identity.name, "a display's card");
  for (int i = 0; i < 9; i++) {
    pairs[i] = check_pending();
    if (i % 4) check_measure(&pairs[i], i == 1 || i == 3 ? 300 : 10, "fine");
  }
  assert_true(peers_sum_up(pairs, shared_cards, 3, 0).figure == 300);
  assert_int_equal(peers_sum_up(pairs, shared_cards, 3, 2).status, CHECK_PASSED);
}

TEST(one_bad_link_fails_both_its_ends_and_no_other) {
  static shared_card shared_cards[3];
  check pairs[9];
  for (int i = 0; i < 9; i++) {
    pairs[i] = check_pending();
    if (i % 4) check_measure(&pairs[i], 100 + i, "fine");
  }
  check_set(&pairs[1], CHECK_FAILED, "wrong");
  assert_int_equal(peers_sum_up(pairs, shared_cards, 3, 0).status, CHECK_FAILED);
  assert_int_equal(peers_sum_up(pairs, shared_cards, 3, 1).status, CHECK_FAILED);
  assert_true(peers_sum_up(pairs, shared_cards, 3, 2).figure == 102);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_level_ends_in_time_whatever_hangs),
      cmocka_unit_test(built_in_profiles_give_every_floor_a_source),
      cmocka_unit_test(a_profile_is_read_as_people_save_it),
      cmocka_unit_test(a_long_trace_keeps_its_shape),
      cmocka_unit_test(slow_cards_do_not_drag_the_baseline_down),
      cmocka_unit_test(a_figure_that_is_not_a_number_never_passes),
      cmocka_unit_test(heat_and_an_old_uncorrected_error_fail_and_a_slow_link_only_by_a_profile),
      cmocka_unit_test(sensors_that_were_seldom_or_never_read_under_load_give_no_answer),
      cmocka_unit_test(a_slow_copy_with_another_model_is_not_held_to_the_floor),
      cmocka_unit_test(one_bad_link_fails_both_its_ends_and_no_other),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
