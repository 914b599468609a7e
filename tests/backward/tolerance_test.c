/* The rule for attention's gradients admits every correct arithmetic, and rejects subtle bugs. */
#include <stdio.h>
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/cases/ops/attention_backward/backward.h"
#include "harness/cases/tensor/view.h"
#include "reference/element.h"
#include "tests/backward/emulation.h"
#include "tests/unit.h"

extern const op prefill_backward_op;

static test_case case_of(const char *axes) {
  test_case spec = {.op = &prefill_backward_op};
  char name[32];
  char text[32];
  diagnostic error;
  for (int used = 0; sscanf(axes, " %31[^=]=%31s%n", name, text, &used) == 2; axes += used) {
    const int index = op_find_axis(spec.op, name);
    double value = 0;
    assert_true(index >= 0 && axis_parse(spec.op->axes[index], text, &value, &error));
    case_set(&spec, index, value);
  }
  return spec;
}

/* Unless `dout` is NaN, it replaces every element of that tensor. */
static verdict judged(test_case spec, int ways, double dout) {
  workload load = {.spec = spec};
  verdict answer = {0};
  assert_true(case_complete(&load.spec, &(diagnostic){0}));
  assert_true(op_describe(&load) && op_make_inputs(&load));
  const hr_tensor view = workload_host_view(&load, TENSOR_DOUT);
  for (int64_t i = 0; !isnan(dout) && i < view_element_count(&view); i++)
    element_store(view.dtype, element_at(&view, i), dout);
  emulate_backward(&load, ways);
  assert_true(load.spec.op->judge(&load, &(judge_request){0}, &answer));
  workload_free(&load);
  return answer;
}

static double ratio_of(test_case spec, int ways) {
  const verdict answer = judged(spec, ways, NAN);
  assert_int_equal(answer.undefined_rows, 0);
  return answer.error_over_tolerance;
}

/* $DRAWS asks for more. A constant dout is that of a summed output, and a tiny one underflows. */
TEST(correct_arithmetic_passes_drawn_cases) {
  const char *wanted = getenv("DRAWS");
  const long draws = wanted ? strtol(wanted, NULL, 10) : 100;
  double worst = 0;
  for (long draw = 0; draw < draws; draw++) {
    op_dice dice = {.seed = draw};
    test_case spec = case_of("batch=1");
    spec.op->draw(&spec, &dice);
    case_set(&spec, DTYPE, (double)op_roll(&dice, 0, 1));
    case_set(&spec, SEED, (double)draw);
    case_set(&spec, Q_LEN, (double)op_roll_length(&dice, 1, 40));
    case_set(&spec, KV_LEN, (double)op_roll_length(&dice, 0, 60));
    const double douts[] = {NAN, NAN, NAN, 0x1p-6, 1e-5};
    const double dout = douts[op_roll(&dice, 0, COUNT_OF(douts) - 1)];
    const int ways = (int)op_roll(&dice, 0, ALL_FAIR);
    const verdict answer = judged(spec, ways, dout);
    worst = fmax(worst, answer.error_over_tolerance);
    if (answer.error_over_tolerance < 0.9 && answer.undefined_rows == 0) continue;
    char key[512];
    case_fill_defaults(&spec);
    case_key(&spec, key, sizeof key);
    fail_msg("%s, ways %d, dout %g: %g, %s", key, ways, dout, answer.error_over_tolerance,
             answer.worst);
  }
  print_message("the worst of %ld: %.2f\n", draws, worst);
}

TEST(subtle_bugs_fail_with_the_pattern_that_is_for_them) {
  static const struct {
    const char *pattern, *axes;
    int bug;
    bool hides_in_normal;
  } bugs[] = {
      {"flat", "head_dim=256 kv_len=600", ROUNDS_DELTA, true},
      {"flat", "head_dim=256 kv_len=600", ROUNDS_DP, true},
      {"offset", "head_dim=32", ROUNDS_LSE, false},
      {"offset", "head_dim=32", TAKES_ZERO_KEY, true},
      {"offset", "softcap=50 dtype=bf16", NO_SOFTCAP_FACTOR, true},
      {"edges", "q_len=1 kv_len=9000 dtype=bf16", DROPS_A_KEY, true},
      {"normal", "dtype=bf16", NO_DELTA, false},
      {"normal", "softcap=30", NO_SOFTCAP_FACTOR, false},
      {"normal", "q_len=4 kv_len=500", ROUNDS_SUMS, false},
      {"normal", "dtype=bf16", SCALES_TOO_MUCH, false},
      {"normal", "dtype=f16", SCALES_TOO_MUCH, false},
  };
  for (int i = 0; i < COUNT_OF(bugs); i++) {
    char axes[256];
    TEXT_SET(axes, "q_heads=1 q_len=48 inputs=%s %s", bugs[i].pattern, bugs[i].axes);
    test_case spec = case_of(axes);
    if (ratio_of(spec, 0) > 0.4) fail_msg("%s: near the limit with no bug", axes);
    if (ratio_of(spec, bugs[i].bug) <= 1) fail_msg("%s: bug %d passes", axes, i);
    case_set(&spec, INPUTS, INPUTS_NORMAL);
    if (bugs[i].hides_in_normal) assert_true(ratio_of(spec, bugs[i].bug) < 0.5);
  }
}

TEST(a_gradient_that_overflows_has_no_answer) {
  const verdict answer = judged(case_of("q_heads=1 q_len=16"), 0, 6e4);
  assert_true(answer.undefined_rows > 0);
  assert_false(verdict_is_wrong(&answer, 1));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(correct_arithmetic_passes_drawn_cases),
      cmocka_unit_test(subtle_bugs_fail_with_the_pattern_that_is_for_them),
      cmocka_unit_test(a_gradient_that_overflows_has_no_answer)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
