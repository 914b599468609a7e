#include "harness/run/resources.h"

#include "harness/base/text.h"
#include "harness/devices/backends/catalog.h"
#include "tests/unit.h"

TEST(occupancy_names_its_tightest_bound) {
  static const struct {
    int cc, threads, registers, shared, warps;
    const char *bound;
  } cases[] = {
      {80, 128, 168, 1000, 12, "registers"},    {80, 128, 169, 1000, 8, "registers"},
      {86, 128, 32, 50176, 8, "shared memory"}, {86, 128, 32, 50177, 4, "shared memory"},
      {86, 1024, 16, 0, 32, "threads"},         {75, 32, 16, 0, 16, "blocks"},
  };
  for (int i = 0; i < COUNT_OF(cases); i++) {
    char report[128];
    device_info info;
    hr_launch launch;
    TEXT_SET(report, "Compiling entry function 'k'\nUsed %d registers", cases[i].registers);
    const hr_image image = {.report = report};
    hr_launch_init(&launch, &image, "k", 1, cases[i].threads, cases[i].shared);
    assert_true(catalog_simulated(cases[i].cc, &info));
    const result_resources used = resources_of_launch(&launch, &info.limits);
    assert_string_equal(used.occupancy_bound, cases[i].bound);
    assert_true(used.occupancy == cases[i].warps * 32.0 / info.limits.threads_per_multiprocessor);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(occupancy_names_its_tightest_bound)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
