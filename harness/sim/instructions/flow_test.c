/* Control flow, and the instructions that look across lanes. */
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

#define STORE "st.global.b32 [%own], %r1;"
#define EXPECT_LANES(kernel, expression)                                    \
  do {                                                                      \
    const uint32_t *out = snippet_passes(kernel)->out;                      \
    for (uint32_t t = 0; t < 32; t++) assert_int_equal(out[t], expression); \
  } while (0)

static snippet_kernel body(const char *text) { return (snippet_kernel){.body = text}; }

TEST(lanes_part_and_meet_again) {
  EXPECT_LANES(body("mov.b32 %r1, 0; mov.b32 %r2, %t; loop: setp.eq.u32 %p1, %r2, 0; @%p1 bra done;"
                    "add.u32 %r1, %r1, %r2; sub.u32 %r2, %r2, 1; bra loop; done: activemask.b32 "
                    "%r2; and.b32 %r1, %r1, %r2;" STORE),
               t * (t + 1) / 2);
  EXPECT_LANES(body("and.b32 %r2, %t, 1; list: .branchtargets even, odd; brx.idx %r2, list;"
                    "even: activemask.b32 %r1; bra done; odd: mov.b32 %r1, 7; done:" STORE),
               t % 2 ? 7 : 0x55555555);
}

TEST(shuffles_and_votes) {
  EXPECT_LANES(body("shfl.sync.down.b32 %r1|%p1, %t, 3, 0x181f, -1; @!%p1 mov.b32 %r1, 99;" STORE),
               t % 8 < 5 ? t + 3 : 99);
  EXPECT_LANES(body("shfl.sync.up.b32 %r1, %t, 1, 0, -1;" STORE), t ? t - 1 : 0);
  EXPECT_LANES(body("shfl.sync.idx.b32 %r1, %t, 1, 0x101f, -1;" STORE), t / 16 * 16 + 1);
  EXPECT_LANES(body("vote.sync.ballot.b32 %r1, !%first, -1;" STORE), 0xfffffffe);
  EXPECT_LANES(body("shr.u32 %r2, %t, 3; match.any.sync.b32 %r1, %r2, -1;" STORE),
               0xffU << t / 8 * 8);
  EXPECT_LANES(
      body("and.b32 %r2, %t, 16; shl.b32 %r2, 0xffff, %r2; redux.sync.max.u32 %r1, %t, %r2;" STORE),
      t | 15);
  EXPECT_LANES(body("elect.sync _|%p1, -1; selp.b32 %r1, 1, 0, %p1;" STORE), t == 0);
}

TEST(a_shuffle_meets_its_partner_on_another_line) {
  EXPECT_LANES(body("setp.lt.u32 %p1, %t, 16; add.u32 %r2, %t, 100; @%p1 bra low; "
                    "shfl.sync.bfly.b32 %r1, %r2, 16, 31, -1; bra done;"
                    "low: shfl.sync.bfly.b32 %r3, %t, 16, 31, -1; mov.b32 %r1, %r3; done:" STORE),
               t < 16 ? t + 116 : t - 16);
}

TEST(a_lane_must_be_in_its_own_mask) {
  snippet_twins(body("bar.warp.sync -1;"), "-1", "1", SIM_TRAP, "lane 1 is not in its own mask");
}

TEST(recursion_keeps_registers_and_frames_apart) {
  snippet_kernel kernel = body(
      "{ .param .b32 n; .param .b32 sum; st.param.b32 [n], %t; call (sum), total, (n); "
      "ld.param.b32 %r1, [sum]; }" STORE);
  kernel.declarations =
      ".func (.param .b32 result) total(.param .b32 count) { .reg .b32 n, rest, kept; .reg .pred "
      "p; .local .b32 copy;"
      "ld.param.b32 n, [count]; st.local.b32 [copy], n; st.param.b32 [result], 0; setp.eq.u32 p, "
      "n, 0; @p ret;"
      "{ .param .b32 a; .param .b32 b; sub.u32 rest, n, 1; st.param.b32 [a], rest; call (b), "
      "total, (a); ld.param.b32 rest, [b]; }"
      "ld.local.b32 kept, [copy]; mad.lo.u32 rest, kept, n, rest; st.param.b32 [result], rest; }";
  EXPECT_LANES(kernel, t * (t + 1) * (2 * t + 1) / 6);
  snippet_faults(
      (snippet_kernel){.declarations = ".func f() { call f; }", .body = "call f;", .threads = 1},
      SIM_OUT_OF_BOUNDS, "the stack overflows");
}

TEST(calls_go_through_a_table) {
  snippet_kernel kernel = body(
      "and.b32 %r2, %t, 1; mov.u64 %d1, table; mad.wide.u32 %d1, %r2, 8, %d1; ld.global.b64 %d1, "
      "[%d1];"
      "shape: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (%r1), %d1, (%t), shape;" STORE);
  kernel.declarations =
      ".func (.reg .b32 y) twice(.reg .b32 x) { add.u32 y, x, x; } .func (.reg .b32 y) square(.reg "
      ".b32 x) { mul.lo.u32 y, x, x; }"
      ".global .u64 table[2] = {twice, square};";
  EXPECT_LANES(kernel, t % 2 ? t * t : 2 * t);
}

TEST(only_functions_whose_address_is_taken_are_linked) {
  snippet_kernel kernel = body(
      "mov.u64 %d1, seven; shape: .callprototype (.reg .b32 _) _ (); call (%r1), %d1, (), "
      "shape;" STORE);
  kernel.declarations =
      ".func (.reg .b32 y) seven() { mov.b32 y, 7; } .func never_called() { frobnicate; }";
  EXPECT_LANES(kernel, 7);
}

TEST(a_spin_inside_a_call_lets_the_holder_run) {
  snippet_kernel kernel = body(
      "lock: call (%r1), try_lock, (%zeros); setp.eq.u32 %p1, %r1, 0; @%p1 bra held; bra lock; "
      "held: mov.b32 %r1, 1; atom.exch.b32 %r2, [%zeros], 0;" STORE);
  kernel.declarations =
      ".func (.reg .b32 old) try_lock(.reg .b64 at) { atom.cas.b32 old, [at], 0, 1; }";
  kernel.instruction_budget = 100000;
  EXPECT_LANES(kernel, 1);
}

TEST(a_barrier_counts_votes) {
  snippet_kernel kernel = {.body = "setp.lt.u32 %p1, %t, 40; bar.red.popc.u32 %r1, 0, !%p1;" STORE,
                           .threads = 100};
  EXPECT_LANES(kernel, 60);
}

TEST(special_registers) {
  EXPECT_LANES(body("mov.u32 %r1, %lanemask_lt;" STORE), (1U << t) - 1);
  SNIPPET_VALUES({"mov.u32 %r1, %nsmid", 2},
                 {"mov.u64 %d2, %clock64; mov.u64 %d3, %clock64; setp.gt.u64 %p1, %d3, %d2", 1});
}

TEST(printing_keeps_the_order_of_blocks) {
  const snippet_result *result = snippet_passes((snippet_kernel){
      .declarations =
          ".extern .func (.param .b32 n) vprintf(.param .b64 format, .param .b64 values);"
          ".global .b8 format[] = {37, 48, 50, 100, 32, 37, 46, 49, 102, 37, 37, 37, 115, 0}; "
          ".global .b8 end[] = {59, 0};", /* %02d %.1f%%%s */
      .body = ".local .align 8 .b8 values[24]; st.local.b32 [values], %b; st.local.f64 [values+8], "
              "2.5; cvta.global.u64 %d1, end;"
              "st.local.b64 [values+16], %d1; cvta.global.u64 %d1, format; cvta.local.u64 %d2, "
              "values; call (%r1), vprintf, (%d1, %d2);",
      .threads = 1,
      .blocks = 3,
      .host_threads = 2});
  assert_string_equal(result->printed, "00 2.5%;01 2.5%;02 2.5%;");
}

TEST(traps_and_assertions_end_the_kernel) {
  snippet_faults(body("setp.eq.u32 %p1, %t, 5; @%p1 trap;"), SIM_TRAP, "thread (5,0,0)");
  snippet_kernel kernel =
      body("cvta.global.u64 %d1, text; call __assertfail, (%d1, %d1, 12, %d1, 1);");
  kernel.declarations =
      ".extern .func __assertfail(); .extern .func elsewhere(); .global .b8 text[] = {120, 0};";
  snippet_faults(kernel, SIM_ASSERT,
                 "x:12: x: block: [0,0,0], thread: [0,0,0] Assertion `x` failed.");
  kernel.body = "call elsewhere;";
  snippet_faults(kernel, SIM_UNCHECKED, "the function 'elsewhere'");
}

TEST(an_endless_loop_runs_out_of_budget) {
  snippet_kernel kernel = {
      .body =
          "mov.b32 %r1, 0; loop: add.u32 %r1, %r1, 2; setp.ne.u32 %p1, %r1, 100; @%p1 bra loop;",
      .instruction_budget = 10000};
  snippet_twins(kernel, "100", "101", SIM_TIMEOUT,
                "kernel snippet, block (0,0,0)|PTX line 20|instruction budget");
}

TEST(a_deadlock_says_who_waits_for_what) {
  snippet_kernel kernel = {
      .body = "setp.lt.u32 %p1, %t, 64; @%p1 bra low;\nbar.sync 1, 96; ret;\nlow: bar.sync 1, 96;",
      .threads = 96};
  snippet_twins(
      kernel, "sync 1", "sync 2", SIM_DEADLOCK,
      "warps 0-1 wait for barrier 1, which has 64 of 96 threads, at PTX line 22|warp 2 waits "
      "for barrier 2");
  snippet_twins(body("@%first bra other;\nbarrier.sync 0; ret;\nother: barrier.sync 0;"),
                "barrier.sync 0", "bar.warp.sync -1", SIM_DEADLOCK,
                "its lane 1, which waits at PTX line 21");
  snippet_twins(
      body("spin: ld.volatile.global.b32 %r1, [%zeros]; setp.ne.u32 %p1, %r1, 0; @%p1 bra spin;"),
      ".ne", ".eq", SIM_DEADLOCK, "a change to global 'zeros'");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(lanes_part_and_meet_again),
      cmocka_unit_test(shuffles_and_votes),
      cmocka_unit_test(a_shuffle_meets_its_partner_on_another_line),
      cmocka_unit_test(a_lane_must_be_in_its_own_mask),
      cmocka_unit_test(recursion_keeps_registers_and_frames_apart),
      cmocka_unit_test(calls_go_through_a_table),
      cmocka_unit_test(only_functions_whose_address_is_taken_are_linked),
      cmocka_unit_test(a_spin_inside_a_call_lets_the_holder_run),
      cmocka_unit_test(a_barrier_counts_votes),
      cmocka_unit_test(special_registers),
      cmocka_unit_test(printing_keeps_the_order_of_blocks),
      cmocka_unit_test(traps_and_assertions_end_the_kernel),
      cmocka_unit_test(an_endless_loop_runs_out_of_budget),
      cmocka_unit_test(a_deadlock_says_who_waits_for_what),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
