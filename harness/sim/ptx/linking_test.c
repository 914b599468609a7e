/* Several translation units in one module. */
#include <stdio.h>
#include <stdlib.h>

#include "harness/sim/testing/snippet.h"
#include "tests/unit.h"

#define UNIT SIM_UNIT_MARK " .version 9.0\n.target sm_80\n.address_size 64\n"
#define DECLARE(linkage, name) linkage " .func (.reg .b32 r) " #name "()"
#define RETURNS(linkage, name, value) DECLARE(linkage, name) "{ mov.b32 r, " #value "; ret; }"
/* Its body leaves a result in r. */
#define KERNEL(body)                                                          \
  ".visible .global .u32 result; .visible .entry k() { .reg .b32 r, s; .reg " \
  ".b64 d;" body "st.global.u32 [result], r; }"

static char message[2048];

static sim_status run(const char *ptx, uint32_t *result) {
  sim_config config = snippet_config(86);
  sim_context *context = sim_create(&config);
  sim_module *module = NULL;
  sim_launch_config launch = {.grid = {1, 1, 1}, .block = {1, 1, 1}};
  uint64_t address = 0;
  uint64_t bytes = 0;
  sim_status status = sim_load_module(context, ptx, strlen(ptx), &module);
  if (!status) sim_explain_undefined(module, "one was left out");
  if (!status) status = sim_find_function(context, module, "k", &launch.function);
  if (!status) status = sim_launch(context, NULL, &launch);
  if (!status) status = sim_find_variable(context, module, "result", &address, &bytes);
  if (!status) status = sim_read(context, result, address, sizeof *result);
  (void)snprintf(message, sizeof message, "%s", sim_message(context));
  sim_destroy(context);
  return status;
}

static void gives(uint32_t expected, const char *one, const char *other) {
  for (int swapped = 0; swapped < 2; swapped++) {
    char *ptx =
        snippet_format(UNIT "%s\n" UNIT "%s\n", swapped ? other : one, swapped ? one : other);
    uint32_t result = 0;
    if (run(ptx, &result)) fail_msg("%s", message);
    assert_int_equal(result, expected);
    free(ptx);
  }
}

static void refused(const char *ptx, sim_status status, const char *cause) {
  uint32_t result = 0;
  assert_int_equal(run(ptx, &result), status);
  assert_contains(message, cause);
}

TEST(private_names_stay_in_their_unit) {
  gives(21,
        RETURNS("", own, 1)
            DECLARE(".extern", far) ";" KERNEL("call (r), own; call (s), far; add.u32 r, r, s;"),
        ".global .u32 own = 20;" DECLARE(".visible", far) "{ ld.global.u32 r, [own]; ret; }");
  gives(1, RETURNS("", f, 1) KERNEL("call (r), f;"), RETURNS(".visible", f, 2));
}

TEST(a_strong_definition_replaces_a_weak_one) {
  gives(2, RETURNS(".weak", f, 1) KERNEL("call (r), f;"), RETURNS(".visible", f, 2));
  gives(2, ".weak .global .u32 v = 1;" KERNEL("ld.global.u32 r, [v];"),
        ".visible .global .u32 v = 2;");
  gives(7,
        ".weak .global .u32 v = 1;" DECLARE(".extern",
                                            set) ";" KERNEL("call (r), set; ld.global.u32 r, [v];"),
        ".weak .global .u32 v = 1;" DECLARE(".visible", set) "{ st.global.u32 [v], 7; ret; }");
}

TEST(addresses_cross_units) {
  gives(6,
        ".extern .global .u32 v[]; .global .u64 p = generic(v) + 4;" KERNEL(
            "ld.global.u64 d, [p]; ld.u32 r, [d];"),
        ".visible .global .u32 v[2] = {5, 6};");
  gives(3,
        DECLARE(".extern", pick) "; .extern .global .u64 p;" KERNEL(
            "call (r), pick; ld.global.u64 d, [p]; t: .callprototype (.reg .b32 _) _ (); call (r), "
            "d, (), t;"),
        RETURNS("", hidden, 3) ".visible .global .u64 p;" DECLARE(
            ".visible", pick) "{ .reg .b64 d; mov.u64 d, hidden; st.global.u64 [p], d; ret; }");
  gives(4,
        ".extern .shared .u32 tile;" DECLARE(
            ".extern", set) ";" KERNEL("call (r), set; ld.shared.u32 r, [tile];"),
        ".visible .shared .u32 tile;" DECLARE(".visible", set) "{ st.shared.u32 [tile], 4; ret; }");
  gives(8, DECLARE(".extern", f) ";" KERNEL("call (r), f;"),
        RETURNS("", g, 8) DECLARE(".visible", f) "; .alias f, g;");
}

TEST(each_unit_numbers_its_own_files) {
  refused(UNIT DECLARE(".extern",
                       f) ";" KERNEL(".loc 1 5 0\n call (r), f;") ".file 1 \"first.cu\"\n" UNIT
              DECLARE(".visible", f) "{ .loc 1 9 0\n trap; } .file 1 \"second.cu\"\n",
          SIM_TRAP, "second.cu:9");
}

TEST(what_does_not_link_is_named) {
  refused(UNIT RETURNS(".visible", f, 1) UNIT RETURNS(".visible", f, 1), SIM_INVALID,
          "'f' is defined twice");
  refused(UNIT ".visible .global .u32 v;" UNIT ".visible .global .u32 v;", SIM_INVALID,
          "'v' is declared twice");
  refused(UNIT ".extern .global .u32 v;" KERNEL("ld.global.u32 r, [v];") UNIT ".global .u32 v;",
          SIM_UNCHECKED, "no PTX defines the variable 'v': one was left out");
  refused(UNIT ".extern .global .u32 v; .global .u64 p = v;", SIM_UNCHECKED, "the variable 'v'");
  refused(UNIT SIM_UNIT_MARK " .version 1.4 .target sm_10", SIM_UNCHECKED, "before version 2.3");
  gives(1, ".extern .global .u32 v;" KERNEL("mov.b32 r, 1;"), "");
}

TEST(a_function_of_another_module_is_not_mistaken) {
  static const char *const texts[] = {
      UNIT RETURNS("", f, 1) ".global .u64 pointer = f;",
      UNIT RETURNS("", g, 2) ".global .u64 pointer = g;" KERNEL(
          "ld.global.u64 d, [pointer]; t: .callprototype (.reg .b32 _) _ (); call (r), d, (), t;")};
  sim_config config = snippet_config(86);
  sim_context *context = sim_create(&config);
  sim_module *module = NULL;
  uint64_t pointers[2];
  uint64_t bytes = 0;
  for (int i = 0; i < 2; i++) {
    assert_int_equal(sim_load_module(context, texts[i], strlen(texts[i]), &module), SIM_OK);
    assert_int_equal(sim_find_variable(context, module, "pointer", &pointers[i], &bytes), SIM_OK);
  }
  sim_launch_config launch = {.grid = {1, 1, 1}, .block = {1, 1, 1}};
  assert_int_equal(sim_find_function(context, module, "k", &launch.function), SIM_OK);
  assert_int_equal(sim_launch(context, NULL, &launch), SIM_OK);
  assert_int_equal(sim_synchronize(context), SIM_OK);
  assert_int_equal(sim_copy(context, NULL, pointers[1], pointers[0], bytes), SIM_OK);
  assert_int_equal(sim_launch(context, NULL, &launch), SIM_OK);
  assert_int_equal(sim_synchronize(context), SIM_UNCHECKED);
  assert_contains(sim_message(context), "-rdc=true");
  sim_destroy(context);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(private_names_stay_in_their_unit),
      cmocka_unit_test(a_strong_definition_replaces_a_weak_one),
      cmocka_unit_test(addresses_cross_units),
      cmocka_unit_test(each_unit_numbers_its_own_files),
      cmocka_unit_test(what_does_not_link_is_named),
      cmocka_unit_test(a_function_of_another_module_is_not_mistaken),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
