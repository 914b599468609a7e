#include "harness/cli/setup.h"

#include <signal.h>

#include "harness/base/text.h"
#include "harness/cli/simulation_flags.h"

static const char *junit_path;
static int strict, training;
static hr_options flags = {.size = sizeof flags,
                           .program = "/proc/self/exe",
                           .jobs = COMMAND_NOT_GIVEN,
                           .random = COMMAND_NOT_GIVEN,
                           .tolerance = COMMAND_NOT_GIVEN,
                           .reference_flops = COMMAND_NOT_GIVEN,
                           .timeout = COMMAND_NOT_GIVEN};

struct poptOption setup_jobs_option[] = {
    {"jobs", 'j', POPT_ARG_INT, &flags.jobs, 0, "cores to simulate on (default: all)", "N"},
    POPT_TABLEEND};

struct poptOption setup_output_options[] = {
    {"junit", 0, POPT_ARG_STRING, &junit_path, 0, "write JUnit XML here", "FILE"},
    COMMAND_INCLUDE(command_json_option),
    POPT_TABLEEND};

struct poptOption setup_device_option[] = {
    {"device", 0, POPT_ARG_STRING, &flags.devices, 0,
     "auto, gpu:N, sim:CC, sim:CARD or sim:all, or a comma list (default: auto)", "DEVICES"},
    POPT_TABLEEND};

struct poptOption setup_plugin_option[] = {
    {"plugin", 0, POPT_ARG_ARGV, &flags.plugins, 0,
     "add the kernels of a shared library or a .py file", "FILE"},
    POPT_TABLEEND};

struct poptOption setup_device_options[] = {
    COMMAND_INCLUDE(setup_device_option),
    {"strict", 0, POPT_ARG_NONE, &strict, 0, "count refusals as findings", NULL},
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
    {"training", 0, POPT_ARG_NONE, &training, 0, "with --model, add the backward passes", NULL},
    {"random", 0, POPT_ARG_INT, &flags.random, 0, "draw this many seeded cases", "N"},
    POPT_TABLEEND};

struct poptOption setup_weights_option[] = {
    {"weights", 0, POPT_ARG_STRING, &flags.weights, 0,
     "with --model, the size of all its weights, such as 812GB or 140GiB (default: from "
     "model.safetensors.index.json)",
     "SIZE"},
    POPT_TABLEEND};

static hr_options given_options(const char *const *arguments) {
  hr_options given = flags;
  given.cases = arguments;
  given.strict = strict;
  given.training = training;
  simulation_flags_give(&given);
  given.jobs = (int)command_number_for_handle(flags.jobs);
  given.random = (int)command_number_for_handle(flags.random);
  given.tolerance = command_number_for_handle(flags.tolerance);
  given.reference_flops = command_number_for_handle(flags.reference_flops);
  given.timeout = command_number_for_handle(flags.timeout);
  return given;
}

bool setup_jobs(int *jobs, diagnostic *error) {
  return handle_jobs(given_options(NULL).jobs, jobs, error);
}

static bool finish_opening(hr_handle *self, diagnostic *error) {
  TEXT_SET(self->options.program, "%s", command_program());
  if (*self->no_gpu.text) {
    fprintf(command_text_stream(), "Using the simulator, as there is no GPU (%s)\n",
            self->no_gpu.text);
  }
  return simulation_flags_set_counting(&self->devices, &self->options.simulation, error);
}

bool setup_without_cases(hr_handle *self, const int *fallback_ccs, diagnostic *error) {
  const hr_options given = given_options(NULL);
  return handle_open_without_cases(self, &given, fallback_ccs, error) &&
         finish_opening(self, error);
}

bool setup_from_arguments(hr_handle *self, const char *const *arguments, diagnostic *error) {
  const hr_options given = given_options(arguments);
  return handle_open(self, &given, error) && finish_opening(self, error);
}

static hr_handle *interruptible;

static void note_signal(int number) { interruptible->interruption = number; }

void setup_catch_signals(hr_handle *self) {
  interruptible = self;
  signal(SIGINT, note_signal);
  signal(SIGTERM, note_signal);
}

void setup_note_unused_options(const hr_handle *self) {
  const bool off = self->options.timing.mode == TIMING_OFF;
  const char *why = off ? "timing is off" : "simulated devices give no times";
  if (!off && self->options.simulated) command_note_no_effect("timing", why);
  if (off || self->options.simulated) {
    command_note_no_effect("min-time", why);
    command_note_no_effect("max-time", why);
  }
  if (!self->options.plugin_count) command_note_no_effect("tolerance", "there is no --plugin");
}

const char *setup_junit_path(void) { return junit_path; }

bool setup_is_strict(void) { return strict; }
