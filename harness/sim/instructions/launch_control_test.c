/* Blocks that cancel others and do their work. */
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

enum { BLOCKS = 20 };

/* A block of one thread does `work` for %r1: first its own index, then each that it is given. */
#define STEALING(work)                                                                       \
  ".reg .b128 response; mov.b32 %r1, %b; mov.b32 %r2, 0; mbarrier.init.shared.b64 [bar], 1;" \
  "next: mad.wide.u32 %d1, %r1, 4, %out;" work                                               \
  "mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;"                                       \
  "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes.b128"      \
  " [tile], [bar];"                                                                          \
  "again: mbarrier.try_wait.parity.shared.b64 %p7, [bar], %r2; @!%p7 bra again;"             \
  "ld.shared.b128 response, [tile]; xor.b32 %r2, %r2, 1;"                                    \
  "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p1, response;"                   \
  "clusterlaunchcontrol.query_cancel.get_first_ctaid.v4.b32.b128 {%r1, _, _, _}, response;"  \
  "@%p1 bra next;"

static snippet_kernel stealing(const char *body) {
  return (snippet_kernel){.body = body, .target = "100", .threads = 1, .blocks = BLOCKS};
}

TEST(each_index_is_worked_on_once_under_every_schedule) {
  snippet_kernel kernel = stealing(STEALING("add.u32 %r3, %b, 1; st.global.b32 [%d1], %r3;"));
  for (kernel.schedule = 0; kernel.schedule < 6; kernel.schedule++) {
    const snippet_result *result = snippet_passes(kernel);
    assert_int_equal(result->counters.global_write_sectors, BLOCKS);
    int stolen = 0;
    for (uint32_t i = 0; i < BLOCKS; i++) {
      assert_int_not_equal(result->out[i], 0);
      stolen += result->out[i] != i + 1;
    }
    assert_int_equal(stolen == 0, kernel.schedule == 1);
  }
}

TEST(a_race_is_found_though_one_block_could_do_all_the_work) {
  const snippet_kernel kernel =
      stealing(STEALING("setp.lt.u32 %p2, %r1, 2; @%p2 st.global.b32 [%d1], %r1;"));
  snippet_twins(kernel, "[%d1], %r1", "[%out], %r1", SIM_RACE, "");
}

TEST(the_response_is_awaited) {
  snippet_twins(stealing(STEALING("")), "mbarrier.try_wait.parity.shared.b64 %p7, [bar], %r2",
                "mov.pred %p7, 1", SIM_RACE, "clusterlaunchcontrol.try_cancel");
}

TEST(a_failed_request_names_no_block_and_is_the_last) {
  const snippet_kernel kernel = stealing(STEALING(""));
  snippet_twins(kernel, "@%p1 bra next", "st.global.b32 [%own], %r1", SIM_UNINITIALIZED,
                "query_cancel");
  snippet_twins(kernel, "@%p1 bra next", "mov.b32 %r1, 0; bra next", SIM_TRAP,
                "after seeing a request fail");
}

TEST(a_multicast_tells_each_block_of_the_cluster) {
  const uint32_t *out =
      snippet_passes(
          (snippet_kernel){
              .target = "100f",
              .threads = 1,
              .blocks = 6,
              .cluster = 2,
              .body =
                  ".reg .b128 response; mbarrier.init.shared.b64 [bar], 1;"
                  "mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;"
                  "barrier.cluster.arrive; barrier.cluster.wait;"
                  "mov.u32 %r1, %cluster_ctarank; setp.eq.u32 %p1, %r1, 1;"
                  "@%p1 clusterlaunchcontrol.try_cancel.async.shared::cta"
                  ".mbarrier::complete_tx::bytes.multicast::cluster::all.b128 [tile], "
                  "[bar];" SNIPPET_WAIT(
                      0) "ld.shared.b128 response, [tile];"
                         "clusterlaunchcontrol.query_cancel.is_canceled.pred.b128 %p1, response;"
                         "clusterlaunchcontrol.query_cancel.get_first_ctaid::x.b32.b128 %r1, "
                         "response;"
                         "@%p1 st.global.b32 [%own], %r1; barrier.cluster.arrive; "
                         "barrier.cluster.wait;"})
          ->out;
  assert_int_equal(out[0], 2);
  assert_int_equal(out[1], 2);
}

/* Rank 1 reads a word and tells rank 0, which then asks. The answer lets rank 1 reuse the word. */
TEST(a_response_follows_the_reads_that_its_request_followed) {
  const snippet_kernel kernel = {
      .target = "100f",
      .threads = 64,
      .blocks = 2,
      .cluster = 2,
      .body =
          "@%first mbarrier.init.shared.b64 [bar], 1; @%first mbarrier.init.shared.b64 [bar + 8], 1;"
          "@%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 16;"
          "@%first st.shared.b32 [tile + 16], 1; barrier.cluster.arrive; barrier.cluster.wait;"
          "mad.lo.u32 %r1, %b, 64, %t; setp.eq.u32 %p1, %r1, 96; setp.eq.u32 %p2, %r1, 0;"
          "mov.b32 %r2, bar; mapa.shared::cluster.u32 %r2, %r2, 0;"
          "@%p1 ld.shared.b32 %r3, [tile + 16]; @%p1 st.global.b32 [%own], %r3;"
          "@%p1 mbarrier.arrive.shared::cluster.b64 _, [%r2 + 8]; @!%p2 bra asked;"
          "told: mbarrier.try_wait.parity.shared.b64 %p7, [bar + 8], 0; @!%p7 bra told;"
          "clusterlaunchcontrol.try_cancel.async.shared::cta.mbarrier::complete_tx::bytes"
          ".multicast::cluster::all.b128 [tile], [bar];"
          "asked:" SNIPPET_WAIT(0) "@%first st.shared.b32 [tile + 16], 2;"
                                   "barrier.cluster.arrive; barrier.cluster.wait;"};
  snippet_twins(kernel, "@!%p7 bra told;", "", SIM_RACE, "offset 16");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_index_is_worked_on_once_under_every_schedule),
      cmocka_unit_test(a_race_is_found_though_one_block_could_do_all_the_work),
      cmocka_unit_test(the_response_is_awaited),
      cmocka_unit_test(a_failed_request_names_no_block_and_is_the_last),
      cmocka_unit_test(a_multicast_tells_each_block_of_the_cluster),
      cmocka_unit_test(a_response_follows_the_reads_that_its_request_followed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
