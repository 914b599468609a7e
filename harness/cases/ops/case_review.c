#include "harness/cases/ops/case_review.h"

#include "harness/base/text.h"
#include "harness/cases/ops/case_file.h"
#include "harness/cases/tensor/notes.h"
#include "harness/cases/tensor/view.h"

static bool uses_tensor(const workload *load, const char *name) {
  for (int tensor_index = 0; tensor_index < load->tensor_count; tensor_index++) {
    const hr_tensor_spec *spec = &load->tensors[tensor_index].spec;
    if (spec->rank &&
        (strcmp(spec->name, name) == 0 || strcmp(tensor_result_name(spec), name) == 0))
      return true;
  }
  return false;
}

/* An axis is followed if the case has that value, whether it came from here or from a shape. */
static bool follows_metadata(const workload *load, const char *key, const char *text) {
  for (const char *const *own = load->spec.op->metadata_keys; own && *own; own++) {
    if (strcmp(*own, key) == 0) return true;
  }
  const int index = op_find_axis(load->spec.op, key);
  if (index < 0) return strcmp(key, "op") == 0;
  const axis *of = load->spec.op->axes[index];
  diagnostic unused;
  double value = 0;
  return axis_parse(of, text, &value, &unused) && axis_same(of, value, load->spec.values[index]);
}

/* The tensors carry their own dtype, and a seed can only have made them. */
static bool is_harmless(const char *key) {
  return is_note_key(key) || text_find((const char *[]){"dtype", "seed", NULL}, key) >= 0;
}

json_object *case_review_not_understood(const safetensors *file, const workload *load) {
  json_object *list = json_object_new_array();
  char phrase[256];
  for (int i = 0; i < file->count; i++) {
    if (uses_tensor(load, file->entries[i].name)) continue;
    TEXT_SET(phrase, "tensor '%.100s'", file->entries[i].name);
    json_object_array_add(list, json_object_new_string(phrase));
  }
  json_object_iter member;
  json_object_object_foreachC(json_get(file->header, "__metadata__"), member) {
    const char *text = json_object_get_string(member.val) ?: "null";
    if (is_harmless(member.key) || follows_metadata(load, member.key, text)) continue;
    TEXT_SET(phrase, "metadata '%.100s' = '%.100s'", member.key, text);
    json_object_array_add(list, json_object_new_string(phrase));
  }
  return list;
}

bool case_review_has_expected(const workload *load) {
  for (int tensor_index = 0; tensor_index < load->tensor_count; tensor_index++) {
    if (hr_present(&load->tensors[tensor_index].expected)) return true;
  }
  return false;
}

/* Of the inputs that were rounded, either those that a forward pass makes or the others. Returns
 * whether there are any. */
static bool read_unrounded(const safetensors *file, workload *load, bool from_forward) {
  bool any = false;
  for (int i = 0; i < load->tensor_count; i++) {
    const safetensors_entry *entry = case_file_rounded(file, load, i);
    workload_tensor *tensor = &load->tensors[i];
    if (!entry || (tensor->spec.role == HR_TENSOR_FROM_FORWARD) != from_forward) continue;
    tensor->unrounded =
        view_dense(entry->data, entry->type->hr_dtype, tensor->spec.rank, tensor->spec.shape);
    any = true;
  }
  return any;
}

bool case_review_judge_expected(const safetensors *file, workload *load,
                                const judge_request *request, verdict *answer) {
  /* What the file leaves to a forward pass must come from the inputs that the reference reads. */
  const bool changed = read_unrounded(file, load, false);
  if (changed && !case_file_complete_forward(file, load)) return false;
  read_unrounded(file, load, true);
  *answer = (verdict){.of_file = true};
  const bool ok = load->spec.op->judge(load, request, answer);
  for (int i = 0; i < load->tensor_count; i++) load->tensors[i].unrounded = (hr_tensor){0};
  return ok && (!changed || case_file_complete_forward(file, load));
}
