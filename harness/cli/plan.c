#include "harness/cli/outputs.h"
#include "harness/run/commands/commands.h"

static struct poptOption options[] = {
    COMMAND_INCLUDE(setup_case_options),       COMMAND_INCLUDE(setup_weights_option),
    COMMAND_INCLUDE(setup_device_options),     COMMAND_INCLUDE(setup_kernel_options),
    COMMAND_INCLUDE(command_unused_db_option), POPT_TABLEEND};

static exit_code plan(const char *const *arguments, diagnostic *error) {
  static hr_handle work;
  command_note_no_effect("db", "plan stores nothing");
  command_note_no_effect("jobs", "plan runs nothing");
  command_note_no_effect("tolerance", "plan runs nothing");
  destination to;
  const bool ok = setup_from_arguments(&work, arguments, error) && outputs_read(&to, error);
  const exit_code code = ok ? plan_cases(&work, &to, error) : error->code;
  handle_free(&work);
  return code;
}

const command plan_command = {
    .name = "plan",
    .usage = "[SUITE] [axis=v1,v2 ...]",
    .summary = "Show each case's kernel, tile and resources, or why it cannot run; needs no GPU",
    .example = "plan --model config.json --weights 140GB tp=4 kv_len=32768 --device sim:h100-sxm",
    .options = options,
    .max_arguments = COMMAND_ANY_NUMBER,
    .run = plan,
};
