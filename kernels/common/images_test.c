#include "kernels/common/images.h"

#include "tests/unit.h"

static const hr_image images[] = {{.module = "d64", .cc = 80}, {.module = "d64", .cc = 100}, {0}};
static const image_module modules[] = {{"d64", 64}, {"d256", 256}, {0}};
static const image_set set = {images, modules, "64", "80,100", "75,80,86,89,90,100,120"};

static const hr_image *found;
static hr_reason reason;

static hr_status find(const char *module, int cc) {
  return image_find(&set, module, &(hr_limits){.cc = cc}, &found, &reason);
}

TEST(a_card_without_its_own_cubin_borrows_the_nearest) {
  const int borrows[][2] = {{80, 80}, {87, 80}, {103, 100}, {110, 100}, {121, 100}};
  for (size_t i = 0; i < sizeof borrows / sizeof *borrows; i++) {
    assert_int_equal(find("d64", borrows[i][0]), HR_OK);
    assert_int_equal(found->cc, borrows[i][1]);
  }
  assert_int_equal(find("d64", 70), HR_UNSUPPORTED);
}

TEST(what_was_left_out_names_its_flags) {
  assert_int_equal(find("d64", 86), HR_NOT_BUILT);
  assert_string_equal(reason.text, "left out of this build; build with --archs=80,100,86");
  assert_int_equal(find("d256", 80), HR_NOT_BUILT);
  assert_string_equal(reason.text, "left out of this build; build with --head_dims=64,256");
  assert_int_equal(find("d256", 90), HR_NOT_BUILT);
  assert_contains(reason.text, "--head_dims=64,256 --archs=80,100,90");
}

TEST(each_entry_gets_its_own_resources) {
  const hr_image image = {
      .report =
          "ptxas info    : Compiling entry function 'ab' for 'sm_80'\n"
          "    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n"
          "ptxas info    : Used 32 registers, used 0 barriers\n"
          "ptxas info    : Compiling entry function 'a' for 'sm_80'\n"
          "    8 bytes stack frame, 12 bytes spill stores, 20 bytes spill loads\n"
          "ptxas info    : Used 255 registers, used 1 barriers, 128 bytes smem\n"};
  image_resources resources;
  assert_true(image_resources_of(&image, "ab", &resources));
  assert_memory_equal(&resources, (&(image_resources){32, 0, 0}), sizeof resources);
  assert_true(image_resources_of(&image, "a", &resources));
  assert_memory_equal(&resources, (&(image_resources){255, 32, 128}), sizeof resources);
  assert_false(image_resources_of(&image, "b", &resources));
}

TEST(code_for_one_architecture_or_family_is_lent_to_no_other) {
  static const hr_image exact[] = {
      {.size = sizeof(hr_image), .module = "a", .cc = 100, .target = "sm_100a"},
      {.size = sizeof(hr_image), .module = "f", .cc = 100, .target = "sm_100f"},
      {.size = sizeof(hr_image), .module = "both", .cc = 80, .target = "sm_80"},
      {.size = sizeof(hr_image), .module = "both", .cc = 100, .target = "sm_100a"},
      {0}};
  static const image_module names[] = {{"a", 0}, {"f", 0}, {"both", 0}, {0}};
  const image_set built = {exact, names, "64", "80,100", "80,100"};
  static const struct {
    const char *module;
    int cc, index;
  } cases[] = {{"a", 100, 0},  {"a", 103, -1},   {"f", 103, 1},
               {"f", 110, -1}, {"both", 100, 3}, {"both", 103, 2}};
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    hr_reason why;
    const hr_limits limits = {.cc = cases[i].cc};
    const hr_status status = image_find(&built, cases[i].module, &limits, &found, &why);
    assert_int_equal(status, cases[i].index < 0 ? HR_UNSUPPORTED : HR_OK);
    assert_int_equal(found ? found - exact : -1, cases[i].index);
  }
}

TEST(an_image_from_before_targets_has_that_of_its_ptx) {
  const hr_image older = {.size = offsetof(hr_image, target),
                          .ptx = "// .target sm_80\n/* .target sm_75 */ .target\tsm_100a, debug",
                          .target = "not part of it"};
  assert_false(image_excludes(&older, 100));
  assert_true(image_excludes(&older, 103));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(code_for_one_architecture_or_family_is_lent_to_no_other),
      cmocka_unit_test(an_image_from_before_targets_has_that_of_its_ptx),
      cmocka_unit_test(a_card_without_its_own_cubin_borrows_the_nearest),
      cmocka_unit_test(what_was_left_out_names_its_flags),
      cmocka_unit_test(each_entry_gets_its_own_resources),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
