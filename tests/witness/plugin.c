/* Prefill kernels that wrap the real one: a right one, one that zeroes a head that the sample of
 * the default seed leaves out, and a baseline that ends its process. */
#include <stdlib.h>
#include <string.h>

#include "kernels/api/hr_attention.h"
#include "kernels/common/launch_plan.h"
#include "kernels/prefill/prefill.h"

enum { ZEROED_HEAD = 5 };

static hr_status supports(const hr_kernel *self, const void *problem, const hr_limits *limits,
                          hr_reason *reason) {
  launch_plan plan;
  (void)self;
  const hr_status status = launch_plan_make(&plan, &prefill_mma_kernel, problem, limits, 0, reason);
  launch_plan_free(&plan);
  return status;
}

static hr_status enqueue(const hr_kernel *self, const void *problem, hr_device *device,
                         hr_address workspace, hr_stream stream, hr_reason *reason) {
  (void)workspace;
  if (self->role == HR_ROLE_BASELINE) _Exit(1);
  hr_status status = launch_plan_enqueue(&prefill_mma_kernel, problem, device, 0, stream, reason);
  const hr_tensor *out = &((const hr_prefill_problem *)problem)->out;
  const int64_t tokens = strcmp(self->name, "zeroes") == 0 ? out->shape[0] : 0;
  for (int64_t token = 0; token < tokens && status == HR_OK; token++) {
    const int64_t offset = token * out->stride[0] + ZEROED_HEAD * out->stride[1];
    status = device->fill(device, stream, out->data + 2 * offset, 0, 2 * out->shape[2]);
  }
  return status;
}

#define KERNEL(label, kind)                                                      \
  &(const hr_kernel) {                                                           \
    .size = sizeof(hr_kernel), .name = (label), .op = "prefill", .role = (kind), \
    .supports = supports, .enqueue = enqueue                                     \
  }

static const hr_kernel *const kernels[] = {KERNEL("right", HR_ROLE_KERNEL),
                                           KERNEL("zeroes", HR_ROLE_KERNEL),
                                           KERNEL("exits", HR_ROLE_BASELINE), NULL};

const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, kernels};
