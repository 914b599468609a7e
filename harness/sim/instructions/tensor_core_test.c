/* The tensor cores' arithmetic: answers worked by hand, and the vector code against the model. */
#include "harness/sim/instructions/tensor_core.h"

#include <math.h>

#include "tests/unit.h"

enum { M = 16, N = 8 };

static sim_matrix_shape shape_of(sim_matrix_instruction instruction, sim_type factors,
                                 sim_type sums) {
  return (sim_matrix_shape){.m = M,
                            .n = N,
                            .k = (uint16_t)(32 / sim_bytes(factors)),
                            .instruction = instruction,
                            .a = factors,
                            .b = factors,
                            .c = sums,
                            .d = sums};
}

typedef struct {
  float a[SIM_MAX_K], b[SIM_MAX_K], c;
} dot;

/* Through the vector code, with the same dot product in every element. */
static float result_of(int cc, sim_matrix_shape shape, dot in) {
  float a[M * SIM_MAX_K];
  float b[SIM_MAX_K * N];
  float sums[M * N];
  for (int i = 0; i < M * shape.k; i++) a[i] = in.a[i % shape.k];
  for (int i = 0; i < shape.k * N; i++) b[i] = in.b[i / N];
  for (int i = 0; i < M * N; i++) sums[i] = in.c;
  const sim_tensor_core core = sim_tensor_core_of(cc, &shape);
  sim_tensor_multiply(&core, &shape, a, b, sums);
  return sums[M * N - 1];
}

#define assert_dot(cc, shape, expected, ...) \
  assert_int_equal(sim_f32_bits(result_of(cc, shape, (dot){__VA_ARGS__})), sim_f32_bits(expected))

#define EIGHT(value) value, value, value, value, value, value, value, value

TEST(terms_are_cut_below_the_largest_and_the_sum_toward_zero) {
  const sim_matrix_shape f16 = shape_of(SIM_MMA, SIM_F16, SIM_F32);
  assert_dot(80, f16, 1 + 0x1p-21F, {EIGHT(0x1p-12F)}, {EIGHT(0x1p-12F)}, 1);
  assert_dot(80, f16, 1.0F, {EIGHT(0x1p-12F)}, {EIGHT(0x1p-13F)}, 1);
  assert_dot(90, f16, 1 + 0x1p-22F, {EIGHT(0x1p-12F)}, {EIGHT(0x1p-13F)}, 1);
  assert_dot(80, f16, -1 - 0x1p-23F, {0x1p-12F}, {-3 * 0x1p-12F}, -1);
  /* 1.5 * 1.5 has the exponent 0, so terms of 2^-24 are kept beside it. */
  assert_dot(80, f16, 2.25F + 0x1p-22F, {1.5F, 0x1p-12F}, {1.5F, 3 * 0x1p-12F}, 0x1p-24F);
}

TEST(each_block_is_rounded_before_the_next) {
  const dot halves = {{[0] = 0x1p-12F, [8] = 0x1p-12F}, {[0] = 0x1p-12F, [8] = 0x1p-12F}, 1};
  const sim_matrix_shape f16 = shape_of(SIM_MMA, SIM_F16, SIM_F32);
  assert_true(result_of(89, f16, halves) == 1);
  assert_true(result_of(120, f16, halves) == 1 + 0x1p-23F);

  const dot quarters = {{[0] = 0x1p-12F, [4] = 0x1p-12F}, {[0] = 0x1p-12F, [4] = 0x1p-12F}, 1};
  assert_true(result_of(90, shape_of(SIM_MMA, SIM_TF32, SIM_F32), quarters) == 1 + 0x1p-23F);
  assert_true(result_of(90, shape_of(SIM_WMMA, SIM_TF32, SIM_F32), quarters) == 1);
}

TEST(fp8_depends_on_the_card_and_the_instruction) {
  const dot small = {{0x1p-7F}, {0x1p-7F}, 1};
  const sim_matrix_shape mma = shape_of(SIM_MMA, SIM_E5M2, SIM_F32);
  assert_true(result_of(89, mma, small) == 1);
  assert_true(result_of(90, shape_of(SIM_WGMMA, SIM_E5M2, SIM_F32), small) == 1);
  assert_true(result_of(120, mma, small) == 1 + 0x1p-14F);
  /* Widened, the accumulator is added last and rounded to nearest. */
  assert_dot(100, mma, 1 + 0x1p-22F, {0x1p-12F}, {3 * 0x1p-12F}, 1);
  assert_dot(120, mma, 1 + 0x1p-23F, {0x1p-12F}, {3 * 0x1p-12F}, 1);
  /* Widened to f16, a subnormal e4m3 is normal, so its product's exponent is lower. */
  sim_matrix_shape mixed = mma;
  mixed.a = SIM_E4M3;
  assert_dot(100, mixed, 1 + 0x1p-23F, {0x1p-9F, 0x1p-9F}, {0x1p9F, 0x1p-14F}, 0);
  assert_dot(120, mixed, 1.0F, {0x1p-9F, 0x1p-9F}, {0x1p9F, 0x1p-14F}, 0);
}

TEST(the_ends_of_the_range) {
  const sim_matrix_shape bf16 = shape_of(SIM_MMA, SIM_BF16, SIM_F32);
  const sim_matrix_shape half = shape_of(SIM_MMA, SIM_F16, SIM_F16);
  assert_dot(80, bf16, INFINITY, {0x1p127F}, {2}, 0);
  assert_dot(80, bf16, 0x1p127F, {0x1p127F, 0x1p127F}, {4, -3}, 0);
  assert_dot(80, bf16, 0x1p-140F, {0x1p-70F}, {0x1p-70F}, 0);
  assert_dot(80, bf16, sim_f32(INT32_MAX), {INFINITY}, {0}, 1);
  assert_dot(80, bf16, sim_f32(INT32_MAX), {INFINITY}, {1}, -INFINITY);
  assert_dot(80, bf16, 0.0F, {-0.0F}, {1}, -0.0F);
  assert_dot(90, half, -INFINITY, {-16}, {1}, -65504);
  assert_dot(90, half, 1 + 0x1p-9F, {3 * 0x1p-11F}, {1}, 1);
  assert_dot(90, half, 0x1p-24F, {0x1p-12F}, {3 * 0x1p-14F}, 0);
}

static uint64_t draw(uint64_t *seed) {
  *seed = *seed * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
  return *seed >> 32;
}

/* Values within `spread` binades of 2^centre, with some zeros. A spread of 0 takes any bits. */
static void fill(uint64_t *seed, sim_type type, int centre, int spread, float *values, int count) {
  for (int i = 0; i < count; i++) {
    const double fraction = draw(seed) % 8 ? (double)draw(seed) * 0x1p-30 - 2 : 0;
    const uint64_t bits =
        spread ? sim_encode_float(type, ldexp(fraction, centre - (int)(draw(seed) % spread)),
                                  SIM_NEAREST_EVEN)
               : draw(seed) & sim_low_bits(sim_bits(type));
    values[i] = (float)sim_decode_float(type, bits);
  }
}

static void check_against_the_model(uint64_t *seed, int cc, sim_matrix_shape shape) {
  static const int spreads[] = {0, 1, 3, 12, 40};
  const int spread = spreads[draw(seed) % SIM_COUNT(spreads)];
  const int range = -sim_least_exponent(shape.a);
  const int centre = (int)(draw(seed) % (2 * range + 8)) - range - 4;
  const int other_centre = draw(seed) % 2 ? centre : 0;
  static float a[2 * M * SIM_MAX_K];
  static float b[SIM_MAX_K * SIM_MAX_N];
  static float c[M * SIM_MAX_N];
  static float sums[M * SIM_MAX_N];
  fill(seed, shape.a, centre, spread, a, shape.m * shape.k);
  fill(seed, shape.b, other_centre, spread, b, shape.k * shape.n);
  fill(seed, shape.c, centre + other_centre, spread, c, shape.m * shape.n);
  memcpy(sums, c, sizeof sums);
  const sim_tensor_core core = sim_tensor_core_of(cc, &shape);
  sim_tensor_multiply(&core, &shape, a, b, sums);
  for (int i = 0; i < shape.m * shape.n; i++) {
    const int row = i / SIM_TILE_SIDE % shape.m;
    const int column = i / SIM_TILE_SIDE / shape.m * SIM_TILE_SIDE + i % SIM_TILE_SIDE;
    const float expected =
        sim_tensor_dot(&core, a + row * shape.k, b + column, shape.n, shape.k, c[i]);
    assert_int_equal(sim_f32_bits(sums[i]), sim_f32_bits(expected));
  }
}

TEST(the_vector_code_follows_the_model_for_any_inputs) {
  static const sim_type types[][2] = {{SIM_F16, SIM_F32},  {SIM_F16, SIM_F16},  {SIM_BF16, SIM_F32},
                                      {SIM_TF32, SIM_F32}, {SIM_E4M3, SIM_F32}, {SIM_E4M3, SIM_F16},
                                      {SIM_E5M2, SIM_F32}, {SIM_E5M2, SIM_F16}};
  uint64_t seed = 1;
  for (int round = 0; round < 150; round++) {
    for (size_t i = 0; i < SIM_COUNT(types); i++) {
      check_against_the_model(&seed, 89, shape_of(SIM_MMA, types[i][0], types[i][1]));
      check_against_the_model(&seed, 90, shape_of(SIM_WGMMA, types[i][0], types[i][1]));
      check_against_the_model(&seed, 120, shape_of(SIM_MMA, types[i][0], types[i][1]));
    }
  }
}

TEST(the_vector_code_follows_the_model_in_other_shapes_and_mixed_types) {
  static const struct {
    int cc;
    sim_matrix_instruction instruction;
    uint16_t m, n, k;
    sim_type a, b, c, d;
  } forms[] = {
      {75, SIM_WMMA, 32, 8, 16, SIM_F16, SIM_F16, SIM_F16, SIM_F32},
      {80, SIM_WMMA, 8, 32, 16, SIM_BF16, SIM_BF16, SIM_F32, SIM_F32},
      {90, SIM_WMMA, 16, 16, 16, SIM_F16, SIM_F16, SIM_F32, SIM_F16},
      {89, SIM_MMA, 16, 8, 16, SIM_E4M3, SIM_E5M2, SIM_F32, SIM_F32},
      {120, SIM_MMA, 16, 8, 32, SIM_E5M2, SIM_E4M3, SIM_F16, SIM_F16},
      {90, SIM_WGMMA, 16, 24, 32, SIM_E5M2, SIM_E4M3, SIM_F32, SIM_F32},
      {90, SIM_WGMMA, 16, 256, 16, SIM_BF16, SIM_BF16, SIM_F32, SIM_F32},
  };
  uint64_t seed = 2;
  for (size_t round = 0; round < 30 * SIM_COUNT(forms); round++) {
    const size_t i = round % SIM_COUNT(forms);
    sim_matrix_shape shape = shape_of(forms[i].instruction, forms[i].a, forms[i].c);
    shape.m = forms[i].m;
    shape.n = forms[i].n;
    shape.k = forms[i].k;
    shape.b = forms[i].b;
    shape.d = forms[i].d;
    check_against_the_model(&seed, forms[i].cc, shape);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(terms_are_cut_below_the_largest_and_the_sum_toward_zero),
      cmocka_unit_test(each_block_is_rounded_before_the_next),
      cmocka_unit_test(fp8_depends_on_the_card_and_the_instruction),
      cmocka_unit_test(the_ends_of_the_range),
      cmocka_unit_test(the_vector_code_follows_the_model_for_any_inputs),
      cmocka_unit_test(the_vector_code_follows_the_model_in_other_shapes_and_mixed_types),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
