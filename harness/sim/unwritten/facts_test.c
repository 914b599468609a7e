#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

#define UNWRITTEN "ld.shared.b32 %r2, [%s]; ld.shared.b32 %r3, [%s+128];\n"
#define STORE "st.global.b32 [%own], %r1;"

/* The body stores `expected` in thread 5, and the one with `wrong` stores an unwritten value. */
static void cancels(const char *body, uint32_t expected, const char *right, const char *wrong) {
  const snippet_kernel kernel = {.declarations =
                                     ".func (.param .b32 y) same(.param .b32 x) { .reg .b32 a;"
                                     "ld.param.b32 a, [x]; st.param.b32 [y], a; }",
                                 .body = body};
  assert_int_equal(snippet_passes(kernel)->out[5], expected);
  snippet_twins(kernel, right, wrong, SIM_UNINITIALIZED, "reaches global 'out'");
}

TEST(a_term_that_is_added_and_subtracted_cancels) {
#define ADD UNWRITTEN "add.s32 %r4, %r2, %t;"
#define SUBTRACT "sub.s32 %r1, %r4, %r2;" STORE
  cancels(ADD SUBTRACT, 5, "%r4, %r2;", "%r4, %r3;");
  cancels(ADD SUBTRACT, 5, "%r2, %t;", "%r2, %r2;");
  cancels(ADD SUBTRACT, 5, "sub.s32", "sub.sat.s32");
  cancels(ADD SUBTRACT, 5, "sub.s32", "sub.f32");
  cancels(ADD "neg.s32 %r2, %r2; add.s32 %r1, %r4, %r2;" STORE, 5, "neg.s32", "not.b32");
  cancels("mov.b32 %r3, %r2; add.s32 %r4, %r3, 9;" SUBTRACT, 9, "%r3, %r2", "%r3, %r7");
  cancels(UNWRITTEN "and.b32 %r2, %r2, 1; add.s32 %r4, %r2, %t;" SUBTRACT, 5, "%r4, %r2;",
          "%r2, %r3;");
}

TEST(so_do_multiples_and_xors) {
  cancels(UNWRITTEN "mad.lo.s32 %r4, %r2, -3, %t; mad.lo.s32 %r1, %r2, 3, %r4;" STORE, 5, "-3",
          "-2");
  cancels(UNWRITTEN "shl.b32 %r4, %r2, 2; mad.lo.s32 %r1, %r2, -4, %r4;" STORE, 0, "%r2, 2",
          "%r3, 2");
  cancels(UNWRITTEN "mad.lo.s32 %r4, %r2, 1, %t;" SUBTRACT, 5, "%r2, 1", "%r2, %r3");
#define XOR UNWRITTEN "xor.b32 %r4, %r2, %t; xor.b32 %r1, %r2, %r4;" STORE
  cancels(XOR, 5, "%r1, %r2", "%r1, %r3");
  cancels(XOR, 5, "xor.b32 %r4", "add.s32 %r4");
  cancels(XOR, 5, "xor.b32 %r1", "sub.s32 %r1");
}

TEST(names_that_lose_their_bits_do_not_cancel_by_chance) {
  cancels(UNWRITTEN
          "mov.b64 %d1, {%r2, %r2}; mov.b64 %d2, {%r3, %r3}; shl.b64 %d1, %d1, 64; shl.b64 %d2, "
          "%d2, 64; sub.s64 %d1, %d1, %d2;"
          "mov.b64 {%r4, %r1}, %d1;" STORE,
          0, "64; shl.b64 %d2, %d2, 64", "63; shl.b64 %d2, %d2, 63");
}

TEST(a_sum_is_followed_through_copies) {
  cancels(ADD "st.shared.b32 [%s], %r4; nanosleep.u32 0; ld.shared.b32 %r4, [%s];" SUBTRACT, 5,
          "nanosleep.u32 0", "st.shared.b8 [%s+1], 0");
  cancels(ADD "st.shared.b32 [%s], %r4; nanosleep.u32 0; ld.shared.b32 %r4, [%s];" SUBTRACT, 5,
          "nanosleep.u32 0", "st.shared.b32 [%s], %r3");
  cancels(ADD "ld.shared.b32 %r2, [%s+0];" SUBTRACT, 5, "+0", "+256");
  cancels(ADD "selp.b32 %r4, %r4, %r3, 1;" SUBTRACT, 5, "%r3, 1", "%r3, %first");
  cancels(
      ADD
      "shfl.sync.bfly.b32 %r4, %r4, 1, 31, -1; shfl.sync.bfly.b32 %r2, %r2, 1, 31, -1;" SUBTRACT,
      4, "%r2, 1, 31", "%r2, 2, 31");
  cancels(ADD
          "{ .param .b32 x, y; st.param.b32 [x], %r4; call (y), same, (x); ld.param.b32 %r4, [y]; "
          "}" SUBTRACT,
          5, "[x], %r4", "[x], %r3");
}

TEST(a_wide_sum_needs_both_its_halves) {
#define WIDE(term)                                                                                 \
  UNWRITTEN term                                                                                   \
      "add.s64 %d2, %d1, 7; mov.b64 {%r4, %r5}, %d2;"                                              \
      "mov.b64 %d2, {%r4, %r5}; sub.s64 %d2, %d2, %d1; mov.b64 {%r1, %r6}, %d2; or.b32 %r1, %r1, " \
      "%r6;" STORE
  cancels(WIDE("mov.b64 %d1, {%r2, %r3};"), 7, "%d2, {%r4, %r5}", "%d2, {%r5, %r4}");
  cancels(WIDE("mov.b64 %d1, {%r2, %r3};"), 7, "%d2, {%r4, %r5}", "%d2, {%r4, 0}");
  cancels(WIDE("and.b32 %r2, %r2, 1; cvt.u64.u32 %d1, %r2;"), 7, "%d2, {%r4, %r5}",
          "%d2, {%r4, 1}");
}

TEST(what_a_doubtful_side_may_have_changed_does_not_cancel) {
#define DOUBT "setp.eq.u32 %p1, %r3, 0; @%p1 bra done; mov.b32 %r9, %r3;"
  cancels(ADD DOUBT "done:" SUBTRACT, 5, "%r9", "%r4");
  cancels(ADD DOUBT "add.s32 %r8, %r4, 1; done:" SUBTRACT, 5, "%r8", "%r4");
  cancels(ADD ".local .b32 a[2]; st.local.b32 [a], %r4;" DOUBT
              "st.local.b32 [a+4], %r2; done: ld.local.b32 %r4, [a];" SUBTRACT,
          5, "a+4", "a");
}

TEST(an_integer_times_zero_is_zero) {
  cancels(UNWRITTEN "mad.lo.s32 %r1, %r2, 0, %t;" STORE, 5, "%r2, 0", "%r2, 256");
  cancels(UNWRITTEN "mul.hi.u32 %r1, 0, %r2;" STORE, 0, "0, %r2", "9, %r2");
  cancels(UNWRITTEN "mul.wide.s32 %d1, %r2, 0; cvt.u32.u64 %r1, %d1;" STORE, 0, "%r2, 0",
          "%r2, %r3");
  cancels(UNWRITTEN "mul.lo.s32 %r1, %r2, 0;" STORE, 0, "lo.s32", "f32");
}

static void looks_up(const char *body, const char *right, const char *wrong) {
  snippet_twins((snippet_kernel){.body = body}, right, wrong, SIM_UNINITIALIZED, "an address");
}

TEST(a_bounded_index_may_load_from_a_table) {
#define FROM_INPUT "mad.wide.s32 %d1, %r2, 4, %in; ld.global.b32 %r1, [%d1];"
#define MASKED UNWRITTEN "and.b32 %r2, %r2, 8191;" FROM_INPUT
  looks_up(MASKED, "8191", "16383");
  looks_up(MASKED, "[%d1]", "[%d1+4]");
  looks_up(MASKED, "[%d1]", "[%d1+-4]");
  looks_up(MASKED, "%r2, 4", "%r2, 2");
  looks_up(MASKED, "ld.global.b32 %r1, [%d1]", "st.global.b32 [%d1], 0");
  looks_up(MASKED, "ld.global", "ld.relaxed.gpu.global");
  looks_up(UNWRITTEN "rem.u32 %r2, %r2, 100;" FROM_INPUT, "rem.u32", "rem.s32");
  looks_up(UNWRITTEN "max.s32 %r2, %r2, 0; min.s32 %r2, %r2, 99;" FROM_INPUT, "%r2, 0", "%r2, -1");
  looks_up(UNWRITTEN
           "min.u32 %r2, %r2, 2016; shl.b32 %r2, %r2, 2; add.u32 %r2, %r2, %s;"
           "ld.shared.b32 %r1, [%r2];",
           "2016", "2017");
  looks_up(UNWRITTEN
           ".local .b32 a[4]; and.b32 %r2, %r2, 3; mov.u64 %d1, a;"
           "mad.wide.u32 %d1, %r2, 4, %d1; ld.local.b32 %r1, [%d1];",
           "%r2, 3", "%r2, 7");
  snippet_faults((snippet_kernel){.body = MASKED STORE}, SIM_UNINITIALIZED,
                 "reaches global 'out'|shared 'tile'");
}

TEST(bounds_hold_for_every_side_of_a_doubtful_branch) {
  looks_up(
      UNWRITTEN
      "min.u32 %r2, %r2, 4096; setp.eq.u32 %p1, %r3, 0; @%p1 bra done;"
      "min.u32 %r9, %r3, 8191; done: mad.wide.u32 %d1, %r2, 4, %in; ld.global.b32 %r1, [%d1+16];",
      "%r9", "%r2");
}

TEST(bounds_hold_for_every_turn_of_a_doubtful_loop) {
#define TURNS(limit, save, restore)                                         \
  UNWRITTEN ".local .b32 a; min.u32 %r2, %r2, 7160;" save "again:" restore  \
            "mad.wide.u32 %d1, %r2, 4, %in; ld.global.b32 %r1, [%d1+4096];" \
            "add.u32 %r2, %r2, 1; min.u32 %r2, %r2, " limit ";" save        \
            "setp.eq.u32 %p1, %r1, 0; @%p1 bra again;"
  snippet_twins((snippet_kernel){.body = TURNS("7167", "", ""), .pedantic = true}, "7167", "7168",
                SIM_UNINITIALIZED, "address");
  snippet_faults(
      (snippet_kernel){.body = TURNS("7168", "st.local.b32 [a], %r2;", "ld.local.b32 %r2, [a];"),
                       .pedantic = true},
      SIM_UNINITIALIZED, "address");
}

TEST(a_load_that_only_samples_keep_in_bounds_is_a_hazard) {
#define GUARDED(type) UNWRITTEN "setp.ge." type " %p1, %r2, 100; @%p1 bra done;" FROM_INPUT "done:"
  snippet_hazard((snippet_kernel){.body = GUARDED("u32")}, SIM_UNINITIALIZED, "address of a load");
  snippet_faults((snippet_kernel){.body = GUARDED("s32")}, SIM_UNINITIALIZED, "an address");
  snippet_faults((snippet_kernel){.body = GUARDED("u32") STORE}, SIM_UNINITIALIZED, "global 'out'");
  snippet_faults(
      (snippet_kernel){
          .body = UNWRITTEN
          "popc.b32 %r2, %r2; mad.wide.s32 %d1, %r2, 4, %out; st.global.b32 [%d1], 0;"},
      SIM_UNINITIALIZED, "an address");
}

TEST(a_count_that_samples_did_not_reach_is_unbounded) {
  snippet_faults(
      (snippet_kernel){.body = UNWRITTEN "mov.b32 %r2, 0; again: add.u32 %r2, %r2, 1; setp.lt.u32 "
                                         "%p1, %r2, %r3; @%p1 bra again;" FROM_INPUT},
      SIM_UNINITIALIZED, "an address");
}

TEST(bounds_may_settle_a_comparison) {
#define STEPPED \
  UNWRITTEN "setp.eq.u32 %p1, %r3, 0; mov.b32 %r4, 7; @%p1 bra done; mov.b32 %r4, 9; done:"
#define RESULT "selp.b32 %r1, 1, 2, %p2;" STORE
  cancels(STEPPED "setp.lt.s32 %p2, %r4, 7;" RESULT, 2, "lt.s32", "le.s32");
  cancels(STEPPED "setp.le.u32 %p2, %r4, 9;" RESULT, 1, "%p2, %r4, 9", "%p2, %r4, 8");
  cancels(STEPPED "setp.ne.s32 %p2, %r4, 6;" RESULT, 1, "%r4, 6", "%r4, 8");
  cancels(STEPPED "selp.b32 %r4, 3, 12, %p1; setp.lt.s32 %p2, %r4, 13;" RESULT, 1, "%r4, 13",
          "%r4, 12");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_term_that_is_added_and_subtracted_cancels),
      cmocka_unit_test(so_do_multiples_and_xors),
      cmocka_unit_test(names_that_lose_their_bits_do_not_cancel_by_chance),
      cmocka_unit_test(a_sum_is_followed_through_copies),
      cmocka_unit_test(a_wide_sum_needs_both_its_halves),
      cmocka_unit_test(what_a_doubtful_side_may_have_changed_does_not_cancel),
      cmocka_unit_test(an_integer_times_zero_is_zero),
      cmocka_unit_test(a_bounded_index_may_load_from_a_table),
      cmocka_unit_test(bounds_hold_for_every_side_of_a_doubtful_branch),
      cmocka_unit_test(bounds_hold_for_every_turn_of_a_doubtful_loop),
      cmocka_unit_test(a_load_that_only_samples_keep_in_bounds_is_a_hazard),
      cmocka_unit_test(a_count_that_samples_did_not_reach_is_unbounded),
      cmocka_unit_test(bounds_may_settle_a_comparison),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
