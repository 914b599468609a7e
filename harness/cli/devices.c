#include "harness/base/json.h"
#include "harness/base/text.h"
#include "harness/cli/command.h"
#include "harness/devices/backends/catalog.h"
#include "harness/devices/backends/gpu.h"

static struct poptOption options[] = {COMMAND_INCLUDE(command_json_option),
                                      COMMAND_INCLUDE(command_unused_db_option), POPT_TABLEEND};

static json_object *device_json(const device_info *info) {
  const hr_limits *limits = &info->limits;
  char cc[16];
  TEXT_SET(cc, "%d.%d", limits->cc / 10, limits->cc % 10);
  json_object *object = json_object_new_object();
  json_set_text(object, "device", info->identity.id);
  json_set_text(object, "name", info->identity.name);
  json_set_text(object, "uuid", info->identity.uuid);
  json_set_text(object, "driver", info->identity.driver);
  json_set_text(object, "cc", cc);
  json_set_bool(object, "simulated", limits->simulated);
  json_set_integer(object, "multiprocessors", limits->multiprocessors);
  json_set_integer(object, "shared_limit", limits->shared_per_block);
  json_set_integer(object, "shared_per_multiprocessor", limits->shared_per_multiprocessor);
  json_set_integer(object, "threads_per_block", limits->threads_per_block);
  json_set_integer(object, "threads_per_multiprocessor", limits->threads_per_multiprocessor);
  json_set_integer(object, "blocks_per_multiprocessor", limits->blocks_per_multiprocessor);
  json_set_integer(object, "registers_per_multiprocessor", limits->registers_per_multiprocessor);
  json_set_integer(object, "memory_bytes", limits->memory_bytes);
  return object;
}

static void print_device(FILE *out, const device_info *info) {
  const hr_limits *limits = &info->limits;
  fprintf(out, "%-16s %2d.%d %4d %12d %10d %7.0f  %s%s%s\n", info->identity.id, limits->cc / 10,
          limits->cc % 10, limits->multiprocessors, limits->shared_per_block,
          limits->threads_per_multiprocessor, (double)limits->memory_bytes / (1 << 30),
          info->identity.name, *info->identity.uuid ? ", " : "", info->identity.uuid);
}

/* Prints them, and gives them as a JSON array. */
static json_object *show_devices(FILE *out, const device_list *list) {
  json_object *rows = json_object_new_array();
  for (int i = 0; i < list->count; i++) {
    print_device(out, &list->items[i]);
    json_object_array_add(rows, device_json(&list->items[i]));
  }
  return rows;
}

static exit_code list_devices(const char *const *arguments, diagnostic *error) {
  (void)arguments;
  command_note_no_effect("db", "devices stores nothing");
  device_list list;
  diagnostic why = {0};
  const int gpus = gpu_list(list.items, CATALOG_MAX_GPUS, &why);
  list.count = gpus > 0 ? gpus : 0;
  catalog_add_architectures(&list);

  FILE *out = command_text_stream();
  json_object *root = json_object_new_object();
  json_set_integer(root, "schema", 1);
  fputs("device             cc  SMs shared/block threads/SM     GiB  name\n", out);
  json_object_object_add(root, "devices", show_devices(out, &list));
  list.count = 0;
  catalog_add_cards(&list);
  fputc('\n', out);
  json_object_object_add(root, "cards", show_devices(out, &list));
  if (gpus <= 0) fprintf(out, "\nNo GPU: %s\n", why.text);
  const bool ok = !command_json_path() || json_write_file(command_json_path(), root, error);
  json_object_put(root);
  if (!ok) return error->code;
  return gpus < 0 ? EXIT_NO_VERDICT : EXIT_PASS;
}

const command devices_command = {
    .name = "devices",
    .usage = "",
    .summary = "List the visible GPUs and the simulated ones, with their limits",
    .example = "devices --json -",
    .options = options,
    .run = list_devices,
};
