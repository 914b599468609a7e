#include <string.h>

#include "harness/base/text.h"
#include "harness/cli/beside.h"
#include "harness/cli/outputs.h"
#include "harness/cli/simulation_flags.h"
#include "harness/run/commands/commands.h"

enum { MAX_SHARDS = 10000 };

static struct {
  const char *label, *shard;
  int resume, shrink;
} flags;

static struct poptOption options[] = {
    {"label", 0, POPT_ARG_STRING, &flags.label, 0, "name the run, for `gate`", "LABEL"},
    {"resume", 0, POPT_ARG_NONE, &flags.resume, 0,
     "continue the latest run of the same cases, commit, binary and plugins", NULL},
    {"shard", 0, POPT_ARG_STRING, &flags.shard, 0, "run part I of N parts of like cost", "I/N"},
    {"shrink", 0, POPT_ARG_NONE, &flags.shrink, 0,
     "reduce each kernel's first failure to its smallest case", NULL},
    COMMAND_INCLUDE(beside_option),
    COMMAND_INCLUDE(setup_case_options),
    COMMAND_INCLUDE(setup_device_options),
    COMMAND_INCLUDE(setup_kernel_options),
    COMMAND_INCLUDE(simulation_flags),
    COMMAND_INCLUDE(setup_timing_options),
    COMMAND_INCLUDE(command_db_option),
    POPT_TABLEEND};

static bool parse_shard(run_request *request, diagnostic *error) {
  char index[32];
  const char *text = flags.shard ? flags.shard : "1/1";
  const char *slash = strchr(text, '/');
  int64_t values[2];
  TEXT_SET(index, "%.*s", (int)strcspn(text, "/"), text);
  if (!slash || !text_to_integer(index, &values[0]) || !text_to_integer(slash + 1, &values[1]) ||
      values[0] < 1 || values[0] > values[1] || values[1] > MAX_SHARDS) {
    return bad_input(error, "--shard: '%.100s' is not I/N, with I from 1 to N and N at most %d",
                     text, MAX_SHARDS);
  }
  request->shard_index = (int32_t)values[0];
  request->shard_count = (int32_t)values[1];
  return true;
}

static bool check_resume(diagnostic *error) {
  return !flags.resume || !simulation_flags_count_lines() ||
         bad_input(error,
                   "--resume cannot go with --by-line, as lines are stored only at a run's end");
}

static exit_code run(const char *const *arguments, diagnostic *error) {
  static hr_handle work;
  destination to;
  run_request request = {.resume = flags.resume,
                         .shrink = flags.shrink,
                         .prints_every_row = beside_is_given(),
                         .from_command_line = true};
  const bool ok = check_resume(error) && parse_shard(&request, error) && outputs_read(&to, error) &&
                  setup_from_arguments(&work, arguments, error);
  if (ok) {
    to.db_path = command_db_path();
    to.label = flags.label;
    setup_note_unused_options(&work);
    setup_catch_signals(&work);
  }
  const exit_code code = ok ? run_cases(&work, &request, &to, error) : error->code;
  handle_free(&work);
  return ok ? simulation_flags_finish(&work.options.simulation, code) : code;
}

const command run_command = {
    .name = "run",
    .usage = "[SUITE] [axis=v1,v2 ...]",
    .summary = "Check kernels against the reference, time them on a GPU, and store the results",
    .example = "run op=prefill head_dim=64,128 q_heads=8 kv_heads=1,8 --device sim:8.6",
    .options = options,
    .max_arguments = COMMAND_ANY_NUMBER,
    .run = run,
};
