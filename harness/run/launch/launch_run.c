#include "harness/run/launch/launch_run.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/devices/backends/simulated.h"
#include "harness/result/list.h"
#include "harness/run/launch/launch_judge.h"
#include "harness/run/resources.h"

/* Only the simulator has unwritten memory. */
static bool is_unwritten(const launch_file *file, const safetensors_entry *tensor,
                         const device *on) {
  return on->info.limits.simulated && file->unwritten[tensor - file->tensors.entries];
}

/* `addresses` is by tensor, and 0 for one that no argument names. */
static bool upload(const launch_file *file, device *on, hr_launch *launch, hr_address *addresses) {
  for (uint32_t i = 0; i < launch->argument_count; i++) {
    const safetensors_entry *tensor = file->argument_tensors[i];
    if (!tensor) continue;
    hr_address *address = &addresses[tensor - file->tensors.entries];
    const size_t bytes = safetensors_bytes(tensor);
    const bool has_data = bytes && !is_unwritten(file, tensor, on);
    if (!*address && (!on->alloc(on, bytes ? bytes : 1, tensor->name, address) ||
                      (has_data && !on->write(on, *address, tensor->data, bytes)))) {
      return false;
    }
    const hr_address start = *address + file->argument_offsets[i];
    memcpy((char *)launch->argument_data + launch->arguments[i].offset, &start, sizeof start);
  }
  return true;
}

/* An element that was never written must not pass for the value that it reads as. */
static bool check_written(const launch_file *file, const safetensors_entry *tensor, device *on,
                          const hr_address *addresses) {
  if (!is_unwritten(file, tensor, on)) return true;
  const uint64_t bytes = safetensors_bytes(tensor);
  const uint64_t first =
      sim_first_unwritten(simulated_context(on), addresses[tensor - file->tensors.entries], bytes);
  if (first == bytes) return true;
  outcome_set(&on->failure, STATUS_WRONG, FAULT_NONE, "%s[%lu] was never written", tensor->name,
              first / tensor->type->bytes);
  return false;
}

static bool compared_are_written(const launch_file *file, device *on, const hr_address *addresses) {
  for (int i = 0; i < file->expectation_count; i++) {
    if (!check_written(file, file->expectations[i].actual, on, addresses) ||
        !check_written(file, file->expectations[i].wanted, on, addresses))
      return false;
  }
  return true;
}

/* Bytes that nothing is compared with may be structs, and have unwritten padding. */
static bool may_have_padding(const launch_file *file, const safetensors_entry *tensor) {
  for (int i = 0; i < file->expectation_count; i++) {
    if (file->expectations[i].actual == tensor || file->expectations[i].wanted == tensor)
      return false;
  }
  return strcmp(tensor->type->name, "U8") == 0;
}

static bool download(const launch_file *file, const safetensors_entry *tensor, device *on,
                     hr_address address) {
  const uint64_t bytes = safetensors_bytes(tensor);
  if (on->info.limits.simulated && may_have_padding(file, tensor))
    return sim_read(simulated_context(on), tensor->data, address, bytes) == SIM_OK;
  return on->read(on, tensor->data, address, bytes);
}

static bool download_and_free(const launch_file *file, device *on, const hr_address *addresses) {
  bool ok = true;
  for (int i = 0; i < file->tensors.count; i++) {
    const safetensors_entry *tensor = &file->tensors.entries[i];
    if (!addresses[i]) continue;
    if (tensor->count) ok &= download(file, tensor, on, addresses[i]);
    on->free(on, addresses[i]);
  }
  return ok;
}

/* A kernel is followed from run to run by the problem that it is given, and so not by the file's
 * path, its PTX or its grid, which all change as it is worked on. */
static void set_key(const launch_file *file, result *row) {
  uint64_t hash = TEXT_HASH_START;
  json_object *arguments = json_get(file->root, "args");
  for (uint32_t i = 0; i < file->launch.argument_count; i++) {
    const safetensors_entry *tensor = file->argument_tensors[i];
    const char *text =
        tensor ? tensor->type->name : json_line(json_object_array_get_idx(arguments, i));
    hash = text_hash(hash, text, strlen(text) + 1);
    if (tensor) hash = text_hash(hash, tensor->shape, tensor->rank * sizeof *tensor->shape);
    const uint64_t offset = file->argument_offsets[i];
    if (offset) hash = text_hash(hash, &offset, sizeof offset);
  }
  char key[2048];
  TEXT_SET(key, "op=launch arguments=%016lx", hash);
  const char *name = json_get_text(file->root, "name");
  if (name) TEXT_APPEND(key, " name=%s", name);
  result_set_identity(row->key, sizeof row->key, key);
}

static void describe(const launch_file *file, const device_info *on, result *row) {
  *row = (result){.op = "launch",
                  .device = on->identity,
                  .error_over_tolerance = NAN,
                  .resources = resources_of_launch(&file->launch, &on->limits)};
  set_key(file, row);
  result_set_identity(row->kernel, sizeof row->kernel, file->launch.entry);
  TEXT_SET(row->name, "launch %s", file->module_path);
  json_object *about = json_object_new_object();
  json_set_text(about, "op", row->op);
  json_set_text(about, "entry", row->kernel);
  TEXT_SET(row->case_json, "%s", json_line(about));
  json_object_put(about);
}

static bool run_on(launch_file *file, device *on, int schedule, result *row, diagnostic *error) {
  hr_launch launch = file->launch;
  hr_address *addresses = calloc(file->tensors.count + 1, sizeof *addresses);
  if (!addresses) return out_of_memory(error);

  const bool ran = upload(file, on, &launch, addresses) &&
                   on->api.launch(&on->api, on->stream, &launch) == HR_OK && on->synchronize(on) &&
                   simulated_take_lines(on, schedule == 0);
  const bool bad_launch = !ran && on->bad_launch;
  const bool written = ran && compared_are_written(file, on, addresses);
  if (!written) row->outcome = on->failure;
  if (ran && on->take_counters) on->take_counters(on, &row->counters);
  resources_complete(&row->resources, &on->launched, &on->info.limits);
  resources_name_target(row, &on->launched);
  TEXT_SET(row->kernel_hash, "%016lx", on->code_hash);
  const bool read_back = download_and_free(file, on, addresses);
  free(addresses);
  if (written && read_back) launch_judge(file, row);
  if (ran && !read_back) row->outcome = on->failure;
  return !bad_launch || bad_input(error, "%s: %s", file->module_path, row->outcome.reason);
}

/* Each schedule has a device of its own, since a launch may change its module's variables. */
static bool run_schedule(const launch_request *request, launch_file *file, int schedule,
                         result *row, diagnostic *error) {
  describe(file, request->device, row);
  if (*file->not_understood) {
    outcome_set(&row->outcome, STATUS_UNCHECKED, FAULT_NONE,
                "not understood, and may change the answer: %s", file->not_understood);
    return true;
  }
  device *on = device_open(request->device, request->threads, error);
  if (!on) return false;
  simulated_begin_row(on, request->options, schedule, row);
  const bool ok = run_on(file, on, schedule, row, error);
  on->close(on);
  return ok;
}

static bool add_schedule(const launch_request *request, const launch_file *first, int schedule,
                         result *row, diagnostic *error) {
  launch_file file = {0};
  result other;
  const bool ok = launch_file_read(request->path, &file, error) &&
                  run_schedule(request, &file, schedule, &other, error);
  if (ok) {
    if (other.outcome.status == STATUS_PASS && !file.expectation_count)
      launch_judge_against(&file, first, &other.outcome);
    result_merge_lists(row, &other);
    row->outcome = other.outcome;
    if (!(other.error_over_tolerance <= row->error_over_tolerance))
      row->error_over_tolerance = other.error_over_tolerance;
  }
  launch_file_free(&file);
  return ok;
}

static void say_what_was_checked(const launch_request *request, result_outcome *outcome) {
  const int schedules = request->options->schedules;
  TEXT_SET(outcome->reason, "nothing is expected, so it was checked only for faults");
  if (schedules > 1)
    TEXT_APPEND(outcome->reason, ", and for the same results under %d schedules", schedules);
  if (!request->device->limits.simulated) TEXT_APPEND(outcome->reason, " that a GPU reports");
}

bool launch_run(const launch_request *request, launch_file *file, result *row, diagnostic *error) {
  int schedule = 0;
  bool ok = run_schedule(request, file, schedule, row, error);
  while (ok && row->outcome.status == STATUS_PASS && schedule + 1 < request->options->schedules)
    ok = add_schedule(request, file, ++schedule, row, error);
  if (!ok || *file->not_understood) return ok;
  if (row->outcome.status != STATUS_PASS) {
    simulation_name_schedule(request->options, schedule, &row->outcome);
  } else if (!file->expectation_count) {
    say_what_was_checked(request, &row->outcome);
  }
  return true;
}
