#include "harness/run/registry.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "harness/base/text.h"
#include "harness/devices/cuda/exec/plugin_runtime.h"
#include "kernels/builtin.h"
#include "reference/cublas/cublas_kernels.h"

/* These structs ended here in release 0.1.0. A later member is read only where HR_HAS finds it. */
#define END_OF(type, member) (offsetof(type, member) + sizeof(((type *)0)->member))
enum {
  LEAST_KERNEL_BYTES = END_OF(hr_kernel, enqueue),
  LEAST_PLUGIN_BYTES = END_OF(hr_plugin, kernels)
};

static bool goes_before(const hr_kernel *a, const hr_kernel *b) {
  const bool a_is_baseline = a->role == HR_ROLE_BASELINE;
  if (a_is_baseline != (b->role == HR_ROLE_BASELINE)) return a_is_baseline;
  return a->priority > b->priority;
}

static void add(registry *self, kernel added) {
  const hr_kernel *api = added.api;
  int kept = 0;
  for (int i = 0; i < self->count; i++) {
    const hr_kernel *other = self->items[i].api;
    if (strcmp(other->name, api->name) != 0 || strcasecmp(other->op, api->op) != 0) {
      self->items[kept++] = self->items[i];
    }
  }
  self->count = kept + 1;
  for (; kept > 0 && goes_before(api, self->items[kept - 1].api); kept--)
    self->items[kept] = self->items[kept - 1];
  self->items[kept] = added;
}

void registry_init(registry *self) {
  self->ops = builtin_ops;
  self->plugin_ops.count = 0;
  self->count = 0;
  self->python = NULL;
  for (int i = 0; builtin_kernels[i]; i++) add(self, (kernel){.api = builtin_kernels[i]});
  for (int i = 0; cublas_kernels[i]; i++) add(self, (kernel){.api = cublas_kernels[i]});
}

static bool check_kernel(const registry *self, const hr_kernel *api, diagnostic *error) {
  if (self->count == REGISTRY_MAX_KERNELS)
    return bad_input(error, "more than %d kernels", REGISTRY_MAX_KERNELS);
  if (api->size < LEAST_KERNEL_BYTES)
    return bad_input(error, "a kernel's size is not sizeof(hr_kernel)");
  if (!api->name || !api->op || !*api->name || strlen(api->name) > 63 || strchr(api->name, ',')) {
    return bad_input(error, "a kernel needs an op, and a name of 1 to 63 bytes with no comma");
  }
  return op_table_find(&self->ops, api->op, error) || failed_at(error, "kernel %s", api->name);
}

static bool add_plugin(registry *self, const char *path, diagnostic *error) {
  /* An absolute path keeps dlopen from searching the library folders. */
  char *absolute = realpath(path, NULL);
  if (!absolute) return bad_input(error, "%s", strerror(errno));
  void *library = dlopen(absolute, RTLD_NOW);
  free(absolute);
  if (!library) return bad_input(error, "%s", dlerror());
  const hr_plugin *plugin = dlsym(library, "headroom_plugin");
  if (!plugin) return bad_input(error, "it does not define the symbol headroom_plugin");
  if (plugin->api_version != HR_API_VERSION || plugin->size < LEAST_PLUGIN_BYTES) {
    return bad_input(error, "it was built for API version %d, and this Headroom has version %d",
                     plugin->api_version, HR_API_VERSION);
  }
  for (const hr_op *const *added = dlsym(library, "headroom_ops"); added && *added; added++) {
    if (!plugin_op_add(&self->plugin_ops, &self->ops, *added, error)) return false;
  }
  for (const hr_op_definition *const *added = dlsym(library, "headroom_op_definitions");
       added && *added; added++) {
    if (!plugin_op_add_definition(&self->plugin_ops, &self->ops, *added, error)) return false;
  }
  for (int i = 0; plugin->kernels && plugin->kernels[i]; i++) {
    const hr_kernel *api = plugin->kernels[i];
    if (!check_kernel(self, api, error)) return false;
    if (!launch_plan_offered(api) && !(api->supports && api->enqueue))
      return bad_input(error, "kernel %s needs a plan (`build`), or supports and enqueue",
                       api->name);
    if (api->enqueue && !plugin_runtime_check(path, library, error)) return false;
    add(self, (kernel){.api = api,
                       .from_plugin = true,
                       .needs_gpu = api->enqueue && plugin_runtime_is_real(library),
                       .plugin_path = path});
  }
  return true;
}

bool registry_load_plugin(registry *self, const char *path, diagnostic *error) {
  return add_plugin(self, path, error) || failed_at(error, "plugin %s", path);
}

bool registry_add_python(registry *self, const hr_kernel *api, const python_kernel *function,
                         const char *path, diagnostic *error) {
  if (!check_kernel(self, api, error)) return failed_at(error, "plugin %s", path);
  add(self, (kernel){.api = api,
                     .from_plugin = true,
                     .plugin_path = path,
                     .python = function,
                     .plugins = self->python});
  return true;
}

/* Copies out the next name of a comma list. */
static bool next_name(const char **names, char *name, size_t size) {
  *names += strspn(*names, ",");
  const size_t length = strcspn(*names, ",");
  snprintf(name, size, "%.*s", (int)length, *names);
  *names += length;
  return length > 0;
}

bool registry_check_names(const registry *self, const char *option, const char *names,
                          diagnostic *error) {
  const char *known[REGISTRY_MAX_KERNELS + 1] = {0};
  for (int i = 0, count = 0; i < self->count; i++) {
    if (text_find(known, self->items[i].api->name) < 0) known[count++] = self->items[i].api->name;
  }
  for (char name[128]; next_name(&names, name, sizeof name);) {
    if (text_find(known, name) >= 0) continue;
    diagnostic_set(error, EXIT_BAD_INPUT, "%s: unknown kernel '%s'", option, name);
    text_append_suggestion(error->text, sizeof error->text, known, name);
    return false;
  }
  return true;
}

bool registry_selects(const char *names, const kernel *candidate) {
  if (!*names) return candidate->api->role != HR_ROLE_VARIANT;
  for (char name[128]; next_name(&names, name, sizeof name);) {
    if (strcasecmp(name, candidate->api->name) == 0) return true;
  }
  return false;
}

hr_status kernel_supports(const kernel *self, const void *problem, const hr_limits *limits,
                          launch_plan *plan, hr_reason *reason) {
  const hr_kernel *api = self->api;
  *plan = (launch_plan){0};
  snprintf(reason->text, sizeof reason->text, "it gave no reason");
  const hr_status status = api->supports ? api->supports(api, problem, limits, reason) : HR_OK;
  if (status != HR_OK || !launch_plan_offered(api)) return status;
  return launch_plan_make(plan, api, problem, limits, 0, reason);
}

uint64_t kernel_workspace(const kernel *self, const void *problem, const hr_limits *limits) {
  const hr_kernel *api = self->api;
  if (api->workspace) return api->workspace(api, problem, limits);
  if (!launch_plan_offered(api)) return 0;
  launch_plan plan;
  hr_reason reason;
  const bool made = launch_plan_make(&plan, api, problem, limits, 0, &reason) == HR_OK;
  const uint64_t bytes = made ? plan.workspace_bytes : 0;
  launch_plan_free(&plan);
  return bytes;
}

hr_status kernel_enqueue(const kernel *self, const void *problem, hr_device *device,
                         hr_address workspace, hr_stream stream, hr_reason *reason) {
  const hr_kernel *api = self->api;
  return (api->enqueue ? api->enqueue : launch_plan_enqueue)(api, problem, device, workspace,
                                                             stream, reason);
}
