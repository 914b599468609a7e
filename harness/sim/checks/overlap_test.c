/* Dependent launches: each kernel is one block of two warps, with one word of memory at %word. */
#include <stdlib.h>

#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

#define READ "ld.global.u32 %r, [%word];"
#define WRITE "st.global.u32 [%word], 1;"
#define WAIT "griddepcontrol.wait;"
#define START_NEXT "griddepcontrol.launch_dependents;"

/* Queues the bodies, which end with NULL, as dependent launches. */
static sim_status run_chain(const sim_suppression *suppression, const char *const *bodies) {
  sim_config config = snippet_config(90);
  config.suppressions = suppression;
  config.suppression_count = suppression != NULL;
  sim_context *context = sim_create(&config);
  uint64_t word = 0;
  assert_int_equal(sim_alloc(context, 8, "word", &word), SIM_OK);
  assert_int_equal(sim_fill(context, NULL, word, 0, 8), SIM_OK);
  for (; *bodies; bodies++) {
    char *ptx = snippet_format(
        ".version 8.0\n.target sm_90\n.address_size 64\n.entry k(.param .u64 p) {\n"
        ".reg .u64 %%word; .reg .u32 %%r; .reg .pred %%first_warp; ld.param.u64 %%word, [p];\n"
        "mov.u32 %%r, %%tid.x; setp.lt.u32 %%first_warp, %%r, 32;\n%s\nret; }",
        *bodies);
    sim_module *module = NULL;
    sim_launch_config launch = {
        .grid = {1, 1, 1}, .block = {64, 1, 1}, .arguments = (void *[]){&word}, .dependent = true};
    assert_int_equal(sim_load_module(context, ptx, strlen(ptx), &module), SIM_OK);
    assert_int_equal(sim_find_function(context, module, "k", &launch.function), SIM_OK);
    assert_int_equal(sim_launch(context, NULL, &launch), SIM_OK);
    free(ptx);
  }
  const sim_status status = sim_synchronize(context);
  sim_destroy(context);
  return status;
}

#define ASSERT_CHAIN_WITH(suppression, status, ...) \
  assert_int_equal(run_chain(suppression, (const char *const[]){__VA_ARGS__, NULL}), status)
#define ASSERT_CHAIN(status, ...) ASSERT_CHAIN_WITH(NULL, status, __VA_ARGS__)

TEST(what_the_launch_ahead_writes_needs_the_wait) {
  ASSERT_CHAIN(SIM_OK, WRITE, WAIT READ);
  ASSERT_CHAIN(SIM_RACE, WRITE, READ WAIT);
  ASSERT_CHAIN(SIM_RACE, WRITE, WRITE);
  ASSERT_CHAIN(SIM_OK, WRITE, "ld.global.u32 %r, [%word + 4];");
}

TEST(what_it_reads_may_be_overwritten_unless_it_has_let_the_next_start) {
  ASSERT_CHAIN(SIM_OK, START_NEXT READ, READ);
  ASSERT_CHAIN(SIM_OK, READ START_NEXT, WRITE);
  ASSERT_CHAIN(SIM_RACE, START_NEXT READ, WRITE);
}

TEST(one_warps_wait_serves_another_after_a_barrier) {
  ASSERT_CHAIN(SIM_OK, WRITE, "@%first_warp " WAIT "bar.sync 0;" READ);
  ASSERT_CHAIN(SIM_RACE, WRITE, "bar.sync 0; @%first_warp " WAIT READ);
}

TEST(three_launches_overlap_if_the_second_starts_the_third_before_it_waits) {
  ASSERT_CHAIN(SIM_OK, WRITE, WAIT START_NEXT, READ);
  ASSERT_CHAIN(SIM_RACE, WRITE, START_NEXT WAIT, READ);
  ASSERT_CHAIN(SIM_OK, WRITE, START_NEXT WAIT, WAIT READ);
}

TEST(a_flag_between_launches_gives_no_verdict) {
  ASSERT_CHAIN(SIM_UNCHECKED, WRITE, "ld.acquire.gpu.global.u32 %r, [%word];");
}

TEST(a_suppression_may_name_either_side) {
  /* A body starts on line 7. */
  const sim_suppression second_line = {SIM_RACE, "k", "", 8, 8};
  ASSERT_CHAIN_WITH(&second_line, SIM_OK, WRITE, "\n" READ);
  ASSERT_CHAIN_WITH(&second_line, SIM_OK, "\n" WRITE WRITE, READ);
  ASSERT_CHAIN_WITH(&second_line, SIM_RACE, WRITE "\n" WRITE, READ);
  ASSERT_CHAIN_WITH(&second_line, SIM_OK, "\n" WRITE, START_NEXT READ, READ);
  ASSERT_CHAIN_WITH(&second_line, SIM_RACE, "\n" WRITE, START_NEXT READ, WRITE);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(what_the_launch_ahead_writes_needs_the_wait),
      cmocka_unit_test(what_it_reads_may_be_overwritten_unless_it_has_let_the_next_start),
      cmocka_unit_test(one_warps_wait_serves_another_after_a_barrier),
      cmocka_unit_test(three_launches_overlap_if_the_second_starts_the_third_before_it_waits),
      cmocka_unit_test(a_flag_between_launches_gives_no_verdict),
      cmocka_unit_test(a_suppression_may_name_either_side),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
