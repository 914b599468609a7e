/* Runs a call with the preferred built-in kernel. */
#include <pthread.h>
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/devices/backends/catalog.h"
#include "harness/devices/backends/gpu_call.h"
#include "harness/run/library/python/operators/call.h"
#include "harness/run/library/python/operators/plan_json.h"
#include "kernels/builtin.h"

/* Each stays open, with its modules loaded, until the process ends. */
static device *gpus[CATALOG_MAX_GPUS];
static pthread_mutex_t gpus_lock = PTHREAD_MUTEX_INITIALIZER;

/* Of the kernels that refuse, the one of the lowest priority takes the most, so it gives the
 * reason.
 */
static const hr_kernel *choose_kernel(const op_call *call, const op_problem *problem,
                                      const hr_limits *limits, diagnostic *error) {
  const hr_kernel *chosen = NULL;
  const hr_kernel *refuser = NULL;
  diagnostic_set(error, EXIT_BAD_INPUT, "%s has no kernel", call->load.spec.op->name);
  for (const hr_kernel *const *each = builtin_kernels; *each; each++) {
    const hr_kernel *kernel = *each;
    if (kernel->role != HR_ROLE_KERNEL || strcmp(kernel->op, call->load.spec.op->name) != 0 ||
        (chosen && chosen->priority >= kernel->priority)) {
      continue;
    }
    launch_plan plan;
    hr_reason reason = {""};
    if (launch_plan_make(&plan, kernel, problem, limits, 0, &reason) == HR_OK) {
      chosen = kernel;
      json_set_text(call->reply, "kernel", kernel->name);
      json_set_integer(call->reply, "workspace_bytes", (int64_t)plan.workspace_bytes);
    } else if (!refuser || kernel->priority < refuser->priority) {
      refuser = kernel;
      diagnostic_set(error, EXIT_BAD_INPUT, "%s cannot run this: %s", kernel->name, reason.text);
    }
    launch_plan_free(&plan);
  }
  return chosen;
}

static bool lacks_workspace(const op_call *call) {
  return op_call_integer(call->reply, "workspace_bytes") >
         op_call_integer(call->request, "workspace_bytes");
}

static bool find_device(const char *name, device_info *info, diagnostic *error) {
  device_list *list = malloc(sizeof *list);
  if (!list) return out_of_memory(error);
  diagnostic note;
  const bool found = catalog_resolve(name, (const int[]){0}, list, &note, error);
  if (found) *info = list->items[0];
  free(list);
  return found;
}

static bool plan_for_simulator(op_call *call, const op_problem *problem, const char *name,
                               diagnostic *error) {
  device_info info;
  if (!find_device(name, &info, error)) return false;
  const hr_kernel *kernel = choose_kernel(call, problem, &info.limits, error);
  if (!kernel || lacks_workspace(call)) return kernel != NULL;
  launch_plan plan;
  hr_reason reason = {""};
  const hr_address workspace = op_call_integer(call->request, "workspace");
  const bool made =
      launch_plan_make(&plan, kernel, problem, &info.limits, workspace, &reason) == HR_OK;
  if (made) {
    json_set_integer(call->reply, "zeroed_bytes", (int64_t)plan.zeroed_bytes);
    json_object_object_add(call->reply, "launches", plan_json_launches(&plan));
  }
  launch_plan_free(&plan);
  return made || no_verdict(error, "%s: %s", kernel->name, reason.text);
}

static device *open_gpu(const char *name, diagnostic *error) {
  device **slot = gpus;
  while (slot < gpus + COUNT_OF(gpus) - 1 && *slot && strcmp((*slot)->info.identity.id, name) != 0)
    slot++;
  device_info info;
  if (!*slot && find_device(name, &info, error)) *slot = device_open(&info, 1, error);
  return *slot;
}

static bool queue_on_gpu(op_call *call, const op_problem *problem, const char *name,
                         diagnostic *error) {
  gpu_leave(); /* PyTorch may have made another context current since the last call */
  device *gpu = open_gpu(name, error);
  if (!gpu) return false;
  const hr_kernel *kernel = choose_kernel(call, problem, &gpu->info.limits, error);
  if (!kernel || lacks_workspace(call)) return kernel != NULL;
  /* The context is PyTorch's, and the driver itself repeats an error that lasts. */
  gpu->poisoned = false;
  gpu->failure = (result_outcome){.status = STATUS_PASS};
  gpu->skips_hash = true;
  hr_reason reason = {""};
  hr_stream stream = (hr_stream)(uintptr_t)op_call_integer(call->request, "stream");
  const hr_address workspace = op_call_integer(call->request, "workspace");
  return launch_plan_enqueue(kernel, problem, &gpu->api, workspace, stream, &reason) == HR_OK ||
         no_verdict(error, "%s on %s: %s", kernel->name, name,
                    *gpu->failure.reason ? gpu->failure.reason : reason.text);
}

static bool launch(op_call *call, diagnostic *error) {
  op_problem problem;
  const char *name = json_get_text(call->request, "device") ?: "";
  if (!op_call_bind(call, &problem, error)) return false;
  if (strncmp(name, "gpu:", 4) != 0) return plan_for_simulator(call, &problem, name, error);
  pthread_mutex_lock(&gpus_lock);
  const bool queued = queue_on_gpu(call, &problem, name, error);
  pthread_mutex_unlock(&gpus_lock);
  return queued;
}

char *hr_py_op_launch(const char *request) { return op_call_serve(request, launch); }
