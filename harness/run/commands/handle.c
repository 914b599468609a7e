#include "harness/run/commands/handle.h"

#include <stdio.h>
#include <string.h>

#include "harness/base/parallel.h"
#include "harness/base/text.h"
#include "harness/cases/suite/expand.h"
#include "harness/cases/suite/shipped.h"
#include "harness/run/commands/simulation_options.h"
#include "harness/run/python/plugins.h"

enum { DEFAULT_TIMEOUT_SECONDS = 600 };

static bool set_kernels(run_options *options, const hr_options *given, diagnostic *error) {
  for (const char *const *name = given->kernels; name && *name; name++) {
    TEXT_APPEND(options->kernels, "%s%s", *options->kernels ? "," : "", *name);
  }
  for (const char *const *path = given->plugins; path && *path; path++) {
    if (options->plugin_count == RUN_MAX_PLUGINS || strlen(*path) >= RUN_MAX_PATH) {
      return bad_input(error, "--plugin takes at most %d paths of under %d bytes", RUN_MAX_PLUGINS,
                       RUN_MAX_PATH);
    }
    snprintf(options->plugins[options->plugin_count++], RUN_MAX_PATH, "%s", *path);
  }
  TEXT_SET(options->witnesses, "%s", given->witnesses ?: "");
  options->reference_flops = given->reference_flops;
  if (given->reference_flops != 0 && !(given->reference_flops >= 1))
    return bad_input(error, "--reference-flops must be at least 1");
  if (given->tolerance != 0) options->plugin_tolerance = given->tolerance;
  if (options->plugin_tolerance == 0) options->plugin_tolerance = 1;
  return (options->plugin_tolerance >= 0.01 && options->plugin_tolerance <= 1000) ||
         bad_input(error, "--tolerance must be from 0.01 to 1000");
}

static bool set_timing(timing_options *timing, const hr_options *given, diagnostic *error) {
  static const char *const modes[] = {
      [TIMING_COLD] = "cold", [TIMING_GRAPH] = "graph", [TIMING_OFF] = "off", NULL};
  double mode = TIMING_COLD;
  if (given->timing &&
      !axis_parse(&(axis){.name = "--timing", .kind = AXIS_CHOICE, .choices = modes}, given->timing,
                  &mode, error)) {
    return false;
  }
  *timing = (timing_options){(timing_mode)mode, given->min_time, given->max_time};
  return (given->min_time >= 0 && given->max_time >= 0 && given->timeout >= 0) ||
         bad_input(error, "--min-time, --max-time and --timeout must be positive");
}

bool handle_jobs(int given, int *jobs, diagnostic *error) {
  *jobs = given ?: parallel_cores();
  return (*jobs >= 1 && *jobs <= POOL_MAX_JOBS) ||
         bad_input(error, "--jobs must be from 1 to %d", POOL_MAX_JOBS);
}

bool handle_open_without_cases(hr_handle *self, const hr_options *given, const int *fallback_ccs,
                               diagnostic *error) {
  int jobs = 0;
  if (!handle_jobs(given->jobs, &jobs, error)) return false;
  if (given->program && strlen(given->program) >= sizeof self->program)
    return bad_input(error, "the program's path must be under %d bytes", RUN_MAX_PATH);
  TEXT_SET(self->program, "%s", given->program ?: "");
  text_append_shell_word(self->options.program, sizeof self->options.program,
                         given->program ?: "headroom");
  self->options.threads = jobs;
  self->strict = given->strict;
  self->pool =
      (pool){.cases = &self->cases,
             .devices = &self->devices,
             .options = &self->options,
             .jobs = jobs,
             .timeout_seconds = given->timeout != 0 ? given->timeout : DEFAULT_TIMEOUT_SECONDS,
             .program = self->program,
             .interruption = &self->interruption};
  if (!set_kernels(&self->options, given, error) ||
      !set_timing(&self->options.timing, given, error) ||
      !catalog_resolve(given->devices, fallback_ccs, &self->devices, &self->no_gpu, error) ||
      !simulation_options_read(given, &self->devices, &self->options.simulation, error)) {
    return false;
  }
  self->options.simulated = true;
  for (int i = 0; i < self->devices.count; i++)
    self->options.simulated &= self->devices.items[i].limits.simulated;
  self->options.timeout_seconds = self->pool.timeout_seconds;
  if (!run_options_load_kernels(&self->options, &self->devices, &self->kernels, error))
    return false;
  self->pool.python_server = python_plugins_server(self->kernels.python);
  return true;
}

static bool is_axis_argument(const char *word) {
  const size_t name = strcspn(word, "=/.");
  return name > 0 && word[name] == '=';
}

static bool sort_arguments(const hr_options *given, const char **path, setting_group *axes,
                           diagnostic *error) {
  for (const char *const *arguments = given->cases; arguments && *arguments; arguments++) {
    if (is_axis_argument(*arguments)) {
      if (!group_add_argument(axes, *arguments, error))
        return failed_at(error, "argument %.100s", *arguments);
    } else if (*path) {
      return bad_input(error, "'%.200s' is not axis=value, and there is a suite already",
                       *arguments);
    } else {
      *path = *arguments;
    }
  }
  const int sources = (*path != NULL) + (given->model != NULL) + (given->random != 0);
  if (sources > 1) return bad_input(error, "give only one of a suite, --model and --random");
  if (given->weights && !given->model) return bad_input(error, "--weights needs --model");
  if (given->training && !given->model) {
    return bad_input(error,
                     "--training needs --model; elsewhere, choose op=prefill_backward or "
                     "op=ssd_backward");
  }
  return sources || axes->count ||
         bad_input(error,
                   "no cases: give a suite such as smoke, or axes such as op=prefill "
                   "head_dim=64,128");
}

static double smallest_gpu_gb(const device_list *devices) {
  double smallest = 0;
  for (const device_info *each = devices->items; each < devices->items + devices->count; each++) {
    const double size = (double)each->limits.memory_bytes / 1e9;
    if (device_has_real_memory(each) && (smallest == 0 || size < smallest)) smallest = size;
  }
  return smallest;
}

bool handle_open(hr_handle *self, const hr_options *given, diagnostic *error) {
  const char *path = NULL;
  setting_group axes = {0};
  suite source = {0};
  bool ok = sort_arguments(given, &path, &axes, error) &&
            (!path || shipped_or_file_read(path, &source, error));
  self->options.plugin_tolerance = source.tolerance;
  ok = ok && handle_open_without_cases(self, given, source.ccs, error) &&
       (!given->model ||
        model_work_open(&self->model, given, &self->devices, &axes, &source, error));
  source.smallest_gpu_gb = smallest_gpu_gb(&self->devices);
  const bool no_op_covers = given->model && source.count == 0;
  ok = ok && (no_op_covers ||
              (given->random == 0
                   ? expand_suite(&self->kernels.ops, &source, &axes, &self->cases, error)
                   : expand_random(&self->kernels.ops, given->random, &axes, &self->cases, error)));
  if (self->cases.too_large_count) {
    fprintf(stderr,
            "headroom: note: %d of the suite's cases are left out, as they are for GPUs with more "
            "than %.0f GB; a simulated device with no card's name runs them\n",
            self->cases.too_large_count, source.smallest_gpu_gb);
  }
  TEXT_SET(self->name, "%s",
           *source.name || !source.origin ? source.name : basename(source.origin));
  suite_free(&source);
  group_free(&axes);
  return ok;
}

void handle_free(hr_handle *self) {
  case_list_free(&self->cases);
  model_work_free(self->model);
  self->model = NULL;
  python_plugins_free(self->kernels.python);
  self->kernels.python = NULL;
}
