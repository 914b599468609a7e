/* Runs the Mamba-2 kernels as a server does, with the final state written over the initial one. */
#include "kernels/api/hr_ssm.h"
#include "kernels/common/launch_plan.h"
#include "kernels/ssd/ssd.h"

/* A scan of empty sequences, whose lengths are a cleared workspace, first copies the state. */
static hr_status plan_in_place(const hr_kernel *self, const void *problem, const hr_limits *limits,
                               hr_address workspace, hr_builder *plan, hr_reason *reason) {
  const hr_kernel *real = self->data;
  hr_ssm_problem copy = *(const hr_ssm_problem *)problem;
  hr_ssm_problem aliased = copy;
  aliased.initial_state = aliased.final_state;
  copy.max_seq_len = 0;
  copy.cu_seqlens = (hr_tensor){workspace, HR_I32, 1, {copy.batch + 1}, {1}};
  const uint64_t zeroed = (uint64_t)(copy.batch / 64 + 1) * 256;
  hr_status status = ssd_mma_kernel.build(&ssd_mma_kernel, &copy, limits, 0, plan, reason);
  if (status == HR_OK) {
    status = real->build(real, &aliased, limits, workspace + zeroed, plan, reason);
  }
  hr_builder_set_workspace(plan, zeroed + launch_plan_of(plan)->workspace_bytes, zeroed);
  return status;
}

static const hr_kernel scan = {.size = sizeof(hr_kernel),
                               .name = "scan_in_place",
                               .op = "ssd_scan",
                               .data = &ssd_mma_kernel,
                               .build = plan_in_place};
static const hr_kernel step = {.size = sizeof(hr_kernel),
                               .name = "step_in_place",
                               .op = "ssm_step",
                               .data = &ssm_step_kernel,
                               .build = plan_in_place};
static const hr_kernel *const kernels[] = {&scan, &step, NULL};

const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, kernels};
