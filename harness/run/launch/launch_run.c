#include "harness/run/launch/launch_run.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/run/resources.h"
#include "reference/element.h"

/* A long double holds every 64-bit integer exactly. */
static long double value_at(const safetensors_entry *entry, int64_t index) {
  const safetensors_type *type = entry->type;
  const char *element = (const char *)entry->data + index * type->bytes;
  uint64_t bits = 0;
  memcpy(&bits, element, type->bytes);
  const int unused_bits = 64 - 8 * type->bytes;
  if (type->kind == 'u') return bits;
  if (type->kind == 'i') return (int64_t)(bits << unused_bits) >> unused_bits;
  if (type->hr_dtype >= 0) return element_load(type->hr_dtype, element);
  return element_load(HR_F16, &(uint16_t){(uint16_t)(bits << 8)}); /* e5m2 is f16's upper byte */
}

static double error_over_tolerance(const launch_expectation *expected, int64_t index) {
  const long double got = value_at(expected->actual, index);
  const long double want = value_at(expected->wanted, index);
  if (got == want) return 0;
  if (expected->actual->type->kind != 'f' || !isfinite(got - want)) return INFINITY;
  return (double)(fabsl(got - want) / (expected->atol + expected->rtol * fabsl(want)));
}

static void judge(const launch_file *file, result *row) {
  double worst = 0;
  for (int n = 0; n < file->expectation_count; n++) {
    const launch_expectation *expected = &file->expectations[n];
    for (int64_t i = 0; i < expected->actual->count; i++) {
      const double ratio = error_over_tolerance(expected, i);
      if (ratio <= worst) continue;
      worst = ratio;
      if (ratio <= 1) continue;
      outcome_set(&row->outcome, STATUS_WRONG, FAULT_NONE,
                  "%s[%ld]: expected %.19Lg, actual %.19Lg", expected->actual->name, i,
                  value_at(expected->wanted, i), value_at(expected->actual, i));
    }
  }
  row->error_over_tolerance = file->expectation_count && isfinite(worst) ? worst : NAN;
}

/* `addresses` is by tensor, and 0 for one that no argument names. */
static bool upload(const launch_file *file, device *on, hr_launch *launch, hr_address *addresses) {
  for (uint32_t i = 0; i < launch->argument_count; i++) {
    const safetensors_entry *tensor = file->argument_tensors[i];
    if (!tensor) continue;
    hr_address *address = &addresses[tensor - file->tensors.entries];
    const size_t bytes = safetensors_bytes(tensor);
    if (!*address && (!on->alloc(on, bytes ? bytes : 1, tensor->name, address) ||
                      (bytes && !on->write(on, *address, tensor->data, bytes)))) {
      return false;
    }
    memcpy((char *)launch->argument_data + launch->arguments[i].offset, address, sizeof *address);
  }
  return true;
}

static bool download_and_free(const launch_file *file, device *on, const hr_address *addresses) {
  bool ok = true;
  for (int i = 0; i < file->tensors.count; i++) {
    const safetensors_entry *tensor = &file->tensors.entries[i];
    if (!addresses[i]) continue;
    if (tensor->count) ok &= on->read(on, tensor->data, addresses[i], safetensors_bytes(tensor));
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
  }
  char key[2048];
  TEXT_SET(key, "op=launch arguments=%016lx", hash);
  const char *name = json_get_text(file->root, "name");
  if (name) TEXT_APPEND(key, " name=%s", name);
  result_set_identity(row->key, sizeof row->key, key);
}

static void describe(const launch_file *file, const device *on, result *row) {
  *row = (result){.op = "launch",
                  .device = on->info.identity,
                  .error_over_tolerance = NAN,
                  .resources = resources_of_launch(&file->launch, &on->info.limits)};
  set_key(file, row);
  result_set_identity(row->kernel, sizeof row->kernel, file->launch.entry);
  TEXT_SET(row->name, "launch %s", file->module_path);
  json_object *about = json_object_new_object();
  json_set_text(about, "op", row->op);
  json_set_text(about, "entry", row->kernel);
  TEXT_SET(row->case_json, "%s", json_line(about));
  json_object_put(about);
}

bool launch_run(launch_file *file, device *on, result *row, diagnostic *error) {
  hr_launch launch = file->launch;
  describe(file, on, row);
  if (*file->not_understood) {
    outcome_set(&row->outcome, STATUS_UNCHECKED, FAULT_NONE,
                "not understood, and may change the answer: %s", file->not_understood);
    return true;
  }
  hr_address *addresses = calloc(file->tensors.count + 1, sizeof *addresses);
  if (!addresses) return out_of_memory(error);

  const bool ran = upload(file, on, &launch, addresses) &&
                   on->api.launch(&on->api, on->stream, &launch) == HR_OK && on->synchronize(on);
  const bool bad_launch = !ran && on->bad_launch;
  if (!ran) row->outcome = on->failure;
  if (ran && on->take_counters) on->take_counters(on, &row->counters);
  resources_complete(&row->resources, &on->launched, &on->info.limits);
  TEXT_SET(row->kernel_hash, "%016lx", on->code_hash);
  const bool read_back = download_and_free(file, on, addresses);
  free(addresses);
  if (ran && read_back) judge(file, row);
  if (ran && !read_back) row->outcome = on->failure;
  return !bad_launch || bad_input(error, "%s: %s", file->module_path, row->outcome.reason);
}
