/* What the 128 opaque bytes of a tensor map hold here. */
#ifndef HARNESS_SIM_CONTEXT_TENSOR_MAP_H
#define HARNESS_SIM_CONTEXT_TENSOR_MAP_H

#include "harness/sim/base/number.h"
#include "harness/sim/base/text.h"
#include "harness/sim/sim.h"

typedef struct {
  uint64_t address;
  uint64_t stride_bytes[SIM_TENSOR_MAP_RANK - 1];
  uint64_t dims[SIM_TENSOR_MAP_RANK];
  uint32_t box[SIM_TENSOR_MAP_RANK];
  uint8_t steps[SIM_TENSOR_MAP_RANK]; /* the element strides */
  uint8_t rank, swizzle_bytes, fill_nan, interleaved, swizzle_atom;
  sim_type type;
} sim_encoded_map;

_Static_assert(sizeof(sim_encoded_map) <= SIM_TENSOR_MAP_BYTES, "it must fit a CUtensorMap");

/* The types that stand for elements of less than a byte. */
#define SIM_MAP_B4 SIM_E2M1X2
#define SIM_MAP_B4_PADDED SIM_E2M1
#define SIM_MAP_B6_PADDED SIM_E2M3
enum { SIM_PADDED_BOX = 128 }; /* the one width that a box of padded elements may have */

static inline bool sim_map_is_padded(const sim_encoded_map *map) {
  return map->type == SIM_MAP_B4_PADDED || map->type == SIM_MAP_B6_PADDED;
}
static inline unsigned sim_map_bits(const sim_encoded_map *map) {
  return sim_bits(sim_types[map->type].element);
}
/* Of that many elements in global memory. */
static inline int64_t sim_map_bytes(const sim_encoded_map *map, int64_t elements) {
  return elements * sim_map_bits(map) / 8;
}
static inline uint32_t sim_map_row_in_shared(const sim_encoded_map *map) {
  return sim_map_is_padded(map) ? map->box[0] : (uint32_t)sim_map_bytes(map, map->box[0]);
}
static inline uint32_t sim_map_atom_bytes(const sim_encoded_map *map) {
  return map->swizzle_atom == SIM_ATOM_16 ? 16 : map->swizzle_atom == SIM_ATOM_64 ? 64 : 32;
}

/* Otherwise adds the precondition that it breaks to `cause`. */
bool sim_map_is_valid(const sim_encoded_map *map, sim_text *cause);

/* For TMA and the matrix instructions alike. It moves atoms of that many bytes within `width`, or
 * for a width of 0 nothing. */
static inline uint32_t sim_swizzle(uint32_t address, uint32_t width, uint32_t atom) {
  return width ? address ^ ((address >> 7) * atom & (width - 1)) : address;
}

#endif
