#include "harness/cases/ops/plugin_op.h"
#include "tests/unit.h"

static hr_status describe(const hr_op_case *spec, hr_op_shape *shape, hr_reason *reason) {
  (void)spec, (void)shape;
  return hr_refuse(reason, HR_UNSUPPORTED, "never asked");
}

static double reference(const hr_op_inputs *inputs, int tensor, int64_t row, double *expected) {
  (void)inputs, (void)tensor, (void)row;
  return *expected = 0;
}

TEST(tables_do_not_share_their_plugins_ops) {
  static plugin_op_list lists[2];
  static const hr_op mine[] = {{sizeof(hr_op), "mine", {{.name = "first"}}, describe, reference},
                               {sizeof(hr_op), "mine", {{.name = "second"}}, describe, reference}};
  op_table tables[] = {builtin_ops, builtin_ops};
  diagnostic error;
  for (int i = 0; i < 2; i++) {
    assert_null(op_table_find(&tables[i], "mine", &error));
    assert_true(plugin_op_add(&lists[i], &tables[i], &mine[i], &error));
    assert_true(plugin_op_add(&lists[i], &tables[i], &mine[i], &error));
    assert_false(plugin_op_add(&lists[i], &tables[i], &mine[1 - i], &error));
  }
  for (int i = 0; i < 2; i++) {
    const op *found = op_table_find(&tables[i], "mine", &error);
    assert_string_equal(found->axes[FIRST_OP_AXIS]->name, mine[i].axes[0].name);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(tables_do_not_share_their_plugins_ops)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
