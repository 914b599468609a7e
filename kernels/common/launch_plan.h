/* The plan that a kernel's `build`, or its `plan`, has made. */
#ifndef KERNELS_COMMON_LAUNCH_PLAN_H
#define KERNELS_COMMON_LAUNCH_PLAN_H

#include "kernels/api/hr_kernel.h"

typedef struct {
  hr_launch launch; /* first, so that the builder finds the attributes from it */
  hr_launch_attributes attributes;
} planned_launch;

/* A zeroed one is empty. */
typedef struct {
  hr_builder builder; /* first, so that its calls find the rest */
  char tile[64];
  uint64_t workspace_bytes, zeroed_bytes;
  int launch_count, capacity;
  planned_launch **launches;
  bool invalid; /* the kernel took the problem, but its plan cannot be run */
  hr_reason why_invalid;
} launch_plan;

bool launch_plan_offered(const hr_kernel *kernel);

/* A plugin of release 0.1.0 that adds thousands of launches runs into a guard page. This makes that
 * an invalid plan and no crash. It handles SIGSEGV, so only a program's `main` calls it, once. */
void launch_plan_catch_overflows(void);

/* An invalid plan gives HR_FAILED. Whatever the status, the plan must be freed. */
hr_status launch_plan_make(launch_plan *self, const hr_kernel *kernel, const void *problem,
                           const hr_limits *limits, hr_address workspace, hr_reason *reason);
void launch_plan_free(launch_plan *self);

/* Makes the kernel's plan and queues it. */
hr_status launch_plan_enqueue(const hr_kernel *kernel, const void *problem, hr_device *device,
                              hr_address workspace, hr_stream stream, hr_reason *reason);

/* For a kernel of this tree that wraps another, and changes its plan. */
static inline launch_plan *launch_plan_of(hr_builder *builder) { return (launch_plan *)builder; }

/* Copies attributes of any version into today's. False if they set one that is not known. */
bool launch_attributes_read(const hr_launch_attributes *given, hr_launch_attributes *known,
                            hr_reason *reason);

#endif
