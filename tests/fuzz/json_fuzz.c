/* Any bytes, as a launch file and as a model's config. */
#include "harness/base/json_keys.h"
#include "harness/cases/model/model.h"
#include "harness/cases/tensor/view.h"
#include "harness/run/launch/launch_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const float values[4];
  const hr_tensor tensor = view_dense(values, HR_F32, 1, (const int64_t[]){4});
  diagnostic error;
  launch_file file = {.root = json_parse_unique("input", (const char *)data, size, &error)};
  if (!file.root) return 0;
  model layers = {0};
  model_from_json(file.root, &layers, &error);
  model_free(&layers);
  if (safetensors_add(&file.tensors, "data", &tensor, &error)) launch_file_interpret(&file, &error);
  launch_file_free(&file);
  return 0;
}
