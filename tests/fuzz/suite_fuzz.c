/* Any bytes, as a suite. */
#include "harness/cases/suite/expand.h"
#include "harness/cases/suite/yaml_suite.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  suite source = {0};
  case_list cases = {0};
  diagnostic error;
  if (yaml_suite_parse("input", (const char *)data, size, &source, &error)) {
    expand_suite(&builtin_ops, &source, &(setting_group){0}, &cases, &error);
  }
  for (int i = 0; i < cases.count && i < 4; i++) {
    char text[256];
    case_name(&cases.items[i].spec, text, sizeof text);
    case_key(&cases.items[i].spec, text, sizeof text);
  }
  case_list_free(&cases);
  suite_free(&source);
  return 0;
}
