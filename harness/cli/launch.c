#include "harness/base/text.h"
#include "harness/cli/outputs.h"
#include "harness/cli/simulation_flags.h"
#include "harness/run/launch/launch_run.h"

static const char *out_path;

static struct poptOption options[] = {
    {"out", 0, POPT_ARG_STRING, &out_path, 0,
     "write every tensor here, as the first device leaves it", "FILE"},
    COMMAND_INCLUDE(setup_device_options),
    COMMAND_INCLUDE(simulation_flags),
    COMMAND_INCLUDE(outputs_options),
    POPT_TABLEEND};

static bool launch_on(const hr_handle *work, int index, launch_file *file, const char *path,
                      reporter *report, diagnostic *error) {
  const simulation_options *simulation = &work->options.simulation;
  const launch_request request = {path, &work->devices.items[index], simulation,
                                  work->options.threads};
  result row;
  const bool ok = launch_run(&request, file, &row, error) &&
                  (!out_path || index > 0 || *file->not_understood ||
                   safetensors_write(&file->tensors, out_path, error));
  if (!ok) return false;
  TEXT_SET(row.reproducer, "%s launch", command_program());
  text_append_shell_word(row.reproducer, sizeof row.reproducer, path);
  TEXT_APPEND(row.reproducer, " --device %s", row.device.id);
  if (*simulation->words) TEXT_APPEND(row.reproducer, " %s", simulation->words);
  reporter_add(report, &row);
  return true;
}

static void note_idle_requests(const launch_file *file) {
  if (*file->not_understood) command_note_no_effect("out", "nothing runs");
  for (int i = 0; i < file->expectation_count; i++) {
    const launch_expectation *expected = &file->expectations[i];
    if (expected->actual != expected->wanted) continue;
    fprintf(stderr, "headroom: note: '%s' is compared with itself, which finds only NaN\n",
            expected->actual->name);
  }
}

static exit_code launch_kernel(const char *const *arguments, diagnostic *error) {
  static hr_handle work;
  launch_file file = {0};
  bool ok = launch_file_read(arguments[0], &file, error) &&
            setup_without_cases(&work, (const int[]){file.cc, 0}, error);
  if (ok) note_idle_requests(&file);
  reporter report = {0};
  ok = ok && outputs_open_reporter(&report, "launch", SINK_EVERY_ROW, error);
  for (int i = 0; ok && i < work.devices.count; i++) {
    if (i > 0) { /* the launch before has changed the tensors */
      launch_file_free(&file);
      file = (launch_file){0};
      ok = launch_file_read(arguments[0], &file, error);
    }
    ok = ok && launch_on(&work, i, &file, arguments[0], &report, error);
  }
  launch_file_free(&file);
  return simulation_flags_finish(&work.options.simulation, reporter_close(&report, ok, error));
}

const command launch_command = {
    .name = "launch",
    .usage = "launch.json",
    .summary = "Run any PTX kernel once, with every check, and compare its tensors",
    .example = "launch softmax/launch.json --device sim:8.0 --out after.safetensors",
    .options = options,
    .min_arguments = 1,
    .max_arguments = 1,
    .run = launch_kernel,
};
