/* Every kind and layout of tcgen05.mma against the ISA's layouts, written out an element at a time,
 * and against the scalar model of the arithmetic. */
#include <math.h>
#include <stdlib.h>

#include "harness/sim/instructions/tensor_core.h"
#include "harness/sim/testing/tcgen05.h"
#include "tests/unit.h"

/* Columns: D has the first 32. B starts halfway through the tile. */
enum { A_COLUMN = 32, A_SCALES = 48, B_SCALES = 56, B_OFFSET = 4096 };
enum { NEGATE_A = 1 << 13, NEGATE_B = 1 << 14, TURN_A = 1 << 15, TURN_B = 1 << 16, SATURATE = 8 };

typedef struct {
  const char *kind;
  sim_type a, b, d, scale;
  uint32_t m, n, flags;
  bool pair, a_in_columns, overwrites, swizzled;
  uint32_t lane, halvings, masks;
  uint32_t scales, a_byte, b_byte, scale_bits; /* the last has the bits in which scales vary */
} product;

static uint32_t input[SNIPPET_WORDS];

/* Each byte is 0x30 to 0x3f with any sign, which is finite and near 1 in every format. */
static void fill_input(void) {
  uint32_t state = 1;
  for (size_t i = 0; i < sizeof input; i++) {
    state = state * 1664525 + 1013904223;
    ((uint8_t *)input)[i] = 0x30 | (state >> 24 & 0x8f);
  }
}

static uint32_t scale_bits(const product *of) { return (of->scale_bits ?: 7) * 0x01010101; }
static uint32_t least_scale(const product *of) {
  return of->scale_bits ? 0 : of->scale == SIM_UE8M0 ? 0x7c7c7c7c : 0x04040404;
}

static uint32_t word_at(const product *of, uint32_t block, uint32_t lane, uint32_t column) {
  const uint32_t word = input[(column * 128 + lane + block * 777) % SNIPPET_WORDS];
  return column < A_SCALES ? word : (word & scale_bits(of)) + least_scale(of);
}

static bool is_packed(const product *of) { return strstr(of->kind, "mxf4"); }
static uint32_t depth(const product *of) {
  return is_packed(of) ? 64 : 32 / (sim_bytes(of->a) ?: 1);
}

static float value_of(sim_type type, uint64_t bits) {
  bits &= sim_low_bits(sim_bits(type));
  return sim_is_float(type) ? (float)sim_decode_float(type, bits)
                            : (float)(int64_t)sim_extend(type, bits);
}

static uint64_t descriptor_bits(const product *of, sim_type type, bool turned) {
  const uint64_t version = UINT64_C(1) << 46;
  if (turned && type == SIM_TF32)
    return version | UINT64_C(1) << 61 | UINT64_C(32) << 32 | 64 << 16;
  if (turned) return version | (uint64_t)depth(of) << 32 | 8 << 16;
  return version | (of->swizzled ? UINT64_C(6) << 61 : 0) | UINT64_C(16) << 32 | 8 << 16;
}

static float shared_element(const product *of, uint32_t block, bool is_b, uint32_t x, uint32_t k) {
  const sim_type type = is_b ? of->b : of->a;
  const bool turned = of->flags & (is_b ? TURN_B : TURN_A);
  const uint32_t each = is_packed(of) ? 32 : 16 / (sim_bytes(type) ?: 1); /* in 16 bytes */
  uint32_t at = x / 8 * 256 + x % 8 * 16 + k / each * 128;
  if (turned && type == SIM_TF32) {
    at = x / 32 * 1024 + x % 32 / 4 * 16 + k / 4 * 512 + k % 4 * 128;
    at ^= (at >> 7 & 3) << 5;
  } else if (turned) {
    at = x / each * depth(of) * 16 + k * 16;
  } else if (of->swizzled) {
    at = x * 32 + k / each * 16;
    at ^= (at >> 7 & 1) << 4;
  }
  unsigned __int128 cell = 0;
  memcpy(&cell, (uint8_t *)input + block * SNIPPET_TILE_BYTES + is_b * B_OFFSET + at, sizeof cell);
  return value_of(type, (uint64_t)(cell >> (turned ? x : k) % each * sim_bits(type)));
}

static float column_element(const product *of, uint32_t block, uint32_t lane, uint32_t k) {
  const uint32_t bit = k * 256 / depth(of);
  const uint32_t word = word_at(of, block, lane, A_COLUMN + bit / 32) >> bit % 32;
  return value_of(of->a, of->a == SIM_E2M1 && !is_packed(of) ? word >> 2 : word);
}

static uint32_t add_integers(const product *of, const float *a, const float *b, uint32_t before) {
  int64_t sum = of->overwrites ? 0 : (int32_t)before;
  for (uint32_t k = 0; k < depth(of); k++) sum += (int64_t)a[k] * (int64_t)b[k];
  return (uint32_t)(of->flags & SATURATE && sum > INT32_MAX ? INT32_MAX : sum);
}

static uint32_t expected_word(const product *of, uint32_t block, uint32_t lane, uint32_t column) {
  const uint32_t before = word_at(of, block, lane, column);
  const bool half_lanes = of->m == 64;
  const bool half_columns = of->pair && of->m == 128;
  if (column >= of->n >> half_columns || (half_lanes && lane % 32 / 16 * 16 != of->lane) ||
      (of->masks << (block * 4 + lane / 32) >> lane % 32 & 1))
    return before;
  const uint32_t row = half_lanes ? lane / 32 * 16 + lane % 16 : half_columns ? lane % 64 : lane;
  const uint32_t n = column + (half_columns ? lane / 64 * of->n / 2 : 0);
  const uint32_t own_n = of->n >> of->pair;
  const bool negated = !(of->flags & NEGATE_A) != !(of->flags & NEGATE_B);
  float a[64] = {0};
  float b[64] = {0};
  for (uint32_t k = 0; k < depth(of); k++) {
    a[k] = of->a_in_columns ? column_element(of, block, lane, k)
                            : shared_element(of, block, false, row, k);
    b[k] = (negated ? -1.0F : 1.0F) * shared_element(of, n / own_n, true, n % own_n, k);
  }
  if (of->d == SIM_S32) return add_integers(of, a, b, before);
  const sim_tensor_core core = {.block = is_packed(of) ? 32 : depth(of),
                                .fraction_bits = 25,
                                .least_exponent = of->d == SIM_F16 ? -21 : -133,
                                .result_bits = 24,
                                .a = of->a,
                                .b = of->b,
                                .sums = of->d};
  const float c = of->overwrites ? 0 : ldexpf(value_of(of->d, before), -(int)of->halvings);
  const sim_block_scales scales = {
      of->scale, of->scales, word_at(of, block, lane, A_SCALES + row / 32) >> 8 * of->a_byte,
      word_at(of, block, lane / 32 * 32 + column, B_SCALES) >> 8 * of->b_byte};
  const float sum = of->scale ? sim_scaled_dot(&core, a, b, 1, depth(of), &scales, c)
                              : sim_tensor_dot(&core, a, b, 1, depth(of), c);
  return (uint32_t)sim_encode_float(of->d, sum, SIM_NEAREST_EVEN);
}

static uint32_t instruction_descriptor(const product *of) {
  static const uint8_t codes[SIM_TYPE_COUNT] = {
      [SIM_BF16] = 1, [SIM_TF32] = 2, [SIM_E5M2] = 1, [SIM_E2M3] = 3, [SIM_E3M2] = 4,
      [SIM_E2M1] = 5, [SIM_S8] = 1,   [SIM_F32] = 1,  [SIM_S32] = 2};
  const uint32_t types = is_packed(of) ? 1 << 7 | 1 << 10 : codes[of->a] << 7 | codes[of->b] << 10;
  const uint32_t rest = of->scale
                            ? of->b_byte << 4 | of->a_byte << 29 | (of->scale == SIM_UE8M0) << 23
                            : (uint32_t)codes[of->d] << 4;
  return types | rest | of->flags | of->n / 8 << 17 | of->m / 16 << 24;
}

static char *operands_after_descriptor(const product *of) {
  if (of->scale) return snippet_format("[%%r0 + %d], [%%r0 + %d], %%p2", A_SCALES, B_SCALES);
  if (of->halvings) return snippet_format("%%p2, %u", of->halvings);
  const uint32_t m = of->masks;
  if (of->pair) {
    return snippet_format("{%u, %u, %u, %u, %u, %u, %u, %u}, %%p2", m, m << 1, m << 2, m << 3,
                          m << 4, m << 5, m << 6, m << 7);
  }
  return snippet_format("{%u, %u, %u, %u}, %%p2", m, m << 1, m << 2, m << 3);
}

/* The first fills tensor memory as word_at says. */
static const char fill_columns[] =
    "mov.b32 %r3, 0; fill: mad.lo.u32 %r4, %r3, 128, %t; mad.lo.u32 %r4, %b, 777, %r4;\n"
    "and.b32 %r4, %r4, 8191; mad.wide.u32 %d3, %r4, 4, %in; ld.global.b32 %r4, [%d3];\n"
    "setp.ge.u32 %p3, %r3, 48; @%p3 and.b32 %r4, %r4, %r8; @%p3 add.u32 %r4, %r4, %r9;\n"
    "add.u32 %r5, %r1, %r3; tcgen05.st.sync.aligned.32x32b.x1.b32 [%r5], {%r4};\n"
    "add.u32 %r3, %r3, 1; setp.lt.u32 %p3, %r3, 64; @%p3 bra fill;\n" WAIT_ST;
static const char store_columns[] =
    "mov.b32 %r3, 0; mul.lo.u32 %r4, %t, 128; mad.lo.u32 %r4, %b, 16384, %r4;\n"
    "cvt.u64.u32 %d3, %r4; add.u64 %d3, %d3, %out;\n"
    "store: add.u32 %r5, %r1, %r3; tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r4}, [%r5];\n"
    "and.b32 %r4, %r4, %r10; st.global.b32 [%d3], %r4; add.u64 %d3, %d3, 4;\n"
    "add.u32 %r3, %r3, 1; setp.lt.u32 %p3, %r3, 32; @%p3 bra store;\n" WAIT_LD;

static char *body_of(const product *of) {
  char *rest = operands_after_descriptor(of);
  char *body = snippet_format(
      "mov.b32 %%r8, %u; mov.b32 %%r9, %u; mov.b32 %%r10, %u; setp.eq.u32 %%p2, %d, 0;\n%s%s%s"
      "or.b64 %%d1, %%d1, %lu; or.b64 %%d2, %%d2, %lu;\n%s"
      "@%%p1 tcgen05.mma.cta_group::%d.kind::%s [%%r0 + %u], %s, %%d2, %u, %s;\n%s%s%s",
      scale_bits(of), least_scale(of), (uint32_t)sim_low_bits(sim_bits(of->d)), of->overwrites,
      of->pair ? ALLOCATE(2) : ALLOCATE(1), fill_columns,
      FILL_TILE PROXY_FENCE PICK_LEADER DESCRIBE("%d1", 0, "0") DESCRIBE("%d2", 4096, "0"),
      descriptor_bits(of, of->a, of->flags & TURN_A),
      descriptor_bits(of, of->b, of->flags & TURN_B), of->pair ? MEET_2 : MEET_1, 1 + of->pair,
      of->kind, of->lane << 16,
      !of->a_in_columns ? "%d1"
      : of->lane        ? "[%r0 + 0x100020]"
                        : "[%r0 + 32]",
      instruction_descriptor(of), rest,
      of->pair ? COMMIT_TO_PAIR SNIPPET_WAIT(0) : COMMIT SNIPPET_WAIT(0), store_columns,
      of->pair ? FREE(2) : FREE(1));
  free(rest);
  return body;
}

static void check(product of) {
  of.b = of.b ?: of.a;
  of.d = of.d ?: SIM_F32;
  of.m = of.m ?: 128;
  of.n = of.n ?: 32;
  char *body = body_of(&of);
  snippet_kernel kernel = of.pair ? pair_kernel(body) : tensor_kernel(body);
  kernel.input = input;
  const snippet_result *result = snippet_passes(kernel);
  for (uint32_t i = 0; i < 4096U << of.pair; i++) {
    const uint32_t expected =
        expected_word(&of, i / 4096, i / 32 % 128, i % 32) & sim_low_bits(sim_bits(of.d));
    if (result->out[i] == expected) continue;
    fail_msg("%s with 0x%x: block %u, lane %u, column %u is 0x%x, not 0x%x", of.kind,
             instruction_descriptor(&of), i / 4096, i / 32 % 128, i % 32, result->out[i], expected);
  }
  assert_int_equal(result->counters.tcgen05_flops, 2 * of.m * of.n * depth(&of));
  assert_int_equal(result->counters.tensor_flops, result->counters.tcgen05_flops);
  free(body);
}

#define CHECK(...) check((product){__VA_ARGS__})

/* In each of D's layouts, with A from either memory. */
static void check_layouts(product of) {
  static const struct {
    uint32_t m, lane;
    bool pair;
  } layouts[] = {{128, 0, false}, {256, 0, true}, {128, 0, true}, {64, 0, false}, {64, 16, false}};
  for (size_t i = 0; i < 2 * (of.scale ? 3 : SIM_COUNT(layouts)); i++) {
    of.m = layouts[i / 2].m;
    of.lane = layouts[i / 2].lane;
    of.pair = layouts[i / 2].pair;
    of.a_in_columns = i % 2;
    check(of);
  }
}

TEST(halves_and_tf32) {
  fill_input();
  check_layouts((product){"f16", .a = SIM_F16});
  CHECK("f16", SIM_BF16, .n = 24, .swizzled = true);
  CHECK("f16", SIM_F16, .d = SIM_F16, .n = 8);
  CHECK("f16", SIM_F16, .overwrites = true, .flags = TURN_A | TURN_B);
  CHECK("tf32", SIM_TF32, .a_in_columns = true);
  CHECK("tf32", SIM_TF32, .flags = TURN_A | TURN_B);
}

TEST(negation_halving_and_lane_masks) {
  fill_input();
  CHECK("f16", SIM_F16, .flags = NEGATE_A);
  CHECK("f16", SIM_F16, .flags = NEGATE_B);
  CHECK("f16", SIM_F16, .flags = NEGATE_A | NEGATE_B);
  CHECK("tf32", SIM_TF32, .halvings = 3);
  CHECK("f16", SIM_F16, .masks = 0x8001f005);
  CHECK("f16", SIM_F16, .masks = 0x8001f005, .m = 256, .pair = true);
}

TEST(narrow_floats) {
  static const sim_type types[] = {SIM_E4M3, SIM_E5M2, SIM_E2M3, SIM_E3M2, SIM_E2M1};
  fill_input();
  for (size_t i = 0; i < SIM_COUNT(types); i++) {
    const sim_type next = types[(i + 1) % SIM_COUNT(types)];
    CHECK("f8f6f4", types[i], .b = next);
    CHECK("f8f6f4", types[i], next, SIM_F16, .a_in_columns = true);
    CHECK("f8f6f4", types[i], .flags = TURN_A | TURN_B);
  }
}

TEST(integers) {
  fill_input();
  CHECK("i8", SIM_S8, SIM_U8, .d = SIM_S32);
  CHECK("i8", SIM_U8, SIM_S8, SIM_S32, .m = 256, .pair = true, .a_in_columns = true,
        .overwrites = true);
  for (size_t i = 0; i < SNIPPET_WORDS; i++) input[i] = INT32_MAX;
  CHECK("i8", SIM_U8, .d = SIM_S32);
  CHECK("i8", SIM_U8, .d = SIM_S32, .flags = SATURATE);
}

TEST(block_scales) {
  fill_input();
  check_layouts((product){"mxf8f6f4.block_scale", SIM_E4M3, SIM_E2M1, .scale = SIM_UE8M0,
                          .scales = 1, .a_byte = 3, .b_byte = 1});
  check_layouts(
      (product){"mxf4nvf4.block_scale.block16", SIM_E2M1, .scale = SIM_UE4M3, .scales = 4});
  CHECK("mxf4.block_scale", SIM_E2M1, .scale = SIM_UE8M0, .scales = 2, .a_byte = 2,
        .flags = NEGATE_B);
  CHECK("mxf4nvf4.block_scale.scale_vec::2X", SIM_E2M1, .scale = SIM_UE8M0, .scales = 2,
        .b_byte = 2);
  CHECK("mxf4nvf4.block_scale.scale_vec::4X", SIM_E2M1, .scale = SIM_UE8M0, .scales = 4,
        .overwrites = true);
}

TEST(scales_at_the_ends_of_their_range) {
  fill_input();
  for (size_t i = A_SCALES * 128; i < SNIPPET_WORDS; i++) input[i] *= 0x9e3779b1;
  for (int overwrites = 0; overwrites < 2; overwrites++) {
    product of = {"mxf8f6f4.block_scale",   SIM_E5M2,          .scale = SIM_UE8M0, .scales = 1,
                  .overwrites = overwrites, .scale_bits = 0xff};
    check(of);
    of.kind = "mxf4nvf4.block_scale.block16";
    of.a = SIM_E2M1;
    of.scales = 4;
    check(of);
    of.scale = SIM_UE4M3;
    check(of);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(halves_and_tf32), cmocka_unit_test(negation_halving_and_lane_masks),
      cmocka_unit_test(narrow_floats),   cmocka_unit_test(integers),
      cmocka_unit_test(block_scales),    cmocka_unit_test(scales_at_the_ends_of_their_range),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
