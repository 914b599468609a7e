/* Shows a case's axes to a plugin, and takes those that it derives, draws or reads from a file. */
#include <math.h>

#include "harness/cases/ops/case_file.h"
#include "harness/cases/ops/plugin/plugin.h"
#include "harness/cases/tensor/view.h"

hr_case plugin_public_case(const test_case *spec) {
  hr_case shown = {.size = sizeof shown,
                   .dtype = (hr_dtype)case_get(spec, DTYPE),
                   .batch = case_get(spec, BATCH),
                   .head_dim = case_get(spec, HEAD_DIM),
                   .ranks = (int32_t)case_get(spec, TP),
                   .pattern = (int32_t)case_get(spec, INPUTS)};
  memcpy(shown.axes, spec->values + FIRST_OP_AXIS, sizeof shown.axes);
  return shown;
}

/* The same while only some axes are set: the op's other own ones are NaN. */
static hr_case partial_case(const test_case *spec) {
  test_case filled = *spec;
  for (int i = 0; spec->op->axes[i]; i++) {
    if (!case_is_given(spec, i)) filled.values[i] = i < FIRST_OP_AXIS ? case_default(spec, i) : NAN;
  }
  return plugin_public_case(&filled);
}

/* A number out of range stays so, for the case to be refused. A choice has to exist. */
static double fitted(const axis *of, double value) {
  if (of->kind == AXIS_REAL) return value;
  return of->kind == AXIS_INTEGER ? floor(value) : fmin(fmax(floor(value), 0), of->max);
}

double plugin_default_of(const test_case *spec, int index) {
  const axis *of = spec->op->axes[index];
  if (index < FIRST_OP_AXIS) return of->fallback;
  hr_case earlier = plugin_public_case(spec);
  for (int i = index - FIRST_OP_AXIS; i < HR_MAX_OWN_AXES; i++) earlier.axes[i] = NAN;
  const double value = plugin_op_of(spec)->api.derive(&earlier, index - FIRST_OP_AXIS);
  return isnan(value) ? of->fallback : fitted(of, value);
}

int plugin_count_names(const char *const *names) {
  int count = 0;
  while (names && names[count]) count++;
  return count;
}

typedef struct {
  hr_dice api; /* first, so that the plugin's calls lead here */
  op_dice *dice;
} dice_handle;

static int64_t roll(hr_dice *api, int64_t low, int64_t high) {
  return high < low ? low : op_roll(((dice_handle *)api)->dice, low, high);
}

static int64_t roll_length(hr_dice *api, int64_t low, int64_t high) {
  return high < low ? low : op_roll_length(((dice_handle *)api)->dice, low, high);
}

static void draw_by_plugin(test_case *spec, op_dice *dice) {
  if (!case_is_given(spec, HEAD_DIM)) case_set(spec, HEAD_DIM, (double)(8 * op_roll(dice, 1, 64)));
  hr_case drawn = partial_case(spec);
  dice_handle handle = {{sizeof(hr_dice), roll, roll_length}, dice};
  plugin_op_of(spec)->api.draw(&drawn, &handle.api);
  case_set(spec, HEAD_DIM, (double)drawn.head_dim);
  for (int i = FIRST_OP_AXIS; spec->op->axes[i]; i++) {
    const double value = drawn.axes[i - FIRST_OP_AXIS];
    if (!isnan(value)) case_set(spec, i, fitted(spec->op->axes[i], value));
  }
}

static void draw_choice(test_case *spec, int index, int count, op_dice *dice) {
  case_set(spec, index, count > 1 ? (double)op_roll(dice, 0, count - 1) : 0);
}

static void draw_near_fallbacks(test_case *spec, op_dice *dice) {
  case_set(spec, HEAD_DIM, (double)(8 * op_roll(dice, 1, 64)));
  for (int i = FIRST_OP_AXIS; spec->op->axes[i]; i++) {
    const axis *of = spec->op->axes[i];
    if (of->kind == AXIS_BOOLEAN) draw_choice(spec, i, 2, dice);
    if (of->kind == AXIS_CHOICE) draw_choice(spec, i, plugin_count_names(of->choices), dice);
    if (of->kind != AXIS_INTEGER) continue;
    const double highest = fmin(of->max, of->fallback + fabs(of->fallback) + 1);
    case_set(spec, i, (double)op_roll_length(dice, (int64_t)of->min, (int64_t)highest));
  }
}

void plugin_draw(test_case *spec, op_dice *dice) {
  const hr_op_definition *api = &plugin_op_of(spec)->api;
  if (!api->ragged) case_set(spec, RAGGED, false);
  draw_choice(spec, INPUTS, plugin_count_names(api->patterns), dice);
  (api->draw ? draw_by_plugin : draw_near_fallbacks)(spec, dice);
}

static hr_tensor find_tensor(const hr_file *api, const char *name) {
  const safetensors_entry *entry = safetensors_find(((const plugin_file *)api)->file, name);
  if (!entry || entry->type->hr_dtype < 0 || entry->rank > HR_MAX_RANK) return (hr_tensor){0};
  return view_dense(entry->data, entry->type->hr_dtype, entry->rank, entry->shape);
}

plugin_file plugin_file_of(const safetensors *file) {
  return (plugin_file){{sizeof(hr_file), find_tensor}, file};
}

static bool take_from_shapes(test_case *spec, int index, double found, diagnostic *error) {
  const axis *of = spec->op->axes[index];
  if (isnan(found)) return true;
  const double value = fitted(of, found);
  if (case_is_given(spec, index) && !axis_same(of, value, spec->values[index])) {
    return bad_input(error, "metadata: %s is %.16g, and the tensors imply %.16g", of->name,
                     spec->values[index], value);
  }
  case_set(spec, index, value);
  return true;
}

bool plugin_read_axes(test_case *spec, const safetensors *file, diagnostic *error) {
  const hr_op_definition *api = &plugin_op_of(spec)->api;
  for (int i = 0; i < FIRST_OP_AXIS || spec->op->axes[i]; i++) {
    if (!case_file_set_axis(file, spec, i, error)) return false;
  }
  if (!api->read_axes) return true;
  hr_case found = partial_case(spec);
  const plugin_file shown = plugin_file_of(file);
  hr_reason reason = {"the op cannot read its axes from this file"};
  if (api->read_axes(&found, &shown.api, &reason) != HR_OK)
    return bad_input(error, "%s", reason.text);
  /* Inputs of a wider type are rounded, to a dtype that is chosen later. */
  if (!case_is_given(spec, DTYPE) && (found.dtype == HR_F16 || found.dtype == HR_BF16))
    case_set(spec, DTYPE, found.dtype);
  bool ok = take_from_shapes(spec, BATCH, (double)found.batch, error) &&
            take_from_shapes(spec, HEAD_DIM, (double)found.head_dim, error);
  for (int i = FIRST_OP_AXIS; ok && spec->op->axes[i]; i++)
    ok = take_from_shapes(spec, i, found.axes[i - FIRST_OP_AXIS], error);
  return ok;
}
