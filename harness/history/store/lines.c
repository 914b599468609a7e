#include "harness/history/store/lines.h"

#include "harness/history/store/fields.h"
#include "harness/result/line_spool.h"

static bool insert_lines(store *db, int64_t run_id, const result *row, const char *by_place,
                         diagnostic *error) {
  store_statement *insert =
      store_prepare(db,
                    "INSERT OR REPLACE INTO lines SELECT run_id, position, series_id, ?2"
                    " FROM figures JOIN series ON series.id = series_id"
                    " WHERE run_id = ?1 AND position = :position AND kernel = :kernel",
                    error);
  if (!insert) return false;
  sqlite3_bind_int64(insert->handle, 1, run_id);
  sqlite3_bind_text(insert->handle, 2, by_place, -1, SQLITE_TRANSIENT);
  fields_bind(insert, row);
  return store_step_all(db, insert, NULL, error);
}

static void add_to_place(json_object *by_place, json_object *line) {
  char place[LINE_PLACE_BYTES];
  line_describe_place(line, place, sizeof place);
  if (!json_get(by_place, place)) json_object_object_add(by_place, place, json_object_new_object());
  json_object *counters = json_get(by_place, place);
  for (int i = 0; i < COUNTER_COUNT; i++) {
    const char *name = result_figure_name(i);
    const int64_t before = json_object_get_int64(json_get(counters, name));
    const int64_t more = line_counter(line, name);
    if (more > 0 && more <= INT64_MAX - before) json_set_integer(counters, name, before + more);
  }
}

bool store_add_lines(store *db, int64_t run_id, const result *row, json_object *lines,
                     diagnostic *error) {
  if (!json_object_is_type(lines, json_type_array) || !json_object_array_length(lines)) return true;
  json_object *by_place = json_object_new_object();
  for (size_t i = 0; i < json_object_array_length(lines); i++) {
    add_to_place(by_place, json_object_array_get_idx(lines, i));
  }
  const bool ok = insert_lines(db, run_id, row, json_line(by_place), error);
  json_object_put(by_place);
  return ok;
}

typedef struct {
  store *db;
  int64_t run_id;
  const char *path;
  line_spool_reader spool;
  diagnostic *error;
  bool ok;
} unspooler;

static void add_spooled(const result *row, void *data) {
  unspooler *self = data;
  if (!self->ok || !row->counters.known) return;
  json_object *lines = line_spool_get(&self->spool, self->path, row);
  self->ok = store_add_lines(self->db, self->run_id, row, lines, self->error);
  json_object_put(lines);
}

bool store_add_spooled_lines(store *db, int64_t run_id, const char *spool_path, diagnostic *error) {
  if (!spool_path || !*spool_path) return true;
  unspooler self = {.db = db, .run_id = run_id, .path = spool_path, .error = error, .ok = true};
  const bool ok = store_begin_batch(db, error) &&
                  store_each_result(db, run_id, add_spooled, &self, error) && self.ok;
  line_spool_close(&self.spool);
  return store_end_batch(db, ok, error);
}

bool store_copy_lines(store *into, int64_t copy_id, store *from, int64_t run_id,
                      diagnostic *error) {
  store_statement *query = store_prepare(from,
                                         "SELECT by_place, position, kernel FROM lines"
                                         " JOIN series ON series.id = series_id WHERE run_id = ?",
                                         error);
  if (!query) return false;
  sqlite3_bind_int64(query->handle, 1, run_id);
  int status;
  while ((status = sqlite3_step(query->handle)) == SQLITE_ROW) {
    result row;
    fields_read(query, &row);
    const char *by_place = (const char *)sqlite3_column_text(query->handle, 0);
    if (!insert_lines(into, copy_id, &row, by_place, error)) return false;
  }
  return store_end_rows(from, query, status, error);
}

#define WHAT_RAN                                                                        \
  "kernel_hash, instructions, tensor_flops, global_read_sectors, global_write_sectors," \
  " shared_wavefronts, shared_bank_conflicts"

bool store_read_lines(store *db, store_address address, json_object **by_place, diagnostic *error) {
  *by_place = NULL;
  store_statement *query = store_prepare(
      db,
      "SELECT by_place FROM lines CROSS JOIN results USING (run_id, position, series_id)"
      " WHERE series_id = ?3 AND (" WHAT_RAN ") IS (SELECT " WHAT_RAN
      " FROM results WHERE run_id = ?1 AND position = ?2 AND series_id = ?3)"
      " ORDER BY run_id = ?1 DESC, run_id DESC LIMIT 1",
      error);
  if (!query) return false;
  sqlite3_bind_int64(query->handle, 1, address.run_id);
  sqlite3_bind_int64(query->handle, 2, address.position);
  sqlite3_bind_int64(query->handle, 3, address.series_id);
  int status;
  while ((status = sqlite3_step(query->handle)) == SQLITE_ROW) {
    *by_place = json_tokener_parse((const char *)sqlite3_column_text(query->handle, 0));
  }
  return store_end_rows(db, query, status, error);
}
