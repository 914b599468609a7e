#include "harness/history/store/cards.h"

#include "harness/history/store/connection.h"

bool store_add_card(store *db, int64_t run_id, json_object *record, diagnostic *error) {
  const char *device = json_get_text(record, "device");
  if (!device || !json_member(record, "checks", json_type_object)) {
    return bad_input(error, "a card's record needs 'device' and 'checks'");
  }
  store_statement *insert =
      store_prepare(db, "INSERT INTO cards VALUES (?, ?, ?) ON CONFLICT DO NOTHING", error);
  if (!insert) return false;
  sqlite3_bind_int64(insert->handle, 1, run_id);
  sqlite3_bind_text(insert->handle, 2, device, -1, SQLITE_STATIC);
  sqlite3_bind_text(insert->handle, 3, json_line(record), -1, SQLITE_STATIC);
  if (!store_step_all(db, insert, NULL, error)) return false;
  db->added_count += sqlite3_changes(db->sqlite);
  return true;
}

bool store_each_card(store *db, int64_t run_id, store_card_visitor *visit, void *data,
                     diagnostic *error) {
  store_statement *query =
      store_prepare(db, "SELECT record FROM cards WHERE run_id = ? ORDER BY rowid", error);
  if (!query) return false;
  sqlite3_bind_int64(query->handle, 1, run_id);
  int status;
  while ((status = sqlite3_step(query->handle)) == SQLITE_ROW) {
    const char *text = (const char *)sqlite3_column_text(query->handle, 0);
    json_object *record = json_parse(db->path, text, sqlite3_column_bytes(query->handle, 0), error);
    const bool ok = record && visit(record, data, error);
    json_object_put(record);
    if (!ok) return false;
  }
  return store_end_rows(db, query, status, error);
}
