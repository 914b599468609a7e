#include "harness/run/launch/arguments.h"

#include "harness/base/text.h"

_Static_assert(offsetof(hr_tensor_map, data) == 0, "a map's address is patched as a pointer's is");

bool arguments_find_tensor(json_object *object, const char *key, const safetensors *tensors,
                           const safetensors_entry **tensor, diagnostic *error) {
  const char *name = json_object_get_string(json_member(object, key, json_type_string));
  if (!name) return bad_input(error, "\"%s\" must name a tensor", key);
  *tensor = safetensors_find(tensors, name);
  return *tensor || bad_input(error, "the tensor file has no '%.100s'", name);
}

bool arguments_read_count(json_object *value, const char *key, uint64_t max, uint64_t *count,
                          diagnostic *error) {
  const int64_t given =
      json_object_is_type(value, json_type_int) ? json_object_get_int64(value) : -1;
  *count = (uint64_t)given;
  return (given >= 0 && *count <= max) ||
         bad_input(error, "\"%s\": %.100s is not a whole number from 0 to %lu", key,
                   json_line(value), max);
}

bool arguments_read_list(json_object *object, const char *key, uint64_t max, int capacity,
                         uint64_t *values, int *count, diagnostic *error) {
  json_object *list = json_member(object, key, json_type_array);
  if (!list || json_object_array_length(list) > (size_t)capacity) {
    return bad_input(error, "\"%s\" must be a list of at most %d numbers", key, capacity);
  }
  *count = (int)json_object_array_length(list);
  for (int i = 0; i < *count; i++) {
    if (!arguments_read_count(json_object_array_get_idx(list, i), key, max, &values[i], error))
      return false;
  }
  return true;
}

/* A copy cares only for an element's size, so any type of that size can stand in. */
static hr_dtype copied_as(const safetensors_type *type) {
  static const hr_dtype by_size[] = {[1] = HR_U8, [2] = HR_F16, [4] = HR_I32, [8] = HR_I64};
  return type->hr_dtype >= 0 ? (hr_dtype)type->hr_dtype : by_size[type->bytes];
}

static bool read_tensor_map(json_object *given, const safetensors *tensors, hr_tensor_map *map,
                            const safetensors_entry **tensor, diagnostic *error) {
  json_object *swizzle = json_object_is_type(given, json_type_object)
                             ? json_object_object_get(given, "swizzle")
                             : NULL;
  uint64_t box[HR_MAX_RANK] = {0};
  uint64_t swizzle_bytes = 0;
  int strides = 0;
  int boxes = 0;
  if (!arguments_find_tensor(given, "tensor", tensors, tensor, error) ||
      !arguments_read_list(given, "dims", INT64_MAX, HR_MAX_RANK, map->dims, &map->rank, error) ||
      !arguments_read_list(given, "strides", INT64_MAX, HR_MAX_RANK - 1, map->stride_bytes,
                           &strides, error) ||
      !arguments_read_list(given, "box", UINT32_MAX, HR_MAX_RANK, box, &boxes, error) ||
      (swizzle && !arguments_read_count(swizzle, "swizzle", 128, &swizzle_bytes, error))) {
    return false;
  }
  if (strides != map->rank - 1 || boxes != map->rank) {
    return bad_input(error,
                     "a tensor map needs as many \"box\" as \"dims\", and one fewer \"strides\"");
  }
  for (int i = 0; i < boxes; i++) map->box[i] = (uint32_t)box[i];
  map->swizzle_bytes = (int32_t)swizzle_bytes;
  map->dtype = copied_as((*tensor)->type);
  return true;
}

/* Signed and unsigned alike, since a parameter is only bits. */
static bool read_integer(json_object *given, int bytes, uint64_t *bits, diagnostic *error) {
  const int64_t value = json_object_get_int64(given);
  *bits = value < 0 ? (uint64_t)value : json_object_get_uint64(given);
  const bool fits =
      bytes == 8 || (value >= -(INT64_C(1) << (8 * bytes - 1)) && value < INT64_C(1) << 8 * bytes);
  return (json_object_is_type(given, json_type_int) && fits) ||
         bad_input(error, "%.100s is not a whole number of %d bits", json_line(given), 8 * bytes);
}

static bool read_real(json_object *given, int bytes, uint64_t *bits, diagnostic *error) {
  const double wide = json_object_get_double(given);
  const float narrow = (float)wide;
  memcpy(bits, bytes == 4 ? (const void *)&narrow : (const void *)&wide, bytes);
  return json_object_is_type(given, json_type_double) ||
         json_object_is_type(given, json_type_int) ||
         bad_input(error, "%.100s is not a number", json_line(given));
}

bool arguments_add(json_object *item, const safetensors *tensors, hr_launch *launch,
                   const safetensors_entry **tensor, diagnostic *error) {
  enum { TENSOR, TENSOR_MAP, NULL_POINTER, F32, F64 };
  static const char *const kinds[] = {"tensor", "tensor_map", "null", "f32", "f64", "i8",  "u8",
                                      "i16",    "u16",        "i32",  "u32", "i64", "u64", NULL};
  static const int sizes[] = {8, 0, 8, 4, 8, 1, 1, 2, 2, 4, 4, 8, 8};
  const bool has_offset = json_get(item, "tensor") && json_get(item, "offset");
  if (!json_object_is_type(item, json_type_object) ||
      json_object_object_length(item) != 1 + has_offset) {
    return bad_input(error,
                     "an argument is an object with one key, such as {\"i32\": 4}; only \"tensor\" "
                     "may have an \"offset\" beside it");
  }
  const struct json_object_iterator first = json_object_iter_begin(item);
  const char *name = has_offset ? "tensor" : json_object_iter_peek_name(&first);
  json_object *given = json_object_iter_peek_value(&first);
  const int kind = text_find(kinds, name);
  if (kind < 0) {
    diagnostic_set(error, EXIT_BAD_INPUT, "unknown kind of argument '%.100s'", name);
    text_append_suggestion(error->text, sizeof error->text, kinds, name);
    return false;
  }
  hr_tensor_map map = {0};
  uint64_t bits = 0;
  bool ok = true;
  switch (kind) {
    case TENSOR: ok = arguments_find_tensor(item, name, tensors, tensor, error); break;
    case TENSOR_MAP: ok = read_tensor_map(given, tensors, &map, tensor, error); break;
    case NULL_POINTER:
      ok = !given || json_object_get_boolean(given) || bad_input(error, "\"null\" must be true");
      break;
    case F32:
    case F64: ok = read_real(given, sizes[kind], &bits, error); break;
    default: ok = read_integer(given, sizes[kind], &bits, error);
  }
  if (!ok) return false;
  return (kind == TENSOR_MAP ? hr_launch_add_tensor_map(launch, &map)
                             : hr_launch_add(launch, &bits, sizes[kind])) ||
         bad_input(error, "the arguments take more than %d bytes", HR_ARGUMENT_BYTES);
}

bool arguments_read_offset(json_object *item, const safetensors_entry *tensor, uint64_t *bytes,
                           diagnostic *error) {
  json_object *given = json_get(json_get(item, "tensor_map") ?: item, "offset");
  if (!tensor || !given) return true;
  if (!arguments_read_count(given, "offset", (uint64_t)tensor->count, bytes, error)) return false;
  *bytes *= tensor->type->bytes;
  return true;
}
