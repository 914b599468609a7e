#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

static void twins(uint32_t blocks, uint32_t threads, const char *body, const char *right,
                  const char *wrong, const char *parts) {
  snippet_twins((snippet_kernel){.body = body, .blocks = blocks, .threads = threads}, right, wrong,
                SIM_RACE, parts);
}

TEST(both_accesses_are_named) {
  twins(1, 64, "st.shared.b32 [%s+128], %t;\nbar.sync 0;\nld.shared.b32 %r1, [%s];", "bar.sync 0;",
        "",
        "thread (32,0,0), PTX line 22|its read of shared 'tile' (8192 bytes) at offset 128 races "
        "with the write by block (0,0,0), thread (0,0,0), PTX line 20");
  twins(1, 64, "ld.shared.b32 %r1, [%s+128]; bar.sync 0; st.shared.b32 [%s], %t;", "bar.sync 0;",
        "", "its write|the read by");
  twins(1, 64, "st.global.b32 [%own+128], %t; bar.sync 0; ld.global.b32 %r1, [%own];",
        "bar.sync 0;", "", "global 'out'");
}

TEST(a_read_that_runs_before_its_write_is_a_race_too) {
  twins(1, 128,
        "st.shared.b32 [%s], %t; bar.sync 0; xor.b32 %r2, %s, 384; ld.shared.b32 %r1, [%r2]; "
        "st.global.b32 [%own], %r1;",
        "bar.sync 0;", "", "its write|the read by");
}

TEST(lanes_of_one_warp_race) {
  twins(1, 32, "st.shared.b32 [%s], %t; bar.warp.sync -1; ld.shared.b32 %r1, [%s+4];",
        "bar.warp.sync -1;", "", "thread (0,0,0)|by block (0,0,0), thread (1,0,0)");
  twins(1, 32,
        "and.b32 %r2, %t, 16; shl.b32 %r2, 0xffff, %r2; st.shared.b32 [%s], %t; bar.warp.sync %r2; "
        "xor.b32 %r3, %s, 32; ld.shared.b32 %r1, [%r3];",
        "%s, 32", "%s, 64", "thread (16,0,0)");
  twins(1, 32,
        "ld.shared.b32 %r1, [%s+4]; vote.sync.any.pred %p1, %first, -1; st.shared.b32 [%s], %t;",
        "vote.sync.any.pred %p1, %first, -1;", "", "the read by");
}

TEST(bytes_of_one_word_are_apart) {
  twins(
      1, 64,
      "mov.u32 %r1, tile; add.u32 %r1, %r1, %t; st.shared.b8 [%r1], %t; ld.shared.b8 %r2, [%r1+0];",
      "+0", "+1", "offset 1");
}

TEST(equal_values_may_be_stored_together) {
  twins(1, 64, "st.shared.b32 [tile], 7; bar.sync 0; ld.shared.b32 %r1, [tile];", "7", "%t",
        "its write|the write by");
  twins(300, 32, "st.global.b32 [%out], 7;", "7", "%b", "block (1,0,0)|block (0,0,0)");
}

TEST(an_old_read_among_many_is_remembered) {
  twins(1, 1024,
        "mov.b32 %r2, 0; loop: ld.shared.b32 %r1, [tile]; bar.warp.sync -1; add.u32 %r2, %r2, 1; "
        "setp.lt.u32 %p1, %r2, 2000; @%p1 bra loop;"
        "setp.lt.u32 %p1, %t, 32; @%p1 bar.arrive 1, 1024; @!%p1 bar.sync 1, 1024; setp.eq.u32 "
        "%p1, %t, 1023; @%p1 st.shared.b32 [tile], 1;",
        "@%p1 bar.arrive 1, 1024; @!%p1 bar.sync 1, 1024;", "@!%p1 bar.sync 1, 992;",
        "the read by block (0,0,0), thread (0,0,0)");
}

TEST(an_arrival_orders_only_what_came_before) {
  twins(1, 64,
        "setp.lt.u32 %p1, %t, 32; @%p1 bra producer; bar.sync 1, 64; ld.shared.b32 %r1, [tile]; "
        "ret; producer: st.shared.b32 [%s], 1; bar.arrive 1, 64;",
        "st.shared.b32 [%s], 1; bar.arrive 1, 64;", "bar.arrive 1, 64; st.shared.b32 [%s], 1;",
        "offset 0");
}

TEST(an_exit_counts_as_an_arrival) {
  twins(1, 96,
        "st.shared.b32 [%s], %t; setp.ge.u32 %p1, %t, 20; @%p1 ret; bar.sync 0; ld.shared.b32 %r1, "
        "[%s+80]; ld.shared.b32 %r1, [%s+256];",
        "bar.sync 0", "bar.sync 0, 32", "offset 128");
}

TEST(a_block_that_reads_too_early_races) {
  snippet_kernel kernel = {
      .body =
          "@%first ld.global.b32 %r1, [%own+4]; setp.eq.u32 %p1, %b, 0; selp.b32 "
          "%r1, %r1, 1, %p1; st.global.b32 [%own], %r1;",
      .threads = 1};
  snippet_faults(kernel, SIM_UNINITIALIZED, "offset 4");
  kernel.blocks = 2;
  snippet_faults(kernel, SIM_RACE, "block (1,0,0)|the read by block (0,0,0)");
}

TEST(an_input_that_is_also_written_is_watched) {
  snippet_kernel kernel = {
      .body =
          "mad.wide.u32 %d1, %b, 4, %in; ld.global.b32 %r1, [%d1+0]; add.u32 %r1, "
          "%r1, 10; st.global.b32 [%own], %r1; st.global.b32 [%d1], %r1;",
      .blocks = 2,
      .threads = 1};
  assert_int_equal(snippet_passes(kernel)->out[1], 11);
  snippet_twins(
      kernel, "+0", "+4", SIM_RACE,
      "block (1,0,0)|its write of global 'in' (32768 bytes) at offset 4 races with the read "
      "by block (0,0,0)");
}

/* Block 0 waits for block 1, which the simulator has yet to start. */
#define HANDOVER(publish, poll)                                                                  \
  "setp.eq.u32 %p1, %b, 0; @%p1 bra spin; st.global.b32 [%own], 5; bar.sync 0; @!%first "        \
  "ret;" publish                                                                                 \
  "; ret;"                                                                                       \
  "spin:" poll                                                                                   \
  "; setp.eq.u32 %p1, %r1, 0; @%p1 bra spin; fence.acquire.gpu; ld.global.b32 %r1, [%own+256]; " \
  "st.global.b32 "                                                                               \
  "[%own], %r1;"

TEST(blocks_are_ordered_by_a_fence_and_a_flag) {
  twins(
      2, 64,
      HANDOVER("membar.gl; red.global.add.u32 [%zeros], 1", "atom.global.or.b32 %r1, [%zeros], 0"),
      "membar.gl;", "", "no fence and atomic");
  twins(2, 64,
        HANDOVER("fence.sc.gpu; st.volatile.global.b32 [%zeros], 1",
                 "ld.volatile.global.b32 %r1, [%zeros]"),
        "gpu", "cta", "global 'out'");
  twins(2, 64, HANDOVER("st.release.gpu.b32 [%zeros], 1", "ld.acquire.gpu.b32 %r1, [%zeros]"),
        "release", "relaxed", "global 'out'");
  twins(2, 64, HANDOVER("st.release.gpu.b32 [%zeros], 1", "ld.acquire.gpu.b32 %r1, [%zeros]"),
        "bar.sync 0;", "", "global 'out'");
  twins(2, 1, "red.gpu.global.add.u32 [%zeros], 1;", "gpu", "cta", "global 'zeros'");
}

TEST(a_lock_orders_lanes_warps_and_blocks) {
  snippet_kernel kernel = {
      .body =
          "lock: atom.acquire.gpu.cas.b32 %r1, [%zeros], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra "
          "lock;"
          "ld.global.b32 %r1, [%zeros+4]; add.u32 %r1, %r1, 1; st.global.b32 [%zeros+4], %r1; "
          "st.global.b32 [%out], %r1; atom.release.gpu.exch.b32 %r1, [%zeros], 0;",
      .blocks = 2,
      .threads = 40};
  assert_int_equal(snippet_passes(kernel)->out[0], 80);
  snippet_twins(kernel, "release", "relaxed", SIM_RACE, "'zeros'");
}

TEST(a_compare_and_swap_may_start_from_a_plain_load) {
  twins(2, 64,
        "ld.global.b32 %r1, [%zeros]; again: mov.b32 %r2, %r1; add.u32 %r3, %r2, 1; "
        "atom.global.cas.b32 %r1, [%zeros], %r2, %r3; setp.ne.u32 %p1, %r1, %r2; @%p1 bra again;",
        "again:", "mov.b32 %r4, %r1; ld.global.b32 %r5, [%zeros]; again:", "'zeros'");
}

TEST(host_threads_change_nothing) {
  static snippet_result serial;
  snippet_kernel kernel = {
      .body =
          "mov.b32 %r1, 0; loop: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 2000; @%p1 bra loop;"
          "add.u32 %r1, %r1, %b; st.global.b32 [%own], %r1; setp.gt.u32 %p1, %b, 40; @%p1 "
          "st.global.b32 [%zeros], %b;",
      .blocks = 42};
  for (; kernel.blocks <= 64; kernel.blocks += 22) {
    kernel.host_threads = 1;
    serial = *snippet_run(kernel);
    assert_int_equal(serial.status, kernel.blocks == 42 ? SIM_OK : SIM_RACE);
    kernel.host_threads = 4;
    const snippet_result *parallel = snippet_run(kernel);
    assert_string_equal(parallel->message, serial.message);
    assert_memory_equal(&parallel->counters, &serial.counters, sizeof serial.counters);
    assert_memory_equal(parallel->out, serial.out, sizeof serial.out);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(both_accesses_are_named),
      cmocka_unit_test(a_read_that_runs_before_its_write_is_a_race_too),
      cmocka_unit_test(lanes_of_one_warp_race),
      cmocka_unit_test(bytes_of_one_word_are_apart),
      cmocka_unit_test(equal_values_may_be_stored_together),
      cmocka_unit_test(an_old_read_among_many_is_remembered),
      cmocka_unit_test(an_arrival_orders_only_what_came_before),
      cmocka_unit_test(an_exit_counts_as_an_arrival),
      cmocka_unit_test(a_block_that_reads_too_early_races),
      cmocka_unit_test(an_input_that_is_also_written_is_watched),
      cmocka_unit_test(blocks_are_ordered_by_a_fence_and_a_flag),
      cmocka_unit_test(a_lock_orders_lanes_warps_and_blocks),
      cmocka_unit_test(a_compare_and_swap_may_start_from_a_plain_load),
      cmocka_unit_test(host_threads_change_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
