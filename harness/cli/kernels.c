#include "harness/base/json.h"
#include "harness/cli/setup.h"
#include "harness/run/check/case_runner.h"

static struct poptOption options[] = {
    COMMAND_INCLUDE(setup_case_options), COMMAND_INCLUDE(setup_device_option),
    COMMAND_INCLUDE(setup_plugin_option), COMMAND_INCLUDE(command_json_option), POPT_TABLEEND};

typedef struct {
  const registry *kernels;
  int64_t cases[REGISTRY_MAX_KERNELS];
} tally;

static void count_row(const result *row, const kernel *planned, const verdict *answer, void *data) {
  (void)row;
  (void)answer;
  tally *self = data;
  if (planned) self->cases[planned - self->kernels->items]++;
}

static bool print_kernels(const tally *counted, diagnostic *error) {
  json_object *root = json_object_new_object();
  json_object *rows = json_object_new_array();
  json_set_integer(root, "schema", 1);
  json_object_object_add(root, "kernels", rows);
  fprintf(command_text_stream(), "%-16s %-24s %6s\n", "op", "kernel", "cases");
  for (int i = 0; i < counted->kernels->count; i++) {
    const hr_kernel *api = counted->kernels->items[i].api;
    if (!counted->cases[i]) continue;
    fprintf(command_text_stream(), "%-16s %-24s %6ld\n", api->op, api->name, counted->cases[i]);
    json_object *row = json_object_new_object();
    json_set_text(row, "op", api->op);
    json_set_text(row, "kernel", api->name);
    json_set_integer(row, "cases", counted->cases[i]);
    json_object_array_add(rows, row);
  }
  const bool ok =
      (!command_json_path() || json_write_file(command_json_path(), root, error)) &&
      (json_object_array_length(rows) > 0 ||
       no_verdict(error, "no kernel takes any of these cases; `headroom plan` says why"));
  json_object_put(root);
  return ok;
}

static exit_code list_kernels(const char *const *arguments, diagnostic *error) {
  static hr_handle work;
  tally counted = {.kernels = &work.kernels};
  case_runner one = {
      .options = &work.options, .kernels = &work.kernels, .finish = count_row, .data = &counted};
  const bool ok = setup_from_arguments(&work, arguments, error);
  for (int i = 0; ok && i < work.cases.count; i++) {
    for (int n = 0; n < work.devices.count; n++) {
      one.device = &work.devices.items[n];
      case_runner_plan(&one, &work.cases.items[i].spec);
    }
  }
  handle_free(&work);
  return ok && print_kernels(&counted, error) ? EXIT_PASS : error->code;
}

const command kernels_command = {
    .name = "kernels",
    .usage = "[SUITE] [axis=v1,v2 ...]",
    .summary = "List the kernels that would run these cases, by the names that --kernel takes",
    .example = "kernels smoke --device sim:9.0",
    .options = options,
    .max_arguments = COMMAND_ANY_NUMBER,
    .run = list_kernels,
};
