#include "harness/sim/testing/tcgen05.h"
#include "tests/unit.h"

#define TAKE(COLUMNS)                                                         \
  "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [tile], " #COLUMNS \
  "; ld.shared.b32 %r0, [tile];\n"
#define GIVE(ADDRESS, COLUMNS) \
  "tcgen05.dealloc.cta_group::1.sync.aligned.b32 " ADDRESS ", " #COLUMNS ";\n"
#define RELINQUISH "tcgen05.relinquish_alloc_permit.cta_group::1.sync.aligned;\n"

static snippet_kernel one_warp(const char *body) {
  return (snippet_kernel){.body = body, .target = "100f"};
}

TEST(counts_and_their_order) {
  const snippet_kernel kernel =
      one_warp(TAKE(256) TAKE(128) RELINQUISH GIVE("0", 256) GIVE("256", 128));
  snippet_twins(kernel, "], 128", "], 96", SIM_TRAP, "96 columns are no power of 2 from 32 to 512");
  snippet_twins(kernel, "], 128", "], 16", SIM_TRAP, "16 columns are no power");
  snippet_twins(kernel, "], 256", "], 64", SIM_TRAP,
                "128 columns are more than the 64 of an earlier");
  snippet_twins(kernel, "], 256", "], 512", SIM_DEADLOCK,
                "waits for 128 columns|the block holds 512");
  snippet_twins(kernel, "], 128", "], %t", SIM_TRAP, "thread (1,0,0)|the same operands");
  snippet_twins(kernel, TAKE(128), RELINQUISH TAKE(128), SIM_TRAP,
                "after the block's tcgen05.relinquish");
}

TEST(columns_are_freed_once) {
  const snippet_kernel kernel = one_warp(TAKE(64) GIVE("%r0", 64));
  snippet_twins(kernel, GIVE("%r0", 64), "", SIM_TRAP, "tcgen05.alloc|exits with 64 columns");
  snippet_twins(kernel, "%r0, 64;", "%r0, 32;", SIM_TRAP, "exits with 32 columns");
  snippet_twins(kernel, "%r0, 64;", "%r0, 128;", SIM_TRAP,
                "has not allocated 128 columns at address 0x0");
  snippet_twins(kernel, GIVE("%r0", 64), GIVE("%r0", 64) GIVE("%r0", 64), SIM_TRAP,
                "has not allocated");
  snippet_twins(kernel, GIVE("%r0", 64),
                GIVE("%r0", 64) "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r1}, [%r0];",
                SIM_OUT_OF_BOUNDS, "column 0 is not among the 0");
}

TEST(columns_start_unwritten_each_time) {
  snippet_twins(
      one_warp(TAKE(32) "tcgen05.st.sync.aligned.32x32b.x1.b32 [%r0], {%t};" WAIT_ST "/**/"
                        "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r1}, [%r0];" WAIT_LD
                        "st.global.b32 [%own], %r1;" GIVE("%r0", 32)),
      "/**/", GIVE("%r0", 32) TAKE(32), SIM_UNINITIALIZED,
      "comes from tensor memory at lane 0, column 0");
}

TEST(a_warp_waits_for_another_to_free) {
  snippet_kernel kernel = one_warp("setp.lt.u32 %p0, %t, 32; @!%p0 bra second;" TAKE(512)
      "bar.arrive 1, 64; bar.sync 2, 64;" GIVE("0", 512) "ret; second: bar.sync 1, 64; bar.arrive 2, 64;"
      "tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [bar], 512;" GIVE("0", 512));
  kernel.threads = 64;
  snippet_twins(kernel, "bar.arrive 2, 64;", "", SIM_DEADLOCK, "warp 1 waits for 512 columns");
}

/* The device has two multiprocessors. */
TEST(later_waves_get_other_columns) {
  snippet_kernel kernel = one_warp(TAKE(128) "st.global.b32 [%own], %r0;" GIVE("%r0", 128));
  kernel.blocks = 10;
  const uint32_t *out = snippet_passes(kernel)->out;
  for (uint32_t block = 0; block < 10; block++)
    assert_int_equal(out[32 * block], block / 2 % 4 * 128);
}

TEST(blocks_that_wait_for_each_other_compete) {
  snippet_kernel kernel = one_warp(TAKE(
      256) "@%first red.global.add.u32 [%zeros], 1; again: ld.relaxed.gpu.b32 %r1, [%zeros];"
           "setp.lt.u32 %p0, %r1, 4; @%p0 bra again; st.global.b32 [%own], %r0;" GIVE("%r0", 256));
  kernel.blocks = 4;
  const uint32_t *out = snippet_passes(kernel)->out;
  for (uint32_t block = 0; block < 4; block++) assert_int_equal(out[32 * block], block / 2 * 256);
  snippet_twins(kernel, "], 256", "], 512", SIM_DEADLOCK, "no thread can advance");
  kernel.blocks = 12; /* the others get their turns as the first four exit */
  for (kernel.schedule = 0; kernel.schedule < 4; kernel.schedule++) snippet_passes(kernel);
}

TEST(pairs_allocate_and_free_together) {
  snippet_kernel kernel = pair_kernel(ALLOCATE(2) "setp.eq.and.u32 %p1, %b, 0, %p0;" FREE(2));
  snippet_twins(kernel, "@%p0 tcgen05.dealloc", "@%p1 tcgen05.dealloc", SIM_TRAP,
                "block (1,0,0)|exits with 64");
  snippet_twins(kernel, "@%p0 tcgen05.alloc", "setp.eq.and.u32 %p1, %b, 0, %p0; @%p1 tcgen05.alloc",
                SIM_DEADLOCK, "for a warp of the pair's other block");
  snippet_twins(kernel, "@%p0 tcgen05.dealloc.cta_group::2.sync.aligned.b32 %r0, 64",
                "shl.b32 %r3, 32, %b; @%p0 tcgen05.dealloc.cta_group::2.sync.aligned.b32 %r0, %r3",
                SIM_TRAP, "and the pair's other block");
  snippet_twins(kernel, "dealloc.cta_group::2", "dealloc.cta_group::1", SIM_INVALID,
                "an earlier instruction of this kernel has .cta_group::2");
  kernel.cluster = 1;
  snippet_faults(kernel, SIM_TRAP, "needs pairs of blocks, but the cluster has 1");
}

TEST(targets) {
  static const char *const lacking[] = {"90a", "100", "120a", "121f"};
  snippet_kernel kernel = one_warp(TAKE(32) GIVE("%r0", 32));
  for (size_t i = 0; i < sizeof lacking / sizeof *lacking; i++) {
    kernel.target = lacking[i];
    snippet_faults(kernel, SIM_UNSUPPORTED_ARCH, "needs sm_100a");
  }
  kernel.target = "110a";
  snippet_passes(kernel);
  snippet_faults(one_warp("tcgen05.shift.cta_group::1.down [%r0];"), SIM_UNSUPPORTED_ARCH,
                 "sm_103a");
  snippet_faults(one_warp("tcgen05.mma.cta_group::1.kind::i8 [%r0], %d0, %d1, %r1, %p0;"),
                 SIM_UNSUPPORTED_ARCH, "needs sm_100a or sm_110a");
  snippet_faults(one_warp("tcgen05.ld.red.sync.aligned.32x32b.x2.max.f32 {%r1, %r2}, %r3, [%r0];"),
                 SIM_UNSUPPORTED_ARCH, "needs sm_103a");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(counts_and_their_order),
      cmocka_unit_test(columns_are_freed_once),
      cmocka_unit_test(columns_start_unwritten_each_time),
      cmocka_unit_test(a_warp_waits_for_another_to_free),
      cmocka_unit_test(later_waves_get_other_columns),
      cmocka_unit_test(blocks_that_wait_for_each_other_compete),
      cmocka_unit_test(pairs_allocate_and_free_together),
      cmocka_unit_test(targets),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
