/* The order of blocks and warps, and how many blocks are on the device at once. */
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

/* The snippets' device holds this many blocks of 1024 threads. */
enum { LARGE_RESIDENT = 4, SCHEDULES = 6 };

#define DRAW_TICKET "atom.global.add.u32 %r1, [%zeros], 1; st.global.b32 [%own], %r1;"

static const uint32_t *tickets(uint32_t schedule, uint32_t blocks, uint32_t threads) {
  return snippet_passes(
             (snippet_kernel){
                 .body = DRAW_TICKET, .blocks = blocks, .threads = threads, .schedule = schedule})
      ->out;
}

TEST(the_second_schedule_reverses_the_blocks) {
  for (uint32_t schedule = 0; schedule < 2; schedule++) {
    const uint32_t *drawn = tickets(schedule, 50, 64);
    for (uint32_t i = 0; i < 50 * 64; i++)
      assert_int_equal(drawn[i], (schedule ? 49 - i / 64 : i / 64) * 64 + i % 64);
  }
}

TEST(a_seed_runs_every_block_once_and_always_alike) {
  static uint32_t first[SNIPPET_WORDS];
  for (uint32_t blocks = 1; blocks < 70; blocks += 1 + blocks / 4) {
    const uint32_t count = blocks * 96;
    memcpy(first, tickets(2, blocks, 96), sizeof first);
    bool drawn[SNIPPET_WORDS] = {false};
    for (uint32_t i = 0; i < count; i++) {
      assert_true(first[i] < count && !drawn[first[i]]);
      drawn[first[i]] = true;
    }
    assert_memory_equal(tickets(2, blocks, 96), first, count * sizeof *first);
    if (blocks > 3) assert_memory_not_equal(tickets(3, blocks, 96), first, count * sizeof *first);
  }
}

/* Two atomics are no atomic increment, but only a turn that ends between them shows it. */
TEST(a_seed_interleaves_warps_and_blocks) {
  snippet_kernel kernel = {.body =
                               "atom.global.or.b32 %r1, [%zeros], 0; add.u32 %r1, %r1, 1; "
                               "red.global.max.u32 [%zeros], %r1; st.global.b32 [%own], %r1;"};
  for (int by_blocks = 0; by_blocks < 2; by_blocks++) {
    kernel.blocks = by_blocks ? 16 : 1;
    kernel.threads = by_blocks ? 32 : 512;
    uint32_t least = 16;
    for (kernel.schedule = 0; kernel.schedule < 12; kernel.schedule++) {
      const uint32_t *out = snippet_passes(kernel)->out;
      uint32_t total = 0;
      for (int i = 0; i < 512; i++) total = out[i] > total ? out[i] : total;
      if (kernel.schedule < 2) assert_int_equal(total, 16);
      if (total < least) least = total;
    }
    assert_true(least < 16);
  }
}

TEST(the_highest_block_need_not_be_the_last) {
  snippet_kernel kernel = {
      .body =
          "st.global.b32 [%own], 1; atom.acq_rel.gpu.global.add.u32 %r1, [%zeros], 1; "
          "setp.eq.u32 %p1, %r1, 39; @%p1 ld.global.b32 %r2, [%out+80];",
      .blocks = 40,
      .threads = 1};
  snippet_twins(kernel, "%r1, 39", "%b, 39", SIM_RACE, "block (39,0,0)|in descending order");
}

TEST(a_trial_leaves_no_trace) {
  snippet_kernel kernel = {
      .body =
          "mad.wide.u32 %d1, %b, 4, %in; ld.global.b32 %r3, [%d1]; add.u32 %r3, %r3, 10; "
          "st.global.b32 [%d1], %r3; atom.acq_rel.gpu.global.add.u32 %r1, [%zeros], 1; "
          "setp.eq.u32 %p1, %r1, 2; @%p1 ld.global.b32 %r1, [%in+4]; st.global.b32 [%own], %r1;",
      .blocks = 3,
      .threads = 1,
      .schedule = 1};
  const sim_counters once = snippet_passes(kernel)->counters;
  kernel.schedule = 0;
  const snippet_result *result = snippet_passes(kernel);
  assert_memory_equal(&result->counters, &once, sizeof once);
  assert_memory_equal(result->out, ((uint32_t[]){0, 1, 11}), 3 * sizeof(uint32_t));
}

TEST(a_block_may_spin_on_what_one_thread_reads) {
  const snippet_kernel lock = {
      .body =
          "spin: bar.sync 0; mov.b32 %r1, 0; @%first atom.global.acq_rel.gpu.cas.b32 %r1, "
          "[%zeros], 0, 1; "
          "@%first st.shared.b32 [%s], %r1; bar.sync 0; ld.shared.b32 %r2, [tile]; "
          "setp.eq.u32 %p1, %r2, 1; @%p1 bra spin; "
          "@%first atom.global.acq_rel.gpu.exch.b32 %r1, [%zeros], 0;",
      .blocks = 3,
      .threads = 64,
      .instruction_budget = 10000000};
  snippet_twins(lock, "[%zeros], 0;", "[%zeros], 1;", SIM_DEADLOCK, "'zeros'");
}

TEST(blocks_may_wait_for_lower_ones_under_any_schedule) {
  snippet_kernel chain = {
      .body =
          "mad.wide.u32 %d1, %b, 4, %zeros; mov.b32 %r1, 0; setp.eq.u32 %p1, %b, 0; "
          "@%p1 bra raise; spin: ld.acquire.gpu.b32 %r1, [%d1+-4]; setp.eq.u32 %p1, %r1, 0; "
          "@%p1 bra spin; raise: add.u32 %r1, %r1, 1; st.release.gpu.b32 [%d1], %r1; "
          "st.global.b32 [%own], %r1;",
      .blocks = 200,
      .threads = 1};
  /* Groups of neighbours, each as large as the device, meet at a barrier. */
  snippet_kernel groups = {
      .body =
          "@!%first ret; div.u32 %r2, %b, 4; mad.wide.u32 %d1, %r2, 4, %zeros; "
          "red.global.add.u32 [%d1], 1; spin: ld.relaxed.gpu.b32 %r1, [%d1]; "
          "setp.lt.u32 %p1, %r1, 4; @%p1 bra spin;",
      .blocks = 3 * LARGE_RESIDENT,
      .threads = 1024};
  for (uint32_t schedule = 0; schedule < SCHEDULES; schedule++) {
    chain.schedule = groups.schedule = schedule;
    assert_int_equal(snippet_passes(chain)->out[chain.blocks - 1], chain.blocks);
    snippet_passes(groups);
  }
}

#define GRID_BARRIER(poll)                                                                \
  "@!%first bra met; red.global.add.u32 [%zeros], 1; mov.u32 %r2, %nctaid.x; spin: " poll \
  "; setp.lt.u32 %p1, %r1, %r2; @%p1 bra spin; met: bar.sync 0;"

static void holds_exactly(snippet_kernel kernel, uint32_t blocks) {
  kernel.blocks = blocks;
  snippet_passes(kernel);
  kernel.blocks += kernel.cluster ?: 1;
  snippet_faults(kernel, SIM_DEADLOCK, "for a change to global 'zeros'|the device holds");
}

TEST(a_grid_barrier_needs_all_blocks_resident) {
  const snippet_kernel large = {.body = GRID_BARRIER("ld.volatile.b32 %r1, [%zeros]"),
                                .threads = 1024};
  snippet_kernel kernel = large;
  for (; kernel.schedule < 3; kernel.schedule++) holds_exactly(kernel, LARGE_RESIDENT);
  kernel = large;
  kernel.registers = 64;
  holds_exactly(kernel, LARGE_RESIDENT / 2);
  kernel = large;
  kernel.cluster = 3;
  holds_exactly(kernel, 3);
  kernel = large;
  kernel.declarations =
      ".func (.reg .b32 now) peek(.reg .b64 at) { atom.or.b32 now, [at], 0; ret; }";
  kernel.body = GRID_BARRIER("call (%r1), peek, (%zeros)");
  holds_exactly(kernel, LARGE_RESIDENT);
  kernel.declarations =
      ".func peek(.reg .b64 at, .reg .b64 to) {"
      "  .reg .b32 now; ld.relaxed.gpu.b32 now, [at]; st.b32 [to], now; ret; }";
  kernel.body = ".local .b32 seen; cvta.local.u64 %d1, seen;" GRID_BARRIER(
      "call peek, (%zeros, %d1); ld.b32 %r1, [%d1]");
  holds_exactly(kernel, LARGE_RESIDENT);
}

TEST(a_wait_that_reads_the_clock_is_stuck_unless_it_has_a_limit) {
  snippet_twins(
      (snippet_kernel){.body = "mov.u64 %d1, %globaltimer; add.u64 %d1, %d1, 60000000000; "
                               "spin: ld.acquire.gpu.b32 %r1, [%zeros]; setp.eq.u32 %p1, %r1, 0; "
                               "mov.u64 %d2, %globaltimer; setp.lt.and.u64 %p1, %d2, %d1, %p1; "
                               "@%p1 bra spin;",
                       .blocks = 2},
      "setp.lt.and.u64 %p1, %d2, %d1, %p1;", "", SIM_DEADLOCK, "for a change to global 'zeros'");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(the_second_schedule_reverses_the_blocks),
      cmocka_unit_test(a_seed_runs_every_block_once_and_always_alike),
      cmocka_unit_test(a_seed_interleaves_warps_and_blocks),
      cmocka_unit_test(the_highest_block_need_not_be_the_last),
      cmocka_unit_test(a_trial_leaves_no_trace),
      cmocka_unit_test(a_block_may_spin_on_what_one_thread_reads),
      cmocka_unit_test(blocks_may_wait_for_lower_ones_under_any_schedule),
      cmocka_unit_test(a_grid_barrier_needs_all_blocks_resident),
      cmocka_unit_test(a_wait_that_reads_the_clock_is_stuck_unless_it_has_a_limit),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
