/* Every field of the table comes back whole from JSON, from CSV's columns and from SQL. */
#include "harness/result/fields.h"

#include "harness/base/text.h"
#include "harness/history/exchange/csv.h"
#include "harness/history/exchange/row.h"
#include "harness/history/store/history.h"
#include "harness/result/result_json.h"
#include "tests/unit.h"

static result full;

/* Each plain field gets a value of its own. */
static int fill_row(void **state) {
  (void)state;
  full = (result){.case_json = "{}",
                  .resources.known = true,
                  .counters.known = true,
                  .device.cc = 86,
                  .outcome = {STATUS_FAULT, FAULT_RACE, ""}};
  for (int i = 0; i < result_field_count; i++) {
    const result_field *field = &result_fields[i];
    void *place = field_place(field, &full);
    if (field->type == FIELD_TEXT) text_append(place, field->size, "t%d", i);
    if (field->type == FIELD_LIST) text_append(place, field->size, "[\"a\",\"t%d\"]", i);
    if (field->type == FIELD_REAL) *(double *)place = i + 0.5;
    if (field->type == FIELD_INT32 || field->type == FIELD_INT64)
      field_set_integer(field, &full, i + 1);
  }
  return 0;
}

static void assert_same_field(const result_field *field, const result *row) {
  if (memcmp(field_value(field, row), field_value(field, &full), field->size) != 0)
    fail_msg("%s has changed", field->column);
}

TEST(json_keeps_every_field) {
  static result row;
  diagnostic error;
  json_object *object = result_to_json(&full);
  assert_true(row_from_json(object, &row, &error));
  json_object_put(object);
  for (int i = 0; i < result_field_count; i++) {
    if (result_fields[i].key) assert_same_field(&result_fields[i], &row);
  }
}

TEST(csv_has_a_column_for_every_stored_field) {
  json_object *columns = csv_column_set();
  for (int i = 0; i < result_field_count; i++) {
    const result_field *field = &result_fields[i];
    if (!field->key || !field->column) continue;
    char name[64] = "";
    if (field->group) TEXT_SET(name, "%s.", field->group);
    TEXT_APPEND(name, "%s", field->key);
    if (!json_get(columns, name)) fail_msg("no column is named %s", name);
  }
  json_object_put(columns);
}

static void check_stored(const result *row, void *visits) {
  ++*(int *)visits;
  for (int i = 0; i < result_field_count; i++) assert_same_field(&result_fields[i], row);
}

static void check_figures(const store_figures *figures, void *visits) {
  ++*(int *)visits;
  for (int i = 0; i < FIGURE_COUNT; i++) {
    assert_true(figures->values[i] > 0);
    assert_int_equal(figures->values[i], result_figure(&full, i));
  }
}

/* This fails for a field whose migration is missing. */
TEST(sql_keeps_every_field) {
  diagnostic error;
  int64_t run = 0;
  int visits = 0;
  store *db = store_open_scratch(&error);
  assert_non_null(db);
  assert_true(store_begin_run(db, &(store_run){0}, &run, &error));
  assert_true(store_add_results(db, run, &full, 1, &error));
  assert_true(store_each_result(db, run, check_stored, &visits, &error));
  assert_true(store_each_figures(db, run, true, check_figures, &visits, &error));
  assert_int_equal(visits, 2);
  store_close(db);
}

TEST(long_text_stays_within_a_short_field) {
  static result row;
  diagnostic error;
  json_object *object = json_tokener_parse(
      "{\"name\": \"n\", \"status\": \"pass\", \"device\": \"a device with a long name\","
      " \"resources\": {\"occupancy_bound\": \"something that is far too long\"}}");
  assert_true(row_from_json(object, &row, &error));
  json_object_put(object);
  assert_string_equal(row.device.id, "a device with a long na");
  assert_string_equal(row.device.name, "a device with a long name");
  assert_string_equal(row.resources.occupancy_bound, "something that ");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(json_keeps_every_field),
      cmocka_unit_test(csv_has_a_column_for_every_stored_field),
      cmocka_unit_test(sql_keeps_every_field),
      cmocka_unit_test(long_text_stays_within_a_short_field),
  };
  return cmocka_run_group_tests(tests, fill_row, NULL);
}
