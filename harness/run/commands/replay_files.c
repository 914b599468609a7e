#include <math.h>
#include <sys/stat.h>

#include "harness/base/text.h"
#include "harness/cases/ops/case_file.h"
#include "harness/cases/ops/case_review.h"
#include "harness/run/check/case_runner.h"
#include "harness/run/commands/commands.h"
#include "harness/run/commands/unused_kernels.h"

/* What lasts from file to file. */
typedef struct {
  hr_handle *work;
  run_options options; /* the handle's, with no timing */
  const replay_request *request;
  FILE *text;
  reporter report;
  double cast_dtype;
  bool poisoned[CATALOG_MAX_DEVICES];
  json_object *files;
} session;

typedef struct {
  session *all;
  const char *path;
  safetensors file;
  workload load;
  json_object *about; /* its entry in the JSON's "files" */
  result first_row;   /* the case on the first device, with no kernel */
  bool any_kernel_ran;
  bool outputs_passed; /* those in `load`, which the last kernel left */
  safetensors outputs;
  bool lost_outputs;
} replay;

static bool read_file(replay *self, diagnostic *error) {
  if (!safetensors_read(self->path, &self->file, error)) return false;
  const hr_dtype dtype = (hr_dtype)self->all->cast_dtype;
  const op_table *ops = &self->all->work->kernels.ops;
  return (self->all->request->cast ? case_file_load_as(ops, &self->file, dtype, &self->load, error)
                                   : case_file_load(ops, &self->file, &self->load, error)) ||
         failed_at(error, "%s", self->path);
}

static void free_replay(replay *self) {
  workload_free(&self->load);
  safetensors_free(&self->outputs);
  safetensors_free(&self->file);
}

static void take_row(const result *row, const kernel *ran, const verdict *answer, void *data) {
  (void)answer;
  replay *self = data;
  reporter_add(&self->all->report, row);
  unused_kernels_count_row(self->all->work, row);
  self->any_kernel_ran |= !result_is_refusal(row->outcome.status);
  if (ran) self->outputs_passed = row->outcome.status == STATUS_PASS;
  if (!ran || (row->outcome.status != STATUS_PASS && row->outcome.status != STATUS_WRONG)) return;
  const bool preferred = ran->api->role != HR_ROLE_BASELINE || *self->all->options.kernels;
  diagnostic unused;
  if (self->all->request->out_path && preferred && !self->outputs.count)
    self->lost_outputs |= !case_file_add_outputs(&self->load, &self->outputs, &unused);
}

/* With a `refusal`, no kernel runs, and each device gets an unchecked row with that reason. */
static void run_on_devices(replay *self, const char *refusal) {
  static const char after_fault[] =
      "a fault on an earlier file left the device unusable; replay this file by itself";
  const hr_handle *work = self->all->work;
  char words[RUN_MAX_PATH] = "replay";
  text_append_shell_word(words, sizeof words, self->path);
  if (self->all->request->cast)
    TEXT_APPEND(words, " --cast %s", hr_dtype_name((hr_dtype)self->all->cast_dtype));
  case_runner one = {.options = &self->all->options,
                     .kernels = &work->kernels,
                     .words = words,
                     .finish = take_row,
                     .data = self};
  for (int i = 0; i < work->devices.count; i++) {
    one.device = &work->devices.items[i];
    if (i == 0) case_runner_start_row(&one, &self->load.spec, &self->first_row);
    if (refusal || self->all->poisoned[i]) {
      result row;
      case_runner_start_row(&one, &self->load.spec, &row);
      outcome_set(&row.outcome, STATUS_UNCHECKED, FAULT_NONE, "%s", refusal ?: after_fault);
      take_row(&row, NULL, NULL, self);
      continue;
    }
    device_session on = {0};
    case_runner_run(&one, &self->load, &on);
    self->all->poisoned[i] = on.device && on.device->poisoned;
    device_session_close(&on);
  }
}

static void state_cast(const replay *self) {
  char names[256] = "";
  for (int tensor_index = 0; tensor_index < self->load.tensor_count; tensor_index++) {
    const safetensors_entry *entry = case_file_rounded(&self->file, &self->load, tensor_index);
    if (entry) TEXT_APPEND(names, "%s%s (%s)", *names ? ", " : "", entry->name, entry->type->name);
  }
  const hr_dtype dtype = (hr_dtype)case_get(&self->load.spec, DTYPE);
  const double change = case_file_rounding_error(&self->file, &self->load, dtype);
  json_set_text(self->about, "cast", *names ? hr_dtype_name(dtype) : NULL);
  json_set_real(self->about, "cast_error", *names ? change : NAN);
  if (!*names) return;
  fprintf(self->all->text, "Cast to %s, with a relative error of up to %.2g: %s\n",
          hr_dtype_name(dtype), change, names);
}

/* Gives the reason for no verdict, or leaves it empty. */
static void name_not_understood(const replay *self, char *reason, size_t size) {
  json_object *list = case_review_not_understood(&self->file, &self->load);
  json_object_object_add(self->about, "not_understood", list);
  for (size_t i = 0; i < json_object_array_length(list); i++) {
    text_append(reason, size, "%s%s", i ? ", " : "not understood, and may change the answer: ",
                json_object_get_string(json_object_array_get_idx(list, i)));
  }
  if (*reason)
    text_append(reason, size, ". Remove what does not, or start a note's key with note_");
}

/* It is stored as a row too, since the gate sees only those. */
static void blame_file(replay *self, const result_outcome *outcome) {
  fprintf(self->all->text, "%s file %s\n  %s\n", result_status_names[outcome->status], self->path,
          outcome->reason);
  result row = self->first_row;
  row.outcome = *outcome;
  TEXT_SET(row.kernel, "expected tensors");
  reporter_store_only(&self->all->report, &row);
}

static bool judge_expected(replay *self, diagnostic *error) {
  FILE *out = self->all->text;
  if (!case_review_has_expected(&self->load)) {
    fputs("Judged by the float64 reference; the file has no expected tensors\n", out);
    return true;
  }
  const run_options *options = &self->all->options;
  const double most = run_options_reference_flops(options);
  const judge_request request = {self->load.flops > most, self->outputs_passed ? &self->load : NULL,
                                 options->plugin_tolerance, most};
  verdict answer;
  if (!case_review_judge_expected(&self->file, &self->load, &request, &answer))
    return out_of_memory(error);
  const double ratio = answer.error_over_tolerance / options->plugin_tolerance;
  fprintf(out,
          "Judged by the float64 reference. %s expected tensors differ from the float64 reference "
          "by %.3g of the tolerance\n",
          request.sample ? "A sample of the file's" : "The file's", ratio);
  result_outcome outcome = {.status = STATUS_PASS};
  if (verdict_is_wrong(&answer, options->plugin_tolerance)) {
    outcome_set(&outcome, STATUS_WRONG, FAULT_NONE, "float64 contradicts the file's own %s",
                answer.worst);
  } else if (answer.undefined_rows > 0) {
    outcome.status = STATUS_UNCHECKED;
    verdict_append_undefined(&answer, outcome.reason, sizeof outcome.reason);
  } else if (answer.unchecked_share > 0) {
    outcome_set(&outcome, STATUS_UNCHECKED, FAULT_NONE,
                "%.3g%% of its rows are too many for float64 (--reference-flops), and no kernel "
                "confirms them",
                100 * answer.unchecked_share);
  }
  if (outcome.status != STATUS_PASS) blame_file(self, &outcome);
  json_object *expected = json_object_new_object();
  json_set_text(expected, "status", result_status_names[outcome.status]);
  json_set_text(expected, "reason", outcome.reason);
  json_set_real(expected, "error_over_tolerance", ratio);
  json_set_bool(expected, "sampled", request.sample);
  json_object_object_add(self->about, "expected", expected);
  sink_add_file_verdict(self->all->report.out, "expected tensors", &outcome);
  return true;
}

static bool write_outputs(const replay *self, diagnostic *error) {
  const char *out_path = self->all->request->out_path;
  if (self->lost_outputs) return out_of_memory(error);
  if (self->outputs.count) return safetensors_write(&self->outputs, out_path, error);
  fprintf(stderr, "headroom: no kernel ran to its end, so %s is not written\n", out_path);
  return true;
}

static bool judge_file(replay *self, diagnostic *error) {
  sink *out = self->all->report.out;
  char refusal[sizeof((result_outcome *)0)->reason] = "";
  self->about = json_object_new_object();
  json_object_array_add(self->all->files, self->about);
  json_set_text(self->about, "file", self->path);
  json_object_object_add(self->about, "expected", NULL);
  reporter_set_file(&self->all->report, self->path);
  state_cast(self);
  name_not_understood(self, refusal, sizeof refusal);
  run_on_devices(self, *refusal ? refusal : NULL);
  /* Other files' passes must not stand in for this one. */
  if (!self->any_kernel_ran) {
    const result_outcome none = {STATUS_UNCHECKED, FAULT_NONE, "no kernel ran it on any device"};
    sink_add_file_verdict(out, "replay", &none);
  }
  return (*refusal || judge_expected(self, error)) &&
         (!self->all->request->out_path || write_outputs(self, error));
}

/* Files are held one at a time, so finding a bad one before any work takes a second reading, which
 * a pipe does not allow. */
static bool check_files(session *all, const char *const *paths, diagnostic *error) {
  bool ok = true;
  for (struct stat status; ok && *paths; paths++) {
    if (stat(*paths, &status) == 0 && S_ISFIFO(status.st_mode)) continue;
    replay one = {.all = all, .path = *paths};
    ok = read_file(&one, error);
    free_replay(&one);
  }
  return ok;
}

static bool open_report(session *all, const destination *to, diagnostic *error) {
  if (!reporter_open(&all->report, to, "replay", SINK_EVERY_ROW, error)) return false;
  all->files = json_object_new_array();
  sink_set_json(all->report.out, "files", all->files);
  return true;
}

exit_code replay_files(hr_handle *work, const replay_request *request, const destination *to,
                       diagnostic *error) {
  session all = {.work = work, .options = work->options, .request = request, .text = to->sink.text};
  all.options.timing.mode = TIMING_OFF;
  const char *const *paths = request->paths;
  const bool several = paths[1] != NULL;
  const axis cast_choice = {.name = "--cast", .kind = AXIS_CHOICE, .choices = dtype_axis.choices};
  bool ok = (!several || !request->out_path ||
             bad_input(error, "--out takes the outputs of one file only")) &&
            (!request->cast || axis_parse(&cast_choice, request->cast, &all.cast_dtype, error)) &&
            check_files(&all, paths + 1, error);
  for (int i = 0; ok && paths[i]; i++) {
    replay one = {.all = &all, .path = paths[i]};
    ok = read_file(&one, error) && (i > 0 || open_report(&all, to, error));
    if (ok && several) fprintf(all.text, "%s%s:\n", i ? "\n" : "", one.path);
    ok = ok && judge_file(&one, error);
    free_replay(&one);
  }
  if (ok) unused_kernels_note(work, true);
  if (ok) unused_kernels_report_plugins(work, all.report.out, all.text);
  return reporter_close(&all.report, ok, error);
}
