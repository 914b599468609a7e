#include "harness/cli/setup.h"
#include "harness/run/check/case_runner.h"

static struct poptOption options[] = {COMMAND_INCLUDE(setup_case_options),
                                      COMMAND_INCLUDE(setup_device_options),
                                      COMMAND_INCLUDE(setup_kernel_options),
                                      COMMAND_INCLUDE(command_unused_db_option), POPT_TABLEEND};

static void take_row(const result *row, const kernel *planned, const verdict *answer, void *out) {
  (void)planned;
  (void)answer;
  sink_add(out, row);
}

static exit_code plan_cases(const char *const *arguments, diagnostic *error) {
  static setup work;
  command_note_no_effect("db", "plan stores nothing");
  command_note_no_effect("jobs", "plan runs nothing");
  command_note_no_effect("tolerance", "plan runs nothing");
  sink *out = setup_from_arguments(&work, arguments, error)
                  ? setup_open_sink(work.name, SINK_PLAN, error)
                  : NULL;
  case_runner one = {
      .options = &work.options, .kernels = &work.kernels, .finish = take_row, .data = out};
  for (int i = 0; out && i < work.cases.count; i++) {
    for (one.device = work.devices.items; one.device < work.devices.items + work.devices.count;
         one.device++) {
      case_runner_plan(&one, &work.cases.items[i].spec);
    }
  }
  setup_free(&work);
  return sink_close(out, out != NULL, error);
}

const command plan_command = {
    .name = "plan",
    .usage = "[SUITE] [axis=v1,v2 ...]",
    .summary = "Show each case's kernel, tile and resources, or why it cannot run; needs no GPU",
    .example = "plan --model config.json tp=4 --device sim:8.6,sim:9.0",
    .options = options,
    .max_arguments = COMMAND_ANY_NUMBER,
    .run = plan_cases,
};
