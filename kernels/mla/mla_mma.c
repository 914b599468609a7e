#include "kernels/decode/paged_plan.h"
#include "kernels/mla/mla.h"

extern const shape_set mla_mma_shapes;

hr_status mla_mma_plan(const hr_kernel *self, const void *problem, const hr_limits *limits,
                       hr_address workspace, hr_builder *plan, hr_reason *reason) {
  static const paged_kernel kernel = {
      .shapes = &mla_mma_shapes,
      .latent = true,
      .entries = {{"mla_mma_f16", "mla_mma_f16_fp8"}, {"mla_mma_bf16", "mla_mma_bf16_fp8"}},
  };
  return paged_plan(&kernel, self->data, problem, limits, workspace, plan, reason);
}

const hr_kernel mla_mma_kernel = {
    .size = sizeof(hr_kernel),
    .name = "mla_mma",
    .op = "mla_decode",
    .build = mla_mma_plan,
};
