#include "kernels/decode/decode.h"
#include "kernels/decode/paged_plan.h"

extern const shape_set decode_mma_shapes;

hr_status decode_mma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                          hr_address workspace, hr_builder *plan, hr_reason *reason) {
  static const paged_kernel kernel = {
      .shapes = &decode_mma_shapes,
      .entries = {{"decode_mma_f16", "decode_mma_f16_fp8"},
                  {"decode_mma_bf16", "decode_mma_bf16_fp8"}},
  };
  return paged_plan(&kernel, self->data, problem, limits, workspace, plan, reason);
}

const hr_kernel decode_mma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "decode_mma",
    .op = "decode",
    .build = decode_mma_plan,
};
