#include "harness/history/store/shrunk.h"

#include "harness/history/store/fields.h"

bool store_add_shrunk(store *db, int64_t run_id, int64_t position, const result *smallest,
                      diagnostic *error) {
  store_statement *insert =
      store_prepare(db,
                    "INSERT OR REPLACE INTO shrunk"
                    " SELECT ?1, ?2, series_id, :name, :key, :reason, :reproducer"
                    " FROM figures JOIN series ON series.id = series_id"
                    " WHERE run_id = ?1 AND position = ?2 AND kernel = :kernel",
                    error);
  if (!insert) return false;
  sqlite3_bind_int64(insert->handle, 1, run_id);
  sqlite3_bind_int64(insert->handle, 2, position);
  fields_bind(insert, smallest);
  return store_step_all(db, insert, NULL, error);
}

bool store_each_shrunk(store *db, int64_t run_id, store_shrunk_visitor *visit, void *data,
                       diagnostic *error) {
  store_statement *query = store_prepare(
      db,
      "SELECT series_id, position, kernel, name, shrunk.key AS key, reason, reproducer"
      " FROM shrunk JOIN series ON series.id = series_id WHERE run_id = ? ORDER BY position",
      error);
  if (!query) return false;
  sqlite3_bind_int64(query->handle, 1, run_id);
  int status;
  while ((status = sqlite3_step(query->handle)) == SQLITE_ROW) {
    result smallest;
    fields_read(query, &smallest);
    const store_address failure = {run_id, smallest.position,
                                   sqlite3_column_int64(query->handle, 0)};
    if (!visit(failure, &smallest, data, error)) return false;
  }
  return store_end_rows(db, query, status, error);
}
