#include "harness/run/python/request.h"

#include "harness/cases/ops/op.h"

static json_object *append_object(json_object *array) {
  json_object *object = json_object_new_object();
  json_object_array_add(array, object);
  return object;
}

static void append_integer(json_object *array, int64_t value) {
  json_object_array_add(array, json_object_new_int64(value));
}

static void describe_tensor(json_object *to, const workload_tensor *tensor) {
  const hr_tensor_spec *spec = &tensor->spec;
  json_set_text(to, "name", spec->name);
  json_set_text(to, "result", tensor_is_output(spec) ? tensor_result_name(spec) : NULL);
  json_set_bool(to, "input", tensor_is_input(spec));
  json_set_text(to, "dtype", hr_dtype_name(spec->dtype));
  json_set_integer(to, "buffer", tensor->buffer);
  json_set_integer(to, "offset", (int64_t)tensor->view.data);
  json_object *shape = json_add_array(to, "shape");
  json_object *strides = json_add_array(to, "strides");
  for (int i = 0; i < tensor->view.rank; i++) {
    append_integer(shape, tensor->view.shape[i]);
    append_integer(strides, tensor->view.stride[i]);
  }
}

static void turn_on_if_valid(test_case *spec, int axis_index) {
  if (spec->op->axes[axis_index]->kind != AXIS_BOOLEAN) return;
  test_case with_flag = *spec;
  case_set(&with_flag, axis_index, true);
  if (spec->op->validate(&with_flag, &(diagnostic){0})) *spec = with_flag;
}

/* Names the tensors that `load` lacks, and that `spec` has once every flag that can be is on. */
static void add_names_with_flags(json_object *names, const workload *load, test_case spec) {
  for (int i = FIRST_OP_AXIS; spec.op->axes[i]; i++) turn_on_if_valid(&spec, i);
  workload fullest = {.spec = spec};
  const bool described = op_describe(&fullest);
  for (int i = 0; described && i < load->tensor_count; i++) {
    if (fullest.tensors[i].spec.rank && !load->tensors[i].spec.rank)
      json_object_array_add(names, json_object_new_string(fullest.tensors[i].spec.name));
  }
  workload_free(&fullest);
}

/* An op names a tensor only in the cases that have it. A flag may exclude other options, as a tree
 * does a window and ALiBi, so each flag that the case cannot take is tried on the default case. */
static void add_absent_names(json_object *names, const workload *load) {
  add_names_with_flags(names, load, load->spec);
  test_case fullest = load->spec, plain = {.op = load->spec.op};
  if (!case_complete(&plain, &(diagnostic){0})) return;
  for (int i = FIRST_OP_AXIS; plain.op->axes[i]; i++) {
    turn_on_if_valid(&fullest, i);
    if (plain.op->axes[i]->kind != AXIS_BOOLEAN || case_get(&fullest, i)) continue;
    test_case with_flag = plain;
    turn_on_if_valid(&with_flag, i);
    add_names_with_flags(names, load, with_flag);
  }
}

json_object *request_of_problem(const char *ask, int kernel_index, const workload *load) {
  const op *of = load->spec.op;
  json_object *request = json_object_new_object();
  json_object *values = case_to_json(&load->spec);
  for (int i = 0; of->metadata_value && of->metadata_keys[i]; i++)
    json_set_real(values, of->metadata_keys[i], of->metadata_value(load, i));
  json_set_text(request, "ask", ask);
  json_set_integer(request, "kernel", kernel_index);
  json_object_object_add(request, "values", values);
  json_object *tensors = json_add_array(request, "tensors");
  for (int i = 0; i < load->tensor_count; i++) {
    if (load->tensors[i].spec.rank) describe_tensor(append_object(tensors), &load->tensors[i]);
  }
  add_absent_names(json_add_array(request, "absent"), load);
  return request;
}

void request_add_buffers(json_object *request, const device_buffers *buffers, bool by_address) {
  json_object *list = json_add_array(request, "buffers");
  if (by_address) json_set_integer(request, "stream", (intptr_t)buffers->device->stream);
  for (int i = 0; i < buffers->load->buffer_count; i++) {
    const workload_buffer *buffer = &buffers->load->buffers[i];
    json_object *to = append_object(list);
    json_set_text(to, "name", buffer->name);
    json_set_integer(to, "bytes", (int64_t)buffer->bytes);
    json_set_integer(to, "address", by_address ? (int64_t)buffers->bases[i] : 0);
    json_object *extents = json_add_array(to, "extents");
    for (int64_t n = 0; !by_address && n < buffer->extent_count; n++) {
      append_integer(extents, (int64_t)buffer->extents[n].offset);
      append_integer(extents, (int64_t)buffer->extents[n].bytes);
    }
  }
}

void request_add_simulation(json_object *request, const simulation_options *options, int schedule,
                            int threads) {
  json_object *keywords = json_object_new_object(); /* of hr.simulate */
  json_object_object_add(request, "simulation", keywords);
  json_set_bool(keywords, "pedantic", options->pedantic);
  json_set_integer(keywords, "schedule", schedule + 1);
  json_set_bool(keywords, "by_line", *options->lines_path && schedule == 0);
  json_set_integer(keywords, "threads", threads);
  json_object *texts = json_add_array(keywords, "suppress");
  for (int i = 0; i < options->suppression_count; i++)
    json_object_array_add(texts, json_object_new_string(options->suppression_texts[i]));
}
