/* tcgen05.ld, st, cp and shift. */
#include <math.h>
#include <stdlib.h>

#include "harness/sim/base/number.h"
#include "harness/sim/testing/tcgen05.h"
#include "tests/unit.h"

#define EIGHT "{%r10, %r11, %r12, %r13, %r14, %r15, %r16, %r17}"
/* Thread t's register r goes to word 8 t + r. */
#define OUTPUT                                                                        \
  WAIT_LD                                                                             \
  "mad.wide.u32 %d3, %t, 32, %out; st.global.v4.b32 [%d3], {%r10, %r11, %r12, %r13};" \
  "st.global.v4.b32 [%d3 + 16], {%r14, %r15, %r16, %r17};\n"
#define READ_BACK "tcgen05.ld.sync.aligned.32x32b.x8.b32 " EIGHT ", [%r1];" OUTPUT
/* Each word gets 256 times its lane, plus its column. */
#define NUMBER                                                                 \
  "mov.b32 %r3, 0; fill: mad.lo.u32 %r4, %t, 256, %r3; add.u32 %r5, %r1, %r3;" \
  "tcgen05.st.sync.aligned.32x32b.x1.b32 [%r5], {%r4}; add.u32 %r3, %r3, 1;"   \
  "setp.lt.u32 %p3, %r3, 64; @%p3 bra fill;" WAIT_ST

static const char *const shapes[] = {"32x32b.x8", "16x32bx2.x8", "16x64b.x8", "16x128b.x4",
                                     "16x256b.x2"};

/* As NUMBER gives it, for an access at column 3, and at lane 16 where the shape allows. */
static uint32_t number_of(size_t shape, uint32_t thread, uint32_t r, uint32_t width) {
  const uint32_t t = thread % 32;
  const uint32_t lanes[] = {t, t % 16, t / 4 + t % 2 * 8, t / 4 + r % 2 * 8, t / 4 + r / 2 % 2 * 8};
  const uint32_t columns[] = {r, r, 2 * r + t / 2 % 2, r / 2 * 4 + t % 4,
                              r / 4 * 8 + t % 4 * 2 + r % 2};
  return 256 * (thread - t + (shape ? 16 : 0) + lanes[shape]) + 3 + width * columns[shape] +
         (shape == 1 && t >= 16 ? 20 : 0);
}

/* A store of each shape puts 1 more back where the load found it. */
TEST(loads_and_stores_in_every_shape) {
  for (size_t i = 0; i < 2 * SIM_COUNT(shapes); i++) {
    const size_t shape = i / 2;
    const bool packs = i % 2;
    char *place = snippet_format("[%%r1 + %d]%s", shape ? 0x100003 : 3, shape == 1 ? ", 20" : "");
    char *load = snippet_format("tcgen05.ld.sync.aligned.%s%s.b32 %s, %s;%s", shapes[shape],
                                packs ? ".pack::16b" : "", EIGHT, place, WAIT_LD);
    char *body = snippet_format(
        "%s%s add.u32 %%r13, %%r13, 0x10001; tcgen05.st.sync.aligned.%s%s.b32 %s, %s;%s%s%s",
        ALLOCATE(1) NUMBER, load, shapes[shape], packs ? ".unpack::16b" : "", place, EIGHT, WAIT_ST,
        load, OUTPUT FREE(1));
    const uint32_t *out = snippet_passes(tensor_kernel(body))->out;
    for (uint32_t word = 0; word < 128 * 8; word++) {
      const uint32_t low = number_of(shape, word / 8, word % 8, 1 + packs);
      assert_int_equal(out[word],
                       (packs ? low | (low + 1) << 16 : low) + (word % 8 == 3) * 0x10001);
    }
    free(body);
    free(load);
    free(place);
  }
}

TEST(a_warp_keeps_to_its_lanes_and_columns) {
  const snippet_kernel kernel = tensor_kernel(ALLOCATE(1) NUMBER READ_BACK FREE(1));
  snippet_twins(kernel, ", [%r1]", ", [%r0]", SIM_TRAP,
                "lanes 0 to 31|warp 1 may only touch 32 to 63");
  snippet_twins(kernel, ", [%r1]", ", [%r1 + 0x100000]", SIM_TRAP, "lanes 48 to 79");
  snippet_twins(kernel, ", [%r1]", ", [%r1 + 57]", SIM_OUT_OF_BOUNDS,
                "read|column 64 is not among the 64");
  snippet_twins(kernel, ", [%r1]", ", [%r4]", SIM_TRAP, "the same operands");
  snippet_twins(kernel, "%r3, 64;", "%r3, 65;", SIM_OUT_OF_BOUNDS, "write|column 64");
}

TEST(unwritten_bits_pass_through) {
  const snippet_kernel kernel =
      tensor_kernel(ALLOCATE(1) NUMBER
                    "ld.shared.b32 %r6, [%s]; and.b32 %r6, %r6, 0xff00;"
                    "tcgen05.st.sync.aligned.32x32b.x1.b32 [%r1], {%r6};" WAIT_ST
                    "tcgen05.ld.sync.aligned.32x32b.x8.b32 " EIGHT
                    ", [%r1]; and.b32 %r10, %r10, 0xff;" OUTPUT FREE(1));
  snippet_twins(kernel, "%r10, 0xff;", "%r10, 0x1ff;", SIM_UNINITIALIZED,
                "comes from shared 'tile'");
  snippet_twins(kernel, "x1.b32 [%r1], {%r6}", "x1.unpack::16b.b32 [%r1], {%t}", SIM_UNINITIALIZED,
                "comes from tensor memory at lane|column 1,");
}

static uint32_t reduced(const char *form, const uint32_t values[2]) {
  char *body = snippet_format(
      "%s mov.b32 %%r10, %u; mov.b32 %%r11, %u; tcgen05.st.sync.aligned.32x32b.x2.b32 [%%r1], "
      "{%%r10, %%r11};"
      "%s tcgen05.ld.red.sync.aligned.32x32b.x2.%s {%%r12, %%r13}, %%r14, [%%r1];"
      "st.global.v4.b32 [%%out], {%%r12, %%r13, %%r14, %%r14};%s",
      ALLOCATE(1), values[0], values[1], WAIT_ST, form, WAIT_LD FREE(1));
  const uint32_t *out = snippet_passes((snippet_kernel){.body = body, .target = "103f"})->out;
  free(body);
  assert_memory_equal(out, values, 2 * sizeof *values);
  return out[2];
}

TEST(loads_that_reduce) {
  const uint32_t mixed[] = {sim_f32_bits(-3), sim_f32_bits(2)};
  assert_int_equal(reduced("max.f32", mixed), mixed[1]);
  assert_int_equal(reduced("min.f32", mixed), mixed[0]);
  assert_int_equal(reduced("max.abs.f32", mixed), sim_f32_bits(3));
  assert_int_equal(reduced("u32.max", mixed), mixed[0]);
  assert_int_equal(reduced("max.s32", mixed), mixed[1]);
  const uint32_t with_nan[] = {sim_f32_bits(NAN), sim_f32_bits(2)};
  assert_int_equal(reduced("max.f32", with_nan), with_nan[1]);
  assert_int_equal(reduced("max.NaN.f32", with_nan), INT32_MAX);
}

static const uint32_t *after(const char *instruction) {
  char *body = snippet_format(
      "%s @%%first %s;%s",
      ALLOCATE(1) NUMBER FILL_TILE PROXY_FENCE DESCRIBE("%d1", 0, PLAIN_MATRIX) MEET_1, instruction,
      COMMIT SNIPPET_WAIT(0) READ_BACK FREE(1));
  const uint32_t *out = snippet_passes(tensor_kernel(body))->out;
  free(body);
  return out;
}

/* The tile's words count up. */
static uint32_t word_of_row(uint32_t row, uint32_t column) {
  return row / 8 * 64 + row % 8 * 4 + column / 4 * 32 + column % 4;
}

TEST(copies_in_every_shape) {
  static const char *const forms[] = {
      "128x256b", "128x128b", "32x128b.warpx4", "64x128b.warpx2::02_13", "64x128b.warpx2::01_23",
      "4x256b"};
  for (size_t form = 0; form < SIM_COUNT(forms); form++) {
    char *copy = snippet_format("tcgen05.cp.cta_group::1.%s [%%r0], %%d1", forms[form]);
    const uint32_t *out = after(copy);
    for (uint32_t word = 0; word < 128 * 8; word++) {
      const uint32_t lane = word / 8;
      const uint32_t rows[] = {lane,     lane, lane % 32, lane % 64, lane / 64 * 32 + lane % 32,
                               lane / 32};
      const bool is_copied = form == 5 ? lane % 32 == 0 : !form || word % 8 < 4;
      assert_int_equal(out[word],
                       is_copied ? word_of_row(rows[form], word % 8) : 256 * lane + word % 8);
    }
    free(copy);
  }
}

/* Row 64 starts with the words 0x200, 0x201 and 0x202. */
TEST(copies_that_widen) {
  const uint32_t *out =
      after("tcgen05.cp.cta_group::1.128x128b.b8x16.b4x16_p64 [%r0], %d1") + 64 * 8;
  assert_memory_equal(out, ((uint32_t[]){0x00080000, 0, 0x00080004, 0}), 16);
  out = after("tcgen05.cp.cta_group::1.128x128b.b8x16.b6x16_p32 [%r0], %d1") + 64 * 8;
  assert_memory_equal(out, ((uint32_t[]){0x00000800, 0x00200400, 0x00200000, 0x00000002}), 16);
}

TEST(a_pair_copies_each_block_its_own) {
  const uint32_t *out =
      snippet_passes(
          pair_kernel(
              ALLOCATE(2) FILL_TILE PROXY_FENCE DESCRIBE("%d1", 0, PLAIN_MATRIX) PICK_LEADER MEET_2
              "@%p1 tcgen05.cp.cta_group::2.128x128b [%r0], %d1;" COMMIT_TO_PAIR SNIPPET_WAIT(
                  0) "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r3}, [%r1]; st.global.b32 [%own], "
                     "%r3;" WAIT_LD FREE(2)))
          ->out;
  for (uint32_t i = 0; i < 256; i++)
    assert_int_equal(out[i], i / 128 * 2048 + word_of_row(i % 128, 0));
}

TEST(a_shift_moves_each_quarter) {
  const uint32_t *out = after("tcgen05.shift.cta_group::1.down [%r0 + 1]");
  for (uint32_t word = 0; word < 128 * 8; word++) {
    const uint32_t lane = word / 8;
    assert_int_equal(out[word], 256 * (lane + (word % 8 && lane % 32 != 31)) + word % 8);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(loads_and_stores_in_every_shape),
      cmocka_unit_test(a_warp_keeps_to_its_lanes_and_columns),
      cmocka_unit_test(unwritten_bits_pass_through),
      cmocka_unit_test(loads_that_reduce),
      cmocka_unit_test(copies_in_every_shape),
      cmocka_unit_test(copies_that_widen),
      cmocka_unit_test(a_pair_copies_each_block_its_own),
      cmocka_unit_test(a_shift_moves_each_quarter),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
