/* Fences between ordinary accesses and bulk copies, tensor maps or wgmma's registers. */
#include <stdlib.h>

#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

#define INIT "@%first mbarrier.init.shared.b64 [bar], 1; bar.sync 0;\n"
#define LOAD(form, source)                                                                 \
  "@%first mbarrier.arrive.expect_tx.shared.b64 _, [bar], 128; @%first cp.async.bulk" form \
  ".shared::cluster.global.mbarrier::complete_tx::bytes [tile], " source                   \
  ", [bar];" SNIPPET_WAIT(0)
#define LOAD_RANGE(buffer) LOAD("", "[" buffer "], 128")
#define LOAD_BOX(map) LOAD(".tensor.1d", "[" map ", {0}]")
#define STORE(opcode, reduction)                               \
  "@%first " opcode ".global.shared::cta.bulk_group" reduction \
  " [%out], [tile], 128; "                                     \
  "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;"
#define FENCE "fence.proxy.async;"

static snippet_kernel with_map(const char *body, int buffer) {
  return (snippet_kernel){
      .body = body,
      .map = {.address = buffer, .element = SIM_ELEMENT_U32, .rank = 1, .dims = {32}, .box = {32}}};
}

TEST(a_global_store_needs_a_fence_for_its_space_before_a_bulk_load) {
  const char *bodies[] = {
      INIT "st.global.b32 [%own], %t;\n" FENCE "bar.sync 0;\n" LOAD_RANGE("%out"),
      INIT "st.global.b32 [%own], %t;\n" FENCE "bar.sync 0;\n" LOAD_BOX("%map")};
  for (int i = 0; i < 2; i++) {
    snippet_kernel kernel = with_map(bodies[i], SNIPPET_OUT);
    snippet_twins(kernel, FENCE, "", SIM_RACE,
                  "PTX line 23|global 'out'|PTX line 21|no fence.proxy.async for global memory");
    snippet_twins(kernel, "async;", "async.shared::cta;", SIM_RACE, "for global memory");
    snippet_twins(kernel, FENCE, "@%first " FENCE, SIM_RACE, "offset 4|thread (1,0,0)");
    snippet_twins(kernel, FENCE "bar.sync 0;", FENCE, SIM_RACE, "no barrier");
  }
  snippet_passes((snippet_kernel){.body =
                                      INIT "st.global.b32 [%own], %t; bar.sync 0;"
                                           "@%first fence.proxy.async.global;" LOAD_RANGE("%out")});
}

TEST(a_global_fence_does_not_cover_shared_memory) {
  snippet_twins((snippet_kernel){.body = "st.shared.b32 [%s], %t; fence.proxy.async.shared::cta;"
                                         "bar.sync 0;" STORE("cp.async.bulk", "")},
                "shared::cta;", "global;", SIM_RACE, "for shared memory");
}

#define ACROSS_BLOCKS(writer, reader)                                                           \
  INIT "setp.ne.u32 %p1, %b, 0; @%p1 bra read; st.global.b32 [%own], %t;" writer                \
       "bar.sync 0; @%first st.release.gpu.b32 [%zeros], 1; ret;"                               \
       "read: ld.acquire.gpu.b32 %r1, [%zeros]; setp.eq.u32 %p1, %r1, 0; @%p1 bra read;" reader \
       "bar.sync 0;" LOAD_RANGE("%out")

TEST(the_fence_may_be_on_either_side_of_a_flag) {
  const char *bodies[] = {ACROSS_BLOCKS(FENCE, ""), ACROSS_BLOCKS("", "@!%first " FENCE)};
  for (int i = 0; i < 2; i++) {
    snippet_twins((snippet_kernel){.body = bodies[i], .blocks = 2}, FENCE, "fence.gpu;", SIM_RACE,
                  "block (1,0,0)|block (0,0,0)|no fence.proxy.async");
  }
}

#define BEFORE_REFILL(access, fence) INIT access "\n" fence "bar.sync 0;\n" LOAD_RANGE("%in")
#define FILL "st.shared.b32 [%s], %t;" FENCE "bar.sync 0;"

TEST(a_copy_over_what_was_read_or_stored_in_shared_memory_is_a_hazard) {
#define TWINS(access) \
  { BEFORE_REFILL(access, FENCE), BEFORE_REFILL(access, "") }
  const char *bodies[][2] = {
      TWINS(FILL "ld.shared.b32 %r1, [%s];"),
      TWINS(FILL "mov.u32 %r2, tile; ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r1}, [%r2];"),
      TWINS("st.shared.b32 [%s], 77;")};
  for (int i = 0; i < 3; i++) {
    snippet_passes((snippet_kernel){.body = bodies[i][0]});
    snippet_hazard((snippet_kernel){.body = bodies[i][1]}, SIM_RACE,
                   "its asynchronous write of shared 'tile'|PTX line 21|no fence.proxy.async");
  }
  snippet_twins((snippet_kernel){.body = bodies[0][0]}, "\n" FENCE "bar.sync 0;", "", SIM_RACE,
                "no barrier");
}

TEST(a_bulk_store_or_reduction_needs_a_fence_after_a_global_store) {
  const char *bodies[] = {
      FILL
      "st.global.b32 [%own], 77; fence.proxy.async.global; bar.sync 0;" STORE("cp.async.bulk", ""),
      FILL "st.global.b32 [%own], 77; fence.proxy.async.global; bar.sync 0;" STORE(
          "cp.reduce.async.bulk", ".add.u32")};
  for (int i = 0; i < 2; i++) {
    snippet_twins((snippet_kernel){.body = bodies[i]}, "fence.proxy.async.global;", "", SIM_RACE,
                  "its asynchronous write of global 'out'|for global memory");
  }
}

#define RELEASE_MAP "fence.proxy.tensormap::generic.release.gpu;"
#define ACQUIRE_MAP "@%first fence.proxy.tensormap::generic.acquire.gpu [%zeros], 128;"
#define FETCH_MAP "mad.wide.u32 %d1, %t, 4, %map; ld.b32 %r1, [%d1];"
#define WRITE_MAP FETCH_MAP "mad.wide.u32 %d1, %t, 4, %zeros; st.global.b32 [%d1], %r1;"
#define SHORTEN_MAP "@%first tensormap.replace.tile.global_dim.global.b1024.b32 [%zeros], 0, 3;"

TEST(a_tensor_map_written_by_the_kernel_is_released_and_then_acquired) {
  snippet_kernel kernel =
      with_map(INIT WRITE_MAP RELEASE_MAP "bar.sync 0;" ACQUIRE_MAP LOAD_BOX("%zeros"), SNIPPET_IN);
  const char *cause = "global 'zeros'|no fence.proxy.tensormap";
  snippet_twins(kernel, RELEASE_MAP, FENCE, SIM_RACE, cause);
  snippet_twins(kernel, ACQUIRE_MAP, FENCE, SIM_RACE, cause);
  snippet_twins(kernel, "[%zeros], 128", "[%zeros+128], 128", SIM_RACE, cause);
  snippet_twins(kernel, RELEASE_MAP "bar.sync 0;" ACQUIRE_MAP,
                "bar.sync 0;" ACQUIRE_MAP RELEASE_MAP, SIM_RACE, cause);
  snippet_twins(kernel, ACQUIRE_MAP, ACQUIRE_MAP SHORTEN_MAP RELEASE_MAP, SIM_RACE,
                "tensormap.replace");
}

TEST(one_thread_may_acquire_a_map_for_its_block) {
  snippet_twins(
      with_map(INIT WRITE_MAP RELEASE_MAP "bar.sync 0; setp.eq.u32 %p1, %t, 9;"
                                          "@%p1 fence.proxy.tensormap::generic.acquire.gpu "
                                          "[%zeros], 128; bar.warp.sync -1;" LOAD_BOX("%zeros"),
               SNIPPET_IN),
      "bar.warp.sync -1;", "", SIM_RACE, "no fence.proxy.tensormap");
}

TEST(a_map_from_the_host_is_acquired_too) {
  static uint32_t input[SNIPPET_WORDS];
  snippet_kernel copier = with_map(FETCH_MAP "st.global.b32 [%own], %r1;", SNIPPET_IN);
  memcpy(input, snippet_passes(copier)->out, SIM_TENSOR_MAP_BYTES);
  snippet_passes((snippet_kernel){
      .body = INIT "fence.proxy.tensormap::generic.acquire.sys [%in], 128;" LOAD_BOX("%in"),
      .input = input});
  snippet_hazard((snippet_kernel){.body = INIT LOAD_BOX("%in"), .input = input}, SIM_RACE,
                 "has acquired the tensor map in global 'in'");
}

TEST(a_map_cannot_be_used_from_shared_memory) {
  snippet_twins(with_map(INIT FETCH_MAP "st.shared.b32 [%s+1024], %r1; bar.sync 0;"
                                        "cvta.shared.u64 %d2, tile+1024;" LOAD_BOX("%map"),
                         SNIPPET_IN),
                "[%map,", "[%d2,", SIM_TRAP, "__grid_constant__");
}

#define WGMMA_FENCE "wgmma.fence.sync.aligned;"
#define WAIT "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;\n"
#define PRODUCT(n, sums)                                          \
  "wgmma.mma_async.sync.aligned.m64n" #n "k16.f32.f16.f16 {" sums \
  "}, "                                                           \
  "{%r11, %r12, %r13, %r14}, %d1, 1, 1, 1, 0;"
#define NARROW PRODUCT(8, "%r1, %r2, %r3, %r4")
#define WIDE PRODUCT(16, "%r1, %r2, %r3, %r4, %r5, %r6, %r7, %r8")
#define CLEAR(a, b, c, d) \
  "mov.b32 %r" #a ", 0; mov.b32 %r" #b ", 0; mov.b32 %r" #c ", 0; mov.b32 %r" #d ", 0;"

/* `between` follows a first product's wait, on PTX line 21. */
static void two_products(const char *between, const char *second, const char *hazard) {
  for (int fenced = 0; fenced < 2; fenced++) {
    char *body = snippet_format(
        "%s%s\n%s%s" WAIT,
        FILL "mov.u32 %r9, tile; shr.u32 %r9, %r9, 4; cvt.u64.u32 %d1, %r9;" WGMMA_FENCE CLEAR(
            1, 2, 3, 4) CLEAR(5, 6, 7, 8) CLEAR(11, 12, 13, 14) NARROW WAIT,
        between, fenced ? WGMMA_FENCE : "", second);
    snippet_kernel kernel = {.body = body, .threads = 128};
    if (hazard && !fenced) {
      snippet_hazard(kernel, SIM_RACE, hazard);
    } else {
      snippet_passes(kernel);
    }
    free(body);
  }
}

TEST(a_wgmma_needs_a_fence_after_other_uses_of_its_registers) {
  const char *accumulator = "PTX line 22|no wgmma.fence|its accumulator at PTX line 21";
  two_products("add.f32 %r2, %r2, %r2;", NARROW, accumulator);
  two_products("add.f32 %r9, %r2, %r2; mov.b32 %r2, %r9;", NARROW, accumulator);
  two_products("st.global.b32 [%own], %r3;", NARROW, accumulator);
  two_products("mov.b32 %r4, 0;", NARROW, accumulator);
  two_products("add.u32 %r12, %t, 1;", NARROW, "its source register at PTX line 21");
  two_products("mov.b32 %r12, %r1;", NARROW, "its source register at PTX line 20");
  two_products("", WIDE, "its accumulator at PTX line 20");
}

TEST(products_of_one_shape_and_moves_of_their_registers_need_no_fence) {
  two_products("", NARROW, NULL);
  two_products("mov.b32 %r5, %r1; mov.b32 %r12, %r13;", PRODUCT(8, "%r5, %r2, %r3, %r4"), NULL);
}

TEST(a_wgmma_sees_its_warpgroups_stores_once_their_race_is_suppressed) {
  snippet_kernel kernel = {.body =
                               "st.shared.b32 [%s], 0; fence.proxy.async;\n"
                               "mov.u32 %r9, tile; shr.u32 %r9, %r9, 4; cvt.u64.u32 %d1, %r9; "
                               "or.b64 %d1, %d1, 0x180000;" CLEAR(1, 2, 3, 4) CLEAR(11, 12, 13, 14)
                                   WGMMA_FENCE NARROW WAIT "st.global.b32 [%own], %r1;",
                           .threads = 128};
  snippet_faults(kernel, SIM_RACE, "wgmma|st.shared");
  kernel.suppression =
      &(sim_suppression){SIM_RACE, "*", "", SNIPPET_FIRST_LINE, SNIPPET_FIRST_LINE};
  assert_int_equal(snippet_run(kernel)->status, SIM_OK);
  /* Any other suppression leaves the race to be found. */
  kernel.suppression = &(sim_suppression){SIM_RACE, "*", "", 1, 1};
  snippet_faults(kernel, SIM_RACE, "wgmma|st.shared");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_global_store_needs_a_fence_for_its_space_before_a_bulk_load),
      cmocka_unit_test(a_global_fence_does_not_cover_shared_memory),
      cmocka_unit_test(the_fence_may_be_on_either_side_of_a_flag),
      cmocka_unit_test(a_copy_over_what_was_read_or_stored_in_shared_memory_is_a_hazard),
      cmocka_unit_test(a_bulk_store_or_reduction_needs_a_fence_after_a_global_store),
      cmocka_unit_test(a_tensor_map_written_by_the_kernel_is_released_and_then_acquired),
      cmocka_unit_test(one_thread_may_acquire_a_map_for_its_block),
      cmocka_unit_test(a_map_from_the_host_is_acquired_too),
      cmocka_unit_test(a_map_cannot_be_used_from_shared_memory),
      cmocka_unit_test(a_wgmma_needs_a_fence_after_other_uses_of_its_registers),
      cmocka_unit_test(products_of_one_shape_and_moves_of_their_registers_need_no_fence),
      cmocka_unit_test(a_wgmma_sees_its_warpgroups_stores_once_their_race_is_suppressed),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
