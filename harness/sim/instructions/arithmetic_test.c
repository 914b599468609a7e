#include <stdlib.h>

#include "harness/sim/instructions/instructions.h"
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

TEST(integers) {
  SNIPPET_VALUES(
      {"add.sat.s32 %r1, 0x7fffffff, 1", 0x7fffffff},
      {"sub.sat.s32 %r1, -2147483648, 1", 0x80000000},
      {"add.u16x2 %r1, 0x0001ffff, 0x00010002", 0x00020001},
      {"max.s16x2 %r1, 0xffff0003, 0x00010001", 0x00010003}, {"min.relu.s32 %r1, -4, 3", 0},
      {"mul.hi.s16 %h1, -2, 3", 0xffff}, {"mul.wide.u16 %r1, 0xffff, 0xffff", 0xfffe0001},
      {"mul.hi.u64 %d1, -1, -1", UINT64_MAX - 1},
      {"mad.hi.sat.s32 %r1, 0x7fffffff, 0x7fffffff, 0x7fffffff", 0x7fffffff},
      {"mul24.lo.s32 %r1, 0x1ffffff, 5", 0xfffffffb},
      {"mad24.hi.u32 %r1, 0x800000, 0x100, 1", 0x8001}, {"div.s32 %r1, -7, 2", 0xfffffffd},
      {"rem.s32 %r1, -7, 2", 0xffffffff}, {"div.u32 %r1, 7, 0", 0xffffffff},
      {"div.s64 %d1, 0x8000000000000000, -1", UINT64_C(1) << 63}, {"abs.s16 %h1, -5", 5},
      {"sad.s32 %r1, -3, 4, 10", 17},
      {"dp4a.s32.u32 %r1, 0xff020304, 0xff010101, 1", (uint32_t)(10 - 255)},
      {"dp2a.hi.s32.s32 %r1, 0xffff0002, 0x03040000, 0", 5},
      {"vabsdiff4.u32.u32.u32.add %r1, 0x01020304, 0x04030201, 1", 9},
      {"vadd2.s32.s32.s32.sat %r1, 0x7fff0001, 0x00010001, 0", 0x7fff0002});
}

TEST(carries) {
  SNIPPET_VALUES({"add.cc.u32 %r2, -1, 1; addc.u32 %r1, 4, 0", 5},
                 {"add.cc.u64 %d2, -1, 1; addc.cc.u64 %d2, -1, 0; addc.u64 %d1, 0, 0", 1},
                 {"sub.cc.u32 %r2, 0, 1; subc.u32 %r1, 4, 0", 3},
                 {"sub.cc.u32 %r2, 1, 1; subc.u32 %r1, 4, 0", 4},
                 {"sub.cc.u32 %r2, 1, 1; addc.u32 %r1, 0, 0", 1},
                 {"mad.lo.cc.u32 %r2, -1, -1, -1; madc.hi.u32 %r1, -1, -1, 0", 0xffffffff});
}

TEST(bit_fields) {
  SNIPPET_VALUES(
      {"shl.b16 %h1, 1, 16", 0}, {"shr.s16 %h1, 0x8000, 99", 0xffff},
      {"shf.r.clamp.b32 %r1, 1, 2, 40", 2}, {"shf.l.wrap.b32 %r1, 0x80000000, 1, 33", 3},
      {"bfe.s32 %r1, 0xf0, 4, 4", 0xffffffff}, {"bfe.u64 %d1, -1, 60, 8", 0xf},
      {"bfi.b64 %d1, 0xab, 0, 60, 8", UINT64_C(0xb) << 60}, {"brev.b64 %d1, 1", UINT64_C(1) << 63},
      {"clz.b32 %r1, 0", 32}, {"popc.b64 %r1, -1", 64}, {"bfind.s32 %r1, -5", 2},
      {"bfind.shiftamt.u64 %r1, 1", 63}, {"fns.b32 %r1, 0xaaaaaaaa, 3, -1", 3},
      {"fns.b32 %r1, 0xaaaaaaaa, 2, 2", 5}, {"bmsk.wrap.b32 %r1, 33, 2", 6},
      {"szext.clamp.s32 %r1, 0x80, 8", 0xffffff80}, {"lop3.b32 %r1, 0xf0, 0xcc, 0xaa, 0x96", 0x96},
      {"lop3.and.b32 %r2|%p1, 1, 1, 1, 0x80, 1", 1}, {"cnot.b32 %r1, 0", 1},
      {"prmt.b32 %r1, 0x83020100, 0x07060504, 0xb740", 0xff070400},
      {"prmt.b32.b4e %r1, 0x03020100, 0x07060504, 1", 0x06070001},
      {"mov.b64 {%h2, %h3, %h1, %h4}, 0x0004000300020001", 3},
      {"mov.b16 %h2, 1; mov.b16 %h3, 2; mov.b32 %r1, {%h2, %h3}", 0x20001});
}

TEST(floats_round_as_asked) {
  SNIPPET_VALUES(
      {"add.rp.f32 %r1, 1.0, 0f00000001", 0x3f800001},
      {"sub.rz.f32 %r1, 1.0, 0f00000001", 0x3f7fffff}, {"sub.rm.f32 %r1, 1.0, 1.0", 0x80000000},
      {"mul.rz.f32 %r1, 0f7f000000, 4.0", 0x7f7fffff}, {"mul.ftz.f32 %r1, 0f00800000, 0.5", 0},
      {"add.sat.f32 %r1, 0f7fffffff, 1.0", 0}, {"div.rz.f32 %r1, 1.0, 3.0", 0x3eaaaaaa},
      {"div.approx.f32 %r1, 0f7f000000, 0f7f000000", 0}, {"sqrt.rp.f32 %r1, 2.0", 0x3fb504f4},
      {"add.rp.f64 %d1, 1.0, 1e-300", 0x3ff0000000000001},
      {"div.rp.f64 %d1, 1.0, 3.0", 0x3fd5555555555556},
      {"fma.rm.f64 %d1, -1e-100, 1e-100, 1.0", 0x3fefffffffffffff},
      {"rsqrt.approx.f32 %r1, 4.0", 0x3f000000}, {"lg2.approx.f32 %r1, 8.0", 0x40400000},
      {"max.NaN.f32 %r1, 1.0, 0fffc00000", 0x7fffffff},
      {"min.f64 %d1, 0.0, -0.0", UINT64_C(1) << 63},
      {"max.xorsign.abs.f32 %r1, -2.0, 1.0", 0xc0000000},
      {"copysign.f32 %r1, -1.0, 2.0", 0xc0000000}, {"testp.subnormal.f32 %p1, 0f00000001", 1});
}

TEST(halves) {
  SNIPPET_VALUES({"add.f16 %h1, 0x3c00, 0x1000", 0x3c00}, {"add.f16 %h1, 0x3c01, 0x1000", 0x3c02},
                 {"mul.rn.f16x2 %r1, 0x00010002, 0x40003800", 0x00020001},
                 {"fma.rn.relu.f16x2 %r1, 0xbc003c00, 0x3c003c00, 0", 0x3c00},
                 /* 1.5 * (1 + 2^-7) is a tie, which an addend far below double's precision must
                    still break. */
                 {"fma.rn.bf16 %h1, 0x3fc0, 0x3f81, 0x8001", 0x3fc1},
                 {"fma.rn.bf16 %h1, 0x3fc0, 0x3f81, 0", 0x3fc2},
                 {"ex2.approx.f16x2 %r1, 0x40000000", 0x44003c00},
                 {"neg.bf16x2 %r1, 0x3f808000", 0xbf800000},
                 {"min.f16 %h1, 0x7fff, 0x3c00", 0x3c00});
}

TEST(halves_added_to_f32) {
  const uint32_t *out =
      snippet_passes(
          (snippet_kernel){
              .target = "120",
              .threads = 1,
              .body =
                  "mov.b16 %h1, 0x3fc0; add.rn.f32.bf16 %r1, %h1, 2.0; sub.f32.f16 %r2, %h1, 2.0;"
                  "fma.rp.f32.bf16 %r3, %h1, %h1, 0f00000001; add.sat.f32.f16 %r4, %h1, 0.0;"
                  "st.global.v4.b32 [%out], {%r1, %r2, %r3, %r4};"})
          ->out;
  const uint32_t expected[] = {0x40600000, 0xbd800000, 0x40100001, 0x3f800000};
  assert_memory_equal(out, expected, sizeof expected);
  snippet_faults((snippet_kernel){.body = "add.f32.f16 %r1, %h1, 2.0;"}, SIM_UNSUPPORTED_ARCH,
                 "sm_100");
}

TEST(a_warps_extreme_floats) {
  const uint32_t *out =
      snippet_passes(
          (snippet_kernel){
              .target = "100a",
              .body = "mov.u32 %r5, %laneid; cvt.rn.f32.u32 %r5, %r5; sub.f32 %r5, 2.0, %r5;"
                      "setp.eq.f32 %p1, %r5, 0.0; selp.b32 %r5, 0xffc00000, %r5, %p1;"
                      "redux.sync.max.f32 %r1, %r5, -1; redux.sync.min.f32 %r2, %r5, -1;"
                      "redux.sync.max.abs.f32 %r3, %r5, -1; redux.sync.min.NaN.f32 %r4, %r5, -1;"
                      "st.global.v4.b32 [%out], {%r1, %r2, %r3, %r4};"})
          ->out;
  const uint32_t expected[] = {0x40000000, 0xc1e80000, 0x41e80000, 0x7fffffff};
  assert_memory_equal(out, expected, sizeof expected);
}

TEST(extremes_of_three) {
  const uint32_t *out =
      snippet_passes((snippet_kernel){.target = "100",
                                      .threads = 1,
                                      .body = "max.f32 %r1, 1.0, 0f7fffffff, 2.0;"
                                              "min.f32 %r2, 1.0, 0.0, -0.0;"
                                              "max.abs.f32 %r3, 1.0, 2.0, -4.0;"
                                              "min.NaN.f32 %r4, 1.0, 2.0, 0fffc00000;"
                                              "st.global.v4.b32 [%out], {%r1, %r2, %r3, %r4};"})
          ->out;
  const uint32_t expected[] = {0x40000000, 0x80000000, 0x40800000, 0x7fffffff};
  assert_memory_equal(out, expected, sizeof expected);
}

TEST(comparisons) {
  SNIPPET_VALUES(
      {"setp.lo.u16 %p1, 1, 0xffff", 1}, {"setp.ltu.f64 %p1, 0d7ff8000000000000, 0.0", 1},
      {"setp.ne.f32 %p1, 0f7fffffff, 0.0", 0}, {"setp.eq.ftz.f32 %p1, 0f00000001, 0.0", 1},
      {"setp.gt.s32 %p2|%p1, 1, 2", 1}, {"setp.eq.and.s32 %p1, 1, 1, !%first", 0},
      {"setp.gt.f16x2 %p2|%p1, 0x40000000, 0x3c003c00", 1},
      {"set.lt.f32.s32 %r1, -1, 0", 0x3f800000},
      {"set.gt.f16x2.f16x2 %r1, 0x40000000, 0x3c003c00", 0x3c000000},
      {"set.gt.u32.bf16x2 %r1, 0x4000, 0x3f803f80", 0xffff}, {"slct.b32.f32 %r1, 1, 2, -0.0", 1},
      {"slct.b32.s32 %r1, 1, 2, -1", 2});
}

TEST(conversions) {
  SNIPPET_VALUES({"cvt.s32.s8 %r1, 0x80", 0xffffff80}, {"cvt.sat.u8.s32 %r1, 300", 255},
                 {"cvt.sat.s32.u64 %r1, -1", 0x7fffffff}, {"cvt.rni.s32.f32 %r1, 2.5", 2},
                 {"cvt.rmi.s64.f64 %d1, -0.5", UINT64_MAX}, {"cvt.rzi.u32.f32 %r1, -3.0", 0},
                 {"cvt.rzi.s32.f32 %r1, 0f7fffffff", 0}, {"cvt.rz.f32.u64 %r1, -1", 0x5f7fffff},
                 {"cvt.rn.f32.u64 %r1, 0x8000008000000001", 0x5f000001},
                 {"cvt.rm.f64.s64 %d1, 0x7fffffffffffffff", 0x43dfffffffffffff},
                 {"cvt.rn.f16.f64 %h1, 65520.0", 0x7c00},
                 {"cvt.rn.satfinite.f16.f32 %h1, 1e9", 0x7bff}, {"cvt.rp.f16.f32 %h1, 1e-30", 1},
                 {"cvt.rn.relu.bf16x2.f32 %r1, 1.0, -1.0", 0x3f800000},
                 {"cvt.rn.bf16.f16 %h1, 0x3c00", 0x3f80}, {"cvt.rpi.f16.f16 %h1, 0x3c01", 0x4000},
                 {"cvt.rna.tf32.f32 %r1, 0f3f801000", 0x3f802000},
                 {"cvt.rn.tf32.f32 %r1, 0f3f801000", 0x3f800000},
                 {"cvt.rn.satfinite.e4m3x2.f32 %h1, 1000.0, 0f7fffffff", 0x7e7f},
                 {"cvt.rn.satfinite.e5m2x2.f16x2 %h1, 0x7c00bc00", 0x7bbc},
                 {"cvt.rn.f16x2.e4m3x2 %r1, 0x7e01", 0x5f001800},
                 {"cvt.pack.sat.s8.s32.b32 %r1, -200, 5, 0x1234", 0x12348005});
}

TEST(every_narrow_pattern_survives_a_round_trip) {
  static const sim_type types[] = {SIM_F16,  SIM_BF16, SIM_E4M3, SIM_E5M2,
                                   SIM_E2M1, SIM_E2M3, SIM_E3M2, SIM_UE8M0};
  for (size_t i = 0; i < SIM_COUNT(types); i++) {
    for (uint64_t bits = 0; bits >> sim_bits(types[i]) == 0; bits++) {
      uint64_t packed[2] = {bits, 0};
      float widened[8];
      double value = sim_decode_float(types[i], bits);
      sim_widen(types[i], packed, widened, 8);
      assert_true(value != value ? widened[0] != widened[0] : widened[0] == value);
      if (value == value) assert_int_equal(sim_encode_float(types[i], value, SIM_UP), bits);
    }
  }
}

static void use_lane_function(const sim_function *function) {
  sim_instruction *op = function->code;
  while (op->line != SNIPPET_FIRST_LINE + 1) op++;
  assert_ptr_not_equal(op->run, sim_run_plain);
  op->run = sim_run_plain;
}

static const char *operands_of(const char *spelling) {
  static const char *const forms[][2] = {{"not.pred", "%p1, %p2"},
                                         {".pred", "%p1, %p2, %p3"},
                                         {"setp", "%p1, %d2, %d3"},
                                         {"selp", "%, %d2, %d3, %p2"},
                                         {"x2.f32", "%, %d2, %d3"},
                                         {"mad", "%, %d2, %d3, %d4"},
                                         {"fma", "%, %d2, %d3, %d4"},
                                         {"cvt", "%, %d2"},
                                         {"neg", "%, %d2"},
                                         {"abs", "%, %d2"},
                                         {"not", "%, %d2"},
                                         {"rcp", "%, %d2"},
                                         {"ex2", "%, %d2"}};
  for (size_t i = 0; i < SIM_COUNT(forms); i++) {
    if (strstr(spelling, forms[i][0])) return forms[i][1];
  }
  return "%, %d2, %d3";
}

/* Each thread has three 64-bit inputs, drawn from edge cases and a seeded sequence. */
static void draw_inputs(uint32_t input[SNIPPET_WORDS]) {
  static const uint32_t edges[] = {0,          1,          31,         32,         63,
                                   64,         0x7fffffff, 0x80000000, 0xffffffff, 0x007fffff,
                                   0x00800000, 0x80000001, 0x3f800000, 0xbf000000, 0x3f808000,
                                   0x477ff000, 0x7f7fffff, 0x7f800000, 0xff800000, 0xc2fd0000,
                                   0xc3150000, 0x41234567};
  uint64_t state = 1;
  for (int i = 0; i < SNIPPET_WORDS; i++) {
    state = state * 6364136223846793005 + 1442695040888963407;
    input[i] = state >> 62 ? edges[(state >> 32) % SIM_COUNT(edges)] : (uint32_t)(state >> 24);
  }
}

TEST(vector_handlers_agree_with_the_lane_functions) {
  static uint32_t input[SNIPPET_WORDS];
  static uint32_t vector[SNIPPET_WORDS];
  draw_inputs(input);
  for (size_t i = 0; i < sim_vector_form_count; i++) {
    const char *spelling = sim_vector_forms[i].spelling;
    const char *operands = operands_of(spelling);
    bool wide = strstr(spelling, "wide") || strstr(spelling, "f32x2") ||
                (strstr(spelling, "64") && !strstr(spelling, "cvt.u32"));
    char *body = snippet_format(
        "mad.wide.u32 %%d0, %%t, 32, %%in; ld.global.v2.b64 {%%d2, %%d3}, [%%d0]; ld.global.b64 "
        "%%d4, [%%d0+16];"
        "setp.lt.u64 %%p2, %%d2, %%d3; setp.lt.u64 %%p3, %%d3, %%d4; mov.b64 %%d1, 0; mov.b32 "
        "%%r1, 0; mov.pred %%p1, 0;\n%s %%%s%s;\n"
        "selp.b32 %%r2, 1, 0, %%p1; mad.wide.u32 %%d0, %%t, 16, %%out; st.global.b64 [%%d0], %%d1; "
        "st.global.v2.b32 [%%d0+8], {%%r1, %%r2};",
        spelling,
        operands[1] != ',' ? ""
        : wide             ? "d1"
                           : "r1",
        operands + 1);
    snippet_kernel kernel = {.body = body, .target = "100", .threads = 1024, .input = input};
    memcpy(vector, snippet_passes(kernel)->out, sizeof vector);
    kernel.patch = use_lane_function;
    const uint32_t *plain = snippet_passes(kernel)->out;
    for (int word = 0; word < SNIPPET_WORDS; word++) {
      if (llabs((long long)vector[word] - plain[word]) > (spelling[0] == 'e'))
        fail_msg("%s: 0x%x, not 0x%x", spelling, vector[word], plain[word]);
    }
    free(body);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(integers),
      cmocka_unit_test(carries),
      cmocka_unit_test(bit_fields),
      cmocka_unit_test(floats_round_as_asked),
      cmocka_unit_test(halves),
      cmocka_unit_test(halves_added_to_f32),
      cmocka_unit_test(a_warps_extreme_floats),
      cmocka_unit_test(extremes_of_three),
      cmocka_unit_test(comparisons),
      cmocka_unit_test(conversions),
      cmocka_unit_test(every_narrow_pattern_survives_a_round_trip),
      cmocka_unit_test(vector_handlers_agree_with_the_lane_functions),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
