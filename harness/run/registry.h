/* The kernels that can run: built in, the cuBLAS baselines, and those of plugins; and their ops. */
#ifndef HARNESS_RUN_REGISTRY_H
#define HARNESS_RUN_REGISTRY_H

#include "harness/cases/ops/plugin_op.h"
#include "harness/run/python/catalog.h"
#include "kernels/common/launch_plan.h"

enum { REGISTRY_MAX_KERNELS = 256 };

typedef struct python_plugins python_plugins;

typedef struct {
  const hr_kernel *api;
  bool from_plugin;
  bool needs_gpu;          /* it launches through NVIDIA's own runtime */
  const char *plugin_path; /* the caller's string; NULL for our own kernels */
  /* Both are NULL unless it is a Python function, whose `api` has no calls. */
  const python_kernel *python;
  python_plugins *plugins;
} kernel;

/* Baselines first, since the others are compared with them; then by falling priority. */
typedef struct {
  int count;
  kernel items[REGISTRY_MAX_KERNELS];
  op_table ops;
  plugin_op_list plugin_ops;
  python_plugins *python; /* NULL where there are none */
} registry;

void registry_init(registry *self);
/* A plugin's kernel replaces one of the same name and op. */
bool registry_load_plugin(registry *self, const char *path, diagnostic *error);
bool registry_add_python(registry *self, const hr_kernel *api, const python_kernel *function,
                         const char *path, diagnostic *error);

/* `names` is the value of --kernel: a comma list, or empty for all but tuning variants. */
bool registry_check_names(const registry *self, const char *option, const char *names,
                          diagnostic *error);
bool registry_selects(const char *names, const kernel *candidate);

/* A kernel's three calls, derived from its plan where it has one. The caller frees `plan`. */
hr_status kernel_supports(const kernel *self, const void *problem, const hr_limits *limits,
                          launch_plan *plan, hr_reason *reason);
uint64_t kernel_workspace(const kernel *self, const void *problem, const hr_limits *limits);
hr_status kernel_enqueue(const kernel *self, const void *problem, hr_device *device,
                         hr_address workspace, hr_stream stream, hr_reason *reason);

#endif
