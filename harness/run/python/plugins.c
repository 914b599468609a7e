#include "harness/run/python/plugins.h"

#include <math.h>
#include <stdlib.h>

#include "harness/base/text.h"

enum { LEAST_IMPORT_SECONDS = 60 };

typedef struct {
  char device_id[sizeof((result_device *)0)->id]; /* empty for a free slot */
  interpreter python;
} slot;

struct python_plugins {
  run_options *options;
  python_server server;
  hr_kernel apis[PYTHON_MAX_KERNELS];
  slot slots[CATALOG_MAX_DEVICES];
};

bool python_reply_passed(json_object *reply, result_outcome *failure) {
  const int status = text_find(result_status_names, json_get_text(reply, "status") ?: "");
  const int fault = text_find(result_fault_names, json_get_text(reply, "fault") ?: "");
  if (status == STATUS_PASS) return true;
  outcome_set(failure, status < 0 ? STATUS_UNCHECKED : (result_status)status,
              fault < 0 ? FAULT_NONE : (result_fault)fault, "%s",
              json_get_text(reply, "reason") ?: "it gave no reason");
  return false;
}

static void read_catalog(json_object *reply, python_catalog *catalog) {
  static const char *const roles[] = {[HR_ROLE_KERNEL] = "kernel",
                                      [HR_ROLE_BASELINE] = "baseline",
                                      [HR_ROLE_VARIANT] = "variant",
                                      NULL};
  json_object *kernels = json_get(reply, "kernels");
  *catalog = (python_catalog){.known = true, .count = (int)json_object_array_length(kernels)};
  TEXT_SET(catalog->identity, "%s", json_get_text(reply, "identity"));
  TEXT_SET(catalog->imports_stamp, "%s", json_get_text(reply, "imports_stamp"));
  for (int i = 0; i < catalog->count && i < PYTHON_MAX_KERNELS; i++) {
    json_object *from = json_object_array_get_idx(kernels, i);
    python_kernel *to = &catalog->items[i];
    TEXT_SET(to->name, "%s", json_get_text(from, "name") ?: "");
    TEXT_SET(to->op, "%s", json_get_text(from, "op") ?: "");
    TEXT_SET(to->omits, "%s", json_get_text(from, "omits") ?: "");
    to->role = (hr_role)text_find(roles, json_get_text(from, "role"));
    to->priority = json_object_get_int(json_get(from, "priority"));
    to->plugin = json_object_get_int(json_get(from, "plugin"));
    to->has_supports = json_object_get_boolean(json_get(from, "has_supports"));
    to->synchronizes = json_object_get_boolean(json_get(from, "synchronizes"));
  }
}

static json_object *import_request(const run_options *options, const device_info *on) {
  json_object *request = json_object_new_object();
  json_object *paths = json_object_new_array();
  for (int i = 0; i < options->plugin_count; i++) {
    const char *path = options->plugins[i];
    json_object_array_add(paths, python_is_plugin(path) ? json_object_new_string(path) : NULL);
  }
  json_set_text(request, "ask", "import");
  json_object_object_add(request, "plugins", paths);
  json_set_text(request, "identity", options->python.identity);
  json_set_text(request, "device", on->identity.id);
  json_set_bool(request, "simulated", on->limits.simulated);
  json_set_integer(request, "ordinal", on->ordinal);
  return request;
}

/* After an import that fails, the interpreter lives on and gives that failure as every reply. */
static bool start(python_plugins *self, interpreter *python, const device_info *on,
                  result_outcome *failure) {
  run_options *options = self->options;
  if (!interpreter_start(python, &self->server, !on->limits.simulated, failure)) return false;
  json_object *request = import_request(options, on);
  json_object *reply = interpreter_ask(
      python, json_line(request), fmax(options->timeout_seconds, LEAST_IMPORT_SECONDS), failure);
  const bool ok = reply && python_reply_passed(reply, failure);
  if (ok && !options->python.known) read_catalog(reply, &options->python);
  json_object_put(request);
  json_object_put(reply);
  return ok;
}

interpreter *python_plugins_interpreter(python_plugins *self, const device_info *on,
                                        result_outcome *failure) {
  slot *found = NULL;
  for (slot *each = self->slots; each < self->slots + COUNT_OF(self->slots); each++) {
    if (strcmp(each->device_id, on->identity.id) == 0 || (!found && !*each->device_id))
      found = each;
  }
  if (!found) abort(); /* there is a slot for each device */
  TEXT_SET(found->device_id, "%s", on->identity.id);
  const bool ok =
      interpreter_is_running(&found->python) || start(self, &found->python, on, failure);
  return ok ? &found->python : NULL;
}

void python_plugins_stop(python_plugins *self, const device_info *kept) {
  for (int i = 0; self && i < COUNT_OF(self->slots); i++) {
    if (!kept || strcmp(self->slots[i].device_id, kept->identity.id) != 0)
      interpreter_stop(&self->slots[i].python);
  }
}

void python_plugins_free(python_plugins *self) {
  python_plugins_stop(self, NULL);
  if (self) python_server_stop(&self->server);
  free(self);
}

int python_plugins_server(const python_plugins *self) {
  return self ? self->server.process.socket : -1;
}

static bool ask_for_catalog(python_plugins *self, const device_list *devices, diagnostic *error) {
  if (!python_server_start(&self->server, error)) return false;
  result_outcome failure = {.status = STATUS_UNSUPPORTED};
  for (int i = 0; i < devices->count && failure.status == STATUS_UNSUPPORTED; i++) {
    python_plugins_stop(self, NULL);
    if (python_plugins_interpreter(self, &devices->items[i], &failure)) return true;
  }
  diagnostic_set(error, result_is_finding(failure.status) ? EXIT_BAD_INPUT : EXIT_NO_VERDICT,
                 "importing the Python plugins: %s", failure.reason);
  return false;
}

bool python_plugins_load(run_options *options, const device_list *devices, registry *kernels,
                         diagnostic *error) {
  bool any = false;
  for (int i = 0; i < options->plugin_count; i++) any |= python_is_plugin(options->plugins[i]);
  if (!any) return true;
  python_plugins *self = kernels->python = calloc(1, sizeof *self);
  if (!self) return out_of_memory(error);
  self->options = options;
  if (options->python.known) self->server = python_server_inherited();
  if (!options->python.known && !ask_for_catalog(self, devices, error)) return false;
  if (options->python.count > PYTHON_MAX_KERNELS)
    return bad_input(error, "Python plugins may have at most %d kernels", PYTHON_MAX_KERNELS);
  for (int i = 0; i < options->python.count; i++) {
    const python_kernel *found = &options->python.items[i];
    self->apis[i] = (hr_kernel){.size = sizeof(hr_kernel),
                                .name = found->name,
                                .op = found->op,
                                .role = found->role,
                                .priority = found->priority};
    if (!registry_add_python(kernels, &self->apis[i], found, options->plugins[found->plugin],
                             error))
      return false;
  }
  return true;
}
