#include "harness/run/tune/winners.h"

#include <stdlib.h>

#include "harness/base/text.h"
#include "tests/unit.h"

static winners contest;

static void add(const char *model, const char *kernel, result_status status, double time_us) {
  static result row;
  diagnostic error;
  TEXT_SET(row.device.name, "%s", model);
  TEXT_SET(row.kernel, "%s", kernel);
  row.outcome.status = status;
  row.timing.median_us = time_us;
  assert_true(winners_add(&contest, &row, &error));
}

static void assert_table_becomes(const char *before, const char *after) {
  char text[512] = "";
  FILE *out = fmemopen(text, sizeof text, "w");
  winners_write(&contest, before, out);
  fclose(out);
  free(contest.entries);
  contest = (winners){0};
  assert_string_equal(text, after);
}

TEST(the_geometric_mean_decides) {
  add("A", "k/d64_long", STATUS_PASS, 20);
  add("A", "k/d64_short", STATUS_PASS, 10);
  add("A", "k/d64_long", STATUS_PASS, 900);
  add("A", "k/d64_short", STATUS_PASS, 1000);
  assert_table_becomes("", "A\tk\t64\td64_short\n");
}

TEST(a_variant_that_is_ever_wrong_or_misses_a_case_cannot_win) {
  add("A", "k/d64_wrong", STATUS_PASS, 1);
  add("A", "k/d64_wrong", STATUS_PASS, 1);
  add("A", "k/d64_wrong", STATUS_WRONG, 0);
  add("A", "k/d64_partial", STATUS_PASS, 1);
  add("A", "k/d64_slow", STATUS_PASS, 50);
  add("A", "k/d64_slow", STATUS_PASS, 50);
  assert_table_becomes("", "A\tk\t64\td64_slow\n");
}

TEST(each_model_kernel_and_size_has_one_winner) {
  add("A", "k/d64_x", STATUS_PASS, 5);
  add("A", "k/d64_y", STATUS_PASS, 5);
  add("A", "k/d640_x", STATUS_PASS, 9);
  add("B", "k/d64_y", STATUS_PASS, 9);
  add("A", "cublas", STATUS_PASS, 1);
  assert_table_becomes("", "A\tk\t64\td64_x\nA\tk\t640\td640_x\nB\tk\t64\td64_y\n");
}

TEST(other_lines_are_kept) {
  add("A", "k/d64_new", STATUS_PASS, 5);
  add("A", "k/d128_new", STATUS_FAULT, 0);
  assert_table_becomes(
      "# note\r\n\r\nA\tk\t64\td64_old\r\nA\tk\t128\td128_old\r\nAB\tk\t64\td64_old",
      "# note\n\nA\tk\t128\td128_old\nAB\tk\t64\td64_old\nA\tk\t64\td64_new\n");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_geometric_mean_decides),
      cmocka_unit_test(a_variant_that_is_ever_wrong_or_misses_a_case_cannot_win),
      cmocka_unit_test(each_model_kernel_and_size_has_one_winner),
      cmocka_unit_test(other_lines_are_kept),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
