/* Any bytes, as a safetensors file and then as a case to replay. */
#include "harness/cases/ops/case_file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  safetensors file;
  diagnostic error;
  workload load = {0};
  if (!safetensors_parse((const char *)data, size, &file, &error)) return 0;
  if (case_file_load(&builtin_ops, &file, &load, &error) && load.flops < 1e6) {
    load.spec.op->judge(&load, &(judge_request){0}, &(verdict){0});
  }
  workload_free(&load);
  safetensors_free(&file);
  return 0;
}
