/* Loads and stores that meet atomics on purpose, and those that only look as if they did. */
#include <stdlib.h>

#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

static snippet_kernel grid(const char *body) {
  return (snippet_kernel){.body = body, .blocks = 2, .threads = 40};
}

TEST(volatile_does_not_replace_a_barrier) {
  static const char *const pairs[][2] = {
      {"@%first st.volatile.shared.b32 [tile], 0", "red.shared.add.u32 [tile], 1"},
      {"@%first st.volatile.shared.b8 [tile+1], 0", "atom.shared.max.u32 %r1, [tile], 1"},
      {"red.shared.add.u32 [tile], 1", "@%first st.volatile.shared.b32 [tile], 0"},
      {"red.shared.max.u32 [tile], %t", "ld.volatile.shared.b32 %r1, [tile]"},
      {"@%first ld.volatile.shared.b32 %r1, [tile]", "red.shared.add.u32 [tile], 1"},
      {"red.shared.add.u32 [tile], 1",
       "ld.volatile.shared.b32 %r1, [tile]; red.global.add.u32 [%zeros], %r1"},
  };
  for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++) {
    char *body =
        snippet_format("st.shared.b32 [%%s], 0; bar.sync 1; %s; bar.warp.sync -1; bar.sync 0; %s;",
                       pairs[i][0], pairs[i][1]);
    snippet_twins(grid(body), "bar.sync 0;", "", SIM_RACE, "atomic update|no barrier");
    free(body);
  }
}

TEST(a_loop_over_volatile_bins_does_not_wait_for_them) {
  snippet_hazard(grid("st.shared.b32 [%s], 0; bar.sync 0; red.shared.add.u32 [tile], 1; "
                      "mov.u32 %r2, tile; add.u32 %r3, %r2, 16; "
                      "next: ld.volatile.shared.b32 %r1, [%r2]; setp.eq.u32 %p1, %r1, 0; "
                      "@%p1 bra empty; red.global.add.u32 [%zeros], %r1; "
                      "empty: add.u32 %r2, %r2, 4; setp.lt.u32 %p1, %r2, %r3; @%p1 bra next;"),
                 SIM_RACE, "volatile orders nothing");
}

TEST(a_volatile_store_unlocks_only_what_its_thread_holds) {
  snippet_passes(
      grid("lock: atom.global.cas.b32 %r1, [%zeros], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra lock; "
           "red.global.add.u32 [%zeros+4], 1; st.volatile.global.b32 [%zeros], 0;"));
  const snippet_kernel clear = {.body =
                                    "@%first st.volatile.global.b32 [%zeros], 0; "
                                    "atom.global.cas.b32 %r1, [%zeros], 0, 1;"};
  snippet_hazard(clear, SIM_RACE, "volatile orders nothing");
}

#define PEEK(load, update) \
  load ".global.b32 %r1, [%zeros]; setp.gt.u32 %p1, %r1, %t; @%p1 bra done; " update "; done:"

TEST(a_peek_may_decide_whether_to_update) {
  snippet_passes(grid(PEEK("ld.volatile", "red.global.max.u32 [%zeros], %t")));
  snippet_passes(grid(PEEK("ld", "atom.global.cas.b32 %r2, [%zeros], 0, 99; st.b32 [%own], %r2")));
  snippet_hazard(grid(PEEK("ld", "red.global.max.u32 [%zeros], %t")), SIM_RACE, "only decides");
  snippet_hazard(grid(PEEK("ld", "st.global.b32 [%zeros], 99")), SIM_RACE, "only decides");
  snippet_hazard(grid(PEEK("ld.volatile", "atom.global.exch.b32 %r2, [%zeros], 99")), SIM_RACE,
                 "more threads in");
}

TEST(a_peek_that_does_more_races) {
  static const char *const bodies[] = {
      PEEK("ld", "red.global.max.u32 [%zeros], %t") "st.global.b32 [%own], %r1;",
      PEEK("ld", "red.global.add.u32 [%zeros], %r1"),
      PEEK("ld", "st.global.b32 [%zeros], %t"),
      PEEK("ld.volatile", "atom.global.exch.b32 %r2, [%zeros], %t"),
      PEEK("ld", "st.global.b32 [%zeros], 99; red.global.add.u32 [%zeros+4], 1"),
      "red.global.add.u32 [%zeros], 1;" PEEK("ld", "red.global.add.u32 [%zeros+4], 1"),
  };
  for (size_t i = 0; i < sizeof bodies / sizeof *bodies; i++)
    snippet_faults(grid(bodies[i]), SIM_RACE, "'zeros'");
}

#define GUESS "ld.global.b32 %r1, [%zeros]; mov.b32 %r2, %r1; "
#define SWAP "mov.b32 %r3, %r2; add.u32 %r4, %r3, 1; atom.global.cas.b32 %r2, [%zeros], %r3, %r4; "
#define LOOP "again: " SWAP "setp.ne.u32 %p1, %r2, %r3; @%p1 bra again; "
#define ONCE "add.u32 %r5, %r1, 1; atom.global.cas.b32 %r6, [%zeros], %r1, %r5; "

TEST(a_swap_whose_result_is_ignored_races) {
  snippet_hazard(grid(GUESS ONCE "st.global.b32 [%own], %r6;"), SIM_RACE, "nothing shows");
  snippet_twins(grid(GUESS ONCE "setp.eq.u32 %p1, %r1, %r6; @%p1 st.global.b32 [%own], 1;"),
                "%p1, %r1, %r6", "%p1, %r1, 0", SIM_RACE, "result is ignored");
  snippet_twins(grid(GUESS "setp.gt.u32 %p2, %t, 999; @%p2 bra once; " LOOP "ret; once: " ONCE),
                "gt.u32", "lt.u32", SIM_RACE, "result is ignored");
  snippet_passes((snippet_kernel){.body = GUESS "bar.sync 0; " ONCE, .threads = 64});
}

TEST(a_first_guess_must_not_outlive_its_loop) {
  snippet_twins(grid(GUESS LOOP "setp.gt.u32 %p2, %t, 999; selp.b32 %r5, %r1, %r3, %p2; "
                                "st.global.b32 [%own], %r5;"),
                "gt.u32", "lt.u32", SIM_RACE, "stale value|`ld.global.b32 %r1, [%zeros]`");
  snippet_twins(grid(GUESS LOOP "setp.eq.u32 %p2, %r3, 0; @%p2 st.global.b32 [%own], 1;"),
                "%p2, %r3", "%p2, %r1", SIM_RACE, "first guess");
}

/* As a debug build makes it. */
#define CALL(result, old, new) "call (" result "), swap, (%zeros, " old ", " new "); "

TEST(a_swap_in_a_routine_is_judged_for_each_caller) {
  snippet_kernel kernel = grid(
      GUESS "setp.gt.u32 %p2, %t, 999; @%p2 bra once; again: mov.b32 %r3, %r2; add.u32 %r4, %r3, 1; "
      CALL("%r2", "%r3", "%r4") "setp.ne.u32 %p1, %r2, %r3; @%p1 bra again; "
      "st.global.b32 [%own], %r3; ret; once: " CALL("%r6", "%r1", "%t"));
  kernel.declarations =
      ".func (.reg .b32 seen) swap(.reg .b64 at, .reg .b32 old, .reg .b32 new) {"
      "  atom.cas.b32 seen, [at], old, new; ret; }";
  snippet_twins(kernel, "gt.u32", "lt.u32", SIM_RACE, "result is ignored");
  snippet_twins(kernel, "[%own], %r3", "[%own], %r1", SIM_RACE, "stale value");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(volatile_does_not_replace_a_barrier),
      cmocka_unit_test(a_loop_over_volatile_bins_does_not_wait_for_them),
      cmocka_unit_test(a_volatile_store_unlocks_only_what_its_thread_holds),
      cmocka_unit_test(a_peek_may_decide_whether_to_update),
      cmocka_unit_test(a_peek_that_does_more_races),
      cmocka_unit_test(a_swap_whose_result_is_ignored_races),
      cmocka_unit_test(a_first_guess_must_not_outlive_its_loop),
      cmocka_unit_test(a_swap_in_a_routine_is_judged_for_each_caller),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
