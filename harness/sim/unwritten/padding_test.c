#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

/* %r2 is unwritten, and %d1 is the thread's own 64 bytes of global memory. */
#define START(buffer) "ld.shared.b32 %r2, [%s]; mad.wide.u32 %d1, %t, 64, " buffer ";\n"

static void twins(const char *body, const char *right, const char *wrong, const char *parts) {
  snippet_twins((snippet_kernel){.body = body, .has_padding = true}, right, wrong,
                SIM_UNINITIALIZED, parts);
}

TEST(padding_is_copied_with_data) {
  twins(START("%out") "st.global.v2.b32 [%d1], {%t, %r2};", "{%t,", "{%r2,", "tile");
  twins(START("%out") "st.global.b32 [%d1], %t;\nst.global.b32 [%d1+4], %r2;", "+4", "+32",
        "PTX line 22|reaches global 'out' (32768 bytes) at offset 32");
  twins(START("%out") "st.global.b32 [%d1+4], %r2; st.global.b32 [%d1], %t;", "[%d1],", "[%d1+64],",
        "tile");
}

TEST(a_result_that_is_half_garbage_is_not_padding) {
  twins(START("%out") "mov.b32 %r3, %r2; st.global.v2.b32 [%d1], {%t, %r3};", "mov.b32 %r3,",
        "add.u32 %r3, 1,", "tile");
  twins(START("%out") "shl.b32 %r3, %r2, 8; st.global.b32 [%d1], %r3;", "%r2, 8", "%r2, 9", "tile");
  twins(START("%out") "shr.b32 %r3, %r2, 8; st.global.b32 [%d1], %r3;", "%r2, 8", "%r2, 9", "tile");
  twins(START("%out") "mov.b32 %r3, %r2; st.shared.b32 [%s+512], %r3; ld.shared.b32 %r4, [%s+512];"
                      "st.global.v2.b32 [%d1], {%t, %r4};",
        "mov.b32 %r3,", "add.u32 %r3, 1,", "at offset 0, read at PTX line 20");
  twins(START("%out") "add.u32 %r3, %r2, 1; selp.b32 %r4, %r3, %r2, 0;"
                      "st.global.v2.b32 [%d1], {%t, %r4};",
        "%r2, 0", "%r2, %first", "tile");
}

TEST(but_the_fourth_part_of_a_vector_may_be_computed_with) {
#define SCALED(store) \
  "mad.wide.u32 %d1, %t, 64, %out; ld.global.f32 %r2, [%d1+12]; add.f32 %r3, %r2, %r2;" store
#define VECTOR SCALED("st.global.v4.f32 [%d1+16], {%t, %t, %t, %r3};")
  twins(VECTOR, "%t, %r3}", "%r3, %r3}", "reaches global 'out'");
  twins(VECTOR, "+12", "+8", "reaches global 'out'");
  twins(VECTOR, "ld.global.f32 %r2, [%d1+12]", "ld.shared.f32 %r2, [tile+12]", "tile");
  twins(VECTOR, "add.f32 %r3, %r2, %r2", "add.f32 %r3, %r2, %r2; selp.b32 %r3, %r3, 0, %first",
        "reaches global 'out'");
  twins(SCALED("st.global.f32 [%d1+28], %r3; st.global.f32 [%d1+24], %t;"), "+24", "+60",
        "reaches global 'out'");
}

TEST(neither_is_the_end_of_an_array) {
  twins(START("%out") "st.global.f32 [%d1], %t; st.global.b32 [%d1+4], %r2;", "b32 [%d1+4]",
        "f32 [%d1+4]", "tile");
  twins(START("%out") "mov.b32 %r3, %t; mov.b32 %r4, 0; again: st.global.b8 [%d1], %r3;"
                      "mov.b32 %r3, %r2; add.u64 %d1, %d1, 4; add.u32 %r4, %r4, 1;"
                      "setp.lt.u32 %p1, %r4, 2; @%p1 bra again;",
        "global.b8", "global.b32", "tile");
}

TEST(a_threads_own_struct_may_have_unused_members) {
  twins(START("%out") ".local .b32 own; ld.local.b32 %r3, [own]; st.global.f32 [%d1], %t;"
                      "st.global.f32 [%d1+40], %r3;",
        "], %r3", "], %r2", "tile");
}

TEST(bits_that_are_set_in_place_are_followed) {
#define USE                                                                                     \
  "ld.global.b32 %r3, [%own]; and.b32 %r3, %r3, 6; add.u32 %r3, %r3, 1; st.global.b32 [%own], " \
  "%r3;"
  twins("ld.global.b32 %r1, [%own]; or.b32 %r1, %r1, 6; st.global.b32 [%own], %r1;" USE, "%r3, 6",
        "%r3, 7", "copied it to global memory");
  twins("red.global.or.b32 [%own], 2; red.global.and.b32 [%own], -5;" USE, "%r3, 6", "%r3, 7",
        "copied it to global memory");
}

TEST(a_later_use_names_where_it_came_from) {
#define READ_BACK(buffer)                                                                 \
  START(buffer)                                                                           \
  "st.global.v2.b32 [%d1], {%t, %r2};\nld.global.b32 %r3, [%d1+0]; add.u32 %r3, %r3, 1; " \
  "st.global.b32 [%d1+8], %r3;"
  const char *parts =
      "at offset 4, read at PTX line 22|kernel snippet copied it to global memory at PTX line "
      "21|from shared 'tile' (8192 bytes), read at PTX line 20";
  twins(READ_BACK("%out"), "+0", "+4", parts);
  twins(READ_BACK("%zeros"), "+0", "+4", parts);
}

TEST(what_was_taken_for_padding_may_be_copied_alone) {
  twins(START("%out") "st.global.v2.b32 [%d1], {%t, %r2}; ld.global.b32 %r3, [%d1+4];"
                      "st.shared.b32 [%s], %r3; ld.shared.b32 %r4, [%s]; st.global.b32 [%d1+48], %r4;",
        "+4]", "+20]", "global 'out'");
}

TEST(a_launch_that_starts_again_finds_memory_as_it_was) {
  /* The store to %in, which was only read until then, undoes the launch. */
  snippet_passes((snippet_kernel){
      .body = START("%zeros") "st.global.b32 [%d1+8], 0; ld.global.b32 %r3, [%d1+4];"
                              "add.u32 %r3, %r3, 1; st.global.b32 [%own], %r3;"
                              "st.global.v2.b32 [%d1], {%t, %r2}; ld.global.b32 %r4, [%in];"
                              "@%first st.global.b32 [%in+4], 1;"});
}

TEST(the_host_sees_ones_and_a_result_may_have_none) {
  static const char ptx[] =
      ".version 9.0\n.target sm_80\n.address_size 64\n"
      ".visible .entry pad(.param .u64 out) { .reg .b64 p; .reg .b32 unset;\n"
      "ld.param.u64 p, [out]; st.global.v2.b32 [p], {5, unset}; }";
  sim_config config = snippet_config(80);
  sim_context *context = sim_create(&config);
  sim_module *module = NULL;
  uint64_t first = 0;
  uint64_t second = 0;
  sim_launch_config launch = {
      .grid = {1, 1, 1}, .block = {1, 1, 1}, .arguments = (void *[]){&first}};
  assert_int_equal(sim_alloc(context, 64, "first", &first), SIM_OK);
  assert_int_equal(sim_alloc(context, 64, "second", &second), SIM_OK);
  assert_int_equal(sim_load_module(context, ptx, strlen(ptx), &module), SIM_OK);
  assert_int_equal(sim_find_function(context, module, "pad", &launch.function), SIM_OK);
  assert_int_equal(sim_launch(context, NULL, &launch), SIM_OK);
  assert_int_equal(sim_copy(context, NULL, second + 12, first, 8), SIM_OK);
  uint32_t words[2];
  assert_int_equal(sim_read(context, words, second + 12, sizeof words), SIM_OK);
  assert_int_equal(words[0], 5);
  assert_int_equal(words[1], UINT32_MAX);
  assert_int_equal(sim_check_result(context, second, 16), SIM_OK);
  assert_int_equal(sim_check_result(context, second, 64), SIM_UNINITIALIZED);
  assert_non_null(strstr(sim_message(context), "'second' (64 bytes) at offset 16; kernel pad"));
  sim_destroy(context);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(padding_is_copied_with_data),
      cmocka_unit_test(a_result_that_is_half_garbage_is_not_padding),
      cmocka_unit_test(but_the_fourth_part_of_a_vector_may_be_computed_with),
      cmocka_unit_test(neither_is_the_end_of_an_array),
      cmocka_unit_test(a_threads_own_struct_may_have_unused_members),
      cmocka_unit_test(bits_that_are_set_in_place_are_followed),
      cmocka_unit_test(a_later_use_names_where_it_came_from),
      cmocka_unit_test(what_was_taken_for_padding_may_be_copied_alone),
      cmocka_unit_test(a_launch_that_starts_again_finds_memory_as_it_was),
      cmocka_unit_test(the_host_sees_ones_and_a_result_may_have_none),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
