#include <string.h>

#include "harness/cli/outputs.h"
#include "harness/run/program_rows.h"

static const char *device_names;

static struct poptOption options[] = {
    {"device", 0, POPT_ARG_STRING, &device_names, 0,
     "sim:CC, or sim:all or a comma list to run on each", "DEVICES"},
    COMMAND_INCLUDE(setup_jobs_option),
    COMMAND_INCLUDE(setup_output_options),
    COMMAND_INCLUDE(outputs_options),
    POPT_TABLEEND};

static bool choose_devices(device_list *devices, diagnostic *error) {
  if (!device_names || strcasestr(device_names, "gpu") || strcasestr(device_names, "auto")) {
    return bad_input(error,
                     "exec needs a simulated device, such as --device sim:8.6; on a GPU, "
                     "run the program itself");
  }
  diagnostic unused;
  return catalog_resolve(device_names, (const int[]){0}, devices, &unused, error);
}

static void take_row(const result *row, void *report) { reporter_add(report, row); }

/* Stops at the first device on which the program fails. `report` may be NULL. */
static int run_on_devices(const char *const *argv, const device_list *devices, int jobs,
                          reporter *report, diagnostic *error) {
  program_rows rows = {
      .argv = argv, .headroom = command_program(), .take = take_row, .data = report};
  supervision request = {.argv = argv,
                         .threads = jobs,
                         .stdout_is_taken = command_text_stream() != stdout,
                         .review = report ? program_rows_review : NULL,
                         .data = &rows};
  int code = EXIT_PASS;
  for (int i = 0; i < devices->count; i++) {
    request.device = rows.device = &devices->items[i];
    if (code == EXIT_PASS) {
      if (devices->count > 1) fprintf(stderr, "headroom: on %s\n", request.device->identity.id);
      fflush(stdout);
      code = supervise_program(&request, error);
    } else if (report && report->row_count) {
      result row = program_rows_start(&rows);
      outcome_set(&row.outcome, STATUS_UNCHECKED, FAULT_NONE,
                  "not run, as it failed on an earlier device");
      reporter_add(report, &row);
    }
  }
  return code;
}

static exit_code execute(const char *const *arguments, diagnostic *error) {
  static device_list devices;
  int jobs = 0;
  if (!choose_devices(&devices, error) || !setup_jobs(&jobs, error)) return error->code;
  if (!outputs_are_wanted())
    return (exit_code)run_on_devices(arguments, &devices, jobs, NULL, error);

  reporter report = {0};
  const int code = outputs_open_reporter(&report, "exec", SINK_EVERY_ROW, error)
                       ? run_on_devices(arguments, &devices, jobs, &report, error)
                       : (int)error->code;
  const exit_code of_rows = reporter_close(&report, report.row_count > 0, error);
  return code ? (exit_code)code : of_rows;
}

const command exec_command = {
    .name = "exec",
    .usage = "-- PROGRAM [ARGS]",
    .summary = "Run a program built with nvcc -cudart shared on the simulator, with every check",
    .example = "exec --device sim:8.6 -- ./my_test",
    .options = options,
    .min_arguments = 1,
    .max_arguments = COMMAND_ANY_NUMBER,
    .run = execute,
};
