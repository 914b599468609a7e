#include "harness/base/file.h"
#include "harness/base/text.h"
#include "harness/cli/setup.h"
#include "harness/run/bits/compare.h"

static struct {
  const char *device, *recordings;
  const char **kernels;
} flags;

static struct poptOption options[] = {
    {"device", 0, POPT_ARG_STRING, &flags.device, 0,
     "gpu:N, or with --recordings sim:CC, or a comma list (default: gpu:0)", "DEVICES"},
    {"recordings", 0, POPT_ARG_STRING, &flags.recordings, 0,
     "run the dot products that this folder's index.tsv lists", "FOLDER"},
    {"kernel", 0, POPT_ARG_ARGV, &flags.kernels, 0, "only this built-in kernel, or a comma list",
     "NAME"},
    COMMAND_INCLUDE(setup_jobs_option),
    COMMAND_INCLUDE(command_json_option),
    COMMAND_INCLUDE(command_unused_db_option),
    POPT_TABLEEND};

typedef struct {
  bool has_cases;
  hr_handle work; /* the cases and kernels */
  device_list devices;
  recording_list recordings;
  int jobs;
} request;

static bool choose_devices(request *self, diagnostic *error) {
  diagnostic no_gpu = {0};
  if (!catalog_resolve(flags.device ? flags.device : "gpu:0", (const int[]){0}, &self->devices,
                       &no_gpu, error)) {
    return false;
  }
  if (*no_gpu.text) return no_verdict(error, "there is no GPU (%s)", no_gpu.text);
  for (int i = 0; i < self->devices.count; i++) {
    const result_device *named = &self->devices.items[i].identity;
    if (!named->simulated || (flags.recordings && !self->has_cases)) continue;
    return bad_input(error, "--device: %s is no card, so it can only be compared with --recordings",
                     named->id);
  }
  return true;
}

/* Naming the kernels leaves out the cuBLAS baselines, which the simulator cannot run. */
static bool choose_kernels(hr_handle *work, diagnostic *error) {
  run_options *chosen = &work->options;
  for (const char **name = flags.kernels; name && *name; name++)
    TEXT_APPEND(chosen->kernels, "%s,", *name);
  if (!registry_check_names(&work->kernels, "--kernel", chosen->kernels, error)) return false;
  for (int i = 0; i < work->kernels.count; i++) {
    const kernel *each = &work->kernels.items[i];
    if (!flags.kernels && each->api->role == HR_ROLE_KERNEL)
      TEXT_APPEND(chosen->kernels, "%s,", each->api->name);
    if (flags.kernels && each->api->role == HR_ROLE_BASELINE &&
        registry_selects(chosen->kernels, each)) {
      return bad_input(error, "--kernel: the simulator cannot run %s", each->api->name);
    }
  }
  chosen->timing.mode = TIMING_OFF;
  return true;
}

static bool read_request(const char *const *arguments, request *self, diagnostic *error) {
  self->has_cases = *arguments != NULL;
  if (flags.kernels && !self->has_cases)
    return bad_input(error, "--kernel needs cases: give a suite such as smoke");
  return setup_jobs(&self->jobs, error) &&
         (!flags.recordings || recordings_read(flags.recordings, &self->recordings, error)) &&
         choose_devices(self, error) &&
         (!self->has_cases || (setup_from_arguments(&self->work, arguments, error) &&
                               choose_kernels(&self->work, error)));
}

static void compare_device(const request *self, const device_info *info, bits_report *report) {
  bits_devices devices;
  diagnostic why;
  if (!info->limits.simulated)
    bits_print(report, "%s is %s", info->identity.id, info->identity.name);
  if (bits_open(info, self->jobs, &devices, &why)) {
    if (flags.recordings) compare_recordings(&devices, &self->recordings, report);
    if (devices.card.device && (flags.recordings || !self->has_cases))
      compare_seeded(&devices, report);
    if (self->has_cases)
      compare_cases(&devices, &self->work.cases, &self->work.options, &self->work.kernels, report);
  } else {
    bits_add_not_run(report, info->identity.id, "everything", why.text);
  }
  bits_close(&devices);
}

static exit_code compare_all(const request *self, diagnostic *error) {
  /* Opened first, so that a path which cannot be written costs no time on the card. */
  file_output json = {0};
  if (command_json_path() && !file_create(command_json_path(), &json, error)) return error->code;
  bits_report report = bits_report_open(command_text_stream());
  for (int i = 0; i < self->devices.count; i++)
    compare_device(self, &self->devices.items[i], &report);
  compare_name_unused(&self->recordings, &self->devices, &report);
  const exit_code code = bits_conclude(&report);
  if (json.stream) fprintf(json.stream, "%s\n", json_line(report.root));
  bits_report_free(&report);
  return !json.stream || file_commit(&json, error) ? code : error->code;
}

static exit_code compare_bits(const char *const *arguments, diagnostic *error) {
  static request self;
  const exit_code code =
      read_request(arguments, &self, error) ? compare_all(&self, error) : error->code;
  recordings_free(&self.recordings);
  handle_free(&self.work);
  return code;
}

const command bits_command = {
    .name = "bits",
    .usage = "[SUITE] [axis=v1,v2 ...]",
    .summary = "Show where a card's arithmetic differs from the simulator's",
    .example = "bits smoke --recordings tensor-cores --json bits.json",
    .options = options,
    .max_arguments = COMMAND_ANY_NUMBER,
    .run = compare_bits,
};
