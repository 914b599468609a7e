/* Presents an hr_op as an hr_op_definition. A unit is one row, numbered through all the outputs. */
#include <stdlib.h>

#include "harness/cases/ops/plugin/plugin.h"

_Static_assert((int)HR_OP_MAX_AXES == (int)HR_MAX_OWN_AXES, "axes are copied whole");

typedef struct {
  hr_op_case spec;
  hr_op_shape shape;
  int count;
  int64_t first_unit[HR_OP_MAX_TENSORS + 1]; /* an input has none */
} adapter_state;

static const hr_op *op_of(const hr_workload *load) { return load->op->data; }

/* 0 for a shape that an hr_op may not have. */
static double row_count(const hr_op_tensor *tensor) {
  double rows = tensor->rank >= 1 && tensor->rank <= HR_MAX_RANK;
  for (int i = 0; rows > 0 && i < tensor->rank; i++) {
    if (tensor->shape[i] < 1) return 0;
    if (i + 1 < tensor->rank) rows *= (double)tensor->shape[i];
  }
  return rows;
}

static void declare(hr_workload *load, int index, const hr_op_tensor *tensor) {
  /* Calling the innermost axis the heads gives the rows padded and spread strides. */
  hr_tensor_spec spec = {.name = tensor->name,
                         .index = index,
                         .dtype = tensor->dtype,
                         .rank = tensor->rank,
                         .role = tensor->output ? HR_TENSOR_OUT : HR_TENSOR_IN,
                         .sharding = HR_SHARD_SPLIT,
                         .head_axis = tensor->rank - 1};
  memcpy(spec.shape, tensor->shape, sizeof spec.shape);
  hr_declare(load, &spec, 1);
}

static hr_status describe(hr_workload *load, hr_reason *reason) {
  adapter_state *self = load->state;
  self->spec = (hr_op_case){.size = sizeof self->spec,
                            .dtype = load->spec->dtype,
                            .batch = load->spec->batch,
                            .head_dim = load->spec->head_dim};
  memcpy(self->spec.axes, load->spec->axes, sizeof self->spec.axes);
  self->shape.size = sizeof self->shape;
  const hr_status status = op_of(load)->describe(&self->spec, &self->shape, reason);
  if (status != HR_OK) return status;
  for (; self->count < HR_OP_MAX_TENSORS && self->shape.tensors[self->count].name; self->count++) {
    const hr_op_tensor *tensor = &self->shape.tensors[self->count];
    const double rows = row_count(tensor);
    if (rows == 0) {
      return hr_refuse(reason, HR_UNSUPPORTED, "tensor '%s' has no possible rank, shape or dtype",
                       tensor->name);
    }
    declare(load, self->count, tensor);
    /* A larger tensor has just been refused. */
    if (tensor->output && rows < 0x1p53) load->unit_count += (int64_t)rows;
    self->first_unit[self->count + 1] = load->unit_count;
  }
  load->flops = self->shape.flops;
  return HR_OK;
}

static bool generate(const hr_workload *load) {
  const adapter_state *self = load->state;
  for (int i = 0; i < self->count; i++)
    load->fill_normal(load, i, self->shape.tensors[i].mean, self->shape.tensors[i].deviation);
  return true;
}

static void bind(const hr_workload *load, const hr_tensor *tensors, void *problem) {
  const adapter_state *self = load->state;
  hr_op_problem bound = {.size = sizeof bound, .spec = self->spec};
  memcpy(bound.tensors, tensors, sizeof bound.tensors);
  OP_STORE_PROBLEM(problem, bound);
}

static int64_t unit_of(const hr_workload *load, int tensor, int64_t row) {
  return ((const adapter_state *)load->state)->first_unit[tensor] + row;
}

typedef struct {
  hr_op_inputs api; /* first, so that the plugin's calls lead here */
  const hr_workload *load;
} adapter_inputs;

static double get_input(const hr_op_inputs *inputs, int tensor, int64_t index) {
  const hr_workload *load = ((const adapter_inputs *)inputs)->load;
  double value = 0;
  load->read(load, tensor, index, 1, &value);
  return value;
}

static bool reference(const hr_workload *load, int64_t unit) {
  const adapter_state *self = load->state;
  int index = 0;
  while (unit >= self->first_unit[index + 1]) index++;
  const int64_t row = unit - self->first_unit[index];
  const hr_op_tensor *tensor = &self->shape.tensors[index];
  double *expected = calloc(tensor->shape[tensor->rank - 1], sizeof *expected);
  if (!expected) return false;
  const adapter_inputs inputs = {{sizeof(hr_op_inputs), self->spec, get_input}, load};
  const double tolerance = op_of(load)->reference(&inputs.api, index, row, expected);
  load->expect(load, index, row, expected, tolerance);
  free(expected);
  return true;
}

hr_op_definition plugin_adapt(const hr_op *api) {
  hr_op_definition adapted = {.size = sizeof adapted,
                              .name = api->name,
                              .tensor_count = HR_OP_MAX_TENSORS,
                              .state_bytes = sizeof(adapter_state),
                              .data = api,
                              .describe = describe,
                              .generate = generate,
                              .bind = bind,
                              .unit_of = unit_of,
                              .reference = reference};
  for (int i = 0; i < HR_OP_MAX_AXES; i++) {
    const hr_axis *own = &api->axes[i];
    adapted.axes[i] = (hr_axis_spec){.name = own->name,
                                     .kind = own->real ? HR_AXIS_REAL : HR_AXIS_INTEGER,
                                     .fallback = own->fallback,
                                     .min = own->min,
                                     .max = own->max};
  }
  return adapted;
}
