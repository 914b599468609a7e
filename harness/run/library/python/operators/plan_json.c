#include "harness/run/library/python/operators/plan_json.h"

#include "kernels/common/images.h"

static void append(json_object *list, uint64_t value) {
  json_object_array_add(list, json_object_new_uint64(value));
}

static void add_extent(json_object *object, const char *key, const uint32_t extent[3]) {
  json_object *list = json_add_array(object, key);
  for (int i = 0; i < 3; i++) append(list, extent[i]);
}

static json_object *tensor_map_json(const void *bytes) {
  hr_tensor_map map;
  memcpy(&map, bytes, sizeof map);
  json_object *object = json_object_new_object();
  json_set_integer(object, "address", (int64_t)map.data);
  json_set_text(object, "dtype", hr_dtype_name(map.dtype));
  json_object *dims = json_add_array(object, "dims");
  json_object *strides = json_add_array(object, "stride_bytes");
  json_object *box = json_add_array(object, "box");
  for (int i = 0; i < map.rank; i++) {
    append(dims, map.dims[i]);
    append(box, map.box[i]);
    if (i > 0) append(strides, map.stride_bytes[i - 1]);
  }
  json_set_integer(object, "swizzle_bytes", map.swizzle_bytes);
  return object;
}

static json_object *argument_json(const hr_launch *launch, const hr_argument *argument) {
  const uint8_t *bytes = (const uint8_t *)launch->argument_data + argument->offset;
  if (argument->tensor_map) return tensor_map_json(bytes);
  char hex[2 * HR_ARGUMENT_BYTES + 1] = "";
  for (size_t i = 0; i < argument->bytes; i++) snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
  return json_object_new_string(hex);
}

static json_object *launch_json(const planned_launch *planned) {
  const hr_launch *launch = &planned->launch;
  json_object *object = json_object_new_object();
  json_set_integer(object, "ptx", (intptr_t)launch->image->ptx);
  json_set_text(object, "entry", launch->entry);
  image_resources used;
  if (image_resources_of(launch->image, launch->entry, &used)) {
    json_set_integer(object, "registers", used.registers);
    json_set_integer(object, "spill_bytes", used.spill_bytes);
  }
  add_extent(object, "grid", launch->grid);
  add_extent(object, "block", launch->block);
  if (planned->attributes.cluster[0]) add_extent(object, "cluster", planned->attributes.cluster);
  json_set_bool(object, "dependent", planned->attributes.dependent);
  json_set_integer(object, "shared_bytes", launch->shared_bytes);
  json_object *arguments = json_add_array(object, "arguments");
  for (uint32_t i = 0; i < launch->argument_count; i++)
    json_object_array_add(arguments, argument_json(launch, &launch->arguments[i]));
  return object;
}

json_object *plan_json_launches(const launch_plan *plan) {
  json_object *list = json_object_new_array();
  for (int i = 0; i < plan->launch_count; i++)
    json_object_array_add(list, launch_json(plan->launches[i]));
  return list;
}
