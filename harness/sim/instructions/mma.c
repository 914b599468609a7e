/* The warp-wide matrix product, in every dense shape. */
#include <math.h>

#include "harness/sim/instructions/integer_product.h"

enum { MAX_INPUT_SLOTS = 3 * SIM_MAX_FRAGMENT_SLOTS, MAX_ELEMENTS = 32 * SIM_MAX_K };

static void multiply_floats(const sim_warp *warp, const sim_matrix_shape *shape, bool shadows,
                            const sim_vector *in, sim_vector *out) {
  _Alignas(32) float a[MAX_ELEMENTS];
  _Alignas(32) float b[MAX_ELEMENTS];
  sim_unpack_a(shape, in, a);
  sim_unpack_b(shape, in + shape->a_slots, b);
  sim_multiply_fragments(warp, shape, shadows, a, b, in + shape->a_slots + shape->b_slots, out);
}

static void multiply_integers(const sim_instruction *op, bool shadows, const sim_vector *in,
                              sim_vector *out) {
  const sim_matrix_shape *shape = &op->shape;
  uint32_t rows[2][SIM_MAX_FRAGMENT_SLOTS * SIM_LANES];
  sim_gather_rows(sim_fragment_of(shape, SIM_MATRIX_A, shape->a), in, rows[0]);
  sim_gather_rows(sim_fragment_of(shape, SIM_MATRIX_B, shape->b), in + shape->a_slots, rows[1]);
  sim_multiply_integers(op, shadows, rows[0], rows[1], in + shape->a_slots + shape->b_slots, out);
}

static void unpack_doubles(sim_fragment fragment, const sim_vector *words, double matrix[16][16]) {
  for (unsigned lane = 0; lane < SIM_LANES; lane++) {
    for (unsigned i = 0, row = 0, column = 0; i < fragment.rows * fragment.columns / SIM_LANES;
         i++) {
      sim_fragment_position(fragment, lane, i, &row, &column);
      matrix[row][column] = sim_f64(sim_get_element(words, 64, lane, i));
    }
  }
}

static void multiply_doubles(const sim_matrix_shape *shape, const sim_vector *in, sim_vector *out) {
  double a[16][16] = {0};
  double b[16][16] = {0};
  unpack_doubles(sim_fragment_of(shape, SIM_MATRIX_A, SIM_F64), in, a);
  unpack_doubles(sim_fragment_of(shape, SIM_MATRIX_B, SIM_F64), in + shape->a_slots, b);
  for (unsigned lane = 0; lane < SIM_LANES; lane++) {
    for (unsigned i = 0, row = 0, column = 0; i < shape->c_slots / 2U; i++) {
      sim_fragment_position(sim_fragment_of(shape, SIM_MATRIX_C, SIM_F64), lane, i, &row, &column);
      double sum = sim_f64(sim_get_element(in + shape->a_slots + shape->b_slots, 64, lane, i));
      for (unsigned k = 0; k < shape->k; k++) sum = fma(a[row][k], b[column][k], sum);
      sim_set_element(out, 64, lane, i, sim_f64_bits(sum));
    }
  }
}

/* The f16 m8n8k4 makes four products, each in lanes 4p to 4p + 3 and the four lanes 16 above. */
static void quad_position(sim_type type, unsigned lane, unsigned i, unsigned *row,
                          unsigned *column) {
  *row = (type == SIM_F16 ? lane % 4 : (lane & 1) + (i & 2)) + lane / 16 * 4;
  *column = type == SIM_F16 ? i : (i & 5) + (lane & 2);
}

/* Only Turing's tensor cores have this shape. For later cards ptxas writes ordinary arithmetic. */
static float quad_dot(int cc, const sim_matrix_shape *shape, const float *a, const float *b,
                      float c) {
  if (cc < 80) {
    const sim_tensor_core core = sim_tensor_core_of(cc, shape);
    return sim_tensor_dot(&core, a, b, 1, shape->k, c);
  }
  float sum = 0;
  for (unsigned k = 0; k < shape->k; k++) sum += a[k] * b[k];
  return c + sum;
}

static void multiply_quads(int cc, const sim_matrix_shape *shape, const sim_vector *in,
                           sim_vector *out) {
  float factors[2][4][8][4];
  float sums[4][8][8];
  for (unsigned lane = 0; lane < SIM_LANES; lane++) {
    for (unsigned i = 0, row = 0, column = 0; i < 8; i++) {
      bool transposed = i < 4 ? shape->a_transposed : shape->b_transposed;
      float *factor = &factors[i / 4][lane / 4 % 4][(transposed ? i : lane) % 4 + lane / 16 * 4]
                              [(transposed ? lane : i) % 4];
      *factor = (float)sim_decode_float(SIM_F16, sim_get_element(in, 16, lane, i));
      quad_position(shape->c, lane, i, &row, &column);
      sums[lane / 4 % 4][row][column] =
          (float)sim_decode_float(shape->c, sim_get_element(in + 4, sim_bits(shape->c), lane, i));
    }
  }
  for (unsigned lane = 0; lane < SIM_LANES; lane++) {
    for (unsigned i = 0, row = 0, column = 0, pair = lane / 4 % 4; i < 8; i++) {
      quad_position(shape->d, lane, i, &row, &column);
      const float sum = quad_dot(cc, shape, factors[0][pair][row], factors[1][pair][column],
                                 sums[pair][row][column]);
      sim_set_element(out, sim_bits(shape->d), lane, i,
                      sim_encode_float(shape->d, sum, SIM_NEAREST_EVEN));
    }
  }
}

static bool in_quads(const sim_matrix_shape *shape) { return shape->k == 4 && shape->a == SIM_F16; }

static void multiply(const sim_warp *warp, const sim_instruction *op, bool shadows,
                     sim_vector *out) {
  const sim_matrix_shape *shape = &op->shape;
  _Alignas(32) sim_vector in[MAX_INPUT_SLOTS];
  sim_read_slots(warp, op->in, op->in_count, shadows, in);
  for (int i = 0; shadows && i < op->in_count; i++) {
    sim_spread_shadows(in[i], SIM_LANES, i < shape->a_slots + shape->b_slots ? shape->a : shape->c);
  }
  if (op->rounding) sim_set_host_rounding(op->rounding);
  if (shape->d == SIM_S32) {
    multiply_integers(op, shadows, (const sim_vector *)in, out);
  } else if (shape->a == SIM_F64) {
    multiply_doubles(shape, (const sim_vector *)in, out);
  } else if (in_quads(shape)) {
    multiply_quads(warp->run->context->config.cc, shape, (const sim_vector *)in, out);
  } else {
    multiply_floats(warp, shape, shadows, (const sim_vector *)in, out);
  }
  if (op->rounding) sim_set_host_rounding(SIM_NEAREST_EVEN);
}

void sim_run_mma(sim_warp *warp, const sim_instruction *op, sim_lanes lanes) {
  const sim_matrix_shape *shape = &op->shape;
  _Alignas(32) sim_vector results[SIM_MAX_FRAGMENT_SLOTS];
  sim_vector shadows[SIM_MAX_FRAGMENT_SLOTS];
  sim_origin origin = {0};
  sim_require_whole_warp(warp, lanes);
  sim_converge(warp, lanes);
  multiply(warp, op, false, results);
  if (warp->inputs_unwritten) {
    multiply(warp, op, true, shadows);
    origin = sim_first_origin(warp, op->in, op->in_count, lanes);
  }
  sim_write_results(warp, op, lanes, (const sim_vector *)results,
                    warp->inputs_unwritten ? (const sim_vector *)shadows : NULL, origin);
  warp->worker->counters.tensor_flops +=
      UINT64_C(2) * shape->m * shape->n * shape->k * (in_quads(shape) ? 4 : 1);
  if (shape->a == SIM_F64 || shape->d == SIM_S32 || in_quads(shape))
    warp->worker->extra_work += 400;
}

void sim_need_sync_aligned(sim_decoder *decoder) {
  sim_need(decoder, "sync");
  sim_take(decoder, "aligned");
  decoder->op->gather = SIM_GATHER_ALIGNED;
}

void sim_decode_mma_operands(sim_decoder *decoder) {
  const sim_matrix_shape *shape = &decoder->op->shape;
  sim_type word = shape->a == SIM_F64 ? SIM_F64 : SIM_B32;
  int each = sim_slots_of(word);
  sim_effect(decoder, sim_run_mma);
  sim_output_vector(decoder, word,
                    shape->c_slots * (int)sim_bits(shape->d) / (int)sim_bits(shape->c) / each);
  sim_input_vector(decoder, shape->a == SIM_TF32 ? SIM_F32 : word, shape->a_slots / each);
  sim_input_vector(decoder, shape->a == SIM_TF32 ? SIM_F32 : word, shape->b_slots / each);
  sim_input_vector(decoder, shape->c == SIM_F32 ? SIM_F32 : word, shape->c_slots / each);
}

static void require_form(sim_decoder *decoder, const sim_matrix_shape *shape) {
  static const struct {
    uint32_t types;
    uint16_t m, k;
    int target;
  } forms[] = {
      {SIM_TYPE_BIT(SIM_F16), 8, 4, 70},
      {SIM_TYPE_BIT(SIM_F16), 16, 8, 75},
      {SIM_TYPE_BIT(SIM_F16), 16, 16, 80},
      {SIM_TYPE_BIT(SIM_BF16), 16, 8, 80},
      {SIM_TYPE_BIT(SIM_BF16), 16, 16, 80},
      {SIM_TYPE_BIT(SIM_TF32), 16, 4, 80},
      {SIM_TYPE_BIT(SIM_TF32), 16, 8, 80},
      {SIM_FP8, 16, 16, 89},
      {SIM_FP8, 16, 32, 89},
      {SIM_TYPE_BIT(SIM_F64), 8, 4, 80},
      {SIM_TYPE_BIT(SIM_F64), 16, 4, 90},
      {SIM_TYPE_BIT(SIM_F64), 16, 8, 90},
      {SIM_TYPE_BIT(SIM_F64), 16, 16, 90},
  };
  for (size_t i = 0; i < SIM_COUNT(forms); i++) {
    bool typed =
        (forms[i].types & SIM_TYPE_BIT(shape->a)) && (forms[i].types & SIM_TYPE_BIT(shape->b));
    if (typed && forms[i].m == shape->m && shape->n == 8 && forms[i].k == shape->k) {
      sim_require_target(decoder, forms[i].target);
      return;
    }
  }
  sim_unknown(decoder);
}

static void decode_float_types(sim_decoder *decoder, sim_matrix_shape *shape) {
  shape->d = sim_need_type(decoder, SIM_FLOATS | SIM_TYPE_BIT(SIM_F16));
  uint32_t sums =
      shape->d == SIM_F64 ? SIM_TYPE_BIT(SIM_F64) : SIM_TYPE_BIT(SIM_F32) | SIM_TYPE_BIT(SIM_F16);
  uint32_t factors = shape->d == SIM_F64 ? sums : SIM_HALVES | SIM_FP8 | SIM_TYPE_BIT(SIM_TF32);
  shape->a = sim_need_type(decoder, factors);
  shape->b = sim_need_type(decoder, factors);
  shape->c = sim_need_type(decoder, sums);
  if (shape->d == SIM_F64) sim_take_rounding(decoder);
  require_form(decoder, shape);
}

/* Whatever the type, k is 128 bits, or with 16 rows also 256. */
static void decode_integer_types(sim_decoder *decoder, sim_matrix_shape *shape) {
  sim_decode_integer_product(decoder);
  sim_need(decoder, "s32");
  const unsigned k_bits = shape->k * sim_fragment_of(shape, SIM_MATRIX_A, shape->a).bits;
  const bool exists =
      shape->m == 8 ? k_bits == 128 : shape->m == 16 && (k_bits == 128 || k_bits == 256);
  if (!exists || shape->n != 8) sim_unknown(decoder);
  sim_require_target(decoder, shape->m == 8 ? 75 : 80);
}

static void decode_mma(sim_decoder *decoder) {
  sim_matrix_shape *shape = &decoder->op->shape;
  sim_need_sync_aligned(decoder);
  sim_need_shape(decoder);
  shape->a_transposed = sim_need_one(decoder, "row col");
  shape->b_transposed = sim_need_one(decoder, "col row");
  if (!shape->a_transposed && !shape->b_transposed && sim_decode_narrow_mma(decoder)) return;
  (sim_has(decoder, "s32") ? decode_integer_types : decode_float_types)(decoder, shape);
  if (!in_quads(shape) && (shape->a_transposed || shape->b_transposed))
    sim_malformed(decoder, "this shape takes only .row.col");
  unsigned copies = in_quads(shape) ? 4 : 1;
  shape->a_slots =
      in_quads(shape) ? 2 : sim_fragment_slots(sim_fragment_of(shape, SIM_MATRIX_A, shape->a));
  shape->b_slots =
      in_quads(shape) ? 2 : sim_fragment_slots(sim_fragment_of(shape, SIM_MATRIX_B, shape->b));
  shape->c_slots = copies * sim_fragment_slots(sim_fragment_of(shape, SIM_MATRIX_C, shape->c));
  sim_decode_mma_operands(decoder);
}

const sim_opcode sim_mma_opcodes[] = {
    {"mma", decode_mma, 0}, /* d = a b + c */
    {0},
};
