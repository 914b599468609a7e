#include "harness/cli/outputs.h"
#include "harness/cli/simulation_flags.h"
#include "harness/run/commands/commands.h"

static const char *out_path;
static const char *cast;

static struct poptOption options[] = {
    {"out", 0, POPT_ARG_STRING, &out_path, 0, "write the preferred kernel's outputs here", "FILE"},
    {"cast", 0, POPT_ARG_STRING, &cast, 0,
     "round the inputs to f16 or bf16 (default for an F32 file: the one that changes it less)",
     "DTYPE"},
    COMMAND_INCLUDE(setup_device_options),
    COMMAND_INCLUDE(setup_kernel_options),
    COMMAND_INCLUDE(simulation_flags),
    COMMAND_INCLUDE(outputs_options),
    POPT_TABLEEND};

static exit_code replay(const char *const *paths, diagnostic *error) {
  static hr_handle work;
  destination to;
  const bool ok = outputs_read(&to, error) && setup_without_cases(&work, (const int[]){0}, error);
  if (!ok) return error->code;
  const exit_code code = replay_files(&work, &(replay_request){paths, cast, out_path}, &to, error);
  handle_free(&work);
  return simulation_flags_finish(&work.options.simulation, code);
}

const command replay_command = {
    .name = "replay",
    .usage = "CASE.safetensors...",
    .summary = "Run the kernels on inputs saved from a model, and judge them",
    .example = "replay layer7.safetensors --device sim:9.0 --out ours.safetensors",
    .options = options,
    .min_arguments = 1,
    .max_arguments = COMMAND_ANY_NUMBER,
    .run = replay,
};
