#include "harness/cases/ops/plugin_op.h"

#include "harness/base/text.h"
#include "harness/base/versioned_struct.h"
#include "harness/cases/ops/plugin/plugin.h"
#include "kernels/api/hr_launch.h"

_Static_assert(sizeof(op_problem) >= HR_MAX_PROBLEM_BYTES, "a plugin's bind may fill this much");

static bool has_heads(const op *self) {
  for (int i = 0; self->axes[i]; i++) {
    if (self->axes[i]->sharding != HR_SHARD_REPLICATE) return true;
  }
  return false;
}

static bool check_meaning(const test_case *spec, int index, bool has_one, diagnostic *error) {
  return has_one || spec->values[index] == case_default(spec, index) ||
         bad_input(error, "%s has no meaning for %s", spec->op->axes[index]->name,
                   plugin_op_of(spec)->adapted ? "a plugin's op" : spec->op->name);
}

static bool can_describe(const test_case *spec, diagnostic *error) {
  workload load = {.spec = *spec};
  const bool ok =
      workload_start(&load) ? plugin_describe(&load, NULL, error) : out_of_memory(error);
  workload_free(&load);
  return ok;
}

static bool validate(const test_case *spec, diagnostic *error) {
  const hr_op_definition *api = &plugin_op_of(spec)->api;
  if (!check_meaning(spec, RAGGED, api->ragged, error) ||
      !check_meaning(spec, TP, has_heads(spec->op), error) ||
      !check_meaning(spec, INPUTS, api->patterns != NULL, error) || !can_describe(spec, error)) {
    return false;
  }
  test_case local;
  diagnostic unsupported; /* a run says so in the case's row */
  return case_get(spec, TP) == 1 || !case_shard(spec, &local, &unsupported) ||
         can_describe(&local, error) || failed_at(error, "one rank of %ld", case_get(spec, TP));
}

static void append_name(const test_case *spec, char *text, size_t size) {
  text_append(text, size, " d%ld", case_get(spec, HEAD_DIM));
}

static bool describe(workload *self) {
  diagnostic unused; /* the case has been validated */
  return plugin_describe(self, NULL, &unused);
}

static bool describe_file(workload *self, const safetensors *file, diagnostic *error) {
  return plugin_read_axes(&self->spec, file, error) && case_complete(&self->spec, error) &&
         (case_get(&self->spec, TP) == 1 ||
          bad_input(error, "metadata: a file is replayed on one rank, so tp must be 1")) &&
         plugin_describe(self, file, error);
}

static bool generate(const workload *self) {
  const plugin_handle handle = plugin_writing_handle_of(self);
  return handle.api.op->generate(&handle.api);
}

static bool forward(const workload *self) {
  const plugin_handle handle = plugin_writing_handle_of(self);
  return !handle.api.op->forward || handle.api.op->forward(&handle.api);
}

static void bind(const workload *self, const hr_tensor *views, op_problem *problem) {
  const plugin_handle handle = plugin_handle_of(self);
  if (handle.api.op->bind) {
    handle.api.op->bind(&handle.api, views, problem);
    return;
  }
  const hr_problem bound = {sizeof bound, handle.api.spec, views, handle.api.state};
  OP_STORE_PROBLEM(problem, bound);
}

static bool is_plain_name(const char *name) {
  return name && *name && strlen(name) < 24 &&
         !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")];
}

static bool check_choices(const char *axis_name, const char *const *choices, diagnostic *error) {
  bool ok = plugin_count_names(choices) > 0;
  for (int i = 0; ok && choices[i]; i++)
    ok = is_plain_name(choices[i]) && text_find(choices, choices[i]) == i;
  return ok || bad_input(error, "axis %s needs choices that differ, of up to 23 of a-z, 0-9 and _",
                         axis_name);
}

static bool make_axis(const hr_axis_spec *own, axis *made, diagnostic *error) {
  static const axis_kind kinds[] = {[HR_AXIS_INTEGER] = AXIS_INTEGER,
                                    [HR_AXIS_REAL] = AXIS_REAL,
                                    [HR_AXIS_BOOLEAN] = AXIS_BOOLEAN,
                                    [HR_AXIS_CHOICE] = AXIS_CHOICE};
  if ((unsigned)own->kind > HR_AXIS_CHOICE || (unsigned)own->sharding > HR_SHARD_GROUPS)
    return bad_input(error, "axis %s has an unknown kind or sharding", own->name);
  if (own->sharding != HR_SHARD_REPLICATE && (own->kind != HR_AXIS_INTEGER || own->min < 1))
    return bad_input(error, "axis %s is sharded, so it must be a whole number from 1", own->name);
  if (own->kind == HR_AXIS_CHOICE && !check_choices(own->name, own->choices, error)) return false;
  *made = (axis){.name = own->name,
                 .kind = kinds[own->kind],
                 .fallback = own->fallback,
                 .min = own->min,
                 .max = own->max,
                 .choices = own->choices,
                 .sharding = own->sharding};
  if (own->kind > HR_AXIS_REAL) {
    made->min = 0;
    made->max = own->kind == HR_AXIS_CHOICE ? plugin_count_names(own->choices) - 1 : 1;
  }
  return (-0x1p53 < made->min && made->min <= made->fallback && made->fallback <= made->max &&
          made->max < 0x1p53) ||
         bad_input(error, "axis %s needs min <= fallback <= max, all within 2^53", own->name);
}

static bool add_axes(plugin_op *self, diagnostic *error) {
  const axis *const common[] = {COMMON_AXES, &head_dim_axis};
  memcpy(self->axes, common, sizeof common);
  if (self->api.patterns) {
    if (!check_choices(inputs_axis.name, self->api.patterns, error)) return false;
    self->patterns_axis = inputs_axis;
    self->patterns_axis.choices = self->api.patterns;
    self->axes[INPUTS] = &self->patterns_axis;
  }
  for (int i = 0; i < HR_MAX_OWN_AXES && self->api.axes[i].name; i++) {
    const hr_axis_spec *own = &self->api.axes[i];
    if (!is_plain_name(own->name) || strcmp(own->name, "op") == 0 ||
        op_find_axis(&self->base, own->name) >= 0) {
      return bad_input(error,
                       "the axis name '%.100s' is taken, or is not up to 23 of a-z, 0-9 and _",
                       own->name);
    }
    if (!make_axis(own, &self->own_axes[i], error)) return false;
    self->axes[FIRST_OP_AXIS + i] = &self->own_axes[i];
  }
  return true;
}

static bool set_up(plugin_op *self, const hr_op_definition *api, const void *origin, bool adapted,
                   diagnostic *error) {
  *self = (plugin_op){.api = *api,
                      .origin = origin,
                      .adapted = adapted,
                      .base = {.name = api->name,
                               .axes = self->axes,
                               .tensor_count = api->tensor_count,
                               .state_bytes = sizeof(plugin_state),
                               .default_of = api->derive ? plugin_default_of : NULL,
                               .validate = validate,
                               .append_name = append_name,
                               .draw = plugin_draw,
                               .describe = describe,
                               .describe_file = describe_file,
                               .generate = generate,
                               .forward = forward,
                               .bind = bind,
                               .judge = plugin_judge}};
  return add_axes(self, error);
}

bool plugin_op_set_up(plugin_op *self, const hr_op_definition *api, diagnostic *error) {
  return set_up(self, api, api, false, error);
}

static bool add(plugin_op_list *list, op_table *table, const hr_op_definition *api,
                const void *origin, bool adapted, diagnostic *error) {
  for (int i = 0; i < list->count; i++) {
    if (list->items[i].origin == origin) return true;
  }
  plugin_op *self = &list->items[list->count];
  if (!set_up(self, api, origin, adapted, error) || !op_table_add(table, &self->base, error))
    return failed_at(error, "op %s", api->name);
  list->count++;
  return true;
}

bool plugin_op_add_definition(plugin_op_list *list, op_table *table, const hr_op_definition *api,
                              diagnostic *error) {
  if (!HR_HAS(api, reference) || !is_plain_name(api->name) || api->tensor_count < 1 ||
      !api->describe || !api->generate || !api->unit_of || !api->reference) {
    return bad_input(error,
                     "an op needs its size, tensor_count, describe, generate, unit_of, reference, "
                     "and a name of up to 23 of a-z, 0-9 and _");
  }
  hr_op_definition known;
  if (!versioned_struct_copy(&known, sizeof known, api, api->size))
    return bad_input(error, "op %s has a member that needs a later Headroom", api->name);
  known.size = sizeof known;
  return add(list, table, &known, api, false, error);
}

bool plugin_op_add(plugin_op_list *list, op_table *table, const hr_op *api, diagnostic *error) {
  if (!HR_HAS(api, reference) || !is_plain_name(api->name) || !api->describe || !api->reference) {
    return bad_input(
        error,
        "an op needs its size, describe, reference, and a name of up to 23 of a-z, 0-9 and _");
  }
  const hr_op_definition adapted = plugin_adapt(api);
  return add(list, table, &adapted, api, true, error);
}
