#include "harness/history/report/report.h"

#include "harness/cli/gate_options.h"

static const char *folder;

static struct poptOption options[] = {{"out", 0, POPT_ARG_STRING, &folder, 0,
                                       "the folder to write index.html and its plots in", "DIR"},
                                      COMMAND_INCLUDE(gate_sides_options),
                                      COMMAND_INCLUDE(gate_policy_option),
                                      POPT_TABLEEND};

static exit_code report(const char *const *arguments, diagnostic *error) {
  (void)arguments;
  if (!folder || !*folder) {
    diagnostic_set(error, EXIT_BAD_INPUT, "report needs a folder: --out DIR");
    return error->code;
  }
  const gate_request request = gate_options_request();
  if (!report_write(&request, folder, error)) return error->code;
  printf("%s/index.html\n", folder);
  return EXIT_PASS;
}

const command report_command = {
    .name = "report",
    .usage = "--out DIR",
    .summary = "Write a page of plots that works offline",
    .example = "report --out report",
    .options = options,
    .run = report,
};
