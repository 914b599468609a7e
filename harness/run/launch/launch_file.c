#include "harness/run/launch/launch_file.h"

#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/file.h"
#include "harness/base/json_keys.h"
#include "harness/base/text.h"
#include "harness/devices/backends/catalog.h"
#include "harness/run/launch/arguments.h"
#include "harness/run/launch/unread.h"

enum { MAX_JSON_BYTES = 1 << 20, MAX_PTX_BYTES = 256 << 20 };

static bool read_text(json_object *object, const char *key, const char **text, diagnostic *error) {
  *text = json_object_get_string(json_member(object, key, json_type_string));
  return *text || bad_input(error, "\"%s\" must be there, and be a string", key);
}

static bool read_size(json_object *root, const char *key, uint32_t *size, diagnostic *error) {
  uint64_t values[3] = {1, 1, 1};
  int count = 0;
  if (!arguments_read_list(root, key, UINT32_MAX, 3, values, &count, error)) return false;
  for (int i = 0; i < 3; i++) size[i] = (uint32_t)values[i];
  return (count > 0 && size[0] && size[1] && size[2]) ||
         bad_input(error, "\"%s\" must be [x, y, z], each at least 1", key);
}

static bool read_tolerance(json_object *item, const char *key, double *value, diagnostic *error) {
  json_object *given = json_object_object_get(item, key);
  return !given || (text_to_real(json_object_get_string(given), value) && *value >= 0) ||
         bad_input(error, "\"%s\" must be a number, and not negative", key);
}

static bool read_expectation(launch_file *self, json_object *item, diagnostic *error) {
  launch_expectation *added = ARRAY_APPEND(self->expectations, self->expectation_count, error);
  if (!added || !arguments_find_tensor(item, "tensor", &self->tensors, &added->actual, error) ||
      !arguments_find_tensor(item, "equals", &self->tensors, &added->wanted, error)) {
    return false;
  }
  if (added->actual->count != added->wanted->count) {
    return bad_input(error, "'%s' has %ld elements, and '%s' %ld", added->actual->name,
                     added->actual->count, added->wanted->name, added->wanted->count);
  }
  return read_tolerance(item, "atol", &added->atol, error) &&
         read_tolerance(item, "rtol", &added->rtol, error);
}

static bool read_argument(launch_file *self, json_object *item, diagnostic *error) {
  const uint32_t index = self->launch.argument_count;
  if (index == HR_MAX_ARGUMENTS)
    return bad_input(error, "more than %d arguments", HR_MAX_ARGUMENTS);
  return arguments_add(item, &self->tensors, &self->launch, &self->argument_tensors[index],
                       error) &&
         arguments_read_offset(item, self->argument_tensors[index], &self->argument_offsets[index],
                               error);
}

static bool read_unwritten(launch_file *self, json_object *item, diagnostic *error) {
  if (!json_object_is_type(item, json_type_string))
    return bad_input(error, "it must name a tensor");
  const char *name = json_object_get_string(item);
  for (uint32_t i = 0; i < self->launch.argument_count; i++) {
    const safetensors_entry *tensor = self->argument_tensors[i];
    if (!tensor || strcmp(tensor->name, name) != 0) continue;
    self->unwritten[tensor - self->tensors.entries] = true;
    return true;
  }
  return bad_input(error, "no argument names a tensor '%.100s'", name);
}

static bool read_items(launch_file *self, const char *key, bool required,
                       bool (*read)(launch_file *, json_object *, diagnostic *),
                       diagnostic *error) {
  json_object *items = json_member(self->root, key, json_type_array);
  if (!required && !json_get(self->root, key)) return true;
  if (!items)
    return bad_input(error, "\"%s\" must be %sa list", key, required ? "there, and be " : "");
  for (size_t i = 0; i < json_object_array_length(items); i++) {
    if (!read(self, json_object_array_get_idx(items, i), error))
      return failed_at(error, "%s[%zu]", key, i);
  }
  return true;
}

bool launch_file_interpret(launch_file *self, diagnostic *error) {
  hr_launch *launch = &self->launch;
  const char *entry = NULL;
  if (!read_text(self->root, "entry", &entry, error)) return false;
  hr_launch_init(launch, &self->image, entry, 1, 1, 0);

  const char *cc = json_object_get_string(json_object_object_get(self->root, "cc"));
  if (!cc) return bad_input(error, "\"cc\" must be there, as in \"cc\": \"8.0\"");
  json_object *shared = json_object_object_get(self->root, "shared_bytes");
  uint64_t shared_bytes = 0;
  if (shared && !arguments_read_count(shared, "shared_bytes", INT32_MAX, &shared_bytes, error))
    return false;
  launch->shared_bytes = (uint32_t)shared_bytes;
  self->unwritten = calloc(self->tensors.count + 1, sizeof *self->unwritten);
  if (!self->unwritten) return out_of_memory(error);
  return catalog_parse_cc(cc, &self->cc, error) &&
         read_size(self->root, "grid", launch->grid, error) &&
         read_size(self->root, "block", launch->block, error) &&
         read_items(self, "args", true, read_argument, error) &&
         read_items(self, "unwritten", false, read_unwritten, error) &&
         read_items(self, "expect", false, read_expectation, error) && unread_find(self, error);
}

/* The file that `key` names, beside the launch file. The caller frees the path. */
static bool find_beside(const launch_file *self, const char *path, const char *key, char **found,
                        diagnostic *error) {
  const char *name = NULL;
  if (!read_text(self->root, key, &name, error)) return failed_at(error, "%s", path);
  const char *slash = strrchr(path, '/');
  const int folder = slash && *name != '/' ? (int)(slash - path) + 1 : 0;
  if (asprintf(found, "%.*s%s", folder, path, name) >= 0) return true;
  *found = NULL;
  return out_of_memory(error);
}

static bool read_module(launch_file *self, diagnostic *error) {
  file_contents ptx;
  if (!file_read_text(self->module_path, MAX_PTX_BYTES, &ptx, error)) return false;
  self->image = (hr_image){.size = sizeof(hr_image), .module = self->module_path, .ptx = ptx.data};
  /* PTX that was cut out of a binary ends with NULs, but none can lie within it. */
  while (ptx.bytes && !ptx.data[ptx.bytes - 1]) ptx.bytes--;
  return strlen(ptx.data) == ptx.bytes ||
         bad_input(error, "%s: it holds NUL bytes, so it is not PTX text", self->module_path);
}

bool launch_file_read(const char *path, launch_file *self, diagnostic *error) {
  char *tensors_path = NULL;
  file_contents json;
  if (!file_read_text(path, MAX_JSON_BYTES, &json, error)) return false;
  self->root = json_parse_unique(path, json.data, json.bytes, error);
  free(json.data);
  const bool ok = self->root && find_beside(self, path, "module", &self->module_path, error) &&
                  find_beside(self, path, "tensors", &tensors_path, error) &&
                  read_module(self, error) && safetensors_read(tensors_path, &self->tensors, error);
  free(tensors_path);
  return ok && (launch_file_interpret(self, error) || failed_at(error, "%s", path));
}

void launch_file_free(launch_file *self) {
  json_object_put(self->root);
  safetensors_free(&self->tensors);
  free(self->expectations);
  free(self->unwritten);
  free(self->module_path);
  free((char *)self->image.ptx);
}
