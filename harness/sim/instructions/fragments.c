#include "harness/sim/instructions/fragments.h"

typedef float eight __attribute__((vector_size(32), aligned(4), may_alias));
typedef float four __attribute__((vector_size(16), aligned(4), may_alias));

sim_fragment sim_fragment_of(const sim_matrix_shape *shape, sim_matrix_role role, sim_type type) {
  return (sim_fragment){
      role, type, role == SIM_MATRIX_B ? shape->n : shape->m,
      role == SIM_MATRIX_C ? shape->n : shape->k,
      role != SIM_MATRIX_C && shape->narrow_bits ? shape->narrow_bits : sim_bits(type)};
}

unsigned sim_fragment_slots(sim_fragment fragment) {
  return fragment.rows * fragment.columns * fragment.bits / 32 / SIM_LANES;
}

/* The elements that one lane holds of a tile. */
static unsigned quarter(sim_fragment fragment) {
  return fragment.role == SIM_MATRIX_C ? 2 : fragment.bits >= 32 ? 1 : 32 / fragment.bits;
}

void sim_fragment_position(sim_fragment fragment, unsigned lane, unsigned index, unsigned *row,
                           unsigned *column) {
  unsigned each = quarter(fragment);
  unsigned down = fragment.rows / 8;
  unsigned across = fragment.columns / (4 * each);
  unsigned tile = index / each % (down * across);
  bool along_k = fragment.role == SIM_MATRIX_B;
  *row = 8 * (along_k ? tile / across : tile % down) + lane / 4;
  *column = each * (4 * (along_k ? tile % across : tile / down) + lane % 4) + index % each;
}

uint64_t sim_get_element(const sim_vector *words, unsigned width, unsigned lane, unsigned index) {
  unsigned position = index * width;
  uint64_t high = width == 64 ? words[position / 32 + 1][lane] : 0;
  return (high << 32 | words[position / 32][lane] >> position % 32) & sim_low_bits(width);
}

void sim_set_element(sim_vector *words, unsigned width, unsigned lane, unsigned index,
                     uint64_t bits) {
  unsigned position = index * width;
  uint32_t *word = &words[position / 32][lane];
  *word = (position % 32 ? *word : 0) | (uint32_t)bits << position % 32;
  if (width == 64) words[position / 32 + 1][lane] = (uint32_t)(bits >> 32);
}

/* Widening a register gives its tile row by row. */
SIM_VECTORIZED void sim_unpack_a(const sim_matrix_shape *shape, const sim_vector *words, float *a) {
  unsigned width = 128 / sim_bits(shape->a);
  float tiles[32 * SIM_MAX_K];
  sim_widen(shape->a, words, tiles, (size_t)shape->m * shape->k);
  const four *from = (const four *)tiles;
  for (unsigned column = 0; column < shape->k; column += width) {
    for (unsigned row = 0; row < shape->m; row++) {
      float *to = &a[row * shape->k + column];
      *(four *)to = from[0];
      if (width >= 8) *(four *)(to + 4) = from[1];
      if (width == 16) *(eight *)(to + 8) = *(const eight *)(from + 2);
      from += width / 4;
    }
  }
}

SIM_VECTORIZED void sim_unpack_b(const sim_matrix_shape *shape, const sim_vector *words, float *b) {
  unsigned width = 128 / sim_bits(shape->b);
  float tiles[32 * SIM_MAX_K];
  sim_widen(shape->b, words, tiles, (size_t)shape->n * shape->k);
  const float *tile = tiles;
  for (unsigned n = 0; n < shape->n; n += 8) {
    for (unsigned k = 0; k < shape->k; k += width, tile += 8 * width) {
      for (unsigned i = 0; i < width; i++) {
        const float *at = tile + i;
        *(eight *)&b[(k + i) * shape->n + n] =
            (eight){at[0],         at[width],     at[2 * width], at[3 * width],
                    at[4 * width], at[5 * width], at[6 * width], at[7 * width]};
      }
    }
  }
}

/* A tile of the accumulator is one register of f16 pairs, or two of f32 that interleave. */
SIM_INLINE void read_tile(sim_type type, const sim_vector *c, unsigned tile, float *restrict sums) {
  if (type == SIM_F16) {
    sim_widen(SIM_F16, c[tile], sums, 64);
    return;
  }
  for (int lane = 0; lane < SIM_LANES; lane++) {
    sums[2 * lane] = sim_f32(c[2 * tile][lane]);
    sums[2 * lane + 1] = sim_f32(c[2 * tile + 1][lane]);
  }
}

SIM_INLINE void write_tile(sim_type type, const float *restrict sums, unsigned tile,
                           sim_vector *d) {
  if (type == SIM_F16) {
    sim_narrow_to_f16(sums, (uint16_t *)d[tile], 64);
    return;
  }
  for (int lane = 0; lane < SIM_LANES; lane++) {
    d[2 * tile][lane] = sim_f32_bits(sums[2 * lane]);
    d[2 * tile + 1][lane] = sim_f32_bits(sums[2 * lane + 1]);
  }
}

/* Shadows are zero or NaN, so any arithmetic gives the same sums, and plain floats are quickest. */
SIM_INLINE void multiply_shadows(const sim_matrix_shape *shape, const float *a, const float *b,
                                 float *sums) {
  for (unsigned column = 0; column < shape->n; column += SIM_TILE_SIDE) {
    eight b_sums = {0};
    for (unsigned k = 0; k < shape->k; k++) b_sums += *(const eight *)&b[k * shape->n + column];
    for (unsigned row = 0; row < shape->m; row++, sums += SIM_TILE_SIDE) {
      float a_sum = 0;
      for (unsigned k = 0; k < shape->k; k++) a_sum += a[row * shape->k + k];
      *(eight *)sums += a_sum + b_sums;
    }
  }
}

SIM_VECTORIZED void sim_multiply_fragments(const sim_warp *warp, const sim_matrix_shape *shape,
                                           bool shadows, const float *a, const float *b,
                                           const sim_vector *c, sim_vector *d) {
  enum { TILE = SIM_TILE_SIDE * SIM_TILE_SIDE };
  _Alignas(32) float sums[SIM_MAX_ACCUMULATOR_SLOTS * SIM_LANES];
  const unsigned tiles = (unsigned)shape->m * shape->n / TILE;
  if (!c) memset(sums, 0, tiles * TILE * sizeof *sums);
  for (unsigned tile = 0; c && tile < tiles; tile++)
    read_tile(shape->c, c, tile, sums + tile * TILE);
  if (shadows) {
    multiply_shadows(shape, a, b, sums);
  } else {
    const sim_tensor_core core = sim_tensor_core_of(warp->run->context->config.cc, shape);
    sim_tensor_multiply(&core, shape, a, b, sums);
  }
  for (unsigned tile = 0; tile < tiles; tile++) write_tile(shape->d, sums + tile * TILE, tile, d);
}

SIM_VECTORIZED void sim_read_slots(const sim_warp *warp, const sim_slot *slots, int count,
                                   bool shadows, sim_vector *words) {
  for (int i = 0; i < count; i++) {
    if (!shadows) {
      for (int lane = 0; lane < SIM_LANES; lane += 8)
        *(eight *)&words[i][lane] = *(const eight *)&warp->slots[slots[i]][lane];
      continue;
    }
    for (uint32_t lane = 0; lane < SIM_LANES; lane++)
      words[i][lane] = sim_unwritten_bits(warp, slots[i], lane);
  }
}

/* All ones is NaN in every format. Of an f64, it is enough that the upper word has them. */
void sim_spread_shadows(uint32_t *words, size_t count, sim_type type) {
  unsigned bits = sim_bits(type) < 32 ? sim_bits(type) : 32;
  for (size_t i = 0; i < count; i++) {
    for (unsigned shift = 0; words[i] && shift < 32; shift += bits) {
      uint32_t element = (uint32_t)sim_low_bits(bits) << shift;
      if (words[i] & element) words[i] |= element;
    }
  }
}

SIM_VECTORIZED void sim_write_results(sim_warp *warp, const sim_instruction *op, sim_lanes lanes,
                                      const sim_vector *results, const sim_vector *shadows,
                                      sim_origin origin) {
  origin.computed = true; /* a matrix has no padding */
  for (int i = 0; i < op->out_count; i++) {
    sim_put(warp, op->out[i], results[i], lanes);
    warp->marks[op->out[i]].unwritten &= ~lanes;
    SIM_EACH_LANE(lane, shadows ? lanes : 0)
    sim_set_unwritten(warp, op->out[i], lane, shadows[i][lane], origin);
  }
}
