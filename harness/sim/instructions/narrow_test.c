/* fp6, fp4 and block scales, against layouts written out from the PTX ISA and CUTLASS's atoms. */
#include <stdlib.h>

#include "harness/sim/base/number.h"
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

static uint32_t input[SNIPPET_WORDS];

static uint32_t result_of(const char *text) {
  char *body = snippet_format(
      "{ .reg .b8 byte; mov.b32 %%r1, 0; mov.b16 %%h1, 0; %s; cvt.u32.u16 %%r0, %%h1;"
      "or.b32 %%r0, %%r0, %%r1; st.global.b32 [%%out], %%r0; }",
      text);
  const uint32_t result =
      snippet_passes((snippet_kernel){.body = body, .target = "120a", .threads = 1})->out[0];
  free(body);
  return result;
}

#define TO_FP4(operands) "cvt.rn.satfinite" operands "; mov.b16 %h1, {byte, 0}"

TEST(conversions) {
  static const snippet_value values[] = {
      {TO_FP4(".e2m1x2.f32 byte, 2.5, -0.75"), 0x4a}, /* ties go to even */
      {TO_FP4(".e2m1x2.f32 byte, -100.0, 0fffc00000"), 0xf7},
      {TO_FP4(".relu.e2m1x2.f32 byte, -1.0, 0.5"), 0x01},
      {"mov.b16 {byte, _}, 0xf1; cvt.rn.f16x2.e2m1x2 %r1, byte", 0xc6003800},
      {"cvt.rn.satfinite.e2m3x2.f32 %h1, -9.0, 0.125", 0x3f01},
      {"cvt.rn.satfinite.e3m2x2.f32 %h1, 28.0, -0.0625", 0x1f21},
      {"cvt.rn.f16x2.e3m2x2 %r1, 0x1f21", 0x4f00ac00},
      {"cvt.rz.ue8m0x2.f32 %h1, 3.0, -0.0", 0x8000},
      {"cvt.rp.ue8m0x2.f32 %h1, 3.0, 0f7f7fffff", 0x81ff},
      {"cvt.rp.satfinite.ue8m0x2.bf16x2 %h1, 0x7f807fff", 0xfeff},
      {"cvt.rn.bf16x2.ue8m0x2 %r1, 0x0080", 0x00404000}};
  for (size_t i = 0; i < SIM_COUNT(values); i++) {
    const uint32_t got = result_of(values[i].text);
    if (got != values[i].expected) fail_msg("%s gives 0x%x", values[i].text, got);
  }
}

TEST(an_unwritten_half_spoils_only_its_own) {
  static const char *const bodies[] = {
      "mov.b64 %d1, {%t, %r9}; fma.rn.f32x2 %d1, %d1, %d1, %d1; mov.b64 {%r1, %r2}, %d1;"
      "st.global.b32 [%own], %r1;",
      "cvt.rn.satfinite.e2m3x2.f32 %h1, %r9, 1.0; cvt.rn.f16x2.e2m3x2 %r3, %h1;"
      "and.b32 %r1, %r3, 0xffff; shr.u32 %r2, %r3, 16; st.global.b32 [%own], %r1;"};
  for (size_t i = 0; i < SIM_COUNT(bodies); i++) {
    snippet_twins((snippet_kernel){.body = bodies[i], .target = "100a"}, "[%own], %r1",
                  "[%own], %r2", SIM_UNINITIALIZED, "");
  }
}

typedef struct {
  const char *spelling, *selectors;
  sim_type a, b, scale;
  int bits, scales, a_byte, a_thread, b_byte, b_thread;
} product;

enum { THREAD_WORDS = 8, B_WORD = 4, A_SCALES = 6, B_SCALES = 7 };

static int factor_at(int line, int k, int seed) { return (line * 5 + k * seed + line * k) % 7 - 3; }
static double scale_at(int line, int block, int seed) {
  return 0.25 * (1 << (line * seed + block) % 5);
}

static void put_bits(int lane, int word, int position, uint64_t bits) {
  input[THREAD_WORDS * lane + word + position / 32] |= (uint32_t)bits << position % 32;
}

static void put_factor(const product *p, int lane, int word, int position, sim_type type,
                       int value) {
  const int shift = type == SIM_E2M1 && p->bits == 8 ? 2 : 0;
  put_bits(lane, word, position + shift, sim_encode_float(type, value, SIM_NEAREST_EVEN));
}

static uint64_t scale_bits(const product *p, int line, int block, int seed) {
  return sim_encode_float(p->scale == SIM_UE4M3 ? SIM_E4M3 : p->scale, scale_at(line, block, seed),
                          SIM_TOWARD_ZERO);
}

static void lay_out(const product *p) {
  const int each = 32 / p->bits;
  memset(input, 0, sizeof input);
  for (int lane = 0; lane < 32; lane++) {
    for (int i = 0; i < 4 * each; i++) {
      const int word = i / each;
      const int k = lane % 4 * each + i % each;
      put_factor(p, lane, 0, i * p->bits, p->a,
                 factor_at(lane / 4 + word % 2 * 8, k + word / 2 * 4 * each, 3));
      if (word < 2)
        put_factor(p, lane, B_WORD, i * p->bits, p->b, factor_at(lane / 4, k + word * 4 * each, 2));
    }
  }
  for (int block = 0; block < p->scales; block++) {
    for (int row = 0; row < 16; row++) {
      put_bits(row % 8 * 4 + 2 * p->a_thread + row / 8, A_SCALES, 8 * (p->a_byte + block),
               scale_bits(p, row, block, 3));
    }
    for (int column = 0; column < 8; column++) {
      put_bits(column * 4 + p->b_thread, B_SCALES, 8 * (p->b_byte + block),
               scale_bits(p, column, block, 2));
    }
  }
}

static char *body_of(const product *p) {
  return snippet_format(
      "mad.wide.u32 %%d0, %%t, 32, %%in; ld.global.v4.b32 {%%r0, %%r1, %%r2, %%r3}, [%%d0];"
      "ld.global.v4.b32 {%%r4, %%r5, %%r6, %%r7}, [%%d0+16]; mov.b32 %%r9, 1.0;\n"
      "mma.sync.aligned.row.col.%s {%%r10, %%r11, %%r12, %%r13}, {%%r0, %%r1, %%r2, %%r3},"
      "{%%r4, %%r5}, {%%r9, %%r9, %%r9, %%r9}%s;\n"
      "mad.wide.u32 %%d0, %%t, 16, %%out; st.global.v4.b32 [%%d0], {%%r10, %%r11, %%r12, %%r13};",
      p->spelling, p->selectors);
}

static const product products[] = {
    {"m16n8k32.kind::f8f6f4.f32.e2m1.e3m2.f32", "", SIM_E2M1, SIM_E3M2, .bits = 8},
    {"m16n8k32.kind::f8f6f4.f32.e4m3.e5m2.f32", "", SIM_E4M3, SIM_E5M2, .bits = 8},
    {"m16n8k32.kind::mxf8f6f4.block_scale.f32.e2m3.e4m3.f32.ue8m0", ", %r6, {3, 1}, %r7, {1, 2}",
     SIM_E2M3, SIM_E4M3, SIM_UE8M0, 8, 1, 3, 1, 1, 2},
    {"m16n8k64.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0", ", %r6, {2, 0}, %r7, {0, 3}",
     SIM_E2M1, SIM_E2M1, SIM_UE8M0, 4, 2, 2, 0, 0, 3},
    {"m16n8k64.kind::mxf4nvf4.block_scale.scale_vec::4X.f32.e2m1.e2m1.f32.ue4m3",
     ", %r6, {0, 1}, %r7, {0, 1}", SIM_E2M1, SIM_E2M1, SIM_UE4M3, 4, 4, 0, 1, 0, 1}};

TEST(products_in_every_kind) {
  for (const product *p = products; p < products + SIM_COUNT(products); p++) {
    lay_out(p);
    char *body = body_of(p);
    const uint32_t *out =
        snippet_passes((snippet_kernel){.body = body, .target = "120a", .input = input})->out;
    for (int i = 0; i < 128; i++) {
      const int row = i / 16 + i % 4 / 2 * 8;
      const int column = i / 4 % 4 * 2 + i % 2;
      double sum = 1;
      for (int k = 0, depth = 256 / p->bits; k < depth; k++) {
        const int block = k * p->scales / depth;
        const double scale = p->scales ? scale_at(row, block, 3) * scale_at(column, block, 2) : 1;
        sum += scale * factor_at(row, k, 3) * factor_at(column, k, 2);
      }
      assert_near(sim_f32(out[i]), sum, 0);
    }
    free(body);
  }
}

TEST(only_the_selected_scales_must_be_written) {
  lay_out(&products[2]);
  product p = products[2];
  p.selectors = ", %r20, {3, 1}, %r7, {1, 2}";
  char *rest = body_of(&p);
  char *body =
      snippet_format("or.b32 %%r20, %%r21, 0x7f000000; and.b32 %%r20, %%r20, 0x7fffffff; %s", rest);
  const snippet_kernel kernel = {.body = body, .target = "120a", .input = input};
  snippet_twins(kernel, "{3, 1}", "{2, 1}", SIM_UNINITIALIZED, "");
  snippet_twins(kernel, "{3, 1}", "{3, 2}", SIM_TRAP, "selector is 2");
  snippet_faults((snippet_kernel){.body = body, .target = "100a"}, SIM_UNSUPPORTED_ARCH,
                 "needs sm_120a");
  free(body);
  free(rest);
}

/* Row r of the tile starts as the bytes 16r to 16r + 15. */
static const uint8_t *moved(const char *move) {
  for (int i = 0; i < 512; i++) ((uint8_t *)input)[i] = (uint8_t)i;
  char *body = snippet_format(
      "mad.wide.u32 %%d0, %%t, 16, %%in; ld.global.v4.b32 {%%r0, %%r1, %%r2, %%r3}, [%%d0];"
      "mov.u32 %%r9, tile; mad.lo.u32 %%r9, %%t, 16, %%r9;"
      "st.shared.v4.b32 [%%r9], {%%r0, %%r1, %%r2, %%r3}; bar.sync 0; %s;"
      "mad.wide.u32 %%d0, %%t, 16, %%out; st.global.v4.b32 [%%d0], {%%r0, %%r1, %%r2, %%r3};",
      move);
  const uint32_t *out =
      snippet_passes((snippet_kernel){.body = body, .target = "100a", .input = input})->out;
  free(body);
  return (const uint8_t *)out;
}

TEST(matrices_of_bytes) {
  const uint8_t *out = moved("ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {%r0, %r1}, [%r9]");
  for (int lane = 0; lane < 32; lane++) {
    for (int i = 0; i < 8; i++)
      assert_int_equal(out[16 * lane + i], 16 * (lane % 4 * 4 + i % 4) + lane / 4 + i / 4 * 8);
  }
  out = moved(
      "stmatrix.sync.aligned.m16n8.x1.trans.shared.b8 [%r9], {%r0}; bar.sync 0;"
      "ld.shared.v4.b32 {%r0, %r1, %r2, %r3}, [%r9]");
  for (int lane = 0; lane < 32; lane++) {
    for (int i = 0; i < 4; i++)
      assert_int_equal(out[16 * (lane % 4 * 2 + i % 2) + lane / 4 + i / 2 * 8],
                       (16 * lane + i) % 256);
  }
}

TEST(packed_rows_get_a_byte_for_each_element) {
  /* Lane 5 holds elements 4 to 7 of row 1, which starts 10 11 12 13 14 15. */
  const uint8_t *out = moved("ldmatrix.sync.aligned.m8n16.x1.shared.b8x16.b4x16_p64 {%r0}, [%r9]");
  assert_memory_equal(out + 16 * 5, "\x02\x01\x03\x01", 4);
  out = moved("ldmatrix.sync.aligned.m8n16.x1.shared.b8x16.b6x16_p32 {%r0}, [%r9]");
  assert_memory_equal(out + 16 * 5, "\x13\x10\x11\x05", 4);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(conversions),
      cmocka_unit_test(an_unwritten_half_spoils_only_its_own),
      cmocka_unit_test(products_in_every_kind),
      cmocka_unit_test(only_the_selected_scales_must_be_written),
      cmocka_unit_test(matrices_of_bytes),
      cmocka_unit_test(packed_rows_get_a_byte_for_each_element),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
