#include "harness/history/store/store.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/history/store/history.h"
#include "tests/unit.h"

static diagnostic error;

static store *open_named(const char *name, store_access access) {
  char path[1024];
  TEXT_SET(path, "%s/new folder?/%s", getenv("TEST_TMPDIR"), name);
  return store_open(path, access, &error);
}

static void fill_every_field(result *row) {
  *row = (result){
      .position = 7,
      .op = "prefill",
      .name = "it's \"named\"",
      .key = "op=prefill",
      .case_json = "{\"op\":\"prefill\"}",
      .seed = -3,
      .kernel = "mma",
      .kernel_hash = "abc",
      .device = {"gpu:1", "Card", "GPU-1", "580.1", 86, false},
      .outcome = {STATUS_FAULT, FAULT_RACE, "two warps"},
      .error_over_tolerance = INFINITY,
      .flops = 1e12,
      .bytes = 3e9,
      .kv_heads_per_rank = 2,
      .kv_cache_bytes_per_rank = 1LL << 40,
      .reproducer = "headroom run",
      .resources = {true, 65536, 101376, -1, 0, "128x64", 0.25, "shared"},
      .counters = {true, {1, 1ULL << 50, 0, 4, 5, 6, 7}},
      .timing = {1.5, 0.01, "cold", 2, 0.5, 300, 900, 1410, 2, 4, RESULT_MAX_SAMPLES, {0}}};
  for (int i = 0; i < RESULT_MAX_SAMPLES; i++) row->timing.samples_us[i] = 1e-5F / (float)(i + 3);
}

static result seen[8];
static int seen_count;

static void keep(const result *row, void *data) {
  (void)data;
  assert_true(seen_count < COUNT_OF(seen));
  memcpy(&seen[seen_count++], row, sizeof *row);
}

static void read_back(store *db, int64_t run_id) {
  seen_count = 0;
  assert_true(store_each_result(db, run_id, keep, NULL, &error));
}

static int64_t begin(store *db, store_run run) {
  int64_t id = 0;
  assert_true(store_begin_run(db, &run, &id, &error));
  return id;
}

TEST(every_field_comes_back) {
  static result rows[2];
  fill_every_field(&rows[0]);
  rows[1].position = 8;
  rows[1].error_over_tolerance = NAN;
  store *db = open_named("fields.db", STORE_WRITE);
  const int64_t id = begin(db, (store_run){0});
  assert_true(store_add_results(db, id, rows, 2, &error));
  store_close(db);
  db = open_named("fields.db", STORE_READ);
  read_back(db, id);
  assert_int_equal(seen_count, 2);
  assert_memory_equal(seen, rows, sizeof rows);
  store_close(db);
}

TEST(rows_keep_their_order_and_are_stored_once) {
  static result rows[] = {{.position = 1, .kernel = "a"},
                          {.position = 0, .kernel = "b"},
                          {.position = 0, .kernel = "a"}};
  store *db = open_named("order.db", STORE_WRITE);
  const int64_t id = begin(db, (store_run){0});
  assert_true(store_add_results(db, id, rows, 3, &error));
  rows[1].outcome.status = STATUS_WRONG;
  assert_true(store_add_results(db, id, rows, 3, &error));
  read_back(db, id);
  assert_int_equal(seen_count, 3);
  assert_int_equal(store_added_count(db), 3);
  assert_string_equal(seen[0].kernel, "b");
  assert_int_equal(seen[0].outcome.status, STATUS_PASS);
  assert_int_equal(seen[2].position, 1);
  store_close(db);
}

static int64_t find(store *db, store_run run) {
  int64_t id = -1;
  assert_true(store_find_run(db, &run, &id, &error));
  return id;
}

TEST(resuming_finds_the_latest_run_of_the_same_cases) {
  store *db = open_named("find.db", STORE_WRITE);
  const store_run shard = {.cases_hash = "h", .shard_index = 2, .shard_count = 2};
  const int64_t labelled = begin(db, (store_run){.cases_hash = "h", .label = "x"});
  const int64_t plain = begin(db, (store_run){.cases_hash = "h"});
  const int64_t sharded = begin(db, shard);
  assert_int_equal(find(db, (store_run){.cases_hash = "h"}), plain);
  assert_int_equal(find(db, (store_run){.cases_hash = "h", .label = "x"}), labelled);
  assert_int_equal(find(db, shard), sharded);
  assert_int_equal(find(db, (store_run){.cases_hash = "other"}), 0);
  store_close(db);
}

TEST(a_failed_batch_leaves_nothing) {
  store *db = open_named("batch.db", STORE_WRITE);
  assert_true(store_begin_batch(db, &error));
  begin(db, (store_run){0});
  assert_false(store_end_batch(db, false, &error));
  store_catalog catalog;
  assert_false(store_read_catalog(db, &catalog, &error));
  assert_int_equal(error.code, EXIT_NO_VERDICT);
  store_free_catalog(&catalog);
  store_close(db);
}

TEST(a_reader_does_not_create_a_database) {
  assert_null(open_named("missing.db", STORE_READ));
  assert_int_equal(error.code, EXIT_NO_VERDICT);
  assert_contains(error.text, "no database");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(every_field_comes_back),
      cmocka_unit_test(rows_keep_their_order_and_are_stored_once),
      cmocka_unit_test(resuming_finds_the_latest_run_of_the_same_cases),
      cmocka_unit_test(a_failed_batch_leaves_nothing),
      cmocka_unit_test(a_reader_does_not_create_a_database),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
