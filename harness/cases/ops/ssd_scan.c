/* The Mamba-2 scan over sequences that lie end to end. */
#include "harness/cases/ops/ssm/ssm.h"

static const axis *const axes[] = {COMMON_AXES, SSM_SCAN_AXES, NULL};

static bool describe(workload *self) { return ssm_scan_describe(self, ssm_declare); }

static bool describe_file(workload *self, const safetensors *file, diagnostic *error) {
  return ssm_scan_describe_file(self, file, ssm_declare, error);
}

const op ssd_scan_op = {
    .name = "ssd_scan",
    .axes = axes,
    .tensor_count = SSM_TENSOR_COUNT,
    .state_bytes = sizeof(ssm_sequences),
    .validate = ssm_scan_validate,
    .append_name = ssm_scan_append_name,
    .draw = ssm_scan_draw,
    .describe = describe,
    .describe_file = describe_file,
    .generate = ssm_generate,
    .bind = ssm_bind,
    .judge = ssm_judge,
};
