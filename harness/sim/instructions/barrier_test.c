/* Who must reach a barrier together, and what a cluster's arrivals order. */
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

/* Threads below `count` run `low`, on PTX line 22, and the others `high`, on line 21. */
#define SPLIT(count, low, high) \
  "setp.lt.u32 %p1, %t, " #count "; @%p1 bra low;\n" high " ret;\nlow: " low
#define BOTH(count, text) SPLIT(count, text, text)
#define MMA "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r1, %r2}, {%t, %t}, {%t}, {%t, %t};"

static snippet_kernel two_warps(const char *text) {
  return (snippet_kernel){.body = text, .threads = 64};
}

TEST(an_aligned_instruction_may_not_split_a_warp) {
  const char *bodies[] = {BOTH(5, "bar.sync 0;"),
                          BOTH(5, "barrier.sync.aligned 3, 64;"),
                          BOTH(5, "bar.red.or.pred %p2, 0, %first;"),
                          BOTH(5, "barrier.cluster.arrive.aligned;"),
                          BOTH(5, MMA),
                          SPLIT(5, "bar.sync 0;", "barrier.sync 0;"),
                          SPLIT(5, "bar.arrive 1, 64;", "bar.sync 1, 64;")};
  for (size_t i = 0; i < sizeof bodies / sizeof bodies[0]; i++) {
    snippet_faults(two_warps(bodies[i]), SIM_TRAP,
                   "thread (0,0,0), PTX line 22|the whole warp|its lane 5 is at PTX line 21");
  }
  snippet_twins(two_warps("bar.sync 0; bar.sync 0;"), "bar", "@%first bar", SIM_TRAP, "lane 1");
}

TEST(a_warp_may_split_at_a_barrier_that_is_not_aligned_or_by_exiting) {
  snippet_passes(two_warps(BOTH(5, "barrier.sync 0;")));
  snippet_passes(two_warps(BOTH(5, "barrier.cluster.arrive; barrier.cluster.wait;")));
  snippet_passes(two_warps(SPLIT(37, "bar.sync 0;", "")));
  snippet_faults(two_warps(SPLIT(37, MMA, "")), SIM_TRAP, "all 32 lanes");
  snippet_faults(two_warps(BOTH(5, "barrier.red.or.pred %p2, 0, %first;")), SIM_UNCHECKED,
                 "from several lines");
}

TEST(a_warp_names_one_barrier_and_one_mask) {
  snippet_twins(two_warps("shr.u32 %r1, %t, 5; bar.sync %r1, 32;"), "5", "4", SIM_TRAP,
                "thread (16,0,0)|its barrier is 1");
  const char *cause = "its mask 0xffffffff names lane 16, whose mask is 0xffff0000";
#define HALVES "setp.lt.u32 %p1, %t, 16; selp.b32 %r1, 0xffff, 0xffff0000, %p1;"
  snippet_twins((snippet_kernel){.body = HALVES "bar.warp.sync %r1;"}, "0xffff,", "-1,", SIM_TRAP,
                cause);
  snippet_twins((snippet_kernel){.body = HALVES "shfl.sync.bfly.b32 %r2, %t, 1, 31, %r1;"},
                "0xffff,", "-1,", SIM_TRAP, cause);
}

TEST(warps_at_different_syncthreads_are_a_hazard) {
  snippet_hazard(two_warps(BOTH(32, "bar.sync 0;")), SIM_TRAP,
                 "thread (32,0,0), PTX line 21|__syncthreads|thread (0,0,0) is at PTX line 22");
  snippet_passes(two_warps(BOTH(32, "barrier.sync 0;")));
  snippet_passes(two_warps(BOTH(32, "bar.sync 1;")));
  snippet_twins(two_warps(BOTH(32, "bar.sync 0, 64;")), "bar.sync 0, 64",
                "bar.red.or.pred %p2, 0, 64, %first", SIM_TRAP, "all or none must vote");
}

#define SYNC "barrier.cluster.arrive; barrier.cluster.wait;"
#define RELAXED_SYNC "barrier.cluster.arrive.relaxed; barrier.cluster.wait;"
/* %r3 is the thread's word in the other block, and %r4 that block's mbarrier. */
#define PEER                                                                                    \
  "mov.u32 %r2, %cluster_ctarank; xor.b32 %r2, %r2, 1; mapa.shared::cluster.u32 %r3, %s, %r2; " \
  "mov.u32 %r4, bar; mapa.shared::cluster.u32 %r4, %r4, %r2;"
#define INIT(count) "@%first mbarrier.init.shared.b64 [bar], " #count ";"
#define WRITE_OWN "st.shared.b32 [%s], %t;"
#define READ_PEER "ld.shared::cluster.b32 %r1, [%r3];"
#define ARRIVE(qualifiers) "mbarrier.arrive" qualifiers ".shared::cluster.b64 _, [%r4];"
#define WAIT_AT(address, qualifiers)                                          \
  "{ again: mbarrier.try_wait.parity" qualifiers ".shared.b64 %p7, [" address \
  "], 0; @!%p7 bra again; }"
#define WAIT WAIT_AT("bar", ".acquire.cluster")

static snippet_kernel in_pairs(const char *text) {
  return (snippet_kernel){.body = text, .blocks = 4, .cluster = 2};
}

TEST(a_relaxed_arrival_publishes_only_what_was_fenced) {
  snippet_twins(in_pairs(PEER WRITE_OWN SYNC READ_PEER SYNC), SYNC, RELAXED_SYNC, SIM_RACE,
                "its read of rank|races with the write");
  snippet_kernel fenced = in_pairs(PEER WRITE_OWN "fence.cluster;" RELAXED_SYNC READ_PEER SYNC);
  snippet_twins(fenced, WRITE_OWN "fence.cluster;", "fence.cluster;" WRITE_OWN, SIM_RACE, "write");
  snippet_twins(fenced, "fence.cluster;", "fence.mbarrier_init.release.cluster;", SIM_RACE,
                "write");
  snippet_twins(in_pairs(PEER INIT(32) SYNC WRITE_OWN "fence.cluster;" ARRIVE(".relaxed.cluster")
                             WAIT READ_PEER SYNC),
                "fence.cluster;", "", SIM_RACE, "races with the write");
}

TEST(an_exit_after_a_relaxed_arrival_publishes_nothing) {
  snippet_twins(
      in_pairs("and.b32 %r1, %b, 1; setp.eq.u32 %p1, %r1, 0; @%p1 st.global.b32 [%own], 1;"
               "barrier.cluster.arrive; @%p1 ret; barrier.cluster.wait;"
               "ld.global.b32 %r2, [%own+-128];"),
      "arrive;", "arrive.relaxed;", SIM_RACE, "global 'out'");
}

/* The mbarrier only makes sure that the first phase is over when the second arrival comes. */
#define ARRIVE_AGAIN(BETWEEN)                                                   \
  in_pairs(PEER INIT(32) SYNC "barrier.cluster.arrive;" BETWEEN ARRIVE("") WAIT \
           "barrier.cluster.arrive;")

TEST(a_warp_waits_between_its_arrivals_at_the_cluster) {
  snippet_passes(ARRIVE_AGAIN("barrier.cluster.wait;"));
  snippet_faults(ARRIVE_AGAIN(""), SIM_TRAP, "arrives twice");
  snippet_hazard(ARRIVE_AGAIN("setp.eq.u32 %p1, %r2, 0; @%p1 barrier.cluster.wait;"), SIM_TRAP,
                 "arrives twice");
}

TEST(mbarriers_are_published_by_their_own_fence) {
  snippet_twins(
      in_pairs(PEER INIT(32) "fence.mbarrier_init.release.cluster;" RELAXED_SYNC ARRIVE("") WAIT),
      INIT(32) "fence.mbarrier_init.release.cluster;" RELAXED_SYNC,
      "barrier.cluster.arrive.relaxed;" INIT(32) "barrier.cluster.wait;", SIM_RACE,
      "mbarrier.init");
  snippet_hazard(in_pairs(PEER INIT(32) RELAXED_SYNC ARRIVE("") WAIT), SIM_RACE,
                 "put fence.mbarrier_init");
}

TEST(an_arrival_of_block_scope_frees_a_buffer_but_publishes_no_data) {
  snippet_twins(
      in_pairs(PEER INIT(32) SYNC WRITE_OWN ARRIVE(".release.cluster") WAIT READ_PEER SYNC),
      ".release.cluster", "", SIM_RACE, "races with the write");
  snippet_twins(in_pairs(PEER INIT(32) WRITE_OWN SYNC READ_PEER ARRIVE(".release.cta") WAIT
                         "st.shared.b32 [%s], 99;"),
                ".release.cta", ".relaxed.cluster", SIM_RACE, "races with the read");
  snippet_twins(
      in_pairs(PEER INIT(32) "@%first mbarrier.init.shared.b64 [bar+8], 1;" SYNC WRITE_OWN
                             "fence.proxy.async;" ARRIVE(".release.cta") WAIT
               "@%first cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
               "[%r3], [%in+4096], 128, [%r4+8]; @%first mbarrier.arrive.expect_tx.shared.b64 _, "
               "[bar+8], 128;" WAIT_AT("bar+8", "")),
      ".release.cta", ".relaxed.cluster", SIM_RACE, "its asynchronous write");
}

TEST(a_block_must_be_known_to_have_started) {
  const char *bodies[] = {
      PEER RELAXED_SYNC "st.shared::cluster.b32 [%r3], 1;" SYNC, PEER RELAXED_SYNC READ_PEER SYNC,
      PEER RELAXED_SYNC "atom.shared::cluster.exch.b32 %r1, [%r3], 1;" SYNC,
      PEER INIT(32) "fence.mbarrier_init.release.cluster;" RELAXED_SYNC ARRIVE("") SYNC,
      PEER INIT(1) "fence.mbarrier_init.release.cluster;" RELAXED_SYNC
                   "setp.eq.and.u32 %p1, %r2, 1, %first; @%p1 cp.async.bulk.shared::cluster.global."
                   "mbarrier::complete_tx::bytes.multicast::cluster [tile], [%in], 128, [bar], 3; "
                   "@%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 128;" WAIT};
  for (size_t i = 0; i < sizeof bodies / sizeof bodies[0]; i++) {
    snippet_twins(in_pairs(bodies[i]), RELAXED_SYNC, "bar.sync 0;", SIM_RACE,
                  "rank 1's shared|that block's start");
  }
}

TEST(a_relaxed_barrier_does_not_put_an_access_before_an_exit) {
  snippet_twins(in_pairs(PEER SYNC "st.shared::cluster.b32 [%r3], 1; " SYNC), " " SYNC,
                RELAXED_SYNC, SIM_RACE, "that block's exit");
  snippet_hazard(in_pairs(PEER WRITE_OWN SYNC READ_PEER RELAXED_SYNC), SIM_RACE,
                 "ld.shared::cluster|only a relaxed arrival");
}

TEST(a_fence_must_have_the_scope_of_those_who_wait) {
  snippet_twins(in_pairs(PEER WRITE_OWN "fence.cluster;" RELAXED_SYNC READ_PEER SYNC),
                "fence.cluster;", "fence.cta;", SIM_RACE, "races with the write");
  snippet_twins(in_pairs(INIT(32) SYNC WRITE_OWN
                         "fence.cta; mbarrier.arrive.relaxed.cta.shared.b64 _, [bar];" WAIT
                         "ld.shared.b32 %r1, [tile];"),
                "fence.cta;", "", SIM_RACE, "races with the write");
}

#define EXCHANGE(wait, fence)                                                           \
  in_pairs(PEER INIT(32) SYNC WRITE_OWN ARRIVE(".release.cluster") WAIT_AT("bar", wait) \
               fence READ_PEER SYNC)

TEST(a_wait_that_does_not_acquire_from_the_cluster_is_a_hazard) {
  snippet_hazard(EXCHANGE("", ""), SIM_RACE, "ld.shared::cluster|no acquire");
  snippet_hazard(EXCHANGE(".relaxed.cluster", ""), SIM_RACE, "ld.shared::cluster|no acquire");
  snippet_passes(EXCHANGE(".relaxed.cluster", "fence.acquire.cluster;"));
  snippet_hazard(
      two_warps(INIT(64) "bar.sync 0;" WRITE_OWN "mbarrier.arrive.shared.b64 _, [bar];" WAIT_AT(
          "bar", ".relaxed.cta") "ld.shared.b32 %r1, [tile];"),
      SIM_RACE, "no acquire");
}

/* Rank 0 runs `send` and exits before rank 1 runs `receive`. */
#define ONE_WAY(count, send, receive)                                                           \
  in_pairs(PEER INIT(count) SYNC "setp.eq.u32 %p1, %r2, 0; @%p1 bra last;" send                 \
                                 "ret; last:"                                                   \
                                 "mov.b32 %r1, 0; idle: add.u32 %r1, %r1, 1; setp.lt.u32 %p1, " \
                                 "%r1, 3000; @%p1 bra idle;" receive)

TEST(a_block_waits_for_what_is_sent_to_it_before_it_exits) {
  const char *cause = "rank 1's shared 'bar'|does not wait for this phase";
  snippet_twins(ONE_WAY(32, ARRIVE(""), WAIT), WAIT, "", SIM_RACE, cause);
  snippet_twins(
      ONE_WAY(1, "st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%r3], %t, [%r4];",
              "@%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 128;" WAIT),
      WAIT, "", SIM_RACE, cause);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_aligned_instruction_may_not_split_a_warp),
      cmocka_unit_test(a_warp_may_split_at_a_barrier_that_is_not_aligned_or_by_exiting),
      cmocka_unit_test(a_warp_names_one_barrier_and_one_mask),
      cmocka_unit_test(warps_at_different_syncthreads_are_a_hazard),
      cmocka_unit_test(a_relaxed_arrival_publishes_only_what_was_fenced),
      cmocka_unit_test(an_exit_after_a_relaxed_arrival_publishes_nothing),
      cmocka_unit_test(a_warp_waits_between_its_arrivals_at_the_cluster),
      cmocka_unit_test(mbarriers_are_published_by_their_own_fence),
      cmocka_unit_test(an_arrival_of_block_scope_frees_a_buffer_but_publishes_no_data),
      cmocka_unit_test(a_block_must_be_known_to_have_started),
      cmocka_unit_test(a_relaxed_barrier_does_not_put_an_access_before_an_exit),
      cmocka_unit_test(a_fence_must_have_the_scope_of_those_who_wait),
      cmocka_unit_test(a_wait_that_does_not_acquire_from_the_cluster_is_a_hazard),
      cmocka_unit_test(a_block_waits_for_what_is_sent_to_it_before_it_exits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
