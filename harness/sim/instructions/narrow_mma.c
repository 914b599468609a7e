/* The warp-wide product of fp8, fp6 and fp4 factors, with or without block scales. */
#include "harness/sim/instructions/fragments.h"

enum { ROWS = 16, COLUMNS = 8, MOST_DEPTH = 64, A_SLOTS = 4, B_SLOTS = 2, MOST_SUM_SLOTS = 4 };
enum { F8F6F4, MXF8F6F4, MXF4, MXF4NVF4 };
/* The inputs are the selectors, which must be written, then a, b, c and the two scale registers. */
enum { A_BYTE, A_THREAD, B_BYTE, B_THREAD, SELECTORS };
enum { MOST_SLOTS = A_SLOTS + B_SLOTS + MOST_SUM_SLOTS + 2, NARROW_MMA_WORK = 1500 };

#define FACTORS (SIM_FP8 | SIM_TYPE_BIT(SIM_E2M1) | SIM_TYPE_BIT(SIM_E2M3) | SIM_TYPE_BIT(SIM_E3M2))

/* A row of A, or a column of B. */
typedef struct {
  float values[MOST_DEPTH];
  uint32_t scales;
  bool unwritten;
} line;

typedef struct {
  sim_vector words[MOST_SLOTS], shadows[MOST_SLOTS];
  line a[ROWS], b[COLUMNS];
} operands;

/* In a byte of its own, fp4 lies where the upper four bits of fp6 would. */
static uint64_t factor_bits(sim_fragment fragment, const sim_vector *words, unsigned lane,
                            unsigned index) {
  const unsigned shift = fragment.type == SIM_E2M1 && fragment.bits == 8 ? 2 : 0;
  return sim_get_element(words, fragment.bits, lane, index) >> shift &
         sim_low_bits(sim_bits(fragment.type));
}

static void unpack_factors(sim_fragment fragment, const operands *in, int slot, line *lines) {
  for (unsigned lane = 0; lane < SIM_LANES; lane++) {
    for (unsigned i = 0, row = 0, k = 0; i < fragment.rows * fragment.columns / SIM_LANES; i++) {
      sim_fragment_position(fragment, lane, i, &row, &k);
      lines[row].values[k] =
          (float)sim_decode_float(fragment.type, factor_bits(fragment, in->words + slot, lane, i));
      lines[row].unwritten |= factor_bits(fragment, in->shadows + slot, lane, i) != 0;
    }
  }
}

static uint32_t selector(sim_warp *warp, const sim_instruction *op, int which, unsigned step,
                         unsigned limit) {
  const uint32_t *values = warp->slots[op->in[which]];
  SIM_EACH_LANE(lane, SIM_ALL_LANES) {
    const uint32_t value = (uint16_t)values[lane];
    if (value % step || value >= limit)
      sim_fault(warp, lane, SIM_TRAP,
                "a scale's selector is %u, and must be a multiple of %u below %u", value, step,
                limit);
    if (value != (uint16_t)values[0])
      sim_fault(warp, lane, SIM_UNCHECKED, "the lanes give different selectors");
  }
  return (uint16_t)values[0];
}

/* Line x has its scales in one of lanes 4 (x % 8) to 4 (x % 8) + 3, which the selectors pick. */
static void unpack_scales(sim_warp *warp, const sim_instruction *op, operands *in, bool of_b) {
  const int slot = op->in_count - SELECTORS - 2 + of_b;
  const unsigned shift = 8 * selector(warp, op, of_b ? B_BYTE : A_BYTE, op->count, 4);
  const unsigned thread =
      of_b ? selector(warp, op, B_THREAD, 1, 4) : 2 * selector(warp, op, A_THREAD, 1, 2);
  for (unsigned x = 0; x < (of_b ? COLUMNS : ROWS); x++) {
    line *scaled = of_b ? &in->b[x] : &in->a[x];
    const unsigned lane = 4 * (x % 8) + thread + x / 8;
    scaled->scales = in->words[slot][lane] >> shift;
    scaled->unwritten |= (in->shadows[slot][lane] >> shift & sim_low_bits(8U * op->count)) != 0;
  }
}

static float dot(const sim_tensor_core *core, const sim_instruction *op, const line *a,
                 const line *b, float c) {
  const sim_block_scales scales = {op->shape.scale, op->count, a->scales, b->scales};
  return scales.type ? sim_scaled_dot(core, a->values, b->values, 1, op->shape.k, &scales, c)
                     : sim_tensor_dot(core, a->values, b->values, 1, op->shape.k, c);
}

static void add_products(const sim_warp *warp, const sim_instruction *op, const operands *in,
                         sim_vector *results, sim_vector *shadows) {
  const sim_matrix_shape *shape = &op->shape;
  const sim_tensor_core core = sim_tensor_core_of(warp->run->context->config.cc, shape);
  const sim_fragment sums = sim_fragment_of(shape, SIM_MATRIX_C, shape->c);
  for (unsigned lane = 0; lane < SIM_LANES; lane++) {
    for (unsigned i = 0, row = 0, column = 0; i < ROWS * COLUMNS / SIM_LANES; i++) {
      sim_fragment_position(sums, lane, i, &row, &column);
      const uint64_t c = sim_get_element(in->words + A_SLOTS + B_SLOTS, sums.bits, lane, i);
      const float sum =
          dot(&core, op, &in->a[row], &in->b[column], (float)sim_decode_float(shape->c, c));
      const bool unwritten = in->a[row].unwritten || in->b[column].unwritten ||
                             sim_get_element(in->shadows + A_SLOTS + B_SLOTS, sums.bits, lane, i);
      sim_set_element(results, sums.bits, lane, i,
                      sim_encode_float(shape->d, sum, SIM_NEAREST_EVEN));
      sim_set_element(shadows, sums.bits, lane, i, unwritten ? sim_low_bits(sums.bits) : 0);
    }
  }
}

static void multiply(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  const sim_matrix_shape *shape = &op->shape;
  const sim_slot *slots = op->in + SELECTORS;
  const int count = op->in_count - SELECTORS;
  sim_require_whole_warp(warp, lanes);
  sim_converge(warp, lanes);
  operands in = {0};
  sim_read_slots(warp, slots, count, false, in.words);
  if (warp->inputs_unwritten) sim_read_slots(warp, slots, count, true, in.shadows);
  unpack_factors(sim_fragment_of(shape, SIM_MATRIX_A, shape->a), &in, 0, in.a);
  unpack_factors(sim_fragment_of(shape, SIM_MATRIX_B, shape->b), &in, A_SLOTS, in.b);
  if (shape->scale) unpack_scales(warp, op, &in, false);
  if (shape->scale) unpack_scales(warp, op, &in, true);
  sim_vector results[MOST_SUM_SLOTS];
  sim_vector shadows[MOST_SUM_SLOTS];
  add_products(warp, op, &in, results, shadows);
  const bool spoils = warp->inputs_unwritten;
  sim_write_results(warp, op, lanes, (const sim_vector *)results,
                    spoils ? (const sim_vector *)shadows : NULL,
                    spoils ? sim_first_origin(warp, slots, count, lanes) : (sim_origin){0});
  warp->worker->counters.tensor_flops += UINT64_C(2) * ROWS * COLUMNS * shape->k;
  warp->worker->extra_work += NARROW_MMA_WORK;
}

static void decode_scales(sim_decoder *decoder, int kind) {
  sim_instruction *op = decoder->op;
  sim_need(decoder, "block_scale");
  const int given = sim_take_one(decoder, "scale_vec::1X scale_vec::2X scale_vec::4X");
  op->count = given >= 0 ? 1 << given : kind == MXF8F6F4 ? 1 : kind == MXF4 ? 2 : 0;
  op->shape.scale = sim_need_type(decoder, SIM_TYPE_BIT(SIM_UE8M0) | SIM_TYPE_BIT(SIM_UE4M3));
  const bool is_by_16 = kind == MXF4NVF4 && op->count == 4;
  const bool is_by_32 = op->count * 32 == op->shape.k && op->shape.scale == SIM_UE8M0;
  if (!is_by_16 && !is_by_32) sim_unknown(decoder);
}

static void decode_operands(sim_decoder *decoder) {
  const sim_matrix_shape *shape = &decoder->op->shape;
  const sim_type sum = shape->c == SIM_F32 ? SIM_F32 : SIM_B32;
  const int sums = (int)sim_fragment_slots(sim_fragment_of(shape, SIM_MATRIX_C, shape->c));
  sim_output_vector(decoder, SIM_B32, sums);
  const sim_operand *a = sim_need_vector(decoder, A_SLOTS);
  const sim_operand *b = sim_need_vector(decoder, B_SLOTS);
  const sim_operand *c = sim_need_vector(decoder, sums);
  const sim_operand *scales[2] = {0};
  for (int i = 0; i < 2; i++) {
    if (shape->scale) {
      scales[i] = sim_next_operand(decoder);
      sim_input_vector(decoder, SIM_B16, 2);
    } else {
      sim_add_constant(decoder, 0, SIM_B64);
    }
  }
  sim_effect(decoder, multiply);
  for (int i = 0; i < A_SLOTS; i++, a = a->next) sim_use_input(decoder, a, SIM_B32);
  for (int i = 0; i < B_SLOTS; i++, b = b->next) sim_use_input(decoder, b, SIM_B32);
  for (int i = 0; i < sums; i++, c = c->next) sim_use_input(decoder, c, sum);
  for (int i = 0; i < 2 && scales[i]; i++) sim_use_input(decoder, scales[i], SIM_B32);
}

bool sim_decode_narrow_mma(sim_decoder *decoder) {
  sim_matrix_shape *shape = &decoder->op->shape;
  const int kind = sim_take_one(decoder, "kind::f8f6f4 kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4");
  if (kind < 0) return false;
  sim_require_specific_target(decoder, 100, SIM_ANY_LATER_TARGET);
  const bool is_fp8 =
      !sim_has(decoder, "e2m1") && !sim_has(decoder, "e2m3") && !sim_has(decoder, "e3m2");
  if (kind == F8F6F4 && is_fp8) return false;
  sim_require_specific_target(decoder, 120, 121);
  const uint64_t factors = kind >= MXF4 ? SIM_TYPE_BIT(SIM_E2M1) : FACTORS;
  shape->d =
      sim_need_type(decoder, SIM_TYPE_BIT(SIM_F32) | (kind == F8F6F4 ? SIM_TYPE_BIT(SIM_F16) : 0));
  shape->a = sim_need_type(decoder, factors);
  shape->b = sim_need_type(decoder, factors);
  shape->c = sim_need_type(decoder, SIM_TYPE_BIT(shape->d));
  shape->narrow_bits = kind >= MXF4 ? 4 : 8;
  if (shape->m != ROWS || shape->n != COLUMNS || shape->k * shape->narrow_bits != 256)
    sim_unknown(decoder);
  if (kind != F8F6F4) decode_scales(decoder, kind);
  decode_operands(decoder);
  return true;
}
