/* The waits that tcgen05 needs, and the rules of a product's operands. */
#include "harness/sim/testing/tcgen05.h"
#include "tests/unit.h"

enum { SCHEDULES = 4 };

#define OPERANDS                                                   \
  FILL_TILE PROXY_FENCE DESCRIBE("%d1", 0, PLAIN_MATRIX) DESCRIBE( \
      "%d2", 4096,                                                 \
      PLAIN_MATRIX) "setp.eq.u32 %p2, 0, 0; setp.eq.u32 %p3, 0, 1; setp.eq.u32 %p4, %t, 32;"
/* f16 with M 128 and N 8. %p2 accumulates and %p3 does not. */
#define MMA(GUARD, A, ADDS) \
  GUARD " tcgen05.mma.cta_group::1.kind::f16 [%r0], " A ", %d2, 0x8020010, " ADDS ";\n"
#define FIRST_MMA MMA("@%first", "%d1", "%p3")
#define LOAD "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r3}, [%r1]; st.global.b32 [%own], %r3;\n"
#define STORE(COLUMN) \
  "tcgen05.st.sync.aligned.32x32b.x8.b32 [%r1 + " #COLUMN "], {%t, %t, %t, %t, %t, %t, %t, %t};\n"
#define DONE COMMIT SNIPPET_WAIT(0)
#define BEFORE "tcgen05.fence::before_thread_sync;\n"
#define AFTER "tcgen05.fence::after_thread_sync;\n"
#define START ALLOCATE(1) OPERANDS MEET_1

static void needs(snippet_kernel kernel, const char *right, const char *wrong, const char *parts) {
  for (kernel.schedule = 0; kernel.schedule < SCHEDULES; kernel.schedule++)
    snippet_twins(kernel, right, wrong, SIM_RACE, parts);
}

TEST(a_product_lasts_until_its_commit_is_awaited) {
  const snippet_kernel kernel = tensor_kernel(START FIRST_MMA DONE LOAD WAIT_LD FREE(1));
  needs(kernel, DONE, BEFORE MEET_1 AFTER, "read of tensor memory|tcgen05.mma|tcgen05.commit");
  needs(kernel, FIRST_MMA COMMIT, COMMIT FIRST_MMA, "tensor memory");
  needs(kernel, "@%first tcgen05.commit", "@%p4 tcgen05.commit", "tensor memory");
  needs(kernel, DONE LOAD, COMMIT, "release of tensor memory");
  needs(kernel, DONE, MEET_1 "st.shared.b32 [%s], %t;" DONE, "write of shared 'tile'|tcgen05.mma");
  needs(kernel, PROXY_FENCE, "", "fence.proxy.async");
  needs(kernel, "@%first tcgen05.mma", "tcgen05.mma", "write of tensor memory");
}

TEST(a_store_lasts_until_its_wait) {
  const snippet_kernel kernel = tensor_kernel(
      START STORE(32) WAIT_ST "bar.sync 1;" MMA("@%first", "[%r0 + 32]", "%p3") DONE FREE(1));
  needs(kernel, WAIT_ST, BEFORE, "read of tensor memory|column 32|tcgen05.wait::st");
  needs(kernel, WAIT_ST, WAIT_LD, "tcgen05.wait::st");
  needs(kernel, "bar.sync 1;", "", "tensor memory");
  needs(kernel, DONE, MEET_1 STORE(39) WAIT_ST DONE,
        "write of tensor memory|column 39|tcgen05.commit");
  needs(tensor_kernel(START STORE(0) WAIT_ST LOAD WAIT_LD FREE(1)), WAIT_ST, "",
        "tcgen05.wait::st");
  needs(tensor_kernel(START STORE(0) WAIT_ST FREE(1)), WAIT_ST, "", "release|tcgen05.wait::st");
}

TEST(a_load_lasts_until_its_wait) {
  const snippet_kernel kernel =
      tensor_kernel(START STORE(0) WAIT_ST LOAD WAIT_LD "bar.sync 1;" FIRST_MMA DONE FREE(1));
  needs(kernel, WAIT_LD, "", "write of tensor memory|tcgen05.wait::ld");
  needs(kernel, "bar.sync 1;", "", "tensor memory");
}

TEST(loads_that_cutlass_does_not_wait_for) {
  snippet_hazard(tensor_kernel(START STORE(0) WAIT_ST LOAD STORE(0) WAIT_ST FREE(1)), SIM_RACE,
                 "wait::ld");
  snippet_hazard(
      tensor_kernel(START STORE(0) STORE(32) WAIT_ST LOAD
                    "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r4}, [%r1 + 32];"
                    "add.u32 %r4, %r4, 1;" STORE(32) WAIT_ST MEET_1 FIRST_MMA DONE FREE(1)),
      SIM_RACE, "column 32|wait::ld");
  snippet_hazard(tensor_kernel(START STORE(0) WAIT_ST LOAD FREE(1)), SIM_RACE, "release|wait::ld");
}

#define PAIR_OF_WORDS "@%p0 tcgen05.st.sync.aligned.32x32b.x2.b32 [%r1], {%t, %t};"

/* The fifth warp shares the first one's lanes. */
static snippet_kernel five_warps(const char *body) {
  return (snippet_kernel){.body = body, .target = "100a", .threads = 160};
}
#define HAND_OVER(FIRST, READER)                                  \
  five_warps(ALLOCATE(1) "setp.ge.u32 %p1, %t, 128;" FIRST READER \
                         " tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r3}, [%r1];" WAIT_ST FREE(1))

TEST(statistics_that_cutlass_does_not_wait_for) {
  snippet_hazard(HAND_OVER(PAIR_OF_WORDS MEET_1, "@%p1"), SIM_RACE, "wait::st");
  snippet_faults(tensor_kernel(START PAIR_OF_WORDS MEET_1 MMA("@%p4", "%d1", "%p3")), SIM_RACE,
                 "wait::st");
  snippet_faults(HAND_OVER(PAIR_OF_WORDS, "@%p1"), SIM_RACE, "tensor memory");
  snippet_faults(HAND_OVER(PAIR_OF_WORDS MEET_1, "@%p0"), SIM_RACE, "wait::st");
  snippet_faults(HAND_OVER("@%p0 " STORE(0) MEET_1, "@%p1"), SIM_RACE, "wait::st");
}

#define UNUSED_LOAD "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r3}, [%r1]; mov.b32 %r4, %r3;"

TEST(a_load_that_is_used_later_still_needs_its_wait) {
  needs(tensor_kernel(START STORE(0)
                          WAIT_ST UNUSED_LOAD WAIT_LD FREE(1) "st.global.b32 [%own], %r4;"),
        WAIT_LD, "", "release|wait::ld");
  needs(tensor_kernel(START STORE(0) WAIT_ST LOAD UNUSED_LOAD WAIT_LD STORE(32)
                          WAIT_ST MEET_1 FIRST_MMA DONE FREE(1)),
        WAIT_LD, "", "tcgen05.mma|wait::ld");
  needs(tensor_kernel(START STORE(0) WAIT_ST UNUSED_LOAD WAIT_LD STORE(0) WAIT_ST FREE(1)), WAIT_LD,
        "", "tcgen05.st|wait::ld");
}

TEST(a_store_to_other_columns_does_not_end_a_load) {
  needs(tensor_kernel(START STORE(0) WAIT_ST LOAD WAIT_LD STORE(32)
                          WAIT_ST MEET_1 FIRST_MMA DONE FREE(1)),
        WAIT_LD, "", "tcgen05.mma|wait::ld");
}

TEST(races_can_be_suppressed) {
  snippet_kernel kernel = tensor_kernel(START FIRST_MMA MEET_1 LOAD WAIT_LD DONE FREE(1));
  snippet_faults(kernel, SIM_RACE, "tensor memory");
  kernel.suppression = &(sim_suppression){SIM_RACE, "snippet", "", SNIPPET_FIRST_LINE, 99};
  assert_int_equal(snippet_run(kernel)->status, SIM_OK);
}

TEST(one_thread_works_in_order) {
  snippet_passes(
      tensor_kernel(START "@%first tcgen05.cp.cta_group::1.128x256b [%r0 + 32], %d1;" MMA(
          "@%first", "[%r0 + 32]",
          "%p3") "@%first tcgen05.cp.cta_group::1.128x256b [%r0 + 32], %d2;" MMA("@%first",
                                                                                 "[%r0 + 32]",
                                                                                 "%p2")
                        DONE LOAD WAIT_LD FREE(1)));
}

TEST(fences_put_two_threads_in_order) {
  needs(tensor_kernel(START FIRST_MMA BEFORE MEET_1 AFTER MMA(
            "@%p4", "%d1",
            "%p2") "@%p4 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 "
                   "[bar];" SNIPPET_WAIT(0) LOAD WAIT_LD FREE(1)),
        BEFORE, "", "write of tensor memory");
}

TEST(relaxed_mbarriers_order_tensor_memory) {
  snippet_passes(tensor_kernel(
      START STORE(0) WAIT_ST BEFORE
      "@%p4 mbarrier.arrive.relaxed.cluster.shared.b64 _, [bar]; @!%first bra end;"
      "again: mbarrier.try_wait.parity.relaxed.cluster.shared.b64 %p7, [bar], 0; @!%p7 bra "
      "again;" AFTER
      "tcgen05.mma.cta_group::1.kind::f16 [%r0], %d1, %d2, 0x8020010, {0, 0, -1, -1}, %p2;" COMMIT
          SNIPPET_WAIT(1) "end:" FREE(1)));
}

#define PAIR_MMA "@%p1 tcgen05.mma.cta_group::2.kind::f16 [%r0], %d1, %d2, 0x10040010, %p3;"

TEST(a_pair_waits_in_both_blocks) {
  const snippet_kernel kernel =
      pair_kernel(ALLOCATE(2) OPERANDS PICK_LEADER
                  "/**/" MEET_2 PAIR_MMA COMMIT_TO_PAIR SNIPPET_WAIT(0) LOAD WAIT_LD FREE(2));
  needs(kernel, "/**/" MEET_2, MEET_1, "shared 'tile'");
  needs(kernel, SNIPPET_WAIT(0), "@%p1 bra wait; bra on; wait:" SNIPPET_WAIT(0) "on:" MEET_1,
        "block (1,0,0)|tensor memory");
  snippet_twins(kernel, "%p1, %b, 0", "%p1, %b, 1", SIM_TRAP, "block of even rank");
  snippet_twins(kernel, "[bar], 3", "[bar], 5", SIM_OUT_OF_BOUNDS, "outside the cluster of 2");
  snippet_hazard(pair_kernel(ALLOCATE(2) STORE(0) WAIT_ST MEET_1
                             "@%p0 tcgen05.dealloc.cta_group::2.sync.aligned.b32 %r0, 64;"),
                 SIM_RACE, "release of the peer's tensor memory");
}

/* Only the even block waits. The odd one learns from their meeting that the work is over. */
#define EVEN_WAITS "@%p1 bra wait; bra on; wait:" SNIPPET_WAIT(0) "on:"
#define COMMITTED ALLOCATE(2) OPERANDS PICK_LEADER MEET_2 PAIR_MMA COMMIT_TO_PAIR

TEST(a_block_outlives_the_commits_to_it) {
  snippet_hazard(pair_kernel(COMMITTED EVEN_WAITS FREE(2)), SIM_RACE, "no wait for its arrival");
  snippet_faults(pair_kernel(COMMITTED SNIPPET_WAIT(0) FREE(2) COMMIT_TO_PAIR), SIM_RACE, "exit");
  snippet_faults(pair_kernel(ALLOCATE(2) OPERANDS PICK_LEADER MEET_2 COMMIT_TO_PAIR FREE(2)),
                 SIM_RACE, "does not wait for this phase");
}

TEST(an_unwritten_operand_spoils_its_row_or_column) {
  /* Only warp 0 writes its rows of A, and stores its results. */
  const snippet_kernel kernel = tensor_kernel(
      START "@%p0 " STORE(32) WAIT_ST MEET_1 MMA("@%first", "[%r0 + 32]", "%p3") DONE
      "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r3}, [%r1]; @%p0 st.global.b32 [%own], %r3;" WAIT_LD
          FREE(1));
  snippet_twins(kernel, "@%p0 st.global", "st.global", SIM_UNINITIALIZED,
                "tensor memory at lane|column 32|tcgen05.mma");
  snippet_twins(kernel, "0x8020010, %p3", "0x8020010, %p2", SIM_UNINITIALIZED,
                "tensor memory at lane 0, column 0");
  snippet_twins(kernel, "i, 8192", "i, 4096", SIM_UNINITIALIZED,
                "shared 'tile' (8192 bytes) at offset 4096");
  snippet_twins(kernel, "f16 [%r0], [%r0 + 32], %d2, 0x8020010,",
                "mxf8f6f4.block_scale [%r0], [%r0 + 32], %d2, 0x8820000, [%r0 + 32], [%r0 + 48],",
                SIM_UNINITIALIZED, "lane 0, column 48");
}

TEST(descriptors_keep_their_rules) {
  static const struct {
    const char *right, *wrong;
    sim_status status;
    const char *parts;
  } cases[] = {
      {"0x8020010", "0x2020010", SIM_TRAP, "of M 32 and N 8, has an M"},
      {"0x8020010", "0x10020010", SIM_TRAP, "has an M"},
      {"0x8020010", "0x8000010", SIM_TRAP, "has an N"},
      {"0x8020010", "0x8420010", SIM_TRAP, "N 264, has an N"},
      {"0x8020010", "0x8020014", SIM_TRAP, "is sparse"},
      {"0x8020010", "0x8020050", SIM_TRAP, "reserves"},
      {"0x8020010", "0x8020110", SIM_TRAP, "names a type"},
      {"0x8020010", "0x8020090", SIM_TRAP, "mixes f16 and bf16"},
      {"0x8020010", "0x8020480", SIM_TRAP, "bf16 products in f16"},
      {"0x8020010", "0x8120010", SIM_OUT_OF_BOUNDS, "column 64"},
      {"f16 [%r0], %d1, %d2, 0x8020010", "tf32 [%r0], %d1, %d2, 0x8028910", SIM_TRAP,
       "32-byte units"},
      {"f16 [%r0], %d1, %d2, 0x8020010", "f16 [%r0], [%r0], %d2, 0x8028010", SIM_TRAP,
       "transposes an A"},
      {"f16 [%r0]", "f16 [%r0 + 0x100000]", SIM_TRAP, "D must start at lane 0"},
      {"f16 [%r0], %d1", "f16 [%r0], [%r0 + 0x100020]", SIM_TRAP, "A starts at lane 16"},
      {PLAIN_MATRIX, "0x6000401000080000", SIM_TRAP, "swizzle is 3"},
      {PLAIN_MATRIX, "0x4002401000080000", SIM_UNCHECKED, "base offset"},
      {PLAIN_MATRIX, "0x410000080000", SIM_OUT_OF_BOUNDS, "out-of-bounds read"},
      {"mma.cta", "mma.sp.cta", SIM_UNCHECKED, "does not know"},
      {"mma.cta", "mma.ws.cta", SIM_UNCHECKED, "does not know"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    snippet_twins(tensor_kernel(START FIRST_MMA DONE FREE(1)), cases[i].right, cases[i].wrong,
                  cases[i].status, cases[i].parts);
  }
}

TEST(what_triton_3_5_emits_is_a_hazard) {
  snippet_hazard(tensor_kernel(START "xor.b64 %d1, %d1, 0x400000000000;" FIRST_MMA DONE FREE(1)),
                 SIM_TRAP, "bits 46 to 48");
  snippet_faults(tensor_kernel(START "xor.b64 %d1, %d1, 0x800000000000;" FIRST_MMA DONE FREE(1)),
                 SIM_TRAP, "bits 46 to 48");
  snippet_hazard(
      tensor_kernel(
          START FIRST_MMA
          "mov.b64 %d3, bar;"
          "@%first tcgen05.commit.cta_group::1.mbarrier::arrive::one.b64 [%d3];" SNIPPET_WAIT(0)
              FREE(1)),
      SIM_OUT_OF_BOUNDS, "no generic address");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_product_lasts_until_its_commit_is_awaited),
      cmocka_unit_test(a_store_lasts_until_its_wait),
      cmocka_unit_test(a_load_lasts_until_its_wait),
      cmocka_unit_test(loads_that_cutlass_does_not_wait_for),
      cmocka_unit_test(statistics_that_cutlass_does_not_wait_for),
      cmocka_unit_test(a_load_that_is_used_later_still_needs_its_wait),
      cmocka_unit_test(a_store_to_other_columns_does_not_end_a_load),
      cmocka_unit_test(races_can_be_suppressed),
      cmocka_unit_test(one_thread_works_in_order),
      cmocka_unit_test(fences_put_two_threads_in_order),
      cmocka_unit_test(relaxed_mbarriers_order_tensor_memory),
      cmocka_unit_test(a_pair_waits_in_both_blocks),
      cmocka_unit_test(a_block_outlives_the_commits_to_it),
      cmocka_unit_test(an_unwritten_operand_spoils_its_row_or_column),
      cmocka_unit_test(descriptors_keep_their_rules),
      cmocka_unit_test(what_triton_3_5_emits_is_a_hazard),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
