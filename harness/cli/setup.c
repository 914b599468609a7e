#include "harness/cli/setup.h"

#include <math.h>

#include "harness/base/parallel.h"
#include "harness/base/text.h"
#include "harness/cases/suite/expand.h"
#include "harness/cases/suite/model.h"
#include "harness/cases/suite/shipped.h"

enum { NOT_GIVEN = INT32_MIN };

static struct {
  const char *device, *junit, *timing, *model, *witnesses;
  const char **kernels, **plugins;
  int jobs, strict, random;
  double tolerance, reference_flops, min_time, max_time, timeout;
} flags = {.jobs = NOT_GIVEN,
           .random = NOT_GIVEN,
           .tolerance = NOT_GIVEN,
           .reference_flops = NOT_GIVEN,
           .timeout = 600};

struct poptOption setup_jobs_option[] = {
    {"jobs", 'j', POPT_ARG_INT, &flags.jobs, 0, "cores to simulate on (default: all)", "N"},
    POPT_TABLEEND};

struct poptOption setup_output_options[] = {
    {"junit", 0, POPT_ARG_STRING, &flags.junit, 0, "write JUnit XML here", "FILE"},
    COMMAND_INCLUDE(command_json_option),
    POPT_TABLEEND};

struct poptOption setup_device_option[] = {
    {"device", 0, POPT_ARG_STRING, &flags.device, 0,
     "auto, gpu:N, sim:CC or sim:all, or a comma list (default: auto)", "DEVICES"},
    POPT_TABLEEND};

struct poptOption setup_plugin_option[] = {
    {"plugin", 0, POPT_ARG_ARGV, &flags.plugins, 0, "add a shared library's kernels", "FILE"},
    POPT_TABLEEND};

struct poptOption setup_device_options[] = {
    COMMAND_INCLUDE(setup_device_option),
    {"strict", 0, POPT_ARG_NONE, &flags.strict, 0, "count refusals as findings", NULL},
    COMMAND_INCLUDE(setup_jobs_option),
    COMMAND_INCLUDE(setup_output_options),
    POPT_TABLEEND};

struct poptOption setup_kernel_options[] = {
    {"kernel", 0, POPT_ARG_ARGV, &flags.kernels, 0, "only this kernel, or a comma list", "NAME"},
    COMMAND_INCLUDE(setup_plugin_option),
    {"tolerance", 0, POPT_ARG_DOUBLE, &flags.tolerance, 0,
     "scale the tolerance, for plugins' kernels only", "FACTOR"},
    {"reference-flops", 0, POPT_ARG_DOUBLE, &flags.reference_flops, 0,
     "on a GPU, the most float64 work for one kernel's output (default: 1e11)", "N"},
    {"witness", 0, POPT_ARG_STRING, &flags.witnesses, 0,
     "on a GPU, compare large outputs with this kernel's, or one of a comma list", "NAME"},
    POPT_TABLEEND};

struct poptOption setup_timing_options[] = {
    {"timing", 0, POPT_ARG_STRING, &flags.timing, 0, "on a GPU: cold (the default), graph or off",
     "MODE"},
    {"min-time", 0, POPT_ARG_DOUBLE, &flags.min_time, 0, "sample each kernel at least this long",
     "SECONDS"},
    {"max-time", 0, POPT_ARG_DOUBLE, &flags.max_time, 0, "and at most this long", "SECONDS"},
    {"timeout", 0, POPT_ARG_DOUBLE, &flags.timeout, 0,
     "give up on one kernel and case after this long (default: 600)", "SECONDS"},
    POPT_TABLEEND};

struct poptOption setup_case_options[] = {
    {"model", 0, POPT_ARG_STRING, &flags.model, 0, "take the cases from a Hugging Face config",
     "config.json"},
    {"random", 0, POPT_ARG_INT, &flags.random, 0, "draw this many seeded cases", "N"},
    POPT_TABLEEND};

static bool set_kernels(run_options *options, diagnostic *error) {
  for (const char **name = flags.kernels; name && *name; name++) {
    TEXT_APPEND(options->kernels, "%s%s", *options->kernels ? "," : "", *name);
  }
  for (const char **path = flags.plugins; path && *path; path++) {
    if (options->plugin_count == RUN_MAX_PLUGINS || strlen(*path) >= RUN_MAX_PATH) {
      return bad_input(error, "--plugin takes at most %d paths of under %d bytes", RUN_MAX_PLUGINS,
                       RUN_MAX_PATH);
    }
    snprintf(options->plugins[options->plugin_count++], RUN_MAX_PATH, "%s", *path);
  }
  TEXT_SET(options->witnesses, "%s", flags.witnesses ?: "");
  if (flags.reference_flops != NOT_GIVEN && !(flags.reference_flops >= 1))
    return bad_input(error, "--reference-flops must be at least 1");
  options->reference_flops = fmax(flags.reference_flops, 0);
  if (flags.tolerance != NOT_GIVEN) options->plugin_tolerance = flags.tolerance;
  if (flags.tolerance == NOT_GIVEN && options->plugin_tolerance == 0) options->plugin_tolerance = 1;
  return (options->plugin_tolerance >= 0.01 && options->plugin_tolerance <= 1000) ||
         bad_input(error, "--tolerance must be from 0.01 to 1000");
}

static bool set_timing(timing_options *timing, diagnostic *error) {
  static const char *const modes[] = {
      [TIMING_COLD] = "cold", [TIMING_GRAPH] = "graph", [TIMING_OFF] = "off", NULL};
  double mode = TIMING_COLD;
  if (flags.timing &&
      !axis_parse(&(axis){.name = "--timing", .kind = AXIS_CHOICE, .choices = modes}, flags.timing,
                  &mode, error)) {
    return false;
  }
  *timing = (timing_options){(timing_mode)mode, flags.min_time, flags.max_time};
  return (flags.min_time >= 0 && flags.max_time >= 0 && flags.timeout > 0) ||
         bad_input(error, "--min-time, --max-time and --timeout must be positive");
}

bool setup_jobs(int *jobs, diagnostic *error) {
  *jobs = flags.jobs == NOT_GIVEN ? parallel_cores() : flags.jobs;
  return (*jobs >= 1 && *jobs <= POOL_MAX_JOBS) ||
         bad_input(error, "--jobs must be from 1 to %d", POOL_MAX_JOBS);
}

bool setup_without_cases(setup *self, const int *fallback_ccs, diagnostic *error) {
  int jobs = 0;
  if (!setup_jobs(&jobs, error)) return false;
  TEXT_SET(self->options.program, "%s", command_program());
  self->options.threads = jobs;
  self->pool = (pool){.cases = &self->cases,
                      .devices = &self->devices,
                      .options = &self->options,
                      .jobs = jobs,
                      .timeout_seconds = flags.timeout};
  diagnostic no_gpu = {0};
  if (!set_kernels(&self->options, error) || !set_timing(&self->options.timing, error) ||
      !catalog_resolve(flags.device, fallback_ccs, &self->devices, &no_gpu, error)) {
    return false;
  }
  self->options.simulated = true;
  for (int i = 0; i < self->devices.count; i++)
    self->options.simulated &= self->devices.items[i].limits.simulated;
  if (!run_options_load_kernels(&self->options, &self->kernels, error)) return false;
  if (*no_gpu.text)
    fprintf(command_text_stream(), "Using the simulator, as there is no GPU (%s)\n", no_gpu.text);
  return true;
}

static bool is_axis_argument(const char *word) {
  const size_t name = strcspn(word, "=/.");
  return name > 0 && word[name] == '=';
}

static bool sort_arguments(const char *const *arguments, const char **path, setting_group *axes,
                           diagnostic *error) {
  for (; *arguments; arguments++) {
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
  const int sources = (*path != NULL) + (flags.model != NULL) + (flags.random != NOT_GIVEN);
  if (sources > 1) return bad_input(error, "give only one of a suite, --model and --random");
  return sources || axes->count ||
         bad_input(error,
                   "no cases: give a suite such as smoke, or axes such as op=prefill "
                   "head_dim=64,128");
}

bool setup_from_arguments(setup *self, const char *const *arguments, diagnostic *error) {
  const char *path = NULL;
  setting_group axes = {0};
  suite source = {0};
  bool ok = sort_arguments(arguments, &path, &axes, error) &&
            (!path || shipped_or_file_read(path, &source, error));
  self->options.plugin_tolerance = source.tolerance;
  ok = ok && setup_without_cases(self, source.ccs, error) &&
       (!flags.model || model_read(flags.model, &self->devices, &source, error)) &&
       (flags.random == NOT_GIVEN
            ? expand_suite(&self->kernels.ops, &source, &axes, &self->cases, error)
            : expand_random(&self->kernels.ops, flags.random, &axes, &self->cases, error));
  TEXT_SET(self->name, "%s",
           *source.name || !source.origin ? source.name : basename(source.origin));
  suite_free(&source);
  group_free(&axes);
  return ok;
}

void setup_note_unused_options(const setup *self) {
  const bool off = self->options.timing.mode == TIMING_OFF;
  const char *why = off ? "timing is off" : "simulated devices give no times";
  if (!off && self->options.simulated) command_note_no_effect("timing", why);
  if (off || self->options.simulated) {
    command_note_no_effect("min-time", why);
    command_note_no_effect("max-time", why);
  }
  if (!self->options.plugin_count) command_note_no_effect("tolerance", "there is no --plugin");
}

void setup_count_row(setup *self, const result *row) {
  for (int i = 0; !result_is_refusal(row->outcome.status) && i < self->kernels.count; i++)
    self->kernel_ran[i] |= strcmp(self->kernels.items[i].api->name, row->kernel) == 0;
}

void setup_note_unused_kernels(const setup *self) {
  const char *names = self->options.kernels;
  const char *noted[REGISTRY_MAX_KERNELS + 1] = {0}; /* several ops' kernels may share a name */
  for (int i = 0, count = 0; i < self->kernels.count; i++) {
    const kernel *one = &self->kernels.items[i];
    const bool asked_for = (*names || one->from_plugin) && registry_selects(names, one);
    if (!asked_for || self->kernel_ran[i] || text_find(noted, one->api->name) >= 0) continue;
    noted[count++] = one->api->name;
    fprintf(stderr, "headroom: note: kernel %s ran no case, so nothing is known of it\n",
            one->api->name);
  }
}

static bool is_unused_plugin(const setup *self, const char *path) {
  bool selected = false;
  for (int i = 0; i < self->kernels.count; i++) {
    const kernel *one = &self->kernels.items[i];
    if (!one->from_plugin || strcmp(one->plugin_path, path) != 0) continue;
    if (self->kernel_ran[i]) return false;
    selected |= registry_selects(self->options.kernels, one);
  }
  return selected;
}

void setup_report_unused_plugins(const setup *self, sink *out) {
  for (int i = 0; i < self->options.plugin_count; i++) {
    const char *path = self->options.plugins[i];
    if (!is_unused_plugin(self, path)) continue;
    result_outcome outcome;
    outcome_set(&outcome, STATUS_UNCHECKED, FAULT_NONE,
                "none of its kernels ran a case; `headroom plan --kernel NAME` says why");
    fprintf(command_text_stream(), "unchecked plugin %s\n  %s\n", path, outcome.reason);
    sink_set_file(out, path);
    sink_add_file_verdict(out, "plugin", &outcome);
  }
}

const char *setup_junit_path(void) { return flags.junit; }

void setup_free(setup *self) { case_list_free(&self->cases); }

sink *setup_open_sink(const char *name, sink_style style, diagnostic *error) {
  const sink_options options = {style,       command_text_stream(),     command_json_path(),
                                flags.junit, *name ? name : "headroom", flags.strict};
  return sink_open(&options, error);
}
