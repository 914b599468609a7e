#include "harness/run/library/python/operators/call.h"

#include <stdlib.h>

#include "harness/cases/ops/case_review.h"
#include "harness/run/library/host_modes.h"
#include "reference/dtype.h"

uint64_t op_call_integer(json_object *object, const char *key) {
  return json_object_get_uint64(json_get(object, key));
}

static bool read_view(json_object *given, hr_tensor *view, diagnostic *error) {
  json_object *shape = json_member(given, "shape", json_type_array);
  json_object *strides = json_member(given, "strides", json_type_array);
  const char *dtype = json_get_text(given, "dtype");
  if (!shape || !strides || !dtype) return bad_input(error, "it lacks a dtype, shape or strides");
  const size_t rank = json_object_array_length(shape);
  if (rank > HR_MAX_RANK) return bad_input(error, "it has %zu dimensions, too many", rank);
  *view = (hr_tensor){.data = op_call_integer(given, "address"), .rank = (int32_t)rank};
  for (size_t axis = 0; axis < rank; axis++) {
    view->shape[axis] = json_object_get_int64(json_object_array_get_idx(shape, axis));
    view->stride[axis] = json_object_get_int64(json_object_array_get_idx(strides, axis));
  }
  for (; view->dtype < (hr_dtype)DTYPE_COUNT; view->dtype++) {
    if (strcmp(hr_dtype_name(view->dtype), dtype) == 0) return true;
  }
  return bad_input(error, "unknown dtype '%s'", dtype);
}

static bool read_tensors(op_call *self, diagnostic *error) {
  json_object *tensors = json_member(self->request, "tensors", json_type_object);
  if (!tensors) return bad_input(error, "the request has no tensors");
  const size_t count = json_object_object_length(tensors);
  self->file = (safetensors){.entries = calloc(count + 1, sizeof(safetensors_entry)),
                             .header = self->request};
  self->views = calloc(count + 1, sizeof *self->views);
  if (!self->file.entries || !self->views) return out_of_memory(error);
  json_object_iter member;
  json_object_object_foreachC(tensors, member) {
    hr_tensor *view = &self->views[self->file.count];
    if (!read_view(member.val, view, error)) return failed_at(error, "tensor '%s'", member.key);
    safetensors_entry *entry = &self->file.entries[self->file.count++];
    *entry = (safetensors_entry){.name = member.key,
                                 .type = safetensors_type_of(view->dtype),
                                 .rank = view->rank,
                                 .count = 1,
                                 .data = (void *)(uintptr_t)op_call_integer(member.val, "host")};
    for (int axis = 0; axis < view->rank; axis++)
      entry->count *= entry->shape[axis] = view->shape[axis];
    const bool unread = json_object_get_boolean(json_get(member.val, "unread"));
    if (view->dtype == HR_I32 && entry->count && !entry->data && !unread)
      return bad_input(error, "tensor '%s' holds indices, and has no host copy", entry->name);
  }
  return true;
}

/* Unlike a replay file's, a call's tensors are never rounded. */
static bool check_tensor(op_call *self, const hr_tensor_spec *spec, diagnostic *error) {
  const safetensors_entry *entry = safetensors_find(&self->file, spec->name);
  if (!entry) {
    return !tensor_is_input(spec) || spec->contents || spec->role == HR_TENSOR_FROM_FORWARD ||
           bad_input(error, "tensor '%s' is missing", spec->name);
  }
  if (entry->type->hr_dtype == (int)spec->dtype) return case_file_check_shape(entry, spec, error);
  self->error_kind = "type";
  return bad_input(error, "tensor '%s' is %s; it must be %s", entry->name,
                   hr_dtype_name(entry->type->hr_dtype), hr_dtype_name(spec->dtype));
}

static bool check_understood(const op_call *self, diagnostic *error) {
  json_object *list = case_review_not_understood(&self->file, &self->load);
  const bool understood = json_object_array_length(list) == 0 ||
                          bad_input(error, "the op does not use %s",
                                    json_object_get_string(json_object_array_get_idx(list, 0)));
  json_object_put(list);
  return understood;
}

static bool read_call(op_call *self, const char *request, diagnostic *error) {
  self->request = json_parse("request", request, strlen(request), error);
  if (!self->request || !read_tensors(self, error) ||
      !case_file_describe(&builtin_ops, &self->file, &self->load, error)) {
    return false;
  }
  for (int i = 0; i < self->load.tensor_count; i++) {
    const hr_tensor_spec *spec = &self->load.tensors[i].spec;
    if (spec->rank && !check_tensor(self, spec, error)) return false;
  }
  return check_understood(self, error);
}

/* A file may leave out axes of size 1, as it does MLA's one head. */
static bool view_as_declared(const hr_tensor *given, const hr_tensor_spec *spec, hr_tensor *view) {
  *view = (hr_tensor){.data = given->data, .dtype = given->dtype, .rank = spec->rank};
  int taken = 0;
  for (int axis = 0; axis < spec->rank; axis++) {
    view->shape[axis] = spec->shape[axis];
    if (taken < given->rank && given->shape[taken] == spec->shape[axis]) {
      view->stride[axis] = given->stride[taken++];
    } else if (spec->shape[axis] != 1) {
      return false;
    }
  }
  return taken == given->rank;
}

bool op_call_bind(op_call *self, op_problem *problem, diagnostic *error) {
  hr_tensor *views = workload_calloc(&self->load, self->load.tensor_count, sizeof *views);
  if (!views) return out_of_memory(error);
  for (int i = 0; i < self->load.tensor_count; i++) {
    const hr_tensor_spec *spec = &self->load.tensors[i].spec;
    if (!spec->rank) continue;
    const safetensors_entry *entry = safetensors_find(&self->file, spec->name);
    if (!entry || !view_as_declared(&self->views[entry - self->file.entries], spec, &views[i]))
      return bad_input(error, "a launch needs tensor '%s', shaped as kernels take it", spec->name);
  }
  self->load.spec.op->bind(&self->load, views, problem);
  return true;
}

char *op_call_serve(const char *request, op_call_task *task) {
  const host_modes callers = host_modes_reset();
  op_call call = {.reply = json_object_new_object()};
  diagnostic error = {0};
  if (!read_call(&call, request, &error) || (task && !task(&call, &error))) {
    const char *usual_kind = error.code == EXIT_BAD_INPUT ? "value" : "runtime";
    json_set_text(call.reply, "error", call.error_kind ?: usual_kind);
    json_set_text(call.reply, "message", error.text);
  }
  char *reply = strdup(json_line(call.reply));
  workload_free(&call.load);
  free(call.file.entries);
  free(call.views);
  json_object_put(call.request);
  json_object_put(call.reply);
  host_modes_restore(&callers);
  return reply;
}

char *hr_py_op_check(const char *request) { return op_call_serve(request, NULL); }

void hr_py_op_free(char *reply) { free(reply); }
