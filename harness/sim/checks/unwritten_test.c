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
        "thread (1,0,0)|a register that was never set");
  twins("red.global.add.u32 [%zeros], 1;", "%zeros", "%out", "global 'out'");
}

TEST(addresses_and_branches_are_results_too) {
  twins(UNWRITTEN "and.b32 %r2, %r2, 0; add.u32 %r2, %r2, %s; ld.shared.b32 %r1, [%r2];", "%r2, 0",
        "%r2, 4", "an address");
  twins(UNWRITTEN "setp.eq.u32 %p1, %r2, 0; and.pred %p1, %p1, 0; @%p1 bra next; next:", "and",
        "or", "a branch");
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
      "256], 1", "512], 1", "offset 256");
}

TEST(each_part_of_a_register_is_followed) {
#define HALF "st.shared.b16 [%s], 1;" UNWRITTEN
  twins(HALF "add.f16x2 %r2, %r2, %r2; mov.b32 {%h1, %h2}, %r2; st.global.b16 [%own], %h1;",
        "], %h1", "], %h2", "tile");
  twins(HALF "prmt.b32 %r1, %r2, 0, 0x1010;" STORE, "1010", "1210", "tile");
  twins(HALF "shl.b32 %r1, %r2, 16;" STORE, "%r2, 16", "%r2, 15", "tile");
  twins(UNWRITTEN "cvt.rn.f16x2.f32 %r1, %r2, 1.0; st.global.b16 [%own], %r1;", "%r2, 1.0",
        "1.0, %r2", "tile");
}

TEST(a_product_spoils_only_its_own_rows) {
  twins(UNWRITTEN
        "mov.b32 %r0, 0; mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%r1, %r3, %r4, %r5}, "
        "{%r0, %r2}, {%r0}, {%r0, %r0, %r0, %r0};" STORE,
        "{%r0, %r2}", "{%r2, %r0}", "tile");
}

TEST(a_lane_outside_the_mask_gives_nothing) {
  twins("setp.gt.u32 %p1, %t, 15; @%p1 ret; shfl.sync.bfly.b32 %r1, %t, 8, 31, 0xffff;" STORE,
        "8, 31", "16, 31", "shfl");
}

TEST(padding_may_be_copied_when_allowed) {
  snippet_kernel kernel = {.body = UNWRITTEN "@%first st.global.v2.b32 [%out], {%t, %r2};"};
  snippet_faults(kernel, SIM_UNINITIALIZED, "tile");
  kernel.allows_padding = true;
  snippet_twins(kernel, "{%t,", "{%r2,", SIM_UNINITIALIZED, "tile");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_report_names_both_ends),
      cmocka_unit_test(it_comes_from_any_space),
      cmocka_unit_test(addresses_and_branches_are_results_too),
      cmocka_unit_test(a_discarded_value_is_no_fault),
      cmocka_unit_test(each_part_of_a_register_is_followed),
      cmocka_unit_test(a_product_spoils_only_its_own_rows),
      cmocka_unit_test(a_lane_outside_the_mask_gives_nothing),
      cmocka_unit_test(padding_may_be_copied_when_allowed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
