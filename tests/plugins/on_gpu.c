/* Prefill kernels that wrap the real one, and behave in ways that matter only on a GPU. */
#include <dlfcn.h>

#include "kernels/api/hr_attention.h"
#include "kernels/common/launch_plan.h"
#include "kernels/prefill/prefill.h"

typedef struct {
  int launches;
  float scale_factor;
  uint64_t lse_shift;
  uint64_t workspace_bytes;
  bool waits;
} habit;

static hr_status plan_real(const hr_kernel *self, const void *problem, const hr_limits *limits,
                           launch_plan *plan, hr_reason *reason) {
  const habit *does = self->data;
  hr_prefill_problem changed = *(const hr_prefill_problem *)problem;
  changed.options.scale *= does->scale_factor;
  changed.lse.data += does->lse_shift;
  return launch_plan_make(plan, &prefill_mma_kernel, &changed, limits, 0, reason);
}

static hr_status supports(const hr_kernel *self, const void *problem, const hr_limits *limits,
                          hr_reason *reason) {
  launch_plan plan;
  const hr_status status = plan_real(self, problem, limits, &plan, reason);
  launch_plan_free(&plan);
  return status;
}

static uint64_t workspace(const hr_kernel *self, const void *problem, const hr_limits *limits) {
  (void)problem;
  (void)limits;
  return ((const habit *)self->data)->workspace_bytes;
}

static hr_status wait_for(hr_stream stream) {
  int (*synchronize)(hr_stream) = NULL;
  *(void **)&synchronize = dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuStreamSynchronize");
  return synchronize(stream) == 0 ? HR_OK : HR_FAILED;
}

static hr_status enqueue(const hr_kernel *self, const void *problem, hr_device *device,
                         hr_address scratch, hr_stream stream, hr_reason *reason) {
  const habit *does = self->data;
  launch_plan plan;
  (void)scratch;
  hr_status status = plan_real(self, problem, device->limits, &plan, reason);
  for (int i = 0; i < does->launches && status == HR_OK; i++) {
    status = device->launch(device, stream, &plan.launches[0]->launch);
  }
  launch_plan_free(&plan);
  return status == HR_OK && does->waits ? wait_for(stream) : status;
}

#define WITH_HABIT(label, kind, ...)                                                              \
  &(const hr_kernel) {                                                                            \
    .size = sizeof(hr_kernel), .name = (label), .op = "prefill", .role = (kind), .priority = 100, \
    .data = &(const habit){__VA_ARGS__}, .supports = supports, .workspace = workspace,            \
    .enqueue = enqueue                                                                            \
  }

static const hr_kernel *const kernels[] = {
    WITH_HABIT("wild", HR_ROLE_KERNEL, 1, 1, .lse_shift = UINT64_C(1) << 36),
    WITH_HABIT("hoards", HR_ROLE_KERNEL, 1, 1, .workspace_bytes = UINT64_C(1) << 36),
    WITH_HABIT("waits", HR_ROLE_KERNEL, 1, 1, .waits = true),
    WITH_HABIT("many", HR_ROLE_KERNEL, 20, 1, .waits = false),
    WITH_HABIT("many/d64_thrice", HR_ROLE_VARIANT, 3, 1, .waits = false),
    WITH_HABIT("many/d64_twice", HR_ROLE_VARIANT, 2, 1, .waits = false),
    WITH_HABIT("many/d64_wrong", HR_ROLE_VARIANT, 1, 2, .waits = false),
    NULL,
};

const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, kernels};
