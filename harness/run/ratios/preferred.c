#include "harness/run/ratios/preferred.h"

#include "harness/base/text.h"
#include "harness/devices/backends/catalog.h"
#include "harness/run/check/case_runner.h"

static void note_support(const result *row, const kernel *planned, const verdict *answer,
                         void *supported) {
  (void)answer;
  *(bool *)supported = planned || row->outcome.status == STATUS_NOT_BUILT;
}

const char *preferred_kernel(const test_case *spec, int cc) {
  static registry kernels;
  static run_options options;
  device_info card;
  if (!catalog_simulated(cc, &card)) return NULL;
  if (!kernels.count) registry_init(&kernels);
  bool supported = false;
  const case_runner plan = {.options = &options,
                            .kernels = &kernels,
                            .device = &card,
                            .finish = note_support,
                            .data = &supported};
  for (int i = 0; i < kernels.count; i++) {
    const hr_kernel *candidate = kernels.items[i].api;
    if (candidate->role != HR_ROLE_KERNEL || strcmp(candidate->op, spec->op->name) != 0) continue;
    TEXT_SET(options.kernels, "%s", candidate->name);
    case_runner_plan(&plan, spec);
    if (supported) return candidate->name;
  }
  return NULL;
}
