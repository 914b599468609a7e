/* The reference of ssd_backward against finite differences of the scan's, and its judge on outputs
 * that no kernel made. */
#include <math.h>

#include "harness/cases/ops/ssm_backward/rows.h"
#include "harness/cases/tensor/view.h"
#include "reference/element.h"
#include "tests/unit.h"

static diagnostic error;

static const struct {
  int input, gradient;
} GRADIENTS[] = {{TENSOR_X, TENSOR_DX},
                 {TENSOR_Z, TENSOR_DZ},
                 {TENSOR_B, TENSOR_DB},
                 {TENSOR_C, TENSOR_DC},
                 {TENSOR_DT, TENSOR_DDT},
                 {TENSOR_A, TENSOR_DA},
                 {TENSOR_D, TENSOR_DD},
                 {TENSOR_DT_BIAS, TENSOR_DDT_BIAS},
                 {TENSOR_INITIAL_STATE, TENSOR_DINITIAL_STATE}};
enum { GRADIENT_COUNT = sizeof GRADIENTS / sizeof *GRADIENTS };

/* With every optional tensor, two groups, and an empty sequence. */
static test_case full_case(int seq_len, int head_dim, int state_dim, int pattern) {
  test_case spec = {.op = op_table_find(&builtin_ops, "ssd_backward", &error)};
  const int set[] = {RAGGED, HAS_Z, HAS_INITIAL_STATE, HAS_DFINAL_STATE};
  for (size_t i = 0; i < sizeof set / sizeof *set; i++) case_set(&spec, set[i], true);
  case_set(&spec, BATCH, 4);
  case_set(&spec, GROUPS, 2);
  case_set(&spec, SEQ_LEN, seq_len);
  case_set(&spec, HEAD_DIM, head_dim);
  case_set(&spec, STATE_DIM, state_dim);
  case_set(&spec, INPUTS, pattern);
  return spec;
}

static void make_inputs(workload *load, test_case spec) {
  assert_true(case_complete(&spec, &error));
  *load = (workload){.spec = spec};
  assert_true(op_describe(load) && op_make_inputs(load));
}

/* What the reference gives, by tensor and offset. */
typedef struct {
  const workload *load;
  double *values[SSM_BACKWARD_TENSOR_COUNT], *bounds[SSM_BACKWARD_TENSOR_COUNT];
} record;

static void record_row(const gradient_row *row, verdict *part, void *data) {
  const record *self = data;
  const verdict_row placed = gradient_row_place(row, self->load);
  (void)part;
  self->bounds[row->tensor_index][placed.offset] = row->bound;
  for (int64_t i = 0; row->values && i < placed.length; i++)
    self->values[row->tensor_index][placed.offset + i] = row->values[i];
}

static record make_record(workload *load, bool exact) {
  record self = {.load = load};
  for (int i = TENSOR_DZ; i < SSM_BACKWARD_TENSOR_COUNT; i++) {
    const int64_t count = view_element_count(&load->tensors[i].view);
    self.values[i] = workload_calloc(load, count, sizeof(double));
    self.bounds[i] = workload_calloc(load, count, sizeof(double));
  }
  assert_true(
      gradient_rows_visit(&(gradient_rows){load, NULL, exact, record_row, &self}, &(verdict){0}));
  return self;
}

typedef struct {
  ssm_both_problems problems;
  int32_t sequence, head;
  double sum;
} loss;

static void add_to_loss(const ssm_row *row, void *data) {
  loss *self = data;
  const hr_ssd_backward_problem *problem = &self->problems.backward;
  const hr_tensor *weights = row->of_state ? &problem->dfinal_state : &problem->dout;
  const int64_t offset = ssm_row_offset(problem->forward, weights, self->sequence, self->head, row);
  for (int64_t i = 0; i < view_row_length(weights); i++)
    self->sum += row->values[i] * element_get(weights, offset + i);
}

static double loss_of(const workload *load) {
  loss self = {0};
  ssm_backward_host_problem(load, &self.problems);
  const hr_ssm_problem *forward = &self.problems.forward;
  for (self.sequence = 0; self.sequence < forward->batch; self.sequence++) {
    for (self.head = 0; self.head < forward->x.shape[1]; self.head++)
      assert_true(ssm_reference(forward, self.sequence, self.head, add_to_loss, &self));
  }
  return self.sum;
}

/* From now on, the references read this float64 copy of an input. */
static double *widen(workload *load, int tensor_index) {
  const hr_tensor view = workload_host_view(load, tensor_index);
  double *wide = workload_calloc(load, view_element_count(&view), sizeof *wide);
  element_load_many(view.dtype, element_at(&view, 0), view_element_count(&view), wide);
  load->tensors[tensor_index].unrounded = view_dense(wide, HR_F64, view.rank, view.shape);
  return wide;
}

TEST(every_gradient_matches_finite_differences) {
  const double step = 1e-6;
  for (int softplus = 0; softplus < 2; softplus++) {
    test_case spec = full_case(10, 3, 2, INPUTS_NORMAL);
    case_set(&spec, DT_SOFTPLUS, softplus);
    workload load;
    make_inputs(&load, spec);
    const record exact = make_record(&load, true);
    for (int i = 0; i < GRADIENT_COUNT; i++) {
      double *input = widen(&load, GRADIENTS[i].input);
      for (int64_t at = 0; at < view_element_count(&load.tensors[GRADIENTS[i].input].view); at++) {
        const double original = input[at];
        input[at] = original + step;
        const double above = loss_of(&load);
        input[at] = original - step;
        const double slope = (above - loss_of(&load)) / (2 * step);
        input[at] = original;
        assert_true(fabs(slope - exact.values[GRADIENTS[i].gradient][at]) < 1e-7);
      }
    }
    workload_free(&load);
  }
}

static void write_output(const record *right, int tensor_index, double factor) {
  const hr_tensor view = workload_output_view(right->load, tensor_index);
  for (int64_t i = 0; hr_present(&view) && i < view_element_count(&view); i++)
    element_store(view.dtype, element_at(&view, i), factor * right->values[tensor_index][i]);
}

static record make_right(workload *load, test_case spec) {
  make_inputs(load, spec);
  const record right = make_record(load, true);
  for (int i = 0; i < GRADIENT_COUNT; i++) write_output(&right, GRADIENTS[i].gradient, 1);
  return right;
}

static verdict judge(const workload *load, const judge_request *request) {
  verdict answer = {0};
  assert_true(ssm_backward_judge(load, request, &answer));
  assert_int_equal(answer.undefined_rows, 0);
  return answer;
}

TEST(the_right_answer_passes_and_each_gradient_is_held_to_a_few_percent) {
  for (int pattern = 0; pattern < INPUTS_COUNT; pattern++) {
    test_case spec = full_case(70, 8, 16, pattern);
    case_set(&spec, DTYPE, HR_F16);
    workload load;
    const record right = make_right(&load, spec);
    assert_true(judge(&load, &(judge_request){0}).error_over_tolerance <= 0.5);
    for (int i = 0; i < GRADIENT_COUNT; i++) {
      const int gradient = GRADIENTS[i].gradient;
      const bool cancels = gradient == TENSOR_DA || gradient == TENSOR_DDT_BIAS;
      write_output(&right, gradient, cancels && pattern != INPUTS_FLAT ? 1.1 : 1.01);
      assert_true(judge(&load, &(judge_request){0}).error_over_tolerance > 1);
      write_output(&right, gradient, 1);
    }
    workload_free(&load);
  }
}

TEST(the_least_bounds_are_within_the_exact_ones) {
  for (int bits = 0; bits < 4 * INPUTS_COUNT; bits++) {
    test_case spec = full_case(70, 16, 8, bits >> 2);
    case_set(&spec, DTYPE, bits & 1);
    case_set(&spec, HAS_INITIAL_STATE, bits >> 1 & 1);
    workload load;
    make_inputs(&load, spec);
    const record exact = make_record(&load, true);
    const record least = make_record(&load, false);
    for (int i = 0; i < GRADIENT_COUNT; i++) {
      const int gradient = GRADIENTS[i].gradient;
      for (int64_t at = 0; at < view_element_count(&load.tensors[gradient].view); at++)
        assert_true(least.bounds[gradient][at] <= exact.bounds[gradient][at] * (1 + 1e-9));
    }
    workload_free(&load);
  }
}

TEST(a_sampled_check_finds_one_bad_element_in_any_gradient) {
  test_case spec = full_case(20, 8, 8, INPUTS_SWEEP);
  case_set(&spec, DTYPE, HR_F16);
  case_set(&spec, BATCH, 7);
  case_set(&spec, HEADS, 24);
  case_set(&spec, GROUPS, 12);
  workload load;
  workload witness;
  make_right(&load, spec);
  make_right(&witness, spec);
  const judge_request request = {true, &witness, 1, 0};
  const verdict agreed = judge(&load, &request);
  assert_true(agreed.unchecked_share == 0 && agreed.judged_share < 1);
  for (int i = 0; i < GRADIENT_COUNT; i++) {
    const hr_tensor output = workload_output_view(&load, GRADIENTS[i].gradient);
    const int64_t count = view_element_count(&output);
    int missed = 0;
    for (int64_t index = count / 11; index < count; index += count / 3 + 1) {
      const double right = element_get(&output, index);
      element_store(output.dtype, element_at(&output, index), right + 2);
      missed += judge(&load, &(judge_request){true, &load, 1, 0}).error_over_tolerance <= 1;
      assert_true(judge(&load, &request).error_over_tolerance > 1);
      element_store(output.dtype, element_at(&output, index), right);
    }
    assert_true(missed > 0);
  }
  workload_free(&witness);
  workload_free(&load);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_gradient_matches_finite_differences),
      cmocka_unit_test(the_right_answer_passes_and_each_gradient_is_held_to_a_few_percent),
      cmocka_unit_test(the_least_bounds_are_within_the_exact_ones),
      cmocka_unit_test(a_sampled_check_finds_one_bad_element_in_any_gradient),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
