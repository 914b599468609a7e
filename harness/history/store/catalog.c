/* Lists the runs and the devices. */
#include <stdlib.h>
#include <string.h>

#include "harness/base/array.h"
#include "harness/history/store/fields.h"
#include "harness/history/store/wholes.h"

static bool alike(const result_device *a, const result_device *b) {
  return a->simulated == b->simulated && a->cc == b->cc && strcmp(a->name, b->name) == 0;
}

static bool read_devices(store *db, store_catalog *catalog, diagnostic *error) {
  store_statement *query = store_prepare(db, "SELECT * FROM devices ORDER BY id", error);
  if (!query) return false;
  int status;
  while ((status = sqlite3_step(query->handle)) == SQLITE_ROW) {
    store_device *added = ARRAY_PUSH(catalog->devices, catalog->device_count);
    if (!added) return out_of_memory(error);
    result row;
    fields_read(query, &row);
    added->id = sqlite3_column_int64(query->handle, 0);
    added->identity = row.device;
    while (!alike(&catalog->devices[added->model].identity, &row.device)) added->model++;
  }
  return store_end_rows(db, query, status, error);
}

int store_find_device(const store_catalog *catalog, int64_t device_id) {
  int low = 0;
  int high = catalog->device_count;
  while (low < high) {
    const int middle = low + (high - low) / 2;
    if (catalog->devices[middle].id == device_id) return middle;
    if (catalog->devices[middle].id < device_id) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return -1;
}

enum { RUN_TEXTS = 12 };

/* In the order of the query's columns. */
static const char **run_text(store_run *run, int index) {
  const char **texts[RUN_TEXTS] = {&run->uid,   &run->started_at, &run->finished_at, &run->label,
                                   &run->suite, &run->command,    &run->source,      &run->commit,
                                   &run->host,  &run->toolkit,    &run->cases_hash,  &run->edits};
  return texts[index];
}

static bool read_run(sqlite3_stmt *query, store_entry *entry) {
  store_run *run = &entry->about;
  for (int i = 0; i < RUN_TEXTS; i++) {
    const char *text = (const char *)sqlite3_column_text(query, i);
    *run_text(run, i) = text ? strdup(text) : NULL;
    if (text && !*run_text(run, i)) return false;
  }
  run->id = sqlite3_column_int64(query, RUN_TEXTS);
  run->dirty = sqlite3_column_int(query, RUN_TEXTS + 1);
  run->shard_index = sqlite3_column_int(query, RUN_TEXTS + 2);
  run->shard_count = sqlite3_column_int(query, RUN_TEXTS + 3);
  run->pair_count = sqlite3_column_int64(query, RUN_TEXTS + 4);
  const char *build_hash = (const char *)sqlite3_column_text(query, RUN_TEXTS + 5);
  entry->build_hash = build_hash ? strdup(build_hash) : NULL;
  return entry->build_hash || !build_hash;
}

static bool read_run_devices(store *db, const store_catalog *catalog, store_entry *run,
                             diagnostic *error) {
  store_statement *query =
      store_prepare(db, "SELECT device_id FROM run_devices WHERE run_id = ?", error);
  if (!query) return false;
  sqlite3_bind_int64(query->handle, 1, run->about.id);
  int status;
  while ((status = sqlite3_step(query->handle)) == SQLITE_ROW) {
    const int device = store_find_device(catalog, sqlite3_column_int64(query->handle, 0));
    if (device < 0) continue;
    int *added = ARRAY_PUSH(run->devices, run->device_count);
    if (!added) return out_of_memory(error);
    *added = device;
  }
  return store_end_rows(db, query, status, error);
}

static bool read_runs(store *db, store_catalog *catalog, diagnostic *error) {
  store_statement *query = store_prepare(
      db,
      "SELECT uid, started_at, finished_at, label, suite, command, source, commit_hash, host,"
      "  toolkit, cases_hash, edits, id, dirty, shard_index, shard_count, pair_count, build_hash"
      " FROM runs ORDER BY started_at, id",
      error);
  if (!query) return false;
  int status;
  while ((status = sqlite3_step(query->handle)) == SQLITE_ROW) {
    store_entry *added = ARRAY_PUSH(catalog->runs, catalog->run_count);
    if (!added || !read_run(query->handle, added)) return out_of_memory(error);
    if (!read_run_devices(db, catalog, added, error)) return false;
  }
  store_find_wholes(catalog);
  return store_end_rows(db, query, status, error);
}

bool store_read_catalog(store *db, store_catalog *catalog, diagnostic *error) {
  *catalog = (store_catalog){0};
  store_statement *last = store_prepare(db, "SELECT max(id) FROM series", error);
  return last && store_step_all(db, last, &catalog->last_series_id, error) &&
         read_devices(db, catalog, error) && read_runs(db, catalog, error) &&
         (catalog->run_count > 0 || no_verdict(error, "%s holds no runs yet", db->path));
}

void store_free_catalog(store_catalog *catalog) {
  for (int i = 0; i < catalog->run_count; i++) {
    for (int j = 0; j < RUN_TEXTS; j++) free((void *)*run_text(&catalog->runs[i].about, j));
    free(catalog->runs[i].build_hash);
    free(catalog->runs[i].devices);
  }
  free(catalog->runs);
  free(catalog->devices);
  *catalog = (store_catalog){0};
}
