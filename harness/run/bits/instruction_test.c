#include "harness/run/bits/instruction.h"

#include <stdio.h>
#include <stdlib.h>

#include "harness/base/random.h"
#include "harness/base/text.h"
#include "harness/devices/backends/catalog.h"
#include "harness/run/bits/dot.h"
#include "tests/unit.h"

/* More than two blocks of any instruction, and no whole number of them. */
enum { ROWS = 37 };

static uint32_t encode(const number_format *format, int value) {
  if (!value) return 0;
  const uint32_t magnitude = abs(value);
  const int exponent = 31 - __builtin_clz(magnitude);
  const uint32_t bias = (1U << (format->exponent_bits - 1)) - 1;
  /* The leading 1 carries into the exponent's field. */
  const uint32_t bits = ((exponent + bias - 1) << format->fraction_bits) +
                        (magnitude << (format->fraction_bits - exponent));
  return (uint32_t)(value < 0) << (8 * format->bytes - 1) | bits << format->ignored_bits;
}

static void check_sums(device *on, const tensor_instruction *instruction) {
  dot_product dots[ROWS] = {0};
  int sums[ROWS];
  for (int row = 0; row < ROWS; row++) {
    sums[row] = row - 20;
    dots[row].c = encode(instruction->accumulator, sums[row]);
    for (int k = 0; k < instruction->k; k++) {
      const int a = (int)random_below(row, k, 15) - 7;
      const int b = (int)random_below(ROWS + row, k, 15) - 7;
      dot_set(dots[row].a, instruction->input, k, encode(instruction->input, a));
      dot_set(dots[row].b, instruction->input, k, encode(instruction->input, b));
      sums[row] += a * b;
    }
  }
  uint32_t results[ROWS];
  if (!dot_run(on, instruction, dots, ROWS, results)) fail_msg("%s", on->failure.reason);
  for (int row = 0; row < ROWS; row++)
    assert_int_equal(results[row], encode(instruction->accumulator, sums[row]));
}

TEST(each_kernel_adds_small_integers_exactly_on_each_architecture) {
  device_list all = {0};
  catalog_add_simulated(&all);
  for (const device_info *info = all.items; info < all.items + all.count; info++) {
    diagnostic error;
    device *on = device_open(info, 1, &error);
    assert_non_null(on);
    for (int i = 0; i < tensor_instruction_count; i++) {
      if (instruction_runs_on(&tensor_instructions[i], info->limits.cc))
        check_sums(on, &tensor_instructions[i]);
    }
    on->close(on);
  }
}

static void assemble(const tensor_instruction *instruction, int cc) {
  char path[1024];
  char command[128];
  TEXT_SET(path, "%s/dot.ptx", getenv("TEST_TMPDIR"));
  FILE *file = fopen(path, "we");
  assert_non_null(file);
  fputs(instruction_image(instruction)->ptx, file);
  assert_int_equal(fclose(file), 0);
  TEXT_SET(command, "cd \"$TEST_TMPDIR\" && \"$OLDPWD/$PTXAS\" -Werror -arch=sm_%d%s dot.ptx", cc,
           instruction->family == FAMILY_WGMMA ? "a" : "");
  if (system(command) != 0) fail_msg("%s", instruction_image(instruction)->ptx);
}

TEST(ptxas_assembles_each_kernel_for_its_first_card_and_the_newest) {
  for (int i = 0; i < tensor_instruction_count; i++) {
    assemble(&tensor_instructions[i], tensor_instructions[i].cc);
    if (instruction_runs_on(&tensor_instructions[i], 120)) assemble(&tensor_instructions[i], 120);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(each_kernel_adds_small_integers_exactly_on_each_architecture),
      cmocka_unit_test(ptxas_assembles_each_kernel_for_its_first_card_and_the_newest),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
