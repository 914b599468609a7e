/* The Mamba-2 judge, on outputs that no kernel made. */
#include <math.h>
#include <stdlib.h>

#include "harness/cases/ops/ssm/ssm.h"
#include "harness/cases/tensor/view.h"
#include "reference/element.h"
#include "reference/ssm_unrolled.h"
#include "tests/unit.h"

static diagnostic error;

typedef struct {
  hr_ssm_problem problem;
  int32_t sequence, head;
} writer;

static void store_row(const ssm_row *row, void *data) {
  const writer *self = data;
  const hr_tensor *target = row->of_state ? &self->problem.final_state : &self->problem.out;
  const int64_t offset = ssm_row_offset(&self->problem, target, self->sequence, self->head, row);
  for (int64_t i = 0; i < view_row_length(target); i++) {
    element_store(target->dtype, element_at(target, offset + i), row->values[i]);
  }
}

/* Makes the inputs, and writes the reference's own answer, rounded. */
static void make_right(workload *load, test_case spec) {
  assert_true(case_complete(&spec, &error));
  *load = (workload){.spec = spec};
  assert_true(op_describe(load) && op_make_inputs(load));
  writer at = {.problem = ssm_host_problem(load)};
  for (at.sequence = 0; at.sequence < at.problem.batch; at.sequence++) {
    for (at.head = 0; at.head < case_get(&spec, HEADS); at.head++) {
      assert_true(ssm_reference(&at.problem, at.sequence, at.head, store_row, &at));
    }
  }
}

static double judge(const workload *load, const judge_request *request) {
  verdict answer = {0};
  assert_true(ssm_judge(load, request, &answer));
  return answer.error_over_tolerance;
}

static test_case small_case(const char *op_name) {
  test_case spec = {.op = op_table_find(&builtin_ops, op_name, &error)};
  const int seq_len = op_find_axis(spec.op, "seq_len");
  if (seq_len >= 0) case_set(&spec, seq_len, 70);
  case_set(&spec, HEAD_DIM, 8);
  case_set(&spec, STATE_DIM, 16);
  return spec;
}

TEST(the_right_answer_passes_and_zeros_fail) {
  for (int bits = 0; bits < 32 * INPUTS_COUNT; bits++) {
    test_case spec = small_case(bits & 1 ? "ssd_scan" : "ssm_step");
    case_set(&spec, DTYPE, bits >> 1 & 1);
    case_set(&spec, HAS_Z, bits >> 2 & 1);
    case_set(&spec, DT_SOFTPLUS, bits >> 3 & 1);
    case_set(&spec, INPUTS, bits >> 5);
    workload load;
    make_right(&load, spec);
    assert_true(judge(&load, &(judge_request){0}) <= 0.5);
    workload_fill(&load, bits & 16 ? TENSOR_OUT : TENSOR_FINAL_STATE, INITIALIZE_NORMAL, 0, 0);
    assert_true(judge(&load, &(judge_request){0}) > 20);
    workload_free(&load);
  }
}

TEST(a_sampled_check_finds_one_bad_element_anywhere) {
  for (int bits = 0; bits < 4; bits++) {
    test_case spec = small_case(bits & 1 ? "ssd_scan" : "ssm_step");
    case_set(&spec, BATCH, 7);
    case_set(&spec, RAGGED, true);
    case_set(&spec, HEADS, 9);
    workload load;
    workload witness;
    make_right(&load, spec);
    make_right(&witness, spec);
    const judge_request request = {true, &witness, 1, 0};
    verdict answer = {0};
    assert_true(ssm_judge(&load, &request, &answer));
    assert_true(answer.unchecked_share == 0 && answer.judged_share < 1);

    const hr_tensor output = workload_host_view(&load, bits & 2 ? TENSOR_OUT : TENSOR_FINAL_STATE);
    const int64_t count = view_element_count(&output);
    int missed = 0;
    for (int64_t index = 0; index < count; index += count / 23) {
      const double right = element_get(&output, index);
      element_store(output.dtype, element_at(&output, index), right + 0.5);
      missed += judge(&load, &(judge_request){true, &load, 1, 0}) <= 1;
      assert_true(judge(&load, &request) > 1);
      element_store(output.dtype, element_at(&output, index), right);
    }
    assert_in_range(missed, 1, 22);
    workload_free(&witness);
    workload_free(&load);
  }
}

static void check_unrolled(const ssm_row *row, void *data) {
  const writer *self = data;
  ssm_head scratch = ssm_head_create(&self->problem);
  ssm_row unrolled = {.of_state = row->of_state, .index = row->index};
  ssm_unrolled_row(&self->problem, self->sequence, self->head, &scratch, &unrolled);
  for (int i = 0; i < (row->of_state ? scratch.state_dim : scratch.head_dim); i++)
    assert_true(fabs(unrolled.values[i] - row->values[i]) <= 1e-6 * row->tolerance);
  assert_true(unrolled.tolerance <= row->tolerance);
  free(scratch.state);
}

TEST(an_unrolled_row_is_the_recurrences_with_no_wider_a_tolerance) {
  for (int bits = 0; bits < 4 * INPUTS_COUNT; bits++) {
    test_case spec = small_case("ssd_scan");
    case_set(&spec, BATCH, 2);
    case_set(&spec, RAGGED, true);
    case_set(&spec, HAS_Z, bits & 1);
    case_set(&spec, op_find_axis(spec.op, "initial_state"), bits >> 1 & 1);
    case_set(&spec, INPUTS, bits >> 2);
    workload load;
    make_right(&load, spec);
    writer at = {.problem = ssm_host_problem(&load), .sequence = bits % 3 % 2, .head = 3};
    assert_true(ssm_reference(&at.problem, at.sequence, at.head, check_unrolled, &at));
    workload_free(&load);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_right_answer_passes_and_zeros_fail),
      cmocka_unit_test(a_sampled_check_finds_one_bad_element_anywhere),
      cmocka_unit_test(an_unrolled_row_is_the_recurrences_with_no_wider_a_tolerance),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
