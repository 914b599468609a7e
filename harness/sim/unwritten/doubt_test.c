#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

/* Lanes below 20 have data in %r2, and %p0 set. Unwritten memory reads as zero, so in the others
 * the simulator's own value of %p1 is true. */
#define ROWS                                                                \
  "setp.lt.u32 %p0, %t, 20; @%p0 st.shared.b32 [%s], %t; mov.b32 %r1, 7;\n" \
  "ld.shared.b32 %r2, [%s]; setp.eq.u32 %p1, %r2, 0;\n"
#define STORE_ROWS "@%p0 st.global.b32 [%own], %r1;"

static const char functions[] =
    ".func (.reg .b32 y) slow(.reg .b32 x) { .reg .pred p; setp.eq.u32 p, x, 0; mov.b32 y, 1;"
    "@p ret; mov.b32 y, 2; }"
    ".func put(.reg .b64 p, .reg .b32 x) { st.b32 [p], x; }"
    ".func deeper(.reg .b32 x) { .reg .pred p; setp.eq.u32 p, x, 0; @!p call deeper, (x); }"
    ".func quit() { exit; }"
    ".extern .func (.reg .b32 n) vprintf(.reg .b64 f, .reg .b64 a);";

static void twins(const char *body, const char *right, const char *wrong, const char *parts) {
  snippet_twins((snippet_kernel){.declarations = functions, .body = body}, right, wrong,
                SIM_UNINITIALIZED, parts);
}

/* The code leaves %r1 in doubt in the lanes with no data, and only there. */
static void spoils_result(const char *body) {
  twins(body, "@%p0 st.global", "st.global",
        "thread (20,0,0)|reaches global 'out'|shared 'tile' (8192 bytes) at offset 80");
}

static void faults(const char *body, const char *parts) {
  snippet_faults((snippet_kernel){.declarations = functions, .body = body}, SIM_UNINITIALIZED,
                 parts);
}

TEST(the_report_names_the_branch_and_the_origin) {
  twins(ROWS "@%p1 bra done;\nmov.b32 %r1, 1; done:\n" STORE_ROWS, "@%p0 st.global", "st.global",
        "PTX line 24|by way of a branch at PTX line 22 `@%p1 bra done`|read at PTX line 21");
}

TEST(either_side_may_set_the_result) {
  spoils_result(ROWS "@%p1 bra done; mov.b32 %r1, 1; done:" STORE_ROWS);
  spoils_result(ROWS "@!%p1 bra done; mov.b32 %r1, 1; done:" STORE_ROWS);
  spoils_result(ROWS "@!%p1 bra cold; back:" STORE_ROWS "ret; cold: mov.b32 %r1, 1; bra back;");
  spoils_result(ROWS "@!%p1 ld.global.b32 %r1, [%in];" STORE_ROWS);
  spoils_result(ROWS
                "and.b32 %r2, %r2, 1; list: .branchtargets a, b; brx.idx %r2, list;"
                "b: mov.b32 %r1, 1; a:" STORE_ROWS);
}

TEST(lanes_with_data_go_their_own_way) {
  const snippet_result *result = snippet_passes((snippet_kernel){
      .body = ROWS "@%p1 bra done; add.u32 %r1, %r2, 100; done: bar.sync 0;" STORE_ROWS});
  assert_int_equal(result->out[0], 7);
  assert_int_equal(result->out[19], 119);
}

TEST(what_both_sides_agree_on_is_written) {
  twins(ROWS
        "@%p1 bra a; mov.b32 %r1, 3; bra b; a: add.u32 %r1, %r1, -4; b: st.global.b32 [%own], %r1;",
        "-4", "-5", "by way of a branch");
}

TEST(doubt_passes_through_calls_and_memory) {
  spoils_result(ROWS "call (%r1), slow, (%r2);" STORE_ROWS);
  spoils_result(ROWS "@%p1 bra done; call (%r1), slow, (%r2); done:" STORE_ROWS);
  spoils_result(ROWS
                ".local .b32 a; st.local.b32 [a], 0; cvta.local.u64 %d1, a;"
                "@!%p1 call put, (%d1, 1); ld.local.b32 %r1, [a];" STORE_ROWS);
  spoils_result(ROWS
                "st.shared.b32 [%s+512], 0; @%p1 bra done; st.shared.b32 [%s+512], 1; done:"
                "ld.shared.b32 %r1, [%s+512];" STORE_ROWS);
}

TEST(a_loop_may_run_any_number_of_times) {
#define LOOP(body)                                                             \
  ROWS "mov.b32 %r3, 0; again: setp.ge.u32 %p2, %r3, %r2; @%p2 bra done;" body \
       "add.u32 %r3, %r3, 1; bra again; done:"
  spoils_result(LOOP("add.u32 %r1, %r1, 2;") STORE_ROWS);
  spoils_result(LOOP("setp.eq.u32 %p3, %r3, 100000; @%p3 mov.b32 %r1, 0;") STORE_ROWS);
  twins(LOOP("mov.b32 %r1, 7;") "st.global.b32 [%own], %r1;", "bra done;mov.b32 %r1, 7",
        "bra done;mov.b32 %r1, 8", "by way of a branch");
  faults(LOOP("mad.wide.u32 %d1, %r3, 4, %in; ld.global.b32 %r4, [%d1];"), "an address");
  faults(ROWS "@%p0 ret; again: @!%p1 bra again;", "no end|reaches a branch");
}

TEST(a_search_with_a_bound_keeps_its_addresses) {
  spoils_result(ROWS
                "mov.b32 %r1, 0; again: mad.wide.u32 %d1, %r1, 4, %in; ld.global.b32 %r3, [%d1];"
                "setp.eq.u32 %p2, %r3, %r2; @%p2 bra done; add.u32 %r1, %r1, 1;"
                "setp.lt.u32 %p3, %r1, 32; @%p3 bra again; done:" STORE_ROWS);
}

TEST(a_doubtful_side_that_indexes_local_memory_is_a_hazard) {
#define INDEXED                                                           \
  ROWS ".local .b32 a[32]; @%p0 bra done; @%p1 bra done; mov.u64 %d1, a;" \
       "mad.wide.u32 %d1, %r2, 4, %d1; ld.local.b32 %r1, [%d1]; done:"
  snippet_hazard((snippet_kernel){.body = INDEXED STORE_ROWS}, SIM_UNINITIALIZED,
                 "the address of a load|shared 'tile'");
  faults(INDEXED "st.global.b32 [%own], %r1;", "reaches global 'out'");
}

TEST(it_may_not_decide_a_store) {
  twins(ROWS "@%p1 bra done;\n" STORE_ROWS "done:", "@%p0 st.global", "st.global",
        "thread (20,0,0), PTX line 23|reaches a branch at PTX line 22|read at PTX line 21");
  twins(ROWS "@%p1 ret;" STORE_ROWS, "@%p0 st.global", "st.global", "`@%p1 ret`");
  faults(ROWS "@!%p1 st.global.b32 [%own], 1;", "reaches the guard");
  faults(ROWS "@!%p1 red.shared.add.u32 [%s], 1;", "reaches the guard");
  faults(ROWS "@%p1 bra done; call put, (%own, 1); done:", "`st.b32 [p], x`");
  faults(ROWS "@!%p1 call quit;", "`exit`");
}

TEST(nor_any_other_effect) {
  faults(ROWS "@%p0 ret; @%p1 bra done; bar.sync 0; done:", "`bar.sync 0`");
  faults(ROWS "@%p0 ret; @%p1 bra done; shfl.sync.idx.b32 %r1, %t, 0, 31, -1; done:", "`shfl");
  faults(ROWS "@%p0 ret; @!%p1 trap;", "trap`");
  faults(ROWS "@%p0 ret; @!%p1 call (%r1), vprintf, (%in, %in);", "vprintf");
  faults(ROWS "@%p0 ret; @!%p1 ld.global.b32 %r1, [%in+-4];", "out-of-bounds|reaches the guard");
  faults(ROWS "@%p0 ret; call deeper, (%r2);", "do not rejoin");
  faults("again: ld.volatile.shared.b32 %r1, [%s]; setp.ne.u32 %p1, %r1, 0; @%p1 bra again;",
         "reaches a branch");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_report_names_the_branch_and_the_origin),
      cmocka_unit_test(either_side_may_set_the_result),
      cmocka_unit_test(lanes_with_data_go_their_own_way),
      cmocka_unit_test(what_both_sides_agree_on_is_written),
      cmocka_unit_test(doubt_passes_through_calls_and_memory),
      cmocka_unit_test(a_loop_may_run_any_number_of_times),
      cmocka_unit_test(a_search_with_a_bound_keeps_its_addresses),
      cmocka_unit_test(a_doubtful_side_that_indexes_local_memory_is_a_hazard),
      cmocka_unit_test(it_may_not_decide_a_store),
      cmocka_unit_test(nor_any_other_effect),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
