#include "harness/sim/context/tensor_map.h"

#include "harness/sim/context/context.h"

static bool broken(sim_text *cause, const char *what, int dimension, uint64_t value,
                   const char *rule) {
  sim_text_add(cause, "the tensor map's %s", what);
  if (dimension >= 0) sim_text_add(cause, "[%d]", dimension);
  sim_text_add(cause, " is %lu; it must be %s", value, rule);
  return false;
}

static bool dimension_is_valid(const sim_encoded_map *map, int i, sim_text *cause) {
  if (!map->dims[i] || map->dims[i] > UINT64_C(1) << 32)
    return broken(cause, "dims", i, map->dims[i], "1 to 2^32");
  if (!map->box[i] || map->box[i] > 256) return broken(cause, "box", i, map->box[i], "1 to 256");
  if (!map->steps[i] || map->steps[i] > 8)
    return broken(cause, "element stride", i, map->steps[i], "1 to 8");
  if (i && (map->stride_bytes[i - 1] % 16 || map->stride_bytes[i - 1] >> 40)) {
    return broken(cause, "stride", i - 1, map->stride_bytes[i - 1], "a multiple of 16 below 2^40");
  }
  return true;
}

static bool padding_is_valid(const sim_encoded_map *map, sim_text *cause) {
  if (map->address % 32)
    return broken(cause, "address", -1, map->address, "a multiple of 32 for padded elements");
  if (map->dims[0] % SIM_PADDED_BOX)
    return broken(cause, "dims", 0, map->dims[0], "a multiple of 128 for padded elements");
  if (map->box[0] != SIM_PADDED_BOX)
    return broken(cause, "box", 0, map->box[0], "128 for padded elements");
  for (int i = 0; i + 1 < map->rank; i++) {
    if (map->stride_bytes[i] % 32)
      return broken(cause, "stride", i, map->stride_bytes[i],
                    "a multiple of 32 for padded elements");
  }
  return true;
}

bool sim_map_is_valid(const sim_encoded_map *map, sim_text *cause) {
  if (map->rank < 1 || map->rank > SIM_TENSOR_MAP_RANK)
    return broken(cause, "rank", -1, map->rank, "1 to 5");
  if ((map->type < SIM_B8 || map->type > SIM_F64) && map->type != SIM_MAP_B4 &&
      !sim_map_is_padded(map))
    return broken(cause, "element type", -1, map->type, "a known one");
  if (map->address % 16) return broken(cause, "address", -1, map->address, "a multiple of 16");
  for (int i = 0; i < map->rank; i++) {
    if (!dimension_is_valid(map, i, cause)) return false;
  }
  if (sim_map_is_padded(map) && !padding_is_valid(map, cause)) return false;
  if (map->type == SIM_MAP_B4 && (map->dims[0] | map->box[0]) % 2)
    return broken(cause, map->dims[0] % 2 ? "dims" : "box", 0,
                  map->dims[0] % 2 ? map->dims[0] : map->box[0], "even for elements of 4 bits");
  uint32_t row = sim_map_row_in_shared(map);
  uint32_t swizzle = map->swizzle_bytes;
  if (swizzle && swizzle != 32 && swizzle != 64 && swizzle != 128)
    return broken(cause, "swizzle", -1, swizzle, "0, 32, 64 or 128");
  if (map->swizzle_atom > SIM_ATOM_64 || (map->swizzle_atom && swizzle && swizzle != 128))
    return broken(cause, "swizzle atomicity", -1, map->swizzle_atom,
                  "0, or up to 3 with a swizzle of 128");
  if (row % 16) return broken(cause, "box row in bytes", -1, row, "a multiple of 16");
  if (swizzle && row > swizzle)
    return broken(cause, "box row in bytes", -1, row, "no wider than the swizzle");
  if (map->fill_nan && (!sim_is_float(map->type) || sim_map_bits(map) < 8))
    return broken(cause, "NaN fill", -1, 1, "0 for integers");
  return true;
}

static uint8_t clamp_to_byte(int value) {
  return value < 0 || value > UINT8_MAX ? UINT8_MAX : (uint8_t)value;
}

sim_status sim_encode_tensor_map(sim_context *context, const sim_tensor_map *map,
                                 uint8_t encoded[SIM_TENSOR_MAP_BYTES]) {
  static const sim_type types[] = {
      SIM_U8,  SIM_U16, SIM_U32,  SIM_S32,    SIM_U64,           SIM_S64,           SIM_F16,
      SIM_F32, SIM_F64, SIM_BF16, SIM_MAP_B4, SIM_MAP_B4_PADDED, SIM_MAP_B6_PADDED, SIM_TF32};
  if (context->fault) return context->fault;
  if ((map->element >= SIM_ELEMENT_B4 && map->element <= SIM_ELEMENT_B6_PADDED) ||
      map->swizzle_atom) {
    if (context->config.cc < 100)
      return sim_refuse(context, SIM_INVALID,
                        "packed elements and swizzle atoms need compute capability 10.0");
  }
  sim_encoded_map packed;
  memset(&packed, 0, sizeof packed);
  packed.address = map->address;
  packed.type = (size_t)map->element < SIM_COUNT(types) ? types[map->element] : SIM_NO_TYPE;
  packed.rank = clamp_to_byte(map->rank);
  packed.swizzle_bytes = clamp_to_byte(map->swizzle_bytes);
  packed.swizzle_atom = clamp_to_byte((int)map->swizzle_atom);
  packed.fill_nan = map->fill_nan;
  memcpy(packed.dims, map->dims, sizeof packed.dims);
  memcpy(packed.stride_bytes, map->stride_bytes, sizeof packed.stride_bytes);
  memcpy(packed.box, map->box, sizeof packed.box);
  for (int i = 0; i < SIM_TENSOR_MAP_RANK; i++)
    packed.steps[i] = map->element_strides[i] ? clamp_to_byte((int)map->element_strides[i]) : 1;
  sim_text cause;
  sim_text_clear(&cause);
  if (!sim_map_is_valid(&packed, &cause))
    return sim_refuse(context, SIM_INVALID, "%s", cause.chars);
  memset(encoded, 0, SIM_TENSOR_MAP_BYTES);
  memcpy(encoded, &packed, sizeof packed);
  return SIM_OK;
}
