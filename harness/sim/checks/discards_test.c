/* Racing loads whose values are discarded, and those that are used after all. */
#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

/* All threads load the first word, and thread OWNER adds to it. */
#define ADD_IN_PLACE(owner)                           \
  "setp.eq.u32 %p1, %t, " #owner                      \
  "; ld.global.b32 %r1, [%d1]; add.u32 %r1, %r1, 1; " \
  "@%p1 st.global.b32 [%d1], %r1; @%p1 st.global.b32 [%own], %r1;"
#define OWN_WORD "mad.wide.u32 %d1, %b, 4, %zeros; "

TEST(replicas_of_a_tile_may_race_with_its_store) {
  const char *const bodies[] = {OWN_WORD ADD_IN_PLACE(0), OWN_WORD ADD_IN_PLACE(127)};
  for (int i = 0; i < 2; i++) {
    const snippet_kernel kernel = {
        .body = bodies[i], .blocks = 40, .threads = 128, .pedantic = true};
    assert_int_equal(snippet_passes(kernel)->out[39 * 128 + 127 * i], 1);
    snippet_twins(kernel, "@%p1 st.global.b32 [%own]", "st.global.b32 [%own]", SIM_RACE,
                  "no barrier");
  }
}

TEST(only_tritons_lanes_may_store_totals_that_differ) {
  snippet_kernel kernel = {
      .declarations = ".extern .shared .align 16 .b8 global_smem[];",
      .body =
          "shfl.sync.bfly.b32 %r1, %t, 1, 31, -1; st.shared.b32 [tile], %r1; bar.sync 0; "
          "ld.shared.b32 %r2, [tile]; st.global.b32 [%own], %r2;",
      .pedantic = true};
  assert_int_equal(snippet_passes(kernel)->out[31], 1);
  snippet_twins(kernel, "bfly", "down", SIM_RACE, "'tile'");
  snippet_twins(kernel, "[tile], %r1", "[tile], %t", SIM_RACE, "'tile'");
  snippet_twins(kernel, "shared.b32 [tile], %r1", "global.b32 [%zeros], %r1", SIM_RACE, "'zeros'");
  snippet_twins(kernel, "bar.sync 0;", "", SIM_RACE, "'tile'");
  kernel.declarations = NULL;
  snippet_faults(kernel, SIM_RACE, "'tile'");
}

TEST(another_block_has_no_replica) {
  snippet_hazard((snippet_kernel){.body = "setp.eq.u32 %p1, %b, 1; ld.global.b32 %r1, [%zeros]; "
                                          "add.u32 %r1, %r1, 1; @%p1 st.global.b32 [%zeros], %r1;",
                                  .blocks = 2,
                                  .threads = 1},
                 SIM_RACE, "the read by block (0,0,0)");
}

/* Only the first block uses the word, and the history forgets its read among the later ones. */
TEST(discarded_loads_do_not_hide_one_that_is_used) {
  const snippet_kernel kernel = {
      .body =
          "ld.global.b32 %r1, [%zeros]; setp.eq.u32 %p1, %b, 0; @%p1 st.global.b32 [%own], %r1; "
          "setp.eq.u32 %p2, %b, 99; @%p2 st.global.b32 [%zeros], 5;",
      .blocks = 100,
      .threads = 1};
  snippet_faults(kernel, SIM_RACE, "'zeros'");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(replicas_of_a_tile_may_race_with_its_store),
      cmocka_unit_test(only_tritons_lanes_may_store_totals_that_differ),
      cmocka_unit_test(another_block_has_no_replica),
      cmocka_unit_test(discarded_loads_do_not_hide_one_that_is_used),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
