/* A kernel: one implementation of one op. `problem` points to that op's problem struct. */
#ifndef HR_KERNEL_H
#define HR_KERNEL_H

#include "hr_builder.h"
#include "hr_device.h"

enum { HR_API_VERSION = 1, HR_MAX_LAUNCHES = 4 };

/* What `plan` fills in. It cannot grow, so new kernels give `build`. */
typedef struct {
  size_t size;
  char tile[64]; /* for people, such as "128x64, 4 warps" */
  uint64_t workspace_bytes;
  uint64_t zeroed_bytes; /* this much of the workspace's start is cleared before the launches */
  int32_t launch_count; /* 0 where there is nothing to compute; the main launch need not be first */
  hr_launch launches[HR_MAX_LAUNCHES];
} hr_plan;

/* Returns the plan's next launch, one-dimensional and with no arguments yet. One too many takes
 * the last one's place but is counted, so the harness refuses the plan. */
static inline hr_launch *hr_plan_add(hr_plan *plan, const hr_image *image, const char *entry,
                                     uint32_t blocks, uint32_t threads, uint32_t shared_bytes) {
  const int32_t index = plan->launch_count++;
  hr_launch *launch = &plan->launches[index < HR_MAX_LAUNCHES ? index : HR_MAX_LAUNCHES - 1];
  hr_launch_init(launch, image, entry, blocks, threads, shared_bytes);
  return launch;
}

typedef enum {
  HR_ROLE_KERNEL,   /* under test */
  HR_ROLE_BASELINE, /* checked and timed too; speed-ups are given against it */
  HR_ROLE_VARIANT,  /* a tuning candidate, run only by `tune` or by name */
} hr_role;

typedef struct hr_kernel hr_kernel;

/* Give either `build` (or `plan`), from which the harness derives the other three calls, or
 * `supports` and `enqueue` (and `workspace`, if any is needed). */
struct hr_kernel {
  size_t size;
  const char *name;
  const char *op;
  hr_role role;
  int32_t priority; /* the highest that supports a problem is the preferred kernel */
  const void *data; /* the kernel's own */

  /* Like `build`, but for at most HR_MAX_LAUNCHES launches, without attributes. */
  hr_status (*plan)(const hr_kernel *self, const void *problem, const hr_limits *limits,
                    hr_address workspace, hr_plan *plan, hr_reason *reason);

  hr_status (*supports)(const hr_kernel *self, const void *problem, const hr_limits *limits,
                        hr_reason *reason);
  uint64_t (*workspace)(const hr_kernel *self, const void *problem, const hr_limits *limits);
  /* Queues all work on `stream`. It must not wait for the device: timing blocks the stream first.
   */
  hr_status (*enqueue)(const hr_kernel *self, const void *problem, hr_device *device,
                       hr_address workspace, hr_stream stream, hr_reason *reason);

  /* A pure function. The plan starts empty. `workspace` is 256-byte aligned, or 0 when only sizes
   * are wanted. Where there is also a `plan`, for release 0.1.0, this is used. */
  hr_status (*build)(const hr_kernel *self, const void *problem, const hr_limits *limits,
                     hr_address workspace, hr_builder *builder, hr_reason *reason);
};

/* A plugin is a shared library that defines `const hr_plugin headroom_plugin`. */
typedef struct {
  size_t size;
  int32_t api_version;             /* HR_API_VERSION */
  const hr_kernel *const *kernels; /* ends with NULL */
} hr_plugin;

#endif
