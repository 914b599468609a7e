/* Atomics beside plain accesses, and loads through the read-only cache. */
#include <stdlib.h>

#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

static void twins(uint32_t blocks, uint32_t threads, const char *body, const char *right,
                  const char *wrong, const char *parts) {
  snippet_twins((snippet_kernel){.body = body, .blocks = blocks, .threads = threads}, right, wrong,
                SIM_RACE, parts);
}

/* Thread 0 makes the plain access; then both warps update the word, the first warp first. */
TEST(an_atomic_does_not_hide_an_earlier_plain_access) {
  static const char *const plain[] = {"st.b32 [%d1+4], 0", "st.b8 [%d1+7], 0", "st.b64 [%d1], 0",
                                      "st.v4.b32 [%d1], {0, 0, 0, 0}", "ld.b16 %h1, [%d1+4]"};
  static const char *const atomics[] = {"red.add.u32 [%d1+4], 1", "atom.max.u64 %d2, [%d1], 0",
                                        "atom.cas.b32 %r1, [%d1+4], 9, 9"};
  static const char *const places[] = {"mov.u64 %d1, %zeros", "cvta.shared.u64 %d1, tile"};
  for (size_t i = 0; i < 5 * 3 * 2; i++) {
    char *body = snippet_format(
        "%s; st.shared.b32 [%%s], 0; bar.sync 1; @%%first %s; "
        "bar.warp.sync -1; bar.sync 0; %s;",
        places[i % 2], plain[i / 2 % 5], atomics[i / 10]);
    twins(1, 64, body, "bar.sync 0;", "", "thread (32,0,0)|its atomic update|thread (0,0,0)");
    free(body);
  }
}

TEST(a_block_that_stores_and_adds_races_with_one_that_adds) {
  twins(2, 1,
        "setp.eq.u32 %p1, %b, 0; @%p1 red.global.add.u32 [%zeros], 3; membar.gl; "
        "atom.global.add.u32 %r1, [%zeros], 1;",
        "red.global.add.u32 [%zeros], 3", "st.global.u32 [%zeros], 3",
        "block (1,0,0)|the write by block (0,0,0)");
}

/* Each warp adds to the word, and then one thread uses it. */
#define AFTER_ADDS(add, thread, use)        \
  "st.shared.b32 [%s], 0; bar.sync 1; " add \
  "; bar.warp.sync -1; bar.sync 0; "        \
  "setp.eq.u32 %p1, %t, " #thread "; @%p1 " use ";"

TEST(an_atomic_does_not_hide_the_others) {
  twins(1, 96, AFTER_ADDS("red.shared.add.u32 [tile], 1", 95, "ld.shared.b32 %r1, [tile]"),
        "bar.sync 0;", "", "thread (95,0,0)|its read|the atomic update by");
  twins(1, 96, AFTER_ADDS("red.shared.or.b32 [tile], 0", 95, "st.shared.b8 [tile+1], 0"),
        "bar.sync 0;", "", "its write|the atomic update by");
}

TEST(a_thread_that_comes_last_by_luck_races) {
  twins(1, 96, AFTER_ADDS("atom.shared.add.u32 %r2, [tile], 1", 95, "ld.shared.b32 %r1, [tile]"),
        "bar.sync 0;", "", "the read by block (0,0,0), thread (95,0,0)|in descending order");
  twins(1, 32, AFTER_ADDS("atom.shared.add.u32 %r2, [tile], 1", 31, "ld.shared.b32 %r1, [tile]"),
        "bar.warp.sync -1; bar.sync 0;", "", "its read|in descending order");
}

TEST(the_last_ticket_may_reset_its_counter) {
  twins(100, 40,
        "atom.global.add.u32 %r1, [%zeros], 1; setp.eq.u32 %p1, %r1, 3999; "
        "@%p1 st.global.b32 [%zeros], 0;",
        "3999", "3998", "atomic update");
  twins(5, 32,
        "mov.b32 %r1, 0; @%first atom.global.add.u32 %r1, [%zeros], 1; "
        "shfl.sync.idx.b32 %r1, %r1, 0, 31, -1; mad.lo.u32 %r1, %r1, 32, %t; "
        "setp.eq.u32 %p1, %r1, 135; @%p1 st.global.b32 [%zeros], 0;",
        "135", "103", "atomic update");
}

TEST(a_busy_word_does_not_hide_its_neighbour) {
  twins(200, 1,
        "setp.eq.u32 %p1, %b, 0; @%p1 red.global.add.u32 [%zeros+4], 1; "
        "red.global.add.u32 [%zeros], 1; setp.eq.u32 %p1, %b, 199; "
        "@%p1 ld.global.b32 %r1, [%zeros+8];",
        "%zeros+8", "%zeros+4", "the atomic update by block (0,0,0)");
}

TEST(an_atomic_reaches_only_its_scope) {
  twins(2, 1,
        "setp.eq.u32 %p1, %b, 0; @%p1 red.sys.global.add.u32 [%zeros], 1; "
        "red.global.add.u32 [%zeros], 1;",
        "sys", "cta", "scope");
  snippet_kernel cluster = {
      .body = "red.cluster.global.add.u32 [%zeros], 1;", .blocks = 2, .cluster = 2};
  snippet_twins(cluster, "cluster", "cta", SIM_RACE, "scope");
  cluster.body =
      "st.shared.b32 [%s], 0; barrier.cluster.arrive; barrier.cluster.wait; mov.u32 %r1, tile; "
      "mapa.shared::cluster.u32 %r1, %r1, 0; red.gpu.shared::cluster.add.u32 [%r1], 1; "
      "barrier.cluster.arrive; barrier.cluster.wait;";
  snippet_twins(cluster, "gpu", "cta", SIM_RACE, "scope");
}

TEST(a_bulk_reduction_does_not_hide_a_store) {
  twins(2, 1,
        "st.shared.v4.b32 [tile], {1, 1, 1, 1}; setp.eq.u32 %p1, %b, 0; "
        "@%p1 st.global.b32 [%zeros+16], 7; fence.proxy.async; "
        "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%zeros], [tile], 16; "
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;",
        "%zeros+16", "%zeros+12", "block (1,0,0)|the write by block (0,0,0)");
}

/* As a debug build makes it: the swap is two calls deep, and the loop tests its guess first. */
TEST(a_first_guess_is_followed_through_calls) {
  snippet_kernel kernel = {
      .declarations =
          ".func (.reg .b32 seen) swap(.reg .b64 at, .reg .b32 old, .reg .b32 new) {"
          "  atom.cas.b32 seen, [at], old, new; ret; }\n"
          ".func (.param .b32 seen) wrap(.param .b64 at, .param .b32 old, .param .b32 new) {"
          "  .reg .b64 a; .reg .b32 v<3>; ld.param.b64 a, [at]; ld.param.b32 v0, [old];"
          "  ld.param.b32 v1, [new]; call (v2), swap, (a, v0, v1); st.param.b32 [seen], v2; ret; }",
      .body =
          "ld.b32 %r1, [%zeros]; test: setp.lt.u32 %p1, %r1, 1000; @%p1 bra again; bra done; "
          "again: add.u32 %r3, %r1, 1; { .param .b64 p0; .param .b32 p1; .param .b32 p2; "
          ".param .b32 p3; st.param.b64 [p0], %zeros; st.param.b32 [p1], %r1; "
          "st.param.b32 [p2], %r3; call (p3), wrap, (p0, p1, p2); ld.param.b32 %r2, [p3]; } "
          "setp.eq.u32 %p1, %r1, %r2; mov.b32 %r1, %r2; @!%p1 bra test; done:",
      .blocks = 2,
      .threads = 40};
  snippet_twins(kernel, "[p1], %r1", "[p1], 0", SIM_RACE, "`ld.b32 %r1, [%zeros]`");
}

TEST(a_read_only_load_must_not_follow_a_write) {
  static const char *const writes[] = {"st.global.b8 [%zeros+5], 1",
                                       "red.global.add.u32 [%zeros+4], 1"};
  for (int i = 0; i < 2; i++) {
    char *body = snippet_format(
        "@%%first %s; bar.sync 0; ld.global.nc.b32 %%r1, [%%zeros]; ld.global.b32 %%r1, "
        "[%%zeros+4];",
        writes[i]);
    twins(1, 64, body, "ld.global.b32", "ld.global.nc.b32", "not coherent");
    twins(1, 64, body, "ld.global.b32", "ldu.global.b32", "not coherent");
    free(body);
  }
}

TEST(a_read_only_load_may_come_before_an_ordered_write) {
  twins(1, 64,
        "mad.wide.u32 %d1, %t, 4, %in; ld.global.nc.b32 %r1, [%d1]; st.global.b32 [%d1], 7; "
        "ld.global.nc.b32 %r1, [%d1+260]; bar.sync 0; st.global.b32 [%d1+256], 7;",
        "bar.sync 0;", "", "the read by");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_atomic_does_not_hide_an_earlier_plain_access),
      cmocka_unit_test(a_block_that_stores_and_adds_races_with_one_that_adds),
      cmocka_unit_test(an_atomic_does_not_hide_the_others),
      cmocka_unit_test(a_thread_that_comes_last_by_luck_races),
      cmocka_unit_test(the_last_ticket_may_reset_its_counter),
      cmocka_unit_test(a_busy_word_does_not_hide_its_neighbour),
      cmocka_unit_test(an_atomic_reaches_only_its_scope),
      cmocka_unit_test(a_bulk_reduction_does_not_hide_a_store),
      cmocka_unit_test(a_first_guess_is_followed_through_calls),
      cmocka_unit_test(a_read_only_load_must_not_follow_a_write),
      cmocka_unit_test(a_read_only_load_may_come_before_an_ordered_write),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
