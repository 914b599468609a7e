/* The calls by which a plugin makes and reads a case's inputs. */
#include <math.h>
#include <stdlib.h>

#include "harness/cases/ops/plugin/plugin.h"
#include "harness/cases/tensor/view.h"
#include "reference/element.h"

static const workload *load_of(const hr_workload *api) {
  return ((const plugin_handle *)api)->load;
}

/* Absent for anything but an input, and before the inputs are allocated. */
static hr_tensor input_view(const hr_workload *api, int tensor) {
  const workload *load = load_of(api);
  if (tensor < 0 || tensor >= load->tensor_count || !load->buffers[0].host ||
      !tensor_is_input(&load->tensors[tensor].spec)) {
    return (hr_tensor){0};
  }
  return workload_host_view(load, tensor);
}

static void fill(const hr_workload *api, int tensor, initializer_kind kind, double centre,
                 double spread) {
  if (input_view(api, tensor).rank) workload_fill(load_of(api), tensor, kind, centre, spread);
}

static void fill_normal(const hr_workload *api, int tensor, double mean, double deviation) {
  fill(api, tensor, INITIALIZE_NORMAL, mean, deviation);
}

static void fill_uniform(const hr_workload *api, int tensor, double low, double high) {
  fill(api, tensor, INITIALIZE_UNIFORM, (low + high) / 2, (high - low) / 2);
}

static double draw(const hr_workload *api, int tensor, int64_t index) {
  return random_uniform(workload_seed(load_of(api), tensor), (uint64_t)index);
}

static bool holds(const hr_tensor *view, int64_t first, int64_t count) {
  return first >= 0 && count >= 0 && count <= view_element_count(view) - first;
}

/* Finds the element at `index`, and returns how many of the `wanted` lie together from there. */
static int64_t find_run(const hr_tensor *view, int64_t index, int64_t wanted, char **start) {
  const int64_t length = view_row_length(view);
  const int64_t column = index % length;
  *start = element_at(view, view_row_offset(view, index / length) + column);
  return wanted < length - column ? wanted : length - column;
}

static int by_value(const void *left, const void *right) {
  return *(const int32_t *)left - *(const int32_t *)right;
}

/* Whether the element exists, which most of a pool's do not. */
static bool is_live(const hr_workload *api, int tensor, int64_t index) {
  const workload_tensor *of = &load_of(api)->tensors[tensor];
  if (!of->spec.live_rows) return true;
  const int64_t outermost = index / (view_element_count(&of->view) / of->view.shape[0]);
  return outermost <= INT32_MAX && bsearch(&(int32_t){(int32_t)outermost}, of->spec.live_rows,
                                           of->spec.live_row_count, sizeof(int32_t), by_value);
}

static void set_nan(double *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) values[i] = NAN;
}

static void read_input(const hr_workload *api, int tensor, int64_t first, int64_t count,
                       double *values) {
  const hr_tensor view = input_view(api, tensor);
  if (!holds(&view, first, count)) {
    set_nan(values, count);
    return;
  }
  for (int64_t done = 0, run = 0; done < count; done += run) {
    char *start = NULL;
    run = find_run(&view, first + done, count - done, &start);
    if (is_live(api, tensor, first + done)) {
      element_load_many(view.dtype, start, run, values + done);
    } else {
      set_nan(values + done, run);
    }
  }
}

static void write_input(const hr_workload *api, int tensor, int64_t first, int64_t count,
                        const double *values) {
  const hr_tensor view = input_view(api, tensor);
  if (!holds(&view, first, count)) return;
  for (int64_t done = 0, run = 0; done < count; done += run) {
    char *start = NULL;
    run = find_run(&view, first + done, count - done, &start);
    if (!is_live(api, tensor, first + done)) continue;
    for (int64_t i = 0; i < run; i++)
      element_store(view.dtype, start + i * hr_dtype_bytes(view.dtype), values[done + i]);
  }
}

plugin_handle plugin_handle_of(const workload *load) {
  const plugin_state *state = load->state;
  return (plugin_handle){.load = load,
                         .api = {.size = sizeof(hr_workload),
                                 .op = &plugin_op_of(&load->spec)->api,
                                 .spec = &state->spec,
                                 .state = state->own,
                                 .flops = load->flops,
                                 .bytes = load->bytes,
                                 .unit_count = state->unit_count,
                                 .reference_flops = state->reference_flops,
                                 .read = read_input,
                                 .random = draw,
                                 .rounding_unit = dtype_rounding_unit,
                                 .underflow_unit = dtype_underflow_unit}};
}

plugin_handle plugin_writing_handle_of(const workload *load) {
  plugin_handle handle = plugin_handle_of(load);
  handle.api.fill_normal = fill_normal;
  handle.api.fill_uniform = fill_uniform;
  handle.api.write = write_input;
  return handle;
}
