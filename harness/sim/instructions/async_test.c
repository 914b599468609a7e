/* cp.async, mbarriers, bulk copies and clusters. */
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

#define COPY_OUT "ld.shared.b32 %r1, [%s]; st.global.b32 [%own], %r1;"
#define INIT(count) "@%first mbarrier.init.shared.b64 [bar], " #count "; bar.sync 0;\n"
#define EXPECT(bytes) "@%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], " #bytes ";\n"
#define TO_SHARED ".shared::cluster.global.mbarrier::complete_tx::bytes "
#define TO_GLOBAL ".global.shared::cta.bulk_group "
#define FINISH "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;"

static snippet_kernel body(const char *text) { return (snippet_kernel){.body = text}; }

TEST(cp_async_fills_what_it_does_not_read) {
  const uint32_t *out =
      snippet_passes(
          body("@%first cp.async.cg.shared.global [tile], [%in+32752], 16, 5; @%first "
               "cp.async.cg.shared.global [tile+16], [%in+40000], 16, 0;"
               "@%first cp.async.ca.shared.global [tile+32], [%in+4], 4, %first; "
               "cp.async.wait_all; bar.sync 0; setp.gt.u32 %p1, %t, 8; @%p1 ret;" COPY_OUT))
          ->out;
  assert_memory_equal(out, ((uint32_t[]){8188, 8189 & 0xff, 0, 0, 0, 0, 0, 0, 0}), 36);
}

TEST(cp_async_needs_its_wait) {
  snippet_kernel kernel = body(
      "mad.wide.u32 %d1, %t, 4, %in; cp.async.ca.shared.global [%s], [%d1], 4; "
      "cp.async.commit_group; cp.async.commit_group;\ncp.async.wait_group 1;" COPY_OUT
      "st.global.b32 [%d1], 0;");
  assert_int_equal(snippet_passes(kernel)->out[9], 9);
  snippet_twins(kernel, "group 1", "group 2", SIM_RACE,
                "PTX line 21|races with the asynchronous write|PTX line 20");
  snippet_twins(kernel, "%r1, [%s]", "%r1, [tile]", SIM_RACE, "thread (1,0,0)");
  snippet_twins(kernel, "cp.async.wait", "st.global.b32 [%d1], 0; cp.async.wait", SIM_RACE,
                "global 'in'|the asynchronous read");
}

TEST(cp_async_may_arrive_on_an_mbarrier) {
  snippet_twins(body(INIT(32) "cp.async.ca.shared.global [%s], [%in], 4; "
                              "cp.async.mbarrier.arrive.noinc.shared.b64 [bar];" SNIPPET_WAIT(
                                  0) "ld.shared.b32 %r1, [tile];"),
                "cp.async.mbarrier.arrive.noinc.shared.b64", "mbarrier.arrive.shared.b64 _,",
                SIM_RACE, "asynchronous write");
}

TEST(an_mbarrier_orders_its_arrivals) {
  snippet_kernel kernel = {
      .body =
          INIT(64) "st.shared.b32 [%s], %t; mbarrier.arrive.shared.b64 %d1, [bar];" SNIPPET_WAIT(
              0) "ld.shared.b32 %r1, [tile+252];",
      .threads = 64};
  snippet_twins(kernel, "[bar], 0", "[bar], 1", SIM_RACE, "offset 252");
  snippet_twins(kernel, "[bar], 64", "[bar], 65", SIM_DEADLOCK,
                "warps 0-1 wait for the mbarrier in shared 'bar'|lacks 1 of 65 arrivals");
  snippet_twins(kernel, "bar.sync 0;", "", SIM_RACE, "mbarrier.init");
  snippet_twins(kernel, "%d1, [bar]", "%d1, [bar+8]", SIM_UNINITIALIZED,
                "no mbarrier is initialized in shared 'bar' (16 bytes) at offset 8");
  SNIPPET_VALUES(
      {INIT(5) "mbarrier.arrive.noComplete.shared.b64 %d2, [bar], 2; "
               "mbarrier.pending_count.b64 %r1, %d2",
       5},
      {INIT(2) "mbarrier.arrive.shared.b64 %d2, [bar]; mbarrier.test_wait.shared.b64 %p1, "
               "[bar], %d2",
       0},
      {INIT(2) "mbarrier.arrive_drop.shared.b64 _, [bar]; mbarrier.arrive.shared.b64 _, "
               "[bar];" SNIPPET_WAIT(0) "mbarrier.arrive.shared.b64 %d2, [bar]; "
                                        "mbarrier.test_wait.shared.b64 %p1, [bar], %d2",
       1},
      {INIT(1) EXPECT(8) "mbarrier.complete_tx.shared.b64 [bar], 8; "
                         "mbarrier.test_wait.parity.shared.b64 %p1, [bar], 0",
       1});
}

TEST(too_low_a_count_is_a_race_whatever_the_schedule) {
  snippet_kernel kernel = {.body = INIT(96) "setp.lt.u32 %p1, %t, 96; @%p1 mbarrier.arrive.shared.b64 _, [bar]; bar.sync 0;" SNIPPET_WAIT(0), .threads = 128};
  snippet_twins(kernel, "[bar], 96", "[bar], 32", SIM_RACE, "3 phases of 32 arrivals|shared 'bar'");
}

TEST(a_bulk_load_completes_its_bytes) {
  snippet_kernel kernel =
      body(INIT(1) EXPECT(128) "@%first cp.async.bulk" TO_SHARED
                               "[tile], [%in+16], 64, [bar]; @%first cp.async.bulk" TO_SHARED
                               "[tile+64], [%in], 64, [bar];" SNIPPET_WAIT(0) COPY_OUT);
  const snippet_result *result = snippet_passes(kernel);
  assert_int_equal(result->out[3], 7);
  assert_int_equal(result->counters.global_read_sectors, 3 + 2);
  snippet_twins(kernel, "128", "64", SIM_RACE, "offset 64");
  snippet_twins(kernel, "128", "144", SIM_DEADLOCK, "16 bytes");
  snippet_twins(kernel, "@!%p7 bra again;", "", SIM_RACE, "asynchronous write");
  snippet_twins(kernel, "%in+16", "%in+8", SIM_MISALIGNED, "'in'");
}

TEST(a_bulk_store_needs_a_proxy_fence_and_a_wait) {
  snippet_kernel kernel = body(
      "st.shared.b32 [%s], %t;\nfence.proxy.async; bar.sync 0;\n@%first cp.async.bulk" TO_GLOBAL
      "[%out], [tile], 128;\n" FINISH " bar.sync 0; st.shared.b32 [%s], 0;");
  assert_int_equal(snippet_passes(kernel)->out[31], 31);
  snippet_twins(kernel, "fence.proxy.async;", "", SIM_RACE,
                "PTX line 22|the write by|PTX line 20|no fence.proxy.async");
  snippet_twins(kernel, "fence.proxy.async;", "@%first fence.proxy.async;", SIM_RACE,
                "offset 4|thread (1,0,0)|no fence.proxy.async");
  snippet_twins(kernel, "read 0", "read 1", SIM_RACE, "its write|the asynchronous read");
  snippet_twins(kernel, FINISH " bar.sync 0; st.shared.b32 [%s], 0;", "", SIM_RACE,
                "the block exits");
  snippet_hazard(body("@%first st.shared.v4.b32 [tile], {1, 2, 3, 4}; fence.proxy.async;"
                      "@%first cp.async.bulk" TO_GLOBAL "[%out], [tile], 16;"
                      "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 1;"),
                 SIM_RACE, "this last store");
  snippet_hazard(body("@%first st.shared.v4.b32 [tile], {1, 2, 3, 4}; fence.proxy.async;"
                      "cp.async.bulk.wait_group.read 1;"
                      "@%first cp.async.bulk" TO_GLOBAL "[%out], [tile], 16;"
                      "cp.async.bulk.commit_group;"),
                 SIM_RACE, "this last store");
  snippet_twins(kernel, "st.shared.b32 [%s], 0;", "ld.global.b32 %r1, [%own];", SIM_RACE,
                "global 'out'|the asynchronous write");
  snippet_twins(kernel, "128", "144", SIM_UNINITIALIZED, "offset 128");
}

TEST(bulk_reductions_add_up) {
  const uint32_t *out =
      snippet_passes(
          body("st.shared.b32 [%s], %t; st.global.b32 [%own], 100; bar.sync 0; fence.proxy.async;"
               "cp.reduce.async.bulk.global.shared::cta.bulk_group.add.u32 [%out], [tile], "
               "128;" FINISH))
          ->out;
  assert_int_equal(out[3], 100 + 32 * 3);
}

TEST(a_box_is_swizzled_and_filled_with_zeros) {
  snippet_kernel kernel = {
      .body = INIT(1) EXPECT(512) "@%first cp.async.bulk.tensor.2d" TO_SHARED
                                  "[tile], [%map, {-4, 1}], [bar];" SNIPPET_WAIT(0) COPY_OUT,
      .threads = 128,
      .map = {.address = SNIPPET_IN,
              .element = SIM_ELEMENT_U32,
              .rank = 2,
              .dims = {10, 8},
              .stride_bytes = {64},
              .box = {16, 8},
              .swizzle_bytes = 64}};
  const uint32_t *out = snippet_passes(kernel)->out;
  for (int row = 0; row < 8; row++) {
    for (int x = -4; x < 12; x++)
      assert_int_equal(out[16 * row + ((x + 4) ^ row / 2 * 4)],
                       x >= 0 && x < 10 && row < 7 ? 16 * (row + 1) + x : 0);
  }
  snippet_twins(kernel, "[tile]", "[tile+64]", SIM_MISALIGNED, "no multiple of 128");
  snippet_twins(kernel, "-4, 1", "2, 1", SIM_MISALIGNED, "coordinate is 2, or 8 bytes");
  kernel.map.dims[1] = 1000;
  snippet_twins(kernel, "-4, 1", "0, 600", SIM_OUT_OF_BOUNDS, "global 'in'");
}

TEST(a_box_is_stored_only_inside_its_tensor) {
  const uint32_t *out =
      snippet_passes((snippet_kernel){
                         .body = "st.shared.b32 [%s], %t; fence.proxy.async; bar.sync 0; @%first "
                                 "cp.async.bulk.tensor.1d" TO_GLOBAL "[%map, {4}], [tile];" FINISH,
                         .map = {.address = SNIPPET_OUT,
                                 .element = SIM_ELEMENT_U32,
                                 .rank = 1,
                                 .dims = {7},
                                 .box = {64}}})
          ->out;
  assert_memory_equal(out + 4, ((uint32_t[]){0, 1, 2, 0}), 16);
}

TEST(a_kernel_may_edit_a_tensor_map) {
  const uint32_t *out =
      snippet_passes(
          (snippet_kernel){
              .body = INIT(1) "mad.wide.u32 %d1, %t, 4, %map; ld.b32 %r1, [%d1]; st.shared.b32 "
                              "[%s+1024], %r1; bar.sync 0;"
                              "@%first tensormap.replace.tile.global_dim.shared::cta.b1024.b32 "
                              "[tile+1024], 0, 3;"
                              "tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic."
                              "release.gpu.sync.aligned [%zeros], [tile+1024], 128;"
                              "fence.proxy.tensormap::generic.acquire.gpu [%zeros], 128;" EXPECT(
                                  128) "@%first cp.async.bulk.tensor.1d" TO_SHARED
                                       "[tile], [%zeros, {0}], [bar];" SNIPPET_WAIT(0) COPY_OUT,
              .map = {.address = SNIPPET_IN,
                      .element = SIM_ELEMENT_U32,
                      .rank = 1,
                      .dims = {32},
                      .box = {32}}})
          ->out;
  assert_memory_equal(out, ((uint32_t[]){0, 1, 2, 0}), 16);
}

#define CLUSTER_SYNC "barrier.cluster.arrive; barrier.cluster.wait;"
#define PEER(address)                                                                          \
  "mov.u32 %r2, %cluster_ctarank; xor.b32 %r2, %r2, 1; mapa.shared::cluster.u32 %r3, " address \
  ", %r2;"

static snippet_kernel in_pairs(const char *text) {
  return (snippet_kernel){.body = text, .blocks = 4, .cluster = 2};
}

TEST(blocks_of_a_cluster_share_memory) {
  snippet_kernel kernel = in_pairs("st.shared.b32 [%s], %b;" CLUSTER_SYNC PEER(
      "%s") "ld.shared::cluster.b32 %r1, [%r3]; st.global.b32 [%own], %r1; " CLUSTER_SYNC);
  const uint32_t *out = snippet_passes(kernel)->out;
  for (int block = 0; block < 4; block++) assert_int_equal(out[32 * block + 5], block ^ 1);
  snippet_twins(kernel, "%b;" CLUSTER_SYNC, "%b;" CLUSTER_SYNC "st.shared.b32 [%s], 9;", SIM_RACE,
                "block (1,0,0)|block (0,0,0)");
  snippet_twins(kernel, " " CLUSTER_SYNC, "", SIM_RACE, "rank 0's shared 'tile'|that block's exit");
  snippet_twins(kernel, "%r2, 1", "%r2, 2", SIM_OUT_OF_BOUNDS, "rank 2's");
  kernel.blocks = 3;
  snippet_faults(kernel, SIM_LAUNCH_LIMIT, "3 blocks in x are no multiple of the cluster's 2");
}

TEST(a_multicast_reaches_every_block_of_its_mask) {
  snippet_kernel kernel = in_pairs(INIT(1) CLUSTER_SYNC EXPECT(
      128) "mov.u32 %r2, %cluster_ctarank; mad.lo.u32 %r3, %r2, 64, %s; mad.wide.u32 %d1, %r2, 64, "
           "%in;"
           "@%first cp.async.bulk.multicast::cluster" TO_SHARED
           "[%r3], [%d1], 64, [bar], 3;" SNIPPET_WAIT(0) COPY_OUT);
  const snippet_result *result = snippet_passes(kernel);
  for (int i = 0; i < 128; i++) assert_int_equal(result->out[i], i % 32);
  assert_int_equal(result->counters.global_read_sectors, 4 * 2);
  snippet_twins(kernel, "[bar], 3", "[bar], 2", SIM_DEADLOCK,
                "warp 0 of rank 0 waits for the mbarrier");
}

TEST(an_asynchronous_store_signals_the_peer) {
  const uint32_t *out =
      snippet_passes(in_pairs(INIT(1) CLUSTER_SYNC EXPECT(128) PEER(
                         "%s") "mov.u32 %r4, bar; mapa.shared::cluster.u32 %r4, %r4, %r2;"
                               "st.async.weak.shared::cluster.mbarrier::complete_tx::"
                               "bytes.b32 [%r3], %b, [%r4];" SNIPPET_WAIT(0) COPY_OUT))
          ->out;
  assert_int_equal(out[64], 3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(cp_async_fills_what_it_does_not_read),
      cmocka_unit_test(cp_async_needs_its_wait),
      cmocka_unit_test(cp_async_may_arrive_on_an_mbarrier),
      cmocka_unit_test(an_mbarrier_orders_its_arrivals),
      cmocka_unit_test(too_low_a_count_is_a_race_whatever_the_schedule),
      cmocka_unit_test(a_bulk_load_completes_its_bytes),
      cmocka_unit_test(a_bulk_store_needs_a_proxy_fence_and_a_wait),
      cmocka_unit_test(bulk_reductions_add_up),
      cmocka_unit_test(a_box_is_swizzled_and_filled_with_zeros),
      cmocka_unit_test(a_box_is_stored_only_inside_its_tensor),
      cmocka_unit_test(a_kernel_may_edit_a_tensor_map),
      cmocka_unit_test(blocks_of_a_cluster_share_memory),
      cmocka_unit_test(a_multicast_reaches_every_block_of_its_mask),
      cmocka_unit_test(an_asynchronous_store_signals_the_peer),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
