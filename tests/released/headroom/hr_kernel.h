/* A kernel: one implementation of one op. `problem` points to that op's problem struct. */
#ifndef HR_KERNEL_H
#define HR_KERNEL_H

#include "hr_device.h"

enum { HR_API_VERSION = 1, HR_MAX_LAUNCHES = 4 };

typedef struct {
  size_t size;
  char tile[64]; /* for people, such as "128x64, 4 warps" */
  uint64_t workspace_bytes;
  uint64_t zeroed_bytes; /* this much of the workspace's start is cleared before the launches */
  int32_t launch_count; /* 0 where there is nothing to compute; the main launch need not be first */
  hr_launch launches[HR_MAX_LAUNCHES];
} hr_plan;

/* Returns the plan's next launch, one-dimensional and with no arguments yet. */
static inline hr_launch *hr_plan_add(hr_plan *plan, const hr_image *image, const char *entry,
                                     uint32_t blocks, uint32_t threads, uint32_t shared_bytes) {
  hr_launch *launch = &plan->launches[plan->launch_count++];
  hr_launch_init(launch, image, entry, blocks, threads, shared_bytes);
  return launch;
}

typedef enum {
  HR_ROLE_KERNEL,   /* under test */
  HR_ROLE_BASELINE, /* checked and timed too; speed-ups are given against it */
  HR_ROLE_VARIANT,  /* a tuning candidate, run only by `tune` or by name */
} hr_role;

typedef struct hr_kernel hr_kernel;

/* Give either `plan`, from which the harness derives the other three, or `supports` and `enqueue`
 * (and `workspace`, if any is needed). */
struct hr_kernel {
  size_t size;
  const char *name;
  const char *op;
  hr_role role;
  int32_t priority; /* the highest that supports a problem is the preferred kernel */
  const void *data; /* the kernel's own */

  /* A pure function. `plan` arrives empty. `workspace` is 256-byte aligned, or 0 when only sizes
   * are wanted. */
  hr_status (*plan)(const hr_kernel *self, const void *problem, const hr_limits *limits,
                    hr_address workspace, hr_plan *plan, hr_reason *reason);

  hr_status (*supports)(const hr_kernel *self, const void *problem, const hr_limits *limits,
                        hr_reason *reason);
  uint64_t (*workspace)(const hr_kernel *self, const void *problem, const hr_limits *limits);
  /* Queues all work on `stream`. It must not wait for the device: timing blocks the stream first.
   */
  hr_status (*enqueue)(const hr_kernel *self, const void *problem, hr_device *device,
                       hr_address workspace, hr_stream stream, hr_reason *reason);
};

/* A plugin is a shared library that defines `const hr_plugin headroom_plugin`. */
typedef struct {
  size_t size;
  int32_t api_version;             /* HR_API_VERSION */
  const hr_kernel *const *kernels; /* ends with NULL */
} hr_plugin;

#endif
