#include "harness/cases/ops/case_file.h"

#include <math.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/cases/tensor/view.h"
#include "reference/element.h"

static bool can_round(const safetensors_type *type) { return type->kind == 'f' && type->bytes > 1; }

const safetensors_entry *case_file_tensor(const safetensors *file, const char *name, int rank,
                                          diagnostic *error) {
  const safetensors_entry *entry = safetensors_find(file, name);
  if (entry && entry->rank == rank) return entry;
  if (entry) {
    diagnostic_set(error, EXIT_BAD_INPUT, "tensor '%s' has %d dimensions; it needs %d", name,
                   entry->rank, rank);
  } else {
    diagnostic_set(error, EXIT_BAD_INPUT, "it has no tensor '%s'", name);
  }
  return NULL;
}

static bool check_dtype(const safetensors_entry *entry, hr_dtype dtype, diagnostic *error) {
  return entry->type->hr_dtype == (int)dtype ||
         bad_input(error, "tensor '%s' is %s; it must be %s", entry->name, entry->type->name,
                   hr_dtype_name(dtype));
}

const safetensors_entry *case_file_integers(const safetensors *file, const char *name, int rank,
                                            diagnostic *error) {
  const safetensors_entry *entry = case_file_tensor(file, name, rank, error);
  return entry && check_dtype(entry, HR_I32, error) ? entry : NULL;
}

bool case_file_set_dtype(const safetensors_entry *entry, test_case *spec, int index,
                         diagnostic *error) {
  const int dtype = entry->type->hr_dtype;
  double value = case_is_given(spec, DTYPE) ? spec->values[DTYPE] : HR_F16;
  const bool rounded =
      can_round(entry->type) && (case_is_given(spec, DTYPE) || entry->type->bytes > 2);
  if (!rounded &&
      !axis_parse(spec->op->axes[index], dtype < 0 ? entry->type->name : hr_dtype_name(dtype),
                  &value, error)) {
    return failed_at(error, "tensor '%s'", entry->name);
  }
  case_set(spec, index, value);
  return true;
}

bool case_file_set_axis(const safetensors *file, test_case *spec, int index, diagnostic *error) {
  const char *text = safetensors_metadata(file, spec->op->axes[index]->name);
  double value = 0;
  if (!text || (index == DTYPE && case_is_given(spec, DTYPE))) return true;
  if (!axis_parse(spec->op->axes[index], text, &value, error)) return failed_at(error, "metadata");
  case_set(spec, index, value);
  return true;
}

bool case_file_cumulative_lengths(const safetensors_entry *entry, int64_t total, workload *load,
                                  const int32_t **copy, int64_t *longest, diagnostic *error) {
  const int32_t *ends = entry->data;
  if (entry->count < 2 || ends[0] != 0 || ends[entry->count - 1] != total) {
    return bad_input(error, "'%s' must run from 0 to the number of rows, %ld", entry->name, total);
  }
  *longest = 0;
  for (int64_t i = 1; i < entry->count; i++) {
    const int64_t length = (int64_t)ends[i] - ends[i - 1];
    if (length < 0) return bad_input(error, "'%s' falls at index %ld", entry->name, i);
    if (length != ends[1]) case_set(&load->spec, RAGGED, true);
    if (length > *longest) *longest = length;
  }
  int32_t *kept = workload_calloc(load, entry->count, sizeof *kept);
  if (!kept) return out_of_memory(error);
  *copy = memcpy(kept, ends, safetensors_bytes(entry));
  return true;
}

static void append_shape(diagnostic *error, const char *lead, int rank, const int64_t *shape) {
  TEXT_APPEND(error->text, "%s [", lead);
  for (int axis = 0; axis < rank; axis++)
    TEXT_APPEND(error->text, "%s%ld", axis ? ", " : "", shape[axis]);
  TEXT_APPEND(error->text, "]");
}

bool case_file_check_shape(const safetensors_entry *entry, const hr_tensor_spec *spec,
                           diagnostic *error) {
  const int rank = spec->file_rank ? spec->file_rank : spec->rank;
  const int64_t *shape = spec->file_rank ? spec->file_shape : spec->shape;
  if (entry->rank == rank && memcmp(entry->shape, shape, rank * sizeof *shape) == 0) return true;
  diagnostic_set(error, EXIT_BAD_INPUT, "tensor '%s'", entry->name);
  append_shape(error, " has shape", entry->rank, entry->shape);
  append_shape(error, "; the others imply", rank, shape);
  return false;
}

static bool is_16_bit_input(const hr_tensor_spec *spec) {
  return tensor_is_input(spec) && (spec->dtype == HR_F16 || spec->dtype == HR_BF16);
}

const safetensors_entry *case_file_rounded(const safetensors *file, const workload *load,
                                           int tensor_index) {
  const hr_tensor_spec *spec = &load->tensors[tensor_index].spec;
  const safetensors_entry *entry =
      is_16_bit_input(spec) ? safetensors_find(file, spec->name) : NULL;
  return entry && can_round(entry->type) && entry->type->hr_dtype != (int)spec->dtype ? entry
                                                                                      : NULL;
}

static double value_at(const safetensors_entry *entry, int64_t index) {
  return element_load(entry->type->hr_dtype,
                      (const char *)entry->data + index * entry->type->bytes);
}

/* Infinite where a value is past the type's range. A cache's unused slots may hold NaN. */
static double rounding_error(const safetensors_entry *entry, hr_dtype dtype) {
  double changes = 0;
  double squares = 0;
  for (int64_t i = 0; i < entry->count; i++) {
    const double value = value_at(entry, i);
    uint16_t bits = 0;
    if (!isfinite(value)) continue;
    element_store(dtype, &bits, value);
    const double change = element_load(dtype, &bits) - value;
    if (isinf(change)) return INFINITY;
    changes += change * change;
    squares += value * value;
  }
  return changes > 0 ? sqrt(changes / squares) : 0;
}

double case_file_rounding_error(const safetensors *file, const workload *load, hr_dtype dtype) {
  double worst = 0;
  for (int tensor_index = 0; tensor_index < load->tensor_count; tensor_index++) {
    const safetensors_entry *entry = case_file_rounded(file, load, tensor_index);
    if (entry) worst = fmax(worst, rounding_error(entry, dtype));
  }
  return worst;
}

static bool check_rounding(const safetensors_entry *entry, hr_dtype dtype, bool allowed,
                           diagnostic *error) {
  if (!allowed) {
    return bad_input(error, "tensor '%s' is %s; it must be %s, unless --cast rounds the inputs",
                     entry->name, entry->type->name, hr_dtype_name(dtype));
  }
  return isfinite(rounding_error(entry, dtype)) ||
         bad_input(error, "tensor '%s' has values past the range of %s", entry->name,
                   hr_dtype_name(dtype));
}

static bool is_left_to_forward(const safetensors *file, const hr_tensor_spec *spec) {
  return spec->role == HR_TENSOR_FROM_FORWARD && !safetensors_find(file, spec->name);
}

/* The kernels get the op's own contents, so a file's must not differ. */
static bool check_contents(const safetensors_entry *entry, const hr_tensor_spec *spec,
                           diagnostic *error) {
  return check_dtype(entry, spec->dtype, error) && case_file_check_shape(entry, spec, error) &&
         (memcmp(entry->data, spec->contents, safetensors_bytes(entry)) == 0 ||
          bad_input(error, "tensor '%s' differs from the one that the op makes", entry->name));
}

static bool check_input(const safetensors *file, const workload *load, int tensor_index,
                        bool may_round, diagnostic *error) {
  const hr_tensor_spec *spec = &load->tensors[tensor_index].spec;
  if (!tensor_is_input(spec) || is_left_to_forward(file, spec)) return true;
  const safetensors_entry *entry = safetensors_find(file, spec->name);
  if (spec->contents) return !entry || check_contents(entry, spec, error);
  if (!entry) return bad_input(error, "it has no tensor '%s'", spec->name);
  return (case_file_rounded(file, load, tensor_index)
              ? check_rounding(entry, spec->dtype, may_round, error)
              : check_dtype(entry, spec->dtype, error)) &&
         case_file_check_shape(entry, spec, error);
}

static bool take_expected(const safetensors *file, workload_tensor *tensor, diagnostic *error) {
  const hr_tensor_spec *spec = &tensor->spec;
  const safetensors_entry *entry =
      tensor_is_output(spec) ? safetensors_find(file, tensor_result_name(spec)) : NULL;
  if (!entry) return true;
  const bool any_float = entry->type->kind == 'f' && entry->type->hr_dtype >= 0;
  if (!(any_float || check_dtype(entry, spec->dtype, error)) ||
      !case_file_check_shape(entry, spec, error))
    return false;
  tensor->expected = view_dense(entry->data, entry->type->hr_dtype, spec->rank, spec->shape);
  return true;
}

static void copy_rounded(const hr_tensor *target, const safetensors_entry *entry) {
  const int64_t length = view_row_length(target);
  for (int64_t row = 0, rows = view_row_count(target); row < rows; row++) {
    const int64_t offset = view_row_offset(target, row);
    for (int64_t i = 0; i < length; i++)
      element_store(target->dtype, element_at(target, offset + i),
                    value_at(entry, row * length + i));
  }
}

static void take_input(const safetensors *file, const workload *load, int tensor_index) {
  const hr_tensor_spec *spec = &load->tensors[tensor_index].spec;
  const safetensors_entry *entry =
      tensor_is_input(spec) && !spec->contents ? safetensors_find(file, spec->name) : NULL;
  if (!entry) return;
  const hr_tensor source = view_dense(entry->data, entry->type->hr_dtype, spec->rank, spec->shape);
  const hr_tensor target = workload_host_view(load, tensor_index);
  if (source.dtype == target.dtype) {
    view_copy(&target, &source);
  } else {
    copy_rounded(&target, entry);
  }
}

bool case_file_describe(const op_table *ops, const safetensors *file, workload *load,
                        diagnostic *error) {
  const char *name = safetensors_metadata(file, "op");
  if (!name) return bad_input(error, "its metadata names no op");
  load->spec.op = op_table_find(ops, name, error);
  return load->spec.op && (workload_start(load) || out_of_memory(error)) &&
         load->spec.op->describe_file(load, file, error);
}

bool case_file_complete_forward(const safetensors *file, const workload *load) {
  bool needed = false;
  for (int i = 0; i < load->tensor_count; i++)
    needed |= is_left_to_forward(file, &load->tensors[i].spec);
  if (!needed) return true;
  if (!load->spec.op->forward(load)) return false;
  /* That has also overwritten those of its tensors that the file gives. */
  for (int i = 0; i < load->tensor_count; i++) {
    if (load->tensors[i].spec.role == HR_TENSOR_FROM_FORWARD) take_input(file, load, i);
  }
  return true;
}

static bool fill(const safetensors *file, workload *load, bool may_round, diagnostic *error) {
  for (int i = 0; i < load->tensor_count; i++) {
    if (!check_input(file, load, i, may_round, error) ||
        !take_expected(file, &load->tensors[i], error)) {
      return false;
    }
  }
  if (!workload_allocate(load, error)) return false;
  for (int i = 0; i < load->tensor_count; i++) take_input(file, load, i);
  return case_file_complete_forward(file, load) || out_of_memory(error);
}

bool case_file_load_as(const op_table *ops, const safetensors *file, hr_dtype dtype, workload *load,
                       diagnostic *error) {
  case_set(&load->spec, DTYPE, dtype);
  return case_file_describe(ops, file, load, error) && fill(file, load, true, error);
}

static bool has_only_wide_inputs(const safetensors *file, const workload *load) {
  bool any = false;
  for (int tensor_index = 0; tensor_index < load->tensor_count; tensor_index++) {
    const hr_tensor_spec *spec = &load->tensors[tensor_index].spec;
    if (!is_16_bit_input(spec) || spec->contents || is_left_to_forward(file, spec)) continue;
    const safetensors_entry *entry = case_file_rounded(file, load, tensor_index);
    if (!entry || entry->type->bytes == 2) return false;
    any = true;
  }
  return any;
}

static hr_dtype choose_dtype(const safetensors *file, const workload *load) {
  static const char *const names[] = {"f16",           "bf16",           "float16", "bfloat16",
                                      "torch.float16", "torch.bfloat16", NULL};
  const char *stated = safetensors_metadata(file, "dtype");
  const int found = stated ? text_find(names, stated) : -1;
  const bool bf16 = found >= 0 ? found % 2
                               : case_file_rounding_error(file, load, HR_BF16) <
                                     case_file_rounding_error(file, load, HR_F16);
  return bf16 ? HR_BF16 : HR_F16;
}

bool case_file_load(const op_table *ops, const safetensors *file, workload *load,
                    diagnostic *error) {
  if (!case_file_describe(ops, file, load, error)) return false;
  if (!has_only_wide_inputs(file, load)) return fill(file, load, false, error);
  const hr_dtype dtype = choose_dtype(file, load);
  workload_free(load);
  return case_file_load_as(ops, file, dtype, load, error);
}

bool case_file_add_outputs(const workload *load, safetensors *file, diagnostic *error) {
  for (int tensor_index = 0; tensor_index < load->tensor_count; tensor_index++) {
    const hr_tensor_spec *spec = &load->tensors[tensor_index].spec;
    if (!tensor_is_output(spec)) continue;
    const hr_tensor view = workload_output_view(load, tensor_index);
    if (!safetensors_add(file, tensor_result_name(spec), &view, error)) return false;
    if (!spec->file_rank) continue;
    safetensors_entry *added = &file->entries[file->count - 1];
    added->rank = spec->file_rank;
    memcpy(added->shape, spec->file_shape, sizeof spec->file_shape);
  }
  return true;
}
