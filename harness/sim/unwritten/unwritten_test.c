#include <stdlib.h>

#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

#define UNWRITTEN "ld.shared.b32 %r2, [%s];\n"
#define STORE "st.global.b32 [%own], %r1;"

static void twins(const char *body, const char *right, const char *wrong, const char *parts) {
  snippet_twins((snippet_kernel){.body = body}, right, wrong, SIM_UNINITIALIZED, parts);
}

TEST(the_report_names_both_ends) {
  twins(
      "st.shared.b32 [%s], 1; bar.sync 0;\nld.shared.b32 %r2, [%s+0];\nadd.f32 %r1, %r2, "
      "1.0;\n" STORE,
      "+0", "+4",
      "thread (31,0,0), PTX line 23|reaches global 'out' (32768 bytes) at offset 124|shared 'tile' "
      "(8192 bytes) at offset 128, read at PTX line 21");
}

TEST(it_comes_from_any_space) {
  twins("ld.global.b32 %r1, [%in];" STORE, "%in", "%out+4096",
        "global 'out' (32768 bytes) at offset 4096");
  twins(".local .b32 own; st.local.b32 [own], 1; ld.local.b32 %r1, [own];" STORE, "st.local.b32",
        "st.local.b16", "local memory");
  twins("mov.b32 %r1, 0;" STORE, "mov", "@%first mov",
        "thread (1,0,0)|a register that was never set, read at PTX line 20");
  twins("red.global.add.u32 [%zeros], 1;", "%zeros", "%out", "global 'out'");
}

TEST(an_address_is_a_result_too) {
  twins(UNWRITTEN "and.b32 %r2, %r2, 0; add.u32 %r2, %r2, %s; ld.shared.b32 %r1, [%r2];", "%r2, 0",
        "%r2, 8192", "an address");
}

TEST(a_discarded_value_is_no_fault) {
  twins(UNWRITTEN "selp.b32 %r1, %r2, 1, 0;" STORE, "1, 0", "1, %first", "tile");
  twins(
      UNWRITTEN
      "max.f32 %r1, %r2, 1.0; @%first mov.b32 %r1, 0; shfl.sync.idx.b32 %r1, %r1, 0, 31, -1;" STORE,
      "0, 31", "1, 31", "tile");
  twins(UNWRITTEN
        "setp.eq.u32 %p1, %r2, 0; mov.b32 %r1, 0; mov.b32 %r3, 0; @%p1 mov.b32 %r3, 1;" STORE,
        "%r3, 1", "%r1, 1", "tile");
  twins(
      UNWRITTEN
      "st.shared.b32 [%s+256], %r2; st.shared.b32 [%s+256], 1; ld.shared.b32 %r1, [%s+256];" STORE,
      "256], 1", "512], 1", "offset 0, read at PTX line 20");
}

TEST(each_part_of_a_register_is_followed) {
#define HALF "st.shared.b16 [%s], 1;" UNWRITTEN
  twins(HALF "add.f16x2 %r2, %r2, %r2; mov.b32 {%h1, %h2}, %r2; st.global.b16 [%own], %h1;",
        "], %h1", "], %h2", "tile");
  twins(HALF "prmt.b32 %r1, %r2, 0, 0x1010;" STORE, "1010", "1210", "tile");
  twins(HALF "shl.b32 %r1, %r2, 16;" STORE, "%r2, 16", "%r2, 15", "tile");
  twins(UNWRITTEN "cvt.rn.f16x2.f32 %r1, %r2, 1.0; st.global.b16 [%own], %r1;", "%r2, 1.0",
        "1.0, %r2", "tile");
  twins(UNWRITTEN "cvt.rn.satfinite.e4m3x2.f32 %h1, %r2, 1.0; st.global.b8 [%own], %h1;",
        "%r2, 1.0", "1.0, %r2", "tile");
  twins(HALF
        "cvt.rn.satfinite.e5m2x2.f16x2 %h1, %r2; shr.b16 %h1, %h1, 0; "
        "st.global.b8 [%own], %h1;",
        "%h1, 0", "%h1, 8", "tile");
  twins(
      "st.shared.b8 [%s], 1; ld.shared.b16 %h1, [%s]; cvt.rn.f16x2.e4m3x2 %r1, %h1; "
      "mov.b32 {%h1, %h2}, %r1; st.global.b16 [%own], %h1;",
      "], %h1", "], %h2", "tile");
}

TEST(a_product_spoils_only_its_own_rows) {
  twins(UNWRITTEN
        "mov.b32 %r0, 0; mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%r1, %r3, %r4, %r5}, "
        "{%r0, %r2}, {%r0}, {%r0, %r0, %r0, %r0};" STORE,
        "{%r0, %r2}", "{%r2, %r0}", "tile");
}

TEST(a_lane_outside_the_mask_gives_nothing) {
  twins("setp.gt.u32 %p1, %t, 15; @%p1 ret; shfl.sync.bfly.b32 %r1, %t, 8, 31, 0xffff;" STORE,
        "8, 31", "16, 31", "a lane that has exited or is not in the mask, read at|shfl");
}

/* `f` is called with %r2, and its result goes to global memory. */
static void through_call(const char *function, const char *call) {
  char *body =
      snippet_format("st.shared.b32 [%%s], 1;\nld.shared.b32 %%r2, [%%s+0];\n%s%s", call, STORE);
  snippet_twins((snippet_kernel){.declarations = function, .body = body}, "+0", "+256",
                SIM_UNINITIALIZED, "shared 'tile' (8192 bytes) at offset 256, read at PTX line 21");
  free(body);
}

TEST(the_origin_passes_through_calls) {
  through_call(".func (.reg .b32 y) f(.reg .b32 x) { add.u32 y, x, 1; }", "call (%r1), f, (%r2);");
  through_call(
      ".func (.param .b32 y) f(.param .align 4 .b8 x[12]) { .reg .b32 a; .local .b32 stack;"
      "ld.param.b32 a, [x+8]; st.local.b32 [stack], a; ld.local.b32 a, [stack];"
      "st.param.b32 [y], a; }",
      "{ .param .align 4 .b8 x[12]; .param .b32 y; st.param.b32 [x+8], %r2; call (y), f, (x);"
      "ld.param.b32 %r1, [y]; }");
  through_call(
      ".func (.reg .b32 y) f(.reg .b32 x, .reg .b32 n) { .reg .pred p; setp.ne.u32 p, n, 0;"
      "@p call (y), f, (0, 0); mov.b32 y, x; }",
      "call (%r1), f, (%r2, 1);");
}

TEST(a_new_frame_forgets_what_the_last_one_held) {
  snippet_faults(
      (snippet_kernel){.declarations =
                           ".func f(.reg .b32 x) { .local .b32 a; st.local.b32 [a], x; }"
                           ".func (.reg .b32 y) g() { .local .b32 a; ld.local.b32 y, [a]; }",
                       .body = UNWRITTEN "call f, (%r2); call (%r1), g;" STORE},
      SIM_UNINITIALIZED, "comes from local memory");
}

TEST(it_may_not_be_printed) {
  snippet_twins(
      (snippet_kernel){
          .declarations = ".extern .func (.reg .b32 n) vprintf(.reg .b64 f, .reg .b64 a);"
                          ".global .b8 format[3] = {37, 100, 0};",
          .body = ".local .b32 list;" UNWRITTEN "st.local.b32 [list], %t; mov.u64 %d1, format;"
                  "cvta.local.u64 %d2, list; @%first call (%r1), vprintf, (%d1, %d2);"},
      "], %t", "], %r2", SIM_UNINITIALIZED, "printed text|shared 'tile'");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_report_names_both_ends),
      cmocka_unit_test(it_comes_from_any_space),
      cmocka_unit_test(an_address_is_a_result_too),
      cmocka_unit_test(a_discarded_value_is_no_fault),
      cmocka_unit_test(each_part_of_a_register_is_followed),
      cmocka_unit_test(a_product_spoils_only_its_own_rows),
      cmocka_unit_test(a_lane_outside_the_mask_gives_nothing),
      cmocka_unit_test(the_origin_passes_through_calls),
      cmocka_unit_test(a_new_frame_forgets_what_the_last_one_held),
      cmocka_unit_test(it_may_not_be_printed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
