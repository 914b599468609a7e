/* Reads the operands of tcgen05.mma: A and B as floats, and their scales. */
#include "harness/sim/tensor_memory/product.h"

enum { A_COLUMNS = SIM_FACTOR_BYTES / 4 };
enum { A_ADDRESS = 1 };
/* CUTLASS keeps the scale byte in an address's top two bits, and passes them along. */
#define SCALE_ADDRESS_BITS UINT32_C(0x3fffffff)

/* `count` elements, laid out as in tensor memory. Integers of 8 bits are exact as floats. */
static void widen(const sim_matrix_shape *shape, sim_type type, const uint8_t *packed, size_t count,
                  float *values) {
  static const float e2m1[] = {0,     0.5F,  1,  1.5F,  2,  3,  4,  6,
                               -0.0F, -0.5F, -1, -1.5F, -2, -3, -4, -6};
  if (shape->narrow_bits) {
    for (size_t i = 0; i < count; i++) values[i] = e2m1[packed[i / 2] >> i % 2 * 4 & 15];
  } else if (type == SIM_E2M1) {
    for (size_t i = 0; i < count; i++) values[i] = e2m1[packed[i] >> SIM_E2M1_SHIFT & 15];
  } else if (!sim_is_float(type)) {
    for (size_t i = 0; i < count; i++) values[i] = (float)(int64_t)sim_extend(type, packed[i]);
  } else {
    sim_widen(type, packed, values, count);
  }
}

static void spoil(sim_factor *factor, uint32_t index, sim_origin origin) {
  factor->spoiled[index] = true;
  if (!factor->origin.pc) factor->origin = origin;
}

void sim_read_shared_factor(const sim_product *product, bool is_b, const sim_block *block,
                            uint32_t first, uint32_t count, sim_factor *factor) {
  sim_warp *warp = product->warp;
  const sim_matrix_shape *shape = &product->shape;
  const sim_type type = is_b ? shape->b : shape->a;
  const bool mn_major = is_b ? shape->b_transposed : shape->a_transposed;
  const uint32_t bytes = sim_bytes(type) ?: 1;
  const sim_shared_matrix matrix = sim_read_descriptor(
      warp, product->lane, warp->op->in + (is_b ? SIM_INPUT_B : SIM_INPUT_A), mn_major, bytes);
  const uint32_t across = (mn_major ? count * bytes : SIM_FACTOR_BYTES) / SIM_CELL_BYTES;
  _Alignas(32) uint8_t packed[SIM_MAX_N * SIM_FACTOR_BYTES] = {0};
  uint8_t *next = packed;
  memset(factor->spoiled + first, 0, count);
  for (uint32_t row = 0; row < (mn_major ? shape->k : count); row++) {
    for (uint32_t cell = 0; cell < across; cell++, next += SIM_CELL_BYTES) {
      sim_piece piece;
      sim_origin origin;
      const bool written = sim_read_operand_cell(
          warp, &product->access, block,
          mn_major ? sim_mn_major_cell(matrix, row, cell) : sim_k_major_cell(matrix, row, cell),
          shape->narrow_bits ? 8 : sim_bits(type), &piece, &origin);
      memcpy(next, piece.data, SIM_CELL_BYTES);
      for (uint32_t i = 0; !written && i < SIM_CELL_BYTES; i++) {
        if (((const uint8_t *)piece.written)[i] != UINT8_MAX)
          spoil(factor, first + (mn_major ? (cell * SIM_CELL_BYTES + i) / bytes : row), origin);
      }
    }
  }
  float *values = factor->values + first * shape->k;
  _Alignas(32) float by_k[SIM_MAX_K * SIM_MAX_N];
  widen(shape, type, packed, (size_t)count * shape->k, mn_major ? by_k : values);
  for (uint32_t x = 0; mn_major && x < count; x++) {
    for (uint32_t k = 0; k < shape->k; k++) values[x * shape->k + k] = by_k[k * count + x];
  }
}

void sim_read_tensor_factor(const sim_product *product, sim_patch d, sim_factor *factor) {
  sim_warp *warp = product->warp;
  const sim_tensor_memory *memory = d.block->tensor_memory;
  const uint32_t address = sim_tensor_operand_at(warp, product->lane, SIM_INPUT_A, A_ADDRESS);
  const uint32_t first = sim_first_lane(d.lanes);
  if (sim_lane_of(address) != first) {
    sim_fault(warp, product->lane, SIM_TRAP, "A starts at lane %u of tensor memory, but D at %u",
              sim_lane_of(address), first);
  }
  const sim_patch a = {d.block, d.quarter, d.lanes, sim_column_of(address), A_COLUMNS};
  sim_read_patch(warp, &product->access, a);
  _Alignas(32) uint32_t packed[SIM_LANES][A_COLUMNS] = {0};
  memset(factor->spoiled, 0, SIM_LANES);
  for (uint32_t i = 0; i < A_COLUMNS; i++) {
    SIM_EACH_LANE(lane, a.lanes)
    packed[lane - first][i] = memory->words[a.column + i][a.quarter][lane];
    SIM_EACH_LANE(lane, a.lanes & memory->marks[a.column + i][a.quarter].unwritten)
    spoil(factor, lane - first, sim_origin_in(warp, memory, a.column + i, a.quarter, lane));
  }
  widen(&product->shape, product->shape.a, (const uint8_t *)packed,
        (size_t)__builtin_popcount(a.lanes) * product->shape.k, factor->values);
}

/* The scales of row or column x lie in lane x % 32 and column x / 32, and each quarter reads its
 * own copy. `spoiled` gets one entry for each x, from `first` on. */
static void read_scale_words(const sim_product *product, bool is_b, uint32_t first, uint32_t count,
                             sim_quarter_product *part, bool *spoiled) {
  sim_warp *warp = product->warp;
  const sim_tensor_memory *memory = part->d.block->tensor_memory;
  const uint32_t quarter = part->d.quarter;
  const uint32_t address =
      SCALE_ADDRESS_BITS & sim_tensor_operand_at(warp, product->lane, SIM_INPUT_REST + 2 * is_b,
                                                 1 + warp->op->tensor.a_in_tensor_memory + is_b);
  if (sim_lane_of(address))
    sim_fault(warp, product->lane, SIM_TRAP, "scales must start at lane 0 of tensor memory");
  const uint32_t start = sim_column_of(address) + first / SIM_LANES;
  sim_read_patch(warp, &product->access,
                 (sim_patch){part->d.block, quarter, SIM_ALL_LANES, start,
                             (count + SIM_LANES - 1) / SIM_LANES});
  const uint32_t shift = 8U * (is_b ? product->b_scale_byte : product->a_scale_byte);
  const uint32_t used = (uint32_t)sim_low_bits(8U * warp->op->count);
  uint32_t *words = is_b ? part->scales.b : part->scales.a;
  for (uint32_t x = 0; x < count; x++) {
    const uint32_t column = start + x / SIM_LANES;
    words[x] = memory->words[column][quarter][x % SIM_LANES] >> shift & used;
    if (!(sim_unwritten_in(memory, column, quarter, x % SIM_LANES) >> shift & used)) continue;
    spoiled[x] = true;
    if (!part->origin.pc)
      part->origin = sim_origin_in(warp, memory, column, quarter, x % SIM_LANES);
  }
}

void sim_read_scales(const sim_product *product, uint32_t first_row, sim_quarter_product *part) {
  bool spoiled[SIM_LANES] = {0};
  read_scale_words(product, false, first_row, SIM_LANES, part, spoiled);
  for (int lane = 0; lane < SIM_LANES; lane++)
    part->spoiled_lanes |= (sim_lanes)spoiled[lane] << lane;
  read_scale_words(product, true, 0, part->d.columns, part, part->spoiled_columns);
}
