/* A tuning table reaches the default build and the choice of shapes. BUILD holds this one. */
#include "harness/devices/backends/catalog.h"
#include "kernels/common/shapes.h"
#include "tests/unit.h"

extern const shape_set tuned_shapes;

static const tile_shape *shape;
static const hr_image *image;
static hr_reason reason;

static int bytes_by_keys(const tile_shape *candidate, const void *bytes_a_key) {
  return candidate->keys * *(const int *)bytes_a_key;
}

static hr_status choose(const char *model, const char *variant, int bytes_a_key) {
  device_info device;
  assert_true(catalog_simulated(80, &device));
  snprintf(device.limits.name, sizeof device.limits.name, "%s", model);
  const shape_request request = {variant, 64, 64, 1, bytes_by_keys, &bytes_a_key};
  return shape_choose(&tuned_shapes, &request, &device.limits, &shape, &image, &reason);
}

TEST(a_winner_is_compiled_and_chosen_on_its_model_alone) {
  assert_int_equal(choose("A \"Card\"", NULL, 1), HR_OK);
  assert_string_equal(image->module, "d64_k32");
  assert_contains(image->ptx, ", 32;");
  assert_int_equal(choose("Other", NULL, 1), HR_OK);
  assert_string_equal(image->module, "d64_k16");
}

TEST(a_winner_that_does_not_fit_gives_way) {
  assert_int_equal(choose("A \"Card\"", NULL, 8192), HR_OK);
  assert_int_equal(shape->keys, 16);
  assert_int_equal(choose("A \"Card\"", NULL, 16384), HR_UNSUPPORTED);
  assert_string_equal(reason.text, "needs 262144 bytes of shared memory; the limit is 166912");
}

TEST(a_variant_overrides_the_table_and_losers_are_not_compiled) {
  assert_int_equal(choose("A \"Card\"", "d64_k16", 1), HR_OK);
  assert_int_equal(shape->keys, 16);
  assert_int_not_equal(choose("Other", "d64_k48", 1), HR_OK);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_winner_is_compiled_and_chosen_on_its_model_alone),
      cmocka_unit_test(a_winner_that_does_not_fit_gives_way),
      cmocka_unit_test(a_variant_overrides_the_table_and_losers_are_not_compiled),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
