#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/base/versioned_struct.h"
#include "harness/result/result_json.h"
#include "harness/run/commands/commands.h"
#include "harness/run/commands/simulation_options.h"
#include "harness/run/library/headroom.h"
#include "harness/run/library/host_modes.h"
#include "harness/run/workers/identity.h"

_Static_assert((int)HR_EXIT_FINDING == EXIT_FINDING && (int)HR_EXIT_BAD_INPUT == EXIT_BAD_INPUT &&
                   (int)HR_EXIT_NO_VERDICT == EXIT_NO_VERDICT,
               "an exit_code is returned as it is");

/* Plugins, the CUDA driver and cuBLAS belong to the process. Calls that use them take turns. */
static pthread_mutex_t in_process = PTHREAD_MUTEX_INITIALIZER;

/* Copies a caller's struct, which may be from an older or a newer header. */
static bool read_sized(void *copy, size_t size, const void *given, const char *type,
                       diagnostic *error) {
  const size_t given_size = given ? *(const size_t *)given : 0;
  if (given_size < sizeof given_size) return bad_input(error, "set `size` to sizeof(%s)", type);
  return versioned_struct_copy(copy, size, given, given_size) ||
         bad_input(error, "%s sets a member that this release does not have", type);
}

static hr_exit_code answer(exit_code code, const diagnostic *why, hr_error *error) {
  if (error) TEXT_SET(error->text, "%s", why->text);
  return (hr_exit_code)code;
}

static char version[32];

static void trim_version(void) {
  TEXT_SET(version, "%.*s", (int)strcspn(*version_line, "\n"), *version_line);
}

const char *hr_version(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, trim_version);
  return version;
}

/* Workers start later, when the caller may be in another folder. */
static const char *absolute_path(const char *path, char resolved[static PATH_MAX]) {
  return path && realpath(path, resolved) ? resolved : path;
}

static bool open_handle(hr_handle *self, const hr_options *options, diagnostic *error) {
  hr_options given = {0};
  if (!read_sized(&given, sizeof given, options, "hr_options", error)) return false;
  char paths[RUN_MAX_PLUGINS + 2][PATH_MAX];
  const char *plugins[RUN_MAX_PLUGINS + 2] = {0}; /* one too many is kept, to be refused */
  given.program = absolute_path(given.program, paths[0]);
  for (int i = 0; given.plugins && given.plugins[i] && i <= RUN_MAX_PLUGINS; i++)
    plugins[i] = absolute_path(given.plugins[i], paths[i + 1]);
  given.plugins = plugins;
  const bool has_cases = (given.cases && *given.cases) || given.model || given.random;
  return has_cases ? handle_open(self, &given, error)
                   : handle_open_without_cases(self, &given, (const int[]){0}, error);
}

hr_exit_code hr_open(const hr_options *options, hr_handle **handle, hr_error *error) {
  if (!handle) return answer(EXIT_BAD_INPUT, &(diagnostic){.text = "`handle` is NULL"}, error);
  diagnostic why = {0};
  const host_modes callers = host_modes_reset();
  pthread_mutex_lock(&in_process);
  *handle = calloc(1, sizeof **handle);
  const bool ok = *handle ? open_handle(*handle, options, &why) : out_of_memory(&why);
  pthread_mutex_unlock(&in_process);
  host_modes_restore(&callers);
  if (ok) return answer(EXIT_PASS, &(diagnostic){0}, error);
  hr_close(*handle);
  *handle = NULL;
  return answer(why.code, &why, error);
}

void hr_close(hr_handle *handle) {
  if (handle) handle_free(handle);
  free(handle);
}

/* One call that gives rows, from its start to its end. */
typedef struct {
  host_modes callers;
  hr_output output;
  destination to;
  warning_log warnings;
  diagnostic why;
} call;

static void hand_over_row(const result *row, const char *file, void *data) {
  call *self = data;
  json_object *object = result_to_json(row);
  if (file) json_set_text(object, "file", file);
  if (row->timing.sample_count)
    json_object_object_add(object, "samples_us", result_samples_to_json(&row->timing));
  const char *json = json_line(object);
  host_modes_restore(&self->callers);
  self->output.take_row(json, self->output.data);
  self->callers = host_modes_reset();
  json_object_put(object);
}

/* Needs end_call even after a failure. */
static bool begin_call(call *self, hr_handle *handle, const hr_output *output, const char *name) {
  *self = (call){.callers = host_modes_reset()};
  if (!handle) return bad_input(&self->why, "%s needs a handle from hr_open", name);
  if (output && !read_sized(&self->output, sizeof *output, output, "hr_output", &self->why))
    return false;
  memset(handle->kernel_ran, 0, sizeof handle->kernel_ran);
  memset(handle->launchless_passes, 0, sizeof handle->launchless_passes);
  FILE *text = self->output.text ?: fopencookie(NULL, "w", (cookie_io_functions_t){0});
  self->to = (destination){.sink = {.text = text,
                                    .strict = handle->strict,
                                    .observe = self->output.take_row ? hand_over_row : NULL,
                                    .data = self,
                                    .warnings = &self->warnings},
                           .db_path = self->output.db,
                           .label = self->output.label,
                           .command = name};
  return text || out_of_memory(&self->why);
}

static hr_exit_code end_call(call *self, exit_code code, hr_error *error) {
  if (self->to.sink.text && !self->output.text) fclose(self->to.sink.text);
  warning_log_free(&self->warnings);
  host_modes_restore(&self->callers);
  return answer(code, &self->why, error);
}

static bool has_cases(const hr_handle *handle, diagnostic *error) {
  return handle->cases.count > 0 ||
         bad_input(error, "no cases: open the handle with `cases`, `model` or `random`");
}

hr_exit_code hr_plan_cases(hr_handle *handle, const hr_output *output, hr_error *error) {
  call self;
  if (!begin_call(&self, handle, output, __func__) || !has_cases(handle, &self.why))
    return end_call(&self, self.why.code, error);
  if (self.to.db_path) {
    diagnostic_set(&self.why, EXIT_BAD_INPUT, "a plan is not stored; give it no `db`");
    return end_call(&self, self.why.code, error);
  }
  pthread_mutex_lock(&in_process);
  const exit_code code = plan_cases(handle, &self.to, &self.why);
  pthread_mutex_unlock(&in_process);
  return end_call(&self, code, error);
}

hr_exit_code hr_run_cases(hr_handle *handle, const hr_output *output, hr_error *error) {
  call self;
  if (!begin_call(&self, handle, output, __func__) || !has_cases(handle, &self.why) ||
      !identity_check(handle->program, &self.why)) {
    return end_call(&self, self.why.code, error);
  }
  const run_request whole = {.shard_index = 1, .shard_count = 1};
  const exit_code code = run_cases(handle, &whole, &self.to, &self.why);
  handle->interruption = 0;
  simulation_options_note_unused(&handle->options.simulation, &self.warnings);
  return end_call(&self, code, error);
}

hr_exit_code hr_replay_files(hr_handle *handle, const char *const *files, const hr_output *output,
                             hr_error *error) {
  call self;
  if (!begin_call(&self, handle, output, __func__)) return end_call(&self, self.why.code, error);
  if (!files || !*files) {
    diagnostic_set(&self.why, EXIT_BAD_INPUT, "no files to replay");
    return end_call(&self, self.why.code, error);
  }
  pthread_mutex_lock(&in_process);
  const exit_code code =
      replay_files(handle, &(replay_request){.paths = files}, &self.to, &self.why);
  pthread_mutex_unlock(&in_process);
  simulation_options_note_unused(&handle->options.simulation, &self.warnings);
  return end_call(&self, code, error);
}

void hr_interrupt(hr_handle *handle) {
  if (handle) handle->interruption = -1;
}
