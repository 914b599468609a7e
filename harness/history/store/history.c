#include "harness/history/store/history.h"

#include <pthread.h>
#include <string.h>

#include "harness/base/text.h"
#include "harness/history/store/fields.h"

static store_statement *query_by_id(store *db, const char *sql, int64_t id, diagnostic *error) {
  store_statement *query = store_prepare(db, sql, error);
  if (query) sqlite3_bind_int64(query->handle, 1, id);
  return query;
}

bool store_each_result(store *db, int64_t run_id, store_visitor *visit, void *data,
                       diagnostic *error) {
  store_statement *query = query_by_id(
      db, "SELECT * FROM results WHERE run_id = ? ORDER BY position, result_id", run_id, error);
  if (!query) return false;
  int status;
  result row;
  while ((status = sqlite3_step(query->handle)) == SQLITE_ROW) {
    fields_read(query, &row);
    visit(&row, data);
  }
  return store_end_rows(db, query, status, error);
}

static bool read_at(store *db, const char *sql, store_address address, result *row,
                    diagnostic *error) {
  store_statement *query = query_by_id(db, sql, address.run_id, error);
  if (!query) return false;
  sqlite3_bind_int64(query->handle, 2, address.position);
  sqlite3_bind_int64(query->handle, 3, address.series_id);
  const int status = sqlite3_step(query->handle);
  if (status == SQLITE_DONE) return bad_input(error, "%s is damaged: a result is gone", db->path);
  if (status != SQLITE_ROW) return store_end_rows(db, query, status, error);
  fields_read(query, row);
  return store_end_rows(db, query, SQLITE_DONE, error);
}

#define AT_ADDRESS " FROM results WHERE run_id = ? AND position = ? AND series_id = ?"

bool store_read_result(store *db, store_address address, result *row, diagnostic *error) {
  return read_at(db, "SELECT *" AT_ADDRESS, address, row, error);
}

bool store_read_case(store *db, store_address address, result *row, diagnostic *error) {
  return read_at(db,
                 "SELECT op, key, axes, flops, kernel, device, model, simulated, fault" AT_ADDRESS,
                 address, row, error);
}

bool store_read_plotted(store *db, store_address address, result *row, diagnostic *error) {
#define COLUMN(index, name) ", " #name
  return read_at(db,
                 "SELECT op, key, axes, kernel, status, error_over_tolerance, flops, bytes,"
                 " time_us, time_mode, peak_tflops, peak_gbps, shared_bytes, shared_limit,"
                 " registers, spill_bytes" RESULT_COUNTERS(COLUMN) AT_ADDRESS,
                 address, row, error);
#undef COLUMN
}

bool store_sibling_series(store *db, int64_t series_id, int64_t *siblings, int *count,
                          diagnostic *error) {
  store_statement *query = query_by_id(db,
                                       "SELECT other.id FROM series AS own JOIN series AS other"
                                       " USING (key, op, model, cc, simulated) WHERE own.id = ?",
                                       series_id, error);
  if (!query) return false;
  const int capacity = *count;
  int status;
  for (*count = 0; (status = sqlite3_step(query->handle)) == SQLITE_ROW;) {
    if (*count < capacity) siblings[(*count)++] = sqlite3_column_int64(query->handle, 0);
  }
  return store_end_rows(db, query, status, error);
}

bool store_mark_warned_series(store *db, int64_t run_id, bool *marks, int64_t mark_count,
                              diagnostic *error) {
  store_statement *query = query_by_id(db,
                                       "SELECT series_id FROM details WHERE run_id = ?"
                                       " AND (hazards IS NOT NULL OR suppressed IS NOT NULL)",
                                       run_id, error);
  if (!query) return false;
  int status;
  while ((status = sqlite3_step(query->handle)) == SQLITE_ROW) {
    const int64_t series_id = sqlite3_column_int64(query->handle, 0);
    if (series_id >= 0 && series_id < mark_count) marks[series_id] = true;
  }
  return store_end_rows(db, query, status, error);
}

bool store_tally_run(store *db, int64_t run_id, store_tally *tally, diagnostic *error) {
  store_statement *query = query_by_id(db,
                                       "SELECT results, passed, failed, refused, unchecked,"
                                       " pairs_done FROM run_summaries WHERE run_id = ?",
                                       run_id, error);
  if (!query) return false;
  *tally = (store_tally){0};
  int64_t *counts[] = {&tally->results, &tally->passed,    &tally->failed,
                       &tally->refused, &tally->unchecked, &tally->pairs_done};
  int status;
  while ((status = sqlite3_step(query->handle)) == SQLITE_ROW) {
    for (int i = 0; i < COUNT_OF(counts); i++) *counts[i] = sqlite3_column_int64(query->handle, i);
  }
  return store_end_rows(db, query, status, error);
}

static void read_figures(sqlite3_stmt *row, bool with_values, store_figures *figures) {
  figures->address.position = sqlite3_column_int64(row, 0);
  figures->address.series_id = sqlite3_column_int64(row, 1);
  figures->device_id = sqlite3_column_int64(row, 2);
  figures->status = fields_status((const char *)sqlite3_column_text(row, 3));
  figures->time_us = sqlite3_column_double(row, 4);
  figures->noise = sqlite3_column_double(row, 5);
  const char *mode = (const char *)sqlite3_column_text(row, 6);
  figures->mode = mode ? (uint32_t)text_hash(TEXT_HASH_START, mode, strlen(mode)) : 0;
  for (int i = 0; i < FIGURE_COUNT; i++) {
    sqlite3_value *value = with_values ? sqlite3_column_value(row, 7 + i) : NULL;
    const bool known = value && sqlite3_value_type(value) != SQLITE_NULL;
    figures->values[i] = known ? sqlite3_value_int64(value) : -1;
  }
}

#define SELECT_FIGURES "SELECT position, series_id, device_id, status, time_us, noise, time_mode"

static char select_values[2048];

static void write_select_values(void) {
  TEXT_SET(select_values, SELECT_FIGURES);
  for (int i = 0; i < FIGURE_COUNT; i++) TEXT_APPEND(select_values, ", %s", result_figure_name(i));
  TEXT_APPEND(select_values, " FROM figures WHERE run_id = ?");
}

bool store_each_figures(store *db, int64_t run_id, bool with_values, store_figures_visitor *visit,
                        void *data, diagnostic *error) {
  static const char brief[] = SELECT_FIGURES " FROM figures WHERE run_id = ?";
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, write_select_values);
  store_statement *query = query_by_id(db, with_values ? select_values : brief, run_id, error);
  if (!query) return false;
  int status;
  store_figures figures = {.address.run_id = run_id};
  while ((status = sqlite3_step(query->handle)) == SQLITE_ROW) {
    read_figures(query->handle, with_values, &figures);
    visit(&figures, data);
  }
  return store_end_rows(db, query, status, error);
}
