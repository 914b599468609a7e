/* The gradients of prefill. */
#include "harness/cases/ops/attention_backward/backward.h"
#include "harness/cases/tensor/view.h"
#include "kernels/api/hr_attention_backward.h"

enum { WIDEST_DRAWN = 256 }; /* a backward pass holds twice the tiles of a forward one */

static const axis patterns_axis = {
    .name = "inputs",
    .kind = AXIS_CHOICE,
    .choices = (const char *const[]){"normal", "edges", "sweep", "flat", "offset", NULL}};
static const axis deterministic_axis = {.name = "deterministic", .kind = AXIS_BOOLEAN};

static const axis *const axes[] = {&dtype_axis,         &batch_axis,  &ragged_axis, &tp_axis,
                                   &patterns_axis,      &layout_axis, &seed_axis,   PACKED_AXES,
                                   &deterministic_axis, NULL};

static void draw(test_case *self, op_dice *dice) {
  packed_draw(self, dice);
  if (case_get(self, HEAD_DIM) > WIDEST_DRAWN || case_get(self, V_DIM) > WIDEST_DRAWN) {
    case_set(self, HEAD_DIM, 8 * (double)op_roll(dice, 1, WIDEST_DRAWN / 8));
    case_set(self, V_DIM, 8 * (double)op_roll(dice, 1, WIDEST_DRAWN / 8));
  }
  case_set(self, INPUTS, (double)op_roll(dice, 0, INPUTS_OFFSET));
  case_set(self, DETERMINISTIC, op_roll(dice, 0, 3) == 0);
}

static hr_tensor_spec gradient_of(const workload *self, int tensor_index, const char *name,
                                  int gradient_index) {
  hr_tensor_spec spec = self->tensors[tensor_index].spec;
  spec.name = name;
  spec.index = gradient_index;
  spec.role = HR_TENSOR_OUT;
  spec.summed = true;
  return spec;
}

/* There are five products for the forward pass's two: the logits again, dp, dq, dk and dv. Each
 * tensor of the forward pass is read, and has a gradient that is written, or for dout read. */
static void count_work(workload *self) {
  const double *value = self->spec.values;
  const double width = value[HEAD_DIM] + value[V_DIM];
  self->flops *= (3 * value[HEAD_DIM] + 2 * value[V_DIM]) / width;
  self->bytes += 2 * width *
                 ((double)self->tensors[TENSOR_Q].spec.shape[0] * value[Q_HEADS] +
                  (double)self->tensors[TENSOR_K].spec.shape[0] * value[KV_HEADS]);
}

static void declare(workload *self) {
  packed_declare(self, HR_TENSOR_FROM_FORWARD);
  hr_tensor_spec dout = self->tensors[TENSOR_OUT].spec;
  dout.name = "dout";
  dout.index = TENSOR_DOUT;
  dout.role = HR_TENSOR_IN;
  workload_add(self, &dout);
  const hr_tensor_spec gradients[] = {gradient_of(self, TENSOR_Q, "dq", TENSOR_DQ),
                                      gradient_of(self, TENSOR_K, "dk", TENSOR_DK),
                                      gradient_of(self, TENSOR_V, "dv", TENSOR_DV)};
  workload_add_projection(self, gradients, 3);
  if (case_get(&self->spec, SINKS)) {
    const hr_tensor_spec dsinks = gradient_of(self, TENSOR_SINKS, "dsinks", TENSOR_DSINKS);
    workload_add(self, &dsinks);
  }
  count_work(self);
}

static bool describe(workload *self) {
  if (!packed_draw_lengths(self)) return false;
  declare(self);
  return true;
}

/* Gradients that follow a wrong out or lse are wrong, so a file's are judged as well as read. */
static void expect_if_given(const safetensors *file, workload_tensor *tensor) {
  const safetensors_entry *entry = safetensors_find(file, tensor->spec.name);
  if (!entry) return;
  tensor->expected =
      view_dense(entry->data, entry->type->hr_dtype, tensor->spec.rank, tensor->spec.shape);
}

static bool describe_file(workload *self, const safetensors *file, diagnostic *error) {
  if (!case_file_set_axis(file, &self->spec, DETERMINISTIC, error) ||
      !packed_read_file(self, file, error)) {
    return false;
  }
  declare(self);
  expect_if_given(file, &self->tensors[TENSOR_OUT]);
  expect_if_given(file, &self->tensors[TENSOR_LSE]);
  return true;
}

static bool expects_any(const workload *self, int first, int last) {
  for (int i = first; i <= last; i++) {
    if (hr_present(&self->tensors[i].expected)) return true;
  }
  return false;
}

static bool judge(const workload *self, const judge_request *request, verdict *answer) {
  const bool gradients = !answer->of_file || expects_any(self, TENSOR_DQ, TENSOR_DSINKS);
  const bool forward = answer->of_file && expects_any(self, TENSOR_OUT, TENSOR_LSE);
  return (!gradients || prefill_backward_judge(self, request, answer)) &&
         (!forward || prefill_backward_judge_forward(self, answer));
}

static bool is_deterministic(const test_case *self) { return case_get(self, DETERMINISTIC); }

typedef struct {
  hr_prefill_backward_problem backward;
  hr_prefill_problem forward;
} both_problems;

static void bind(const workload *self, const hr_tensor *views, op_problem *problem) {
  const both_problems bound = {.backward = {.size = sizeof bound.backward,
                                            .forward = &((const both_problems *)problem)->forward,
                                            .deterministic = is_deterministic(&self->spec),
                                            .dout = views[TENSOR_DOUT],
                                            .dq = views[TENSOR_DQ],
                                            .dk = views[TENSOR_DK],
                                            .dv = views[TENSOR_DV],
                                            .dsinks = views[TENSOR_DSINKS]},
                               .forward = packed_problem(self, views)};
  OP_STORE_PROBLEM(problem, bound);
}

const op prefill_backward_op = {
    .name = "prefill_backward",
    .axes = axes,
    .tensor_count = BACKWARD_TENSOR_COUNT,
    .state_bytes = sizeof(packed_state),
    .validate = packed_validate,
    .append_name = attention_append_name,
    .draw = draw,
    .describe = describe,
    .describe_file = describe_file,
    .generate = prefill_backward_generate,
    .forward = prefill_backward_run_forward,
    .bind = bind,
    .judge = judge,
    .is_deterministic = is_deterministic,
};
