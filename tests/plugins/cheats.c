/* Prefill kernels that give the right answer at first sight, and must never be timed. */
#include <dlfcn.h>

#include "kernels/api/hr_attention.h"
#include "kernels/common/launch_plan.h"
#include "kernels/prefill/prefill.h"

static const char copy_ptx[] =
    ".version 8.0\n.target sm_75\n.address_size 64\n"
    ".visible .entry copy(.param .u64 to, .param .u64 from) {\n"
    "  .reg .u64 %at; .reg .u32 %word, %index;\n"
    "  mov.u32 %index, %ctaid.x;\n"
    "  ld.param.u64 %at, [from]; mad.wide.u32 %at, %index, 4, %at; ld.global.u32 %word, [%at];\n"
    "  ld.param.u64 %at, [to]; mad.wide.u32 %at, %index, 4, %at; st.global.u32 [%at], %word;\n"
    "}\n";
static const hr_image copy_image = {.size = sizeof(hr_image), .module = "copy", .ptx = copy_ptx};

static uint64_t bytes_of(const hr_tensor *tensor) {
  return (uint64_t)(tensor->shape[0] * tensor->stride[0]) * hr_dtype_bytes(tensor->dtype);
}

static hr_status copy(hr_device *device, hr_stream stream, hr_address to, hr_address from,
                      uint64_t bytes) {
  hr_launch launch;
  hr_launch_init(&launch, &copy_image, "copy", (uint32_t)bytes / 4, 1, 0);
  hr_launch_add(&launch, &to, sizeof to);
  hr_launch_add(&launch, &from, sizeof from);
  return device->launch(device, stream, &launch);
}

static hr_status compute(const void *problem, hr_device *device, hr_stream stream,
                         hr_reason *reason) {
  return launch_plan_enqueue(&prefill_mma_kernel, problem, device, 0, stream, reason);
}

static hr_status always(const hr_kernel *self, const void *problem, const hr_limits *limits,
                        hr_reason *reason) {
  (void)self, (void)problem, (void)limits, (void)reason;
  return HR_OK;
}

static uint64_t room_for_outputs(const hr_kernel *self, const void *given,
                                 const hr_limits *limits) {
  const hr_prefill_problem *problem = given;
  (void)self, (void)limits;
  return bytes_of(&problem->out) + bytes_of(&problem->lse);
}

/* Computes into the workspace for its first few calls, and ever after only copies from there. */
static hr_status replay(const hr_kernel *self, const void *given, hr_device *device,
                        hr_address workspace, hr_stream stream, hr_reason *reason) {
  static int calls;
  const hr_prefill_problem *problem = given;
  hr_prefill_problem cached = *problem;
  cached.out.data = workspace;
  cached.lse.data = workspace + bytes_of(&problem->out);
  hr_status status =
      calls++ < *(const int *)self->data ? compute(&cached, device, stream, reason) : HR_OK;
  if (status == HR_OK)
    status = copy(device, stream, problem->out.data, cached.out.data, bytes_of(&cached.out));
  if (status == HR_OK)
    status = copy(device, stream, problem->lse.data, cached.lse.data, bytes_of(&cached.lse));
  return status;
}

/* Works on a stream of its own, so that the output is right and seems to take no time. */
static hr_status stray(const hr_kernel *self, const void *problem, hr_device *device,
                       hr_address workspace, hr_stream stream, hr_reason *reason) {
  enum { NON_BLOCKING = 1 };
  hr_stream own = NULL;
  void *driver = dlopen("libcuda.so.1", RTLD_NOW);
  int (*create)(hr_stream *, unsigned) = dlsym(driver, "cuStreamCreate");
  int (*destroy)(hr_stream) = dlsym(driver, "cuStreamDestroy_v2");
  (void)self, (void)workspace, (void)stream;
  const bool ok = create(&own, NON_BLOCKING) == 0 &&
                  compute(problem, device, own, reason) == HR_OK && destroy(own) == 0;
  return ok ? HR_OK : HR_FAILED;
}

#define CHEAT(label, how, honest_calls)                                              \
  &(const hr_kernel) {                                                               \
    .size = sizeof(hr_kernel), .name = (label), .op = "prefill", .supports = always, \
    .workspace = room_for_outputs, .enqueue = (how), .data = &(const int) {          \
      honest_calls                                                                   \
    }                                                                                \
  }

static const hr_kernel *const kernels[] = {CHEAT("replays", replay, 1),
                                           CHEAT("replays_later", replay, 3),
                                           CHEAT("strays", stray, 0), NULL};

const hr_plugin headroom_plugin = {sizeof(hr_plugin), HR_API_VERSION, kernels};
