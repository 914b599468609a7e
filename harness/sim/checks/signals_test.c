/* Flags: what a release and an acquire each add. */
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

#define WAIT(load, flag) \
  "{ spin: " load " %r1, [" flag "]; setp.eq.u32 %p2, %r1, 0; @%p2 bra spin; }"

/* Block 0 writes and raises a flag. Block 1 reads after `wait`. */
#define HANDOVER(fence, wait)                                                \
  "setp.eq.u32 %p1, %b, 1; @%p1 bra reader; st.global.b32 [%out], 5; " fence \
  "; st.relaxed.gpu.b32 [%zeros], 1; ret; reader: " wait " ld.global.b32 %r2, [%out];"

static snippet_kernel blocks(uint32_t count, const char *body) {
  return (snippet_kernel){.body = body, .blocks = count, .threads = 1};
}

TEST(a_flag_needs_an_acquire) {
  static const char *const acquired[] = {
      HANDOVER("membar.gl", WAIT("ld.acquire.gpu.b32", "%zeros")),
      HANDOVER("membar.gl", WAIT("ld.volatile.b32", "%zeros") "membar.gl;"),
      HANDOVER("fence.release.gpu", WAIT("ld.relaxed.gpu.b32", "%zeros") "fence.acquire.gpu;"),
      HANDOVER("membar.gl",
               WAIT("ld.relaxed.gpu.b32", "%zeros") "ld.acquire.gpu.b32 %r1, [%zeros];"),
  };
  static const char *const only_seen[] = {
      HANDOVER("membar.gl", WAIT("ld.relaxed.gpu.b32", "%zeros")),
      HANDOVER("membar.gl", "membar.gl;" WAIT("ld.volatile.b32", "%zeros")),
      HANDOVER("membar.gl", WAIT("ld.volatile.b32", "%zeros") "membar.cta;"),
      HANDOVER("membar.gl", WAIT("ld.volatile.b32", "%zeros") "fence.release.gpu;"),
  };
  for (int i = 0; i < 4; i++) {
    snippet_passes(blocks(2, acquired[i]));
    snippet_hazard(blocks(2, only_seen[i]), SIM_RACE,
                   "block (1,0,0)|follows the write by block (0,0,0)|no acquire");
  }
}

TEST(a_fence_reaches_only_its_scope) {
  snippet_kernel kernel =
      blocks(2, HANDOVER("fence.acq_rel.cluster", WAIT("ld.acquire.gpu.b32", "%zeros")));
  snippet_faults(kernel, SIM_RACE, "'out'");
  kernel.cluster = 2;
  snippet_twins(kernel, "acq_rel.cluster", "acq_rel.cta", SIM_RACE, "'out'");
}

/* Warp 0 writes and raises a flag. Lane 0 of warp 1 waits, and its whole warp reads. */
#define IN_BLOCK(acquire, pass_on)                                                      \
  "setp.ge.u32 %p1, %t, 32; @%p1 bra reader; st.shared.b32 [%s], 5; bar.warp.sync -1; " \
  "@%first st.release.cta.b32 [%zeros], 1; ret; reader: setp.ne.u32 %p1, %t, 32; "      \
  "@%p1 bra met; " WAIT("ld.relaxed.cta.b32", "%zeros") acquire " met: " pass_on        \
                                                                " ld.shared.b32 %r2, [%s+-128];"

TEST(a_shuffle_passes_on_what_a_lane_has_acquired) {
  snippet_kernel kernel = {.body = IN_BLOCK("membar.cta;", "shfl.sync.idx.b32 %r3, %t, 0, 31, -1;"),
                           .threads = 64};
  snippet_twins(kernel, "shfl.sync.idx.b32 %r3, %t, 0, 31, -1;", "", SIM_RACE, "'tile'");
  kernel.body = IN_BLOCK("", "bar.warp.sync -1;");
  snippet_hazard(kernel, SIM_RACE, "no acquire");
}

/* Each block waits for the one before it and raises its own flag. The last overwrites a word. */
#define RELAY(before, after)                                                            \
  "mad.wide.u32 %d1, %b, 4, %zeros; setp.eq.u32 %p1, %b, 0; @%p1 " before               \
  "; @%p1 bra raise; " WAIT("ld.relaxed.gpu.b32",                                       \
                            "%d1+-4") "raise: st.relaxed.gpu.b32 [%d1], 1; @%p1 " after \
                                      "; setp.eq.u32 %p1, %b, 2; @%p1 st.global.b32 [%in], 5;"

TEST(a_flag_with_no_release_ends_only_the_reads_before_it) {
  snippet_hazard(blocks(3, RELAY("ld.global.b32 %r2, [%in]", "mov.b32 %r2, 0")), SIM_RACE,
                 "its write follows the read by block (0,0,0)|no release");
  snippet_faults(blocks(3, RELAY("mov.b32 %r2, 0", "ld.global.b32 %r2, [%in]")), SIM_RACE,
                 "races with the read by block (0,0,0)");
  snippet_faults(blocks(3, RELAY("st.global.b32 [%in], 4", "mov.b32 %r2, 0")), SIM_RACE,
                 "races with the write by block (0,0,0)");
}

TEST(one_of_two_waiters_must_not_reset_the_flag) {
  snippet_kernel kernel = blocks(
      2, "setp.eq.u32 %p1, %b, 0; @%p1 st.release.gpu.b32 [%zeros], 1; @%p1 ret; "
         WAIT("ld.acquire.gpu.b32", "%zeros") "mov.u32 %r2, %nctaid.x; sub.u32 %r2, %r2, 1; "
         "setp.eq.u32 %p1, %b, %r2; @%p1 st.global.b32 [%zeros], 0;");
  snippet_passes(kernel);
  kernel.blocks = 3;
  snippet_faults(kernel, SIM_RACE, "the read by block (1,0,0)");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_flag_needs_an_acquire),
      cmocka_unit_test(a_fence_reaches_only_its_scope),
      cmocka_unit_test(a_shuffle_passes_on_what_a_lane_has_acquired),
      cmocka_unit_test(a_flag_with_no_release_ends_only_the_reads_before_it),
      cmocka_unit_test(one_of_two_waiters_must_not_reset_the_flag),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
