#include "harness/ops/plugin_op.h"

#include <math.h>

#include "harness/base/text.h"
#include "harness/ops/case_file.h"
#include "harness/ops/plugin_judge.h"
#include "harness/tensor/view.h"

typedef struct {
  op base; /* first, so that a case's op leads here */
  const hr_op *api;
  axis own_axes[HR_OP_MAX_AXES];
  const axis *axes[FIRST_OP_AXIS + HR_OP_MAX_AXES + 1];
} plugin_op;

static const hr_op *api_of(const test_case *spec) { return ((const plugin_op *)spec->op)->api; }

static hr_op_case public_case(const test_case *spec) {
  hr_op_case shown = {.size = sizeof shown,
                      .dtype = (hr_dtype)case_get(spec, DTYPE),
                      .batch = case_get(spec, BATCH),
                      .head_dim = case_get(spec, HEAD_DIM)};
  memcpy(shown.axes, spec->values + FIRST_OP_AXIS, sizeof shown.axes);
  return shown;
}

static bool check_tensor(const hr_op_tensor *tensor, diagnostic *error) {
  bool sound = tensor->rank >= 1 && tensor->rank <= HR_MAX_RANK && tensor->dtype <= HR_U8;
  double elements = 1;
  for (int i = 0; sound && i < tensor->rank; i++) {
    sound = tensor->shape[i] >= 1;
    elements *= (double)tensor->shape[i];
  }
  if (!sound)
    return bad_input(error, "tensor '%s' has no possible rank, shape or dtype", tensor->name);
  return op_check_size(tensor->name, elements, error);
}

static bool find_shape(const test_case *spec, hr_op_shape *shape, diagnostic *error) {
  const hr_op_case shown = public_case(spec);
  hr_reason reason = {"the op refuses this shape"};
  *shape = (hr_op_shape){.size = sizeof *shape};
  if (api_of(spec)->describe(&shown, shape, &reason) != HR_OK)
    return bad_input(error, "%s", reason.text);
  bool has_output = false;
  for (int i = 0; i < HR_OP_MAX_TENSORS && shape->tensors[i].name; i++) {
    if (!check_tensor(&shape->tensors[i], error)) return false;
    has_output |= shape->tensors[i].output;
  }
  return has_output ||
         bad_input(error, "%s describes no output, so nothing could be checked", spec->op->name);
}

static bool validate(const test_case *spec, diagnostic *error) {
  static const int unknown_to_plugins[] = {RAGGED, TP, INPUTS};
  for (int i = 0; i < COUNT_OF(unknown_to_plugins); i++) {
    const int index = unknown_to_plugins[i];
    if (spec->values[index] == case_default(spec, index)) continue;
    return bad_input(error, "%s has no meaning for a plugin's op", spec->op->axes[index]->name);
  }
  hr_op_shape shape;
  return find_shape(spec, &shape, error);
}

static void append_name(const test_case *spec, char *text, size_t size) {
  text_append(text, size, " d%ld", case_get(spec, HEAD_DIM));
}

static void draw(test_case *spec, op_dice *dice) {
  case_set(spec, RAGGED, false);
  case_set(spec, INPUTS, INPUTS_NORMAL);
  case_set(spec, HEAD_DIM, (double)(8 * op_roll(dice, 1, 64)));
  for (int i = FIRST_OP_AXIS; spec->op->axes[i]; i++) {
    const axis *of = spec->op->axes[i];
    if (of->kind != AXIS_INTEGER) continue;
    const double highest = fmin(of->max, of->fallback + fabs(of->fallback) + 1);
    case_set(spec, i, (double)op_roll_length(dice, (int64_t)of->min, (int64_t)highest));
  }
}

static hr_op_shape shape_of(const workload *self) {
  hr_op_shape shape;
  diagnostic unused; /* the case has been validated */
  find_shape(&self->spec, &shape, &unused);
  return shape;
}

static bool describe(workload *self) {
  const hr_op_shape shape = shape_of(self);
  for (int slot = 0; slot < HR_OP_MAX_TENSORS && shape.tensors[slot].name; slot++) {
    const hr_op_tensor *tensor = &shape.tensors[slot];
    /* Calling the innermost axis the heads gives the rows padded and spread strides. */
    tensor_spec spec = {.name = tensor->name,
                        .slot = slot,
                        .dtype = tensor->dtype,
                        .rank = tensor->rank,
                        .sharding = SHARD_SPLIT,
                        .head_axis = tensor->rank - 1,
                        .output = tensor->output};
    memcpy(spec.shape, tensor->shape, sizeof spec.shape);
    workload_add(self, &spec);
    self->bytes +=
        (double)view_element_count(&self->tensors[slot].view) * hr_dtype_bytes(spec.dtype);
  }
  self->flops = shape.flops;
  return true;
}

static bool describe_file(workload *self, const safetensors *file, diagnostic *error) {
  for (int i = 0; self->spec.op->axes[i]; i++) {
    if (!case_file_set_axis(file, &self->spec, i, error)) return false;
  }
  return case_complete(&self->spec, error) && describe(self);
}

static bool generate(const workload *self) {
  const hr_op_shape shape = shape_of(self);
  for (int slot = 0; slot < self->buffer_count; slot++) {
    const hr_op_tensor *tensor = &shape.tensors[slot];
    if (!tensor->output)
      workload_fill(self, slot, INITIALIZE_NORMAL, tensor->mean, tensor->deviation);
  }
  return true;
}

static void bind(const workload *self, const hr_tensor *views, op_problem *problem) {
  hr_op_problem bound = {.size = sizeof bound, .spec = public_case(&self->spec)};
  memcpy(bound.tensors, views, sizeof bound.tensors);
  OP_STORE_PROBLEM(problem, bound);
}

static bool judge(const workload *self, const judge_request *request, verdict *answer) {
  const hr_op_case shown = public_case(&self->spec);
  return plugin_judge(api_of(&self->spec), &shown, self, request, answer);
}

static bool is_plain_name(const char *name) {
  return name && *name && strlen(name) < 24 &&
         !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static bool add_axes(plugin_op *self, diagnostic *error) {
  const axis *const common[] = {COMMON_AXES, &head_dim_axis};
  memcpy(self->axes, common, sizeof common);
  for (int i = 0; i < HR_OP_MAX_AXES && self->api->axes[i].name; i++) {
    const hr_axis *own = &self->api->axes[i];
    if (!is_plain_name(own->name) || strcmp(own->name, "op") == 0 ||
        op_find_axis(&self->base, own->name) >= 0) {
      return bad_input(error,
                       "the axis name '%.100s' is taken, or is not up to 23 of a-z, 0-9 and _",
                       own->name);
    }
    if (!(-0x1p53 < own->min && own->min <= own->fallback && own->fallback <= own->max &&
          own->max < 0x1p53)) {
      return bad_input(error, "axis %s needs min <= fallback <= max, all within 2^53", own->name);
    }
    self->own_axes[i] = (axis){.name = own->name,
                               .kind = own->real ? AXIS_REAL : AXIS_INTEGER,
                               .fallback = own->fallback,
                               .min = own->min,
                               .max = own->max};
    self->axes[FIRST_OP_AXIS + i] = &self->own_axes[i];
  }
  return true;
}

bool plugin_op_add(const hr_op *api, diagnostic *error) {
  static plugin_op added[OP_MAX_OPS];
  static int count;
  for (int i = 0; i < count; i++) {
    if (added[i].api == api) return true;
  }
  if (api->size < sizeof *api || !is_plain_name(api->name) || !api->describe || !api->reference) {
    return bad_input(
        error,
        "an op needs its size, describe, reference, and a name of up to 23 of a-z, 0-9 and _");
  }
  plugin_op *self = &added[count];
  *self = (plugin_op){.api = api,
                      .base = {.name = api->name,
                               .axes = self->axes,
                               .validate = validate,
                               .append_name = append_name,
                               .draw = draw,
                               .describe = describe,
                               .describe_file = describe_file,
                               .generate = generate,
                               .bind = bind,
                               .judge = judge}};
  if (!add_axes(self, error) || !op_add(&self->base, error))
    return failed_at(error, "op %s", api->name);
  count++;
  return true;
}
