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
  uint8_t rank, swizzle_bytes, fill_nan, interleaved;
  sim_type type;
} sim_encoded_map;

_Static_assert(sizeof(sim_encoded_map) <= SIM_TENSOR_MAP_BYTES, "it must fit a CUtensorMap");

/* Otherwise adds the precondition that it breaks to `cause`. */
bool sim_map_is_valid(const sim_encoded_map *map, sim_text *cause);

/* For TMA and the matrix instructions alike. It moves atoms of that many bytes within `width`, or
 * for a width of 0 nothing. */
static inline uint32_t sim_swizzle(uint32_t address, uint32_t width, uint32_t atom) {
  return width ? address ^ ((address >> 7) * atom & (width - 1)) : address;
}

#endif
