#include <string.h>

#include "harness/cli/outputs.h"
#include "harness/cli/simulation_flags.h"
#include "harness/run/program/program_schedules.h"

static const char *device_names;
static simulation_options simulation;

static struct poptOption options[] = {
    {"device", 0, POPT_ARG_STRING, &device_names, 0,
     "sim:CC or sim:CARD, or sim:all or a comma list to run on each", "DEVICES"},
    COMMAND_INCLUDE(simulation_flags),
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

static bool read_simulation(const device_list *devices, diagnostic *error) {
  hr_options given = {.size = sizeof given};
  simulation_flags_give(&given);
  return simulation_options_read(&given, devices, &simulation, error) &&
         simulation_flags_set_counting(devices, &simulation, error);
}

static void take_row(const result *row, void *report) { reporter_add(report, row); }

/* Stops at the first device on which the program fails. `report` may be NULL. */
static int run_on_devices(const char *const *argv, const device_list *devices, int jobs,
                          reporter *report, diagnostic *error) {
  program_rows rows = {.argv = argv,
                       .headroom = command_program(),
                       .options = &simulation,
                       .warnings = &simulation_warnings,
                       .take = report ? take_row : NULL,
                       .data = report};
  int code = EXIT_PASS;
  for (int i = 0; i < devices->count; i++) {
    rows.device = &devices->items[i];
    if (code == EXIT_PASS) {
      if (devices->count > 1) fprintf(stderr, "headroom: on %s\n", rows.device->identity.id);
      fflush(stdout);
      code = program_run_schedules(&rows, jobs, command_text_stream() != stdout, error);
    } else if (report && report->row_count) {
      result row = program_rows_start(&rows);
      outcome_set(&row.outcome, STATUS_UNCHECKED, FAULT_NONE,
                  "not run, as it failed on an earlier device");
      reporter_add(report, &row);
    }
  }
  return (int)simulation_flags_finish(&simulation, (exit_code)code);
}

static exit_code execute(const char *const *arguments, diagnostic *error) {
  static device_list devices;
  int jobs = 0;
  if (!choose_devices(&devices, error) || !setup_jobs(&jobs, error) ||
      !read_simulation(&devices, error))
    return error->code;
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
