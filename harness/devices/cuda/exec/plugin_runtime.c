#include "harness/devices/cuda/exec/plugin_runtime.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/devices/backends/simulated.h"
#include "harness/devices/cuda/driver/images/advice.h"
#include "harness/devices/cuda/exec/bridge.h"
#include "harness/devices/cuda/exec/memory_file.h"

enum { MAX_PLUGIN_BYTES = 1 << 30 };

static const runtime_bridge *bridge;

/* The file stays open: the loader would take another with the same path for this library. */
static void *open_library(const char *start, const char *end, diagnostic *error) {
  memory_file file = {0};
  if (!memory_file_create(&file, start, end, error)) return NULL;
  void *library = dlopen(file.path, RTLD_NOW | RTLD_GLOBAL);
  if (!library) diagnostic_set(error, EXIT_NO_VERDICT, "the simulator's runtime: %s", dlerror());
  return library;
}

/* The runtime calls our simulator, which is hidden if we are a library that dlopen kept local. */
static void publish_simulator(void) {
  Dl_info self;
  if (dladdr(&bridge, &self)) dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);
}

bool plugin_runtime_load(diagnostic *error) {
  if (bridge) return true;
  publish_simulator();
  void *runtime = open_library(embedded_plugin_runtime, embedded_plugin_runtime_end, error);
  if (!runtime || !open_library(embedded_driver, embedded_driver_end, error)) return false;
  bridge = dlsym(runtime, "headroom_bridge");
  return true;
}

static bool uses_shared_runtime(void *library) {
  return dlsym(library, "__cudaRegisterFatBinary") != NULL;
}

bool plugin_runtime_check(const char *path, void *library, diagnostic *error) {
  static const char mark[] = "cudaErrorInsufficientDriver"; /* from the runtime's table of names */
  file_contents file;
  diagnostic unused;
  if (!bridge || uses_shared_runtime(library) || !file_read(path, MAX_PLUGIN_BYTES, &file, &unused))
    return true;
  const bool is_static = memmem(file.data, file.bytes, mark, sizeof mark) != NULL;
  free(file.data);
  return !is_static || bad_input(error, "it has %s", advice_for_static_runtime(path, 0).text);
}

bool plugin_runtime_is_real(void *library) { return !bridge && uses_shared_runtime(library); }

void plugin_runtime_select(const device_info *info) {
  const sim_config config = simulated_config(&info->limits, 1);
  if (bridge) bridge->select(&info->limits, &config);
}

bool plugin_runtime_can_serve(const device_info *info) {
  return !bridge || !bridge->shown_cc() || bridge->shown_cc() == info->limits.cc;
}

void plugin_runtime_begin(device *on) {
  if (bridge) bridge->begin(simulated_context(on), on->stream);
}

void plugin_runtime_end(device *on, bool failed) {
  if (!bridge) return;
  bridge_outcome outcome;
  bridge->end(failed, &outcome);
  footprint_add(&on->launched, outcome.launched);
  on->code_hash ^= outcome.code_hash;
  if (outcome.status) simulated_fail(on, outcome.status, outcome.text);
  if (!outcome.stray) return;
  sim_clear_fault(simulated_context(on)); /* what ran out of order may have faulted as well */
  outcome_set(&on->failure, STATUS_WRONG, FAULT_NONE, "%s", outcome.text);
}

void plugin_runtime_release(device *on) {
  if (bridge) bridge->release(simulated_context(on));
}
