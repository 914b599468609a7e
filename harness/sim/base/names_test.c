#include <stdio.h>

#include "harness/sim/sim.h"
#include "tests/unit.h"

static const char *readable(const char *symbol, size_t size) {
  static char name[SIM_NAME_BYTES];
  sim_readable_name(symbol, name, size);
  return name;
}

TEST(symbols_lose_their_types_and_scopes) {
  static const char *const pairs[][2] = {
      {"plain", "plain"},
      {"cudaMalloc #3", "cudaMalloc #3"},
      {"_Z", "_Z"},
      {"_Z99short", "_Z99short"},
      {"_Z3sumIfEvPT_i", "sum<float>"},
      {"_Z4nextIiEjT_", "next<int>"},
      {"_Z5applyPFviE", "apply"},
      {"_ZN12_GLOBAL__N_14fillEPi", "(anonymous namespace)::fill"},
      {"_ZNK5Shape4areaEv", "Shape::area"},
      {"_ZN5space5tableE", "space::table"},
      {"_ZZ3sumIfEvPT_iE4tile", "tile"},
      {"_ZZ4mainE5tile2_0", "tile2"},
  };
  for (size_t i = 0; i < sizeof pairs / sizeof *pairs; i++)
    assert_string_equal(readable(pairs[i][0], SIM_NAME_BYTES), pairs[i][1]);
}

TEST(the_deepest_arguments_go_first) {
  static const char symbol[] = "_Z4gemmI4TileI5ShapeILi128ELi64EELi3EELb1EEvv";
  assert_string_equal(readable(symbol, 64), "gemm<Tile<Shape<128, 64>, 3>, true>");
  assert_string_equal(readable(symbol, 32), "gemm<Tile<Shape<...>, 3>, true>");
  assert_string_equal(readable(symbol, 31), "gemm<Tile<...>, true>");
  assert_string_equal(readable(symbol, 12), "gemm<Til...");
}

TEST(a_symbol_too_long_for_the_demangler_keeps_its_outline) {
  char symbol[4096] = "_ZN7cutlass13device_kernelIN5flash7ForwardI";
  size_t length = strlen(symbol);
  while (length < 3000) length += (size_t)snprintf(symbol + length, 8, "Li64E");
  (void)snprintf(symbol + length, 8, "EEEEvv");
  assert_string_equal(readable(symbol, SIM_NAME_BYTES),
                      "cutlass::device_kernel<flash::Forward<...>, ...>");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(symbols_lose_their_types_and_scopes),
      cmocka_unit_test(the_deepest_arguments_go_first),
      cmocka_unit_test(a_symbol_too_long_for_the_demangler_keeps_its_outline),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
