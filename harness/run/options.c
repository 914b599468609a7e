#include "harness/run/options.h"

#include "harness/base/text.h"
#include "harness/devices/cuda/exec/plugin_runtime.h"
#include "harness/run/plugin_stamp.h"
#include "harness/run/python/plugins.h"

double run_options_reference_flops(const run_options *self) {
  return self->reference_flops > 0 ? self->reference_flops : 1e11; /* seconds, on a few cores */
}

bool run_options_load_kernels(run_options *self, const device_list *devices, registry *kernels,
                              diagnostic *error) {
  registry_init(kernels);
  for (int i = 0; i < self->plugin_count; i++) {
    if (!plugin_stamp_check(self->plugins[i], &self->plugin_stamps[i], error)) return false;
    if (python_is_plugin(self->plugins[i])) continue;
    if ((self->simulated && !plugin_runtime_load(error)) ||
        !registry_load_plugin(kernels, self->plugins[i], error))
      return false;
  }
  return python_plugins_load(self, devices, kernels, error) &&
         registry_check_names(kernels, "--kernel", self->kernels, error) &&
         registry_check_names(kernels, "--witness", self->witnesses, error);
}

static void append_option(result *row, const char *name, const char *value) {
  TEXT_APPEND(row->reproducer, " --%s", name);
  text_append_shell_word(row->reproducer, sizeof row->reproducer, value);
}

void run_options_reproducer(const run_options *self, const char *words, bool from_plugin,
                            result *row) {
  TEXT_SET(row->reproducer, "%s %s", self->program, words);
  append_option(row, "device", row->device.id);
  if (*row->kernel) append_option(row, "kernel", row->kernel);
  if (*self->witnesses) append_option(row, "witness", self->witnesses);
  for (int i = 0; (from_plugin || *self->witnesses) && i < self->plugin_count; i++)
    append_option(row, "plugin", self->plugins[i]);
  if (from_plugin && self->plugin_tolerance != 1) {
    TEXT_APPEND(row->reproducer, " --tolerance ");
    text_append_real(row->reproducer, sizeof row->reproducer, self->plugin_tolerance);
  }
  if (self->reference_flops > 0) {
    TEXT_APPEND(row->reproducer, " --reference-flops ");
    text_append_real(row->reproducer, sizeof row->reproducer, self->reference_flops);
  }
  if (self->timing.mode == TIMING_GRAPH) append_option(row, "timing", "graph");
  if (*self->simulation.words) TEXT_APPEND(row->reproducer, " %s", self->simulation.words);
}
