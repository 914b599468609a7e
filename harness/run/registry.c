#include "harness/run/registry.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "harness/base/text.h"
#include "harness/exec/plugin_runtime.h"
#include "harness/ops/op.h"
#include "harness/ops/plugin_op.h"
#include "kernels/builtin.h"
#include "reference/cublas/cublas_kernels.h"

static bool goes_before(const hr_kernel *a, const hr_kernel *b) {
  const bool a_is_baseline = a->role == HR_ROLE_BASELINE;
  if (a_is_baseline != (b->role == HR_ROLE_BASELINE)) return a_is_baseline;
  return a->priority > b->priority;
}

static void add(registry *self, const hr_kernel *api, void *plugin, const char *path) {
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
  self->items[kept] =
      (kernel){api, plugin != NULL, plugin && api->enqueue && plugin_runtime_is_real(plugin), path};
}

void registry_init(registry *self) {
  self->count = 0;
  for (int i = 0; builtin_kernels[i]; i++) add(self, builtin_kernels[i], NULL, NULL);
  for (int i = 0; cublas_kernels[i]; i++) add(self, cublas_kernels[i], NULL, NULL);
}

static bool check_kernel(const hr_kernel *api, diagnostic *error) {
  if (api->size < sizeof *api) return bad_input(error, "a kernel's size is not sizeof(hr_kernel)");
  if (!api->name || !api->op || !*api->name || strlen(api->name) > 63 || strchr(api->name, ',')) {
    return bad_input(error, "a kernel needs an op, and a name of 1 to 63 bytes with no comma");
  }
  if (!api->plan && !(api->supports && api->enqueue)) {
    return bad_input(error, "kernel %s needs a plan, or supports and enqueue", api->name);
  }
  return op_find(api->op, error) || failed_at(error, "kernel %s", api->name);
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
  if (plugin->api_version != HR_API_VERSION || plugin->size < sizeof *plugin) {
    return bad_input(error, "it was built for API version %d, and this Headroom has version %d",
                     plugin->api_version, HR_API_VERSION);
  }
  for (const hr_op *const *added = dlsym(library, "headroom_ops"); added && *added; added++) {
    if (!plugin_op_add(*added, error)) return false;
  }
  for (int i = 0; plugin->kernels && plugin->kernels[i]; i++) {
    if (self->count == REGISTRY_MAX_KERNELS)
      return bad_input(error, "more than %d kernels", REGISTRY_MAX_KERNELS);
    if (!check_kernel(plugin->kernels[i], error)) return false;
    if (plugin->kernels[i]->enqueue && !plugin_runtime_check(path, library, error)) return false;
    add(self, plugin->kernels[i], library, path);
  }
  return true;
}

bool registry_load_plugin(registry *self, const char *path, diagnostic *error) {
  return add_plugin(self, path, error) || failed_at(error, "plugin %s", path);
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

static void clear_plan(hr_plan *plan) {
  memset(plan, 0, offsetof(hr_plan, launches));
  plan->size = sizeof *plan;
}

static hr_status make_plan(const hr_kernel *api, const void *problem, const hr_limits *limits,
                           hr_address workspace, hr_plan *plan, hr_reason *reason) {
  clear_plan(plan);
  return api->plan(api, problem, limits, workspace, plan, reason);
}

hr_status kernel_supports(const kernel *self, const void *problem, const hr_limits *limits,
                          hr_plan *plan, hr_reason *reason) {
  const hr_kernel *api = self->api;
  clear_plan(plan);
  snprintf(reason->text, sizeof reason->text, "it gave no reason");
  const hr_status status = api->supports ? api->supports(api, problem, limits, reason) : HR_OK;
  return status == HR_OK && api->plan ? make_plan(api, problem, limits, 0, plan, reason) : status;
}

uint64_t kernel_workspace(const kernel *self, const void *problem, const hr_limits *limits) {
  const hr_kernel *api = self->api;
  hr_plan plan;
  hr_reason reason;
  if (api->workspace) return api->workspace(api, problem, limits);
  return api->plan && make_plan(api, problem, limits, 0, &plan, &reason) == HR_OK
             ? plan.workspace_bytes
             : 0;
}

hr_status kernel_enqueue(const kernel *self, const void *problem, hr_device *device,
                         hr_address workspace, hr_stream stream, hr_reason *reason) {
  const hr_kernel *api = self->api;
  if (api->enqueue) return api->enqueue(api, problem, device, workspace, stream, reason);
  hr_plan plan;
  hr_status status = make_plan(api, problem, device->limits, workspace, &plan, reason);
  if (status == HR_OK && plan.zeroed_bytes)
    status = device->fill(device, stream, workspace, 0, plan.zeroed_bytes);
  for (int i = 0; status == HR_OK && i < plan.launch_count; i++) {
    status = device->launch(device, stream, &plan.launches[i]);
  }
  return status;
}
