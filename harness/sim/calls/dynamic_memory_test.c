/* Device malloc and free, and alloca. */
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

#define HEAP_CALLS                                                  \
  ".extern .func (.reg .b64 p) malloc(.reg .b64 n); .extern .func " \
  "free(.reg .b64 p);"
#define OUT(r) "st.global.b32 [%own], " r ";"

static snippet_kernel with_heap(const char *body) {
  return (snippet_kernel){.body = body, .declarations = HEAP_CALLS};
}

TEST(a_block_has_bounds_and_a_lifetime) {
  snippet_kernel kernel = with_heap(
      "call (%d1), malloc, (10); st.b32 [%d1+4], %t; ld.b32 %r1, [%d1 + 4];"
      "call free, (%d1); call free, (0);" OUT("%r1"));
  assert_int_equal(snippet_passes(kernel)->out[31], 31);
  snippet_twins(kernel, "[%d1+4]", "[%d1+8]", SIM_OUT_OF_BOUNDS,
                "'device malloc #1' (10 bytes) at offset 8");
  snippet_twins(kernel, "[%d1+4]", "[%d1+-4]", SIM_OUT_OF_BOUNDS, "at offset -4");
  snippet_twins(kernel, "[%d1 + 4]", "[%d1]", SIM_UNINITIALIZED, "device malloc #1");
  snippet_twins(kernel, "call free, (0);", "ld.b32 %r1, [%d1+4];", SIM_OUT_OF_BOUNDS,
                "freed 'device malloc #1'");
  snippet_twins(kernel, "(0);", "(%d1);", SIM_TRAP, "a second free");
  snippet_twins(kernel, "(0);", "(%in);", SIM_TRAP, "did not return|'in'");
  snippet_twins(kernel, "call free, (%d1);", "add.u64 %d1, %d1, 4; call free, (%d1);", SIM_TRAP,
                "did not return|offset 4");
}

TEST(the_heap_has_a_limit) {
  const snippet_result *result = snippet_passes(with_heap(
      "call (%d1), malloc, (1 << 20); setp.ne.u64 %p1, %d1, 0; call free, (%d1);"
      "call (%d1), malloc, (1 << 20); setp.ne.and.u64 %p1, %d1, 0, %p1; selp.b32 %r1, 1, 0, %p1;"
      "call (%d1), malloc, (-1); cvt.u32.u64 %r2, %d1; add.u32 %r1, %r1, %r2;" OUT("%r1")));
  for (int t = 0; t < 32; t++) assert_int_equal(result->out[t], t < 8);
}

TEST(freeing_races_with_an_unordered_access) {
  snippet_kernel kernel = with_heap(
      "@%first call (%d1), malloc, (256); @%first st.shared.b64 [tile], %d1; bar.sync 0;"
      "ld.shared.b64 %d1, [tile]; mad.wide.u32 %d2, %t, 4, %d1; st.b32 [%d2], %t; bar.sync 1;"
      "setp.eq.u32 %p1, %t, 63; @%p1 call free, (%d1);");
  kernel.threads = 64;
  snippet_twins(kernel, "bar.sync 1;", "", SIM_RACE, "device malloc #1");
}

/* Reading %zeros and then writing it makes the launch start again, as does its first malloc. */
TEST(a_launch_that_starts_again_has_the_whole_heap) {
  snippet_kernel kernel = with_heap(
      "call (%d1), malloc, (4 << 20); st.b32 [%d1], 1; ld.global.b32 %r1, [%zeros];"
      "st.global.b32 [%zeros+4], %r1;");
  kernel.threads = 1;
  kernel.blocks = kernel.host_threads = 2;
  snippet_passes(kernel);
  kernel.blocks = 3;
  snippet_faults(kernel, SIM_OUT_OF_BOUNDS, "block (2,0,0)|address 0x0");
}

TEST(an_alloca_has_bounds_and_a_lifetime) {
  snippet_kernel kernel = {
      .declarations =
          ".func (.reg .b64 q) fill(.reg .b64 p) { .local .b32 own; st.local.b32 [own], 9;"
          "alloca.u64 q, 4; st.local.b32 [q], 9; st.local.b32 [p+8], 7; ret; }",
      .body =
          "mad.wide.u32 %d0, %t, 4, 12; alloca.u64 %d1, %d0, 256; stacksave.u64 %d3;"
          "alloca.u64 %d2, 4; st.local.b32 [%d2], 1; call (%d4), fill, (%d1);"
          "ld.local.b32 %r2, [%d2]; stackrestore.u64 %d3; ld.local.b32 %r1, [%d1+8];"
          "cvt.u32.u64 %r3, %d1; and.b32 %r3, %r3, 255; mad.lo.u32 %r1, %r1, %r2, %r3;" OUT("%r1"),
      .blocks = 3};
  assert_int_equal(snippet_passes(kernel)->out[95], 7);
  snippet_twins(kernel, "4, 12;", "4, 8;", SIM_OUT_OF_BOUNDS, "thread (0,0,0)|[p+8]");
  snippet_twins(kernel, "[%d1+8]", "[%d1+-4]", SIM_OUT_OF_BOUNDS, "local memory");
  snippet_twins(kernel, "[%d1+8]", "[%d1]", SIM_UNINITIALIZED, "local memory");
  snippet_twins(kernel, "[%d1+8]", "[%d2]", SIM_OUT_OF_BOUNDS, "local memory");
  snippet_twins(kernel, "%r2, [%d2]", "%r2, [%d4]", SIM_OUT_OF_BOUNDS, "local memory");
  snippet_twins(kernel, "restore.u64 %d3", "restore.u64 %d2", SIM_TRAP, "stacksave");
  snippet_twins(kernel, "%d2, 4;", "%d2, -4;", SIM_OUT_OF_BOUNDS, "overflows");
}

TEST(an_alloca_past_the_stack_limit_is_a_hazard) {
  snippet_passes((snippet_kernel){.body = "alloca.u32 %r1, 1024;"});
  snippet_hazard((snippet_kernel){.body = "alloca.u32 %r1, 1000; alloca.u32 %r1, 25;"},
                 SIM_OUT_OF_BOUNDS, "1025 bytes|cudaLimitStackSize");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_block_has_bounds_and_a_lifetime),
      cmocka_unit_test(the_heap_has_a_limit),
      cmocka_unit_test(freeing_races_with_an_unordered_access),
      cmocka_unit_test(a_launch_that_starts_again_has_the_whole_heap),
      cmocka_unit_test(an_alloca_has_bounds_and_a_lifetime),
      cmocka_unit_test(an_alloca_past_the_stack_limit_is_a_hazard),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
