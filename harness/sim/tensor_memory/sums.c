/* The arithmetic of tcgen05.mma. Tensor memory is kept by columns, so this computes the transposed
 * product, whose rows are D's columns. */
#include <math.h>

#include "harness/sim/tensor_memory/scales.h"

enum { SIDE = SIM_TILE_SIDE, COLUMNS_AT_ONCE = 32 };

static uint32_t *column_at(const sim_quarter_product *part, uint32_t index) {
  return part->d.block->tensor_memory->words[part->d.column + index][part->d.quarter];
}

/* An f16 accumulator lies in its word's lower half. */
SIM_INLINE void read_sums(const sim_product *product, const uint32_t *words, float *sums) {
  if (!product->accumulates) {
    memset(sums, 0, sizeof(sim_vector));
  } else if (product->shape.d == SIM_F16) {
    uint16_t halves[SIM_LANES];
    for (int lane = 0; lane < SIM_LANES; lane++) halves[lane] = (uint16_t)words[lane];
    sim_widen(SIM_F16, halves, sums, SIM_LANES);
  } else {
    memcpy(sums, words, sizeof(sim_vector));
  }
  const uint8_t halvings = product->warp->op->tensor.halvings;
  for (int lane = 0; halvings && lane < SIM_LANES; lane++) sums[lane] /= (float)(1 << halvings);
}

SIM_INLINE void put_words(uint32_t *restrict words, const uint32_t *restrict values,
                          sim_lanes lanes) {
  for (int i = 0; i < SIM_LANES; i++) words[i] = lanes & sim_lane_bits[i] ? values[i] : words[i];
}

SIM_INLINE void write_sums(const sim_product *product, const float *sums, sim_lanes lanes,
                           uint32_t *words) {
  sim_vector values;
  if (product->shape.d == SIM_F16) {
    uint16_t halves[SIM_LANES];
    sim_narrow_to_f16(sums, halves, SIM_LANES);
    for (int lane = 0; lane < SIM_LANES; lane++) values[lane] = halves[lane];
  } else {
    memcpy(values, sums, sizeof values);
  }
  put_words(words, values, lanes);
}

/* Where sim_tensor_multiply keeps 8 lanes of one of `columns`. */
SIM_INLINE float *in_tiles(float *tiles, uint32_t columns, uint32_t column, uint32_t lane) {
  return tiles + lane * columns + column * SIDE;
}

SIM_INLINE void multiply_columns(const sim_tensor_core *core, const sim_matrix_shape *shape,
                                 const float *b, const sim_quarter_product *part,
                                 sim_column *sums) {
  _Alignas(32) float tiles[COLUMNS_AT_ONCE * SIM_LANES];
  for (uint32_t column = 0; column < shape->m; column++) {
    for (uint32_t lane = 0; lane < SIM_LANES; lane += SIDE)
      memcpy(in_tiles(tiles, shape->m, column, lane), sums[column] + lane, SIDE * sizeof(float));
  }
  sim_tensor_multiply(core, shape, b, part->a[0], tiles);
  for (uint32_t column = 0; column < shape->m; column++) {
    for (uint32_t lane = 0; lane < SIM_LANES; lane += SIDE)
      memcpy(sums[column] + lane, in_tiles(tiles, shape->m, column, lane), SIDE * sizeof(float));
  }
}

/* The quick ways with scales leave NaN where they do not hold, and the model has the last word. */
static void redo_scaled(const sim_product *product, const sim_tensor_core *core,
                        const sim_quarter_product *part, uint32_t column, sim_column sums) {
  const uint32_t depth = product->shape.k;
  sim_column before;
  read_sums(product, column_at(part, column), before);
  for (uint32_t lane = 0; lane < SIM_LANES; lane++) {
    if (!isnan(sums[lane])) continue;
    const sim_block_scales scales = {product->shape.scale, product->warp->op->count,
                                     part->scales.b[column], part->scales.a[lane]};
    sums[lane] = sim_scaled_dot(core, part->b + column * depth, &part->a[0][lane], SIM_LANES, depth,
                                &scales, before[lane]);
  }
}

SIM_VECTORIZED static void multiply_floats(const sim_product *product,
                                           const sim_quarter_product *part) {
  sim_matrix_shape shape = product->shape;
  shape.a = product->shape.b;
  shape.b = product->shape.a;
  shape.n = SIM_LANES;
  const sim_tensor_core core = sim_tensor_core_of(product->warp->run->context->config.cc, &shape);
  for (uint32_t first = 0; first < part->d.columns; first += shape.m) {
    const uint32_t rest = part->d.columns - first;
    shape.m = (uint16_t)(rest < COLUMNS_AT_ONCE ? rest : COLUMNS_AT_ONCE);
    _Alignas(32) sim_column sums[COLUMNS_AT_ONCE];
    for (uint32_t i = 0; i < shape.m; i++) read_sums(product, column_at(part, first + i), sums[i]);
    if (shape.narrow_bits) {
      sim_add_fp4_products(product, &core, part, first, shape.m, sums);
    } else {
      if (shape.scale) sim_take_scales_out(&part->scales, first, shape.m, sums);
      multiply_columns(&core, &shape, part->b + first * shape.k, part, sums);
      if (shape.scale) sim_put_scales_in(&part->scales, first, shape.m, sums);
    }
    for (uint32_t i = 0; i < shape.m; i++) {
      if (shape.scale) redo_scaled(product, &core, part, first + i, sums[i]);
      write_sums(product, sums[i], part->d.lanes, column_at(part, first + i));
    }
  }
}

/* 32 products of bytes stay below 2^24, so floats add them exactly. */
SIM_VECTORIZED static void multiply_integers(const sim_product *product,
                                             const sim_quarter_product *part) {
  const uint32_t depth = product->shape.k;
  for (uint32_t column = 0; column < part->d.columns; column++) {
    float dots[SIM_LANES] = {0};
    for (uint32_t k = 0; k < depth; k++) {
      for (int lane = 0; lane < SIM_LANES; lane++)
        dots[lane] += part->a[k][lane] * part->b[column * depth + k];
    }
    uint32_t *words = column_at(part, column);
    SIM_EACH_LANE(lane, part->d.lanes) {
      const int64_t sum = (int64_t)dots[lane] + (product->accumulates ? (int32_t)words[lane] : 0);
      words[lane] = (uint32_t)(product->saturates ? sim_clamp(sum, 32, true) : (uint64_t)sum);
    }
  }
}

void sim_multiply_quarter(const sim_product *product, const sim_quarter_product *part) {
  if (product->shape.d == SIM_S32) {
    multiply_integers(product, part);
  } else {
    multiply_floats(product, part);
  }
}
