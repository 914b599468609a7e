#include <string.h>

#include "harness/base/file_guard.h"
#include "harness/cli/gate_options.h"
#include "harness/history/gate/interleave.h"

static interleave_request request = {.rounds = 5};
static const char **kernels;
static const char **plugins;
static const char *jobs;

static struct poptOption options[] = {
    {"rounds", 0, POPT_ARG_INT | POPT_ARGFLAG_SHOW_DEFAULT, &request.rounds, 0,
     "how often each build runs, when there are times to compare", "N"},
    {"device", 0, POPT_ARG_STRING, &request.device, 0, "as for run", "DEVICES"},
    {"kernel", 0, POPT_ARG_ARGV, &kernels, 0, "as for run", "NAME"},
    {"plugin", 0, POPT_ARG_ARGV, &plugins, 0, "as for run", "FILE"},
    {"jobs", 0, POPT_ARG_STRING, &jobs, 0, "as for run", "N"},
    {"db", 0, POPT_ARG_STRING, &request.keep_path, 0, "keep the runs here (default: nowhere)",
     "FILE"},
    COMMAND_INCLUDE(gate_policy_option),
    COMMAND_INCLUDE(gate_output_options),
    POPT_TABLEEND};

enum { MAX_RUN_OPTIONS = INTERLEAVE_MAX_WORDS + 6 };

static bool add_option(const char **words, int *count, const char *name, const char *const *values,
                       diagnostic *error) {
  for (; values && *values; values++) {
    if (*count + 2 >= MAX_RUN_OPTIONS) return bad_input(error, "%s is given too often", name);
    words[(*count)++] = name;
    words[(*count)++] = *values;
  }
  return true;
}

/* The runs write these, and cannot know what the comparison reads. */
static bool guard_outputs_of_runs(const char *const *words, diagnostic *error) {
  for (; *words; words++) {
    const size_t length = strcspn(*words, "=");
    const char *name = strncmp(*words, "--json", length) == 0    ? "--json"
                       : strncmp(*words, "--junit", length) == 0 ? "--junit"
                                                                 : "";
    const char *path = (*words)[length] ? *words + length + 1 : words[1];
    if (!*name || strlen(name) != length || !path || strcmp(path, "-") == 0) continue;
    if (!file_guard_add_output(name, path, error)) return false;
  }
  return true;
}

static exit_code compare(const char *const *arguments, diagnostic *error) {
  if (request.rounds < 1 || request.rounds > INTERLEAVE_MAX_ROUNDS) {
    diagnostic_set(error, EXIT_BAD_INPUT, "--rounds is from 1 to %d", INTERLEAVE_MAX_ROUNDS);
    return error->code;
  }
  if (!guard_outputs_of_runs(arguments, error) || !gate_options_check_outputs(error))
    return error->code;
  /* Words after `--` that look like options go to `run` as they are. */
  const char *cases[INTERLEAVE_MAX_WORDS] = {0};
  const char *run_options[MAX_RUN_OPTIONS] = {0};
  const char *const *word = arguments + 2;
  int count = 0;
  for (int i = 0; *word && **word != '-'; i++) cases[i] = *word++;
  while (*word) run_options[count++] = *word++;
  if (!add_option(run_options, &count, "--kernel", kernels, error) ||
      !add_option(run_options, &count, "--plugin", plugins, error) ||
      !add_option(run_options, &count, "--jobs", (const char *[]){jobs, NULL}, error)) {
    return error->code;
  }

  interleave_request whole = request;
  whole.binaries[0] = arguments[0];
  whole.binaries[1] = arguments[1];
  whole.cases = cases;
  whole.options = run_options;
  whole.policy_path = gate_options_request().policy_path;
  whole.progress = stderr;
  gate_outcome outcome;
  const exit_code code =
      interleave_run(&whole, &outcome, error) ? gate_options_write(&outcome, error) : error->code;
  gate_free(&outcome);
  return code;
}

const command compare_command = {
    .name = "compare",
    .usage = "BASE_BINARY HEAD_BINARY [SUITE] [axis=v1,v2 ...] [-- OPTIONS FOR RUN]",
    .summary = "Run two builds by turns, run suspects again, and gate the result",
    .example = "compare ./headroom-main bazel-bin/harness/headroom suites/bench.yaml",
    .options = options,
    .min_arguments = 3,
    .max_arguments = INTERLEAVE_MAX_WORDS,
    .run = compare,
};
