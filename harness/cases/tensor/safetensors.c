#include "harness/cases/tensor/safetensors.h"

#include <stdlib.h>
#include <string.h>

#include "harness/base/file.h"
#include "harness/base/json_keys.h"
#include "harness/base/text.h"
#include "harness/cases/tensor/view.h"
#include "reference/dtype.h"

#define MAX_FILE_BYTES ((size_t)8 << 30)
enum { MAX_HEADER_BYTES = 16 << 20, LENGTH_BYTES = 8 };

static safetensors_type types[] = {
    [HR_F16] = {.name = "F16"},
    [HR_BF16] = {.name = "BF16"},
    [HR_E4M3] = {.name = "F8_E4M3"},
    [HR_F32] = {.name = "F32"},
    [HR_F64] = {.name = "F64"},
    [HR_I32] = {.name = "I32"},
    [HR_I64] = {.name = "I64"},
    [HR_U8] = {.name = "U8"},
    [HR_E5M2] = {.name = "F8_E5M2"},
    /* Those that kernels do not have. */
    [DTYPE_COUNT] = {"I8", 1, 'i', -1},
    {"I16", 2, 'i', -1},
    {"U16", 2, 'u', -1},
    {"U32", 4, 'u', -1},
    {"U64", 8, 'u', -1},
    {"BOOL", 1, 'u', -1},
};

/* Takes the rest of the kernels' types from the dtypes' own tables. */
__attribute__((constructor)) static void complete_types(void) {
  for (hr_dtype dtype = 0; dtype < (hr_dtype)DTYPE_COUNT; dtype++) {
    types[dtype].bytes = hr_dtype_bytes(dtype);
    types[dtype].kind = dtype_is_floating(dtype) ? 'f' : hr_dtype_name(dtype)[0];
    types[dtype].hr_dtype = (int)dtype;
  }
}

const safetensors_type *safetensors_type_of(hr_dtype dtype) { return &types[dtype]; }

static int64_t whole_number_at(json_object *array, size_t index) {
  json_object *item = json_object_array_get_idx(array, index);
  return json_object_is_type(item, json_type_int) ? json_object_get_int64(item) : -1;
}

static bool parse_type(json_object *description, safetensors_entry *entry, diagnostic *error) {
  const char *name = json_object_get_string(json_member(description, "dtype", json_type_string));
  if (!name) return bad_input(error, "it has no dtype");
  for (int i = 0; i < COUNT_OF(types); i++) {
    if (strcmp(types[i].name, name) == 0) entry->type = &types[i];
  }
  return entry->type || bad_input(error, "unknown dtype '%s'", name);
}

static bool parse_shape(json_object *description, safetensors_entry *entry, diagnostic *error) {
  json_object *shape = json_member(description, "shape", json_type_array);
  if (!shape || json_object_array_length(shape) > SAFETENSORS_MAX_RANK) {
    return bad_input(error, "it needs a shape of at most %d dimensions", SAFETENSORS_MAX_RANK);
  }
  entry->rank = (int)json_object_array_length(shape);
  entry->count = 1;
  double span = 1; /* leaves out zeros, so that strides cannot overflow either */
  for (int axis = 0; axis < entry->rank; axis++) {
    const int64_t extent = entry->shape[axis] = whole_number_at(shape, axis);
    if (extent > 0) span *= (double)extent;
    if (extent < 0 || span > 0x1p48) return bad_input(error, "its shape is not a possible one");
    entry->count *= extent;
  }
  return true;
}

/* `unclaimed` counts down the data, so that overlapping tensors cannot multiply the memory used. */
static bool parse_entry(json_object *description, const char *data, size_t size, size_t *unclaimed,
                        safetensors_entry *entry, diagnostic *error) {
  if (!parse_type(description, entry, error) || !parse_shape(description, entry, error))
    return false;
  json_object *offsets = json_member(description, "data_offsets", json_type_array);
  const int64_t begin = offsets ? whole_number_at(offsets, 0) : -1;
  const int64_t end = offsets ? whole_number_at(offsets, 1) : -1;
  const size_t bytes = safetensors_bytes(entry);
  if (begin < 0 || end < begin) return bad_input(error, "data_offsets must be [begin, end]");
  if ((size_t)(end - begin) != bytes) {
    return bad_input(error, "its shape needs %zu bytes, but its offsets span %ld", bytes,
                     end - begin);
  }
  if ((size_t)end > size) {
    return bad_input(error, "it ends at byte %ld of %zu: the file is truncated", end, size);
  }
  if (bytes > *unclaimed) return bad_input(error, "it overlaps another tensor");
  *unclaimed -= bytes;
  entry->data = malloc(bytes + 1);
  if (!entry->data) return out_of_memory(error);
  memcpy(entry->data, data + begin, bytes);
  return true;
}

static bool parse_entries(const char *data, size_t size, safetensors *file, diagnostic *error) {
  if (!json_object_is_type(file->header, json_type_object)) {
    return bad_input(error, "the header is not a JSON object");
  }
  file->entries = calloc(json_object_object_length(file->header) + 1, sizeof *file->entries);
  if (!file->entries) return out_of_memory(error);
  size_t unclaimed = size;
  json_object_iter member;
  json_object_object_foreachC(file->header, member) {
    if (strcmp(member.key, "__metadata__") == 0) continue;
    safetensors_entry *entry = &file->entries[file->count++];
    entry->name = member.key;
    if (!parse_entry(member.val, data, size, &unclaimed, entry, error)) {
      return failed_at(error, "tensor '%s'", member.key);
    }
  }
  return true;
}

bool safetensors_parse(const char *bytes, size_t size, safetensors *file, diagnostic *error) {
  *file = (safetensors){0};
  uint64_t length = 0;
  if (size < LENGTH_BYTES) return bad_input(error, "too short for a safetensors file");
  memcpy(&length, bytes, LENGTH_BYTES);
  if (length > MAX_HEADER_BYTES || length > size - LENGTH_BYTES) {
    return bad_input(error,
                     "truncated, or not a safetensors file: a header of %lu bytes in a file of %zu",
                     length, size);
  }
  const size_t start = LENGTH_BYTES + length;
  file->header = json_parse_unique("header", bytes + LENGTH_BYTES, length, error);
  if (file->header && parse_entries(bytes + start, size - start, file, error)) return true;
  safetensors_free(file);
  return false;
}

bool safetensors_read(const char *path, safetensors *file, diagnostic *error) {
  file_contents contents;
  *file = (safetensors){0};
  if (!file_read(path, MAX_FILE_BYTES, &contents, error)) return false;
  const bool ok = safetensors_parse(contents.data, contents.bytes, file, error);
  free(contents.data);
  return ok || failed_at(error, "%s", path);
}

void safetensors_free(safetensors *file) {
  for (int i = 0; i < file->count; i++) free(file->entries[i].data);
  free(file->entries);
  json_object_put(file->header);
  *file = (safetensors){0};
}

safetensors_entry *safetensors_find(const safetensors *file, const char *name) {
  for (int i = 0; name && i < file->count; i++) {
    if (strcmp(file->entries[i].name, name) == 0) return &file->entries[i];
  }
  return NULL;
}

const char *safetensors_metadata(const safetensors *file, const char *key) {
  json_object *value = NULL;
  json_object_object_get_ex(json_member(file->header, "__metadata__", json_type_object), key,
                            &value);
  return json_object_get_string(value);
}

bool safetensors_add(safetensors *file, const char *name, const hr_tensor *view,
                     diagnostic *error) {
  safetensors_entry entry = {.name = name,
                             .type = &types[view->dtype],
                             .rank = view->rank,
                             .count = view_element_count(view)};
  memcpy(entry.shape, view->shape, sizeof view->shape);
  safetensors_entry *grown = realloc(file->entries, (file->count + 1) * sizeof entry);
  if (!grown) return out_of_memory(error);
  file->entries = grown;
  entry.data = malloc(safetensors_bytes(&entry) + 1);
  if (!entry.data) return out_of_memory(error);
  const hr_tensor dense = view_dense(entry.data, view->dtype, view->rank, view->shape);
  view_copy(&dense, view);
  file->entries[file->count++] = entry;
  return true;
}

static json_object *integers_json(const int64_t *values, int count) {
  json_object *array = json_object_new_array();
  for (int i = 0; i < count; i++) json_object_array_add(array, json_object_new_int64(values[i]));
  return array;
}

static void write_header(const safetensors *file, FILE *stream) {
  json_object *header = json_object_new_object();
  int64_t span[2] = {0, 0};
  for (const safetensors_entry *entry = file->entries; entry < file->entries + file->count;
       entry++) {
    span[0] = span[1];
    span[1] += (int64_t)safetensors_bytes(entry);
    json_object *description = json_object_new_object();
    json_set_text(description, "dtype", entry->type->name);
    json_object_object_add(description, "shape", integers_json(entry->shape, entry->rank));
    json_object_object_add(description, "data_offsets", integers_json(span, 2));
    json_object_object_add(header, entry->name, description);
  }
  const char *text = json_line(header);
  const uint64_t padded = (strlen(text) + 7) / 8 * 8;
  fwrite(&padded, LENGTH_BYTES, 1, stream);
  fprintf(stream, "%-*s", (int)padded, text);
  json_object_put(header);
}

bool safetensors_write(const safetensors *file, const char *path, diagnostic *error) {
  file_output output;
  if (!file_create(path, &output, error)) return false;
  write_header(file, output.stream);
  for (int i = 0; i < file->count; i++) {
    fwrite(file->entries[i].data, 1, safetensors_bytes(&file->entries[i]), output.stream);
  }
  return file_commit(&output, error);
}
