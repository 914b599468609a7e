/* Writes runs and their results. */
#include <limits.h>
#include <pthread.h>
#include <unistd.h>

#include "harness/base/text.h"
#include "harness/history/store/fields.h"

#define NOW "strftime('%Y-%m-%dT%H:%M:%fZ')"

static void bind_texts(store_statement *statement, const char *const *texts, int count) {
  for (int i = 0; i < count; i++) {
    const char *text = texts[i] && *texts[i] ? texts[i] : NULL;
    sqlite3_bind_text(statement->handle, i + 1, text, -1, SQLITE_STATIC);
  }
}

static void bind_integers(store_statement *statement, int first, const int64_t *values, int count) {
  for (int i = 0; i < count; i++) sqlite3_bind_int64(statement->handle, first + i, values[i]);
}

bool store_begin_run(store *db, const store_run *run, int64_t *run_id, diagnostic *error) {
  store_statement *insert = store_prepare(
      db,
      "INSERT INTO runs (uid, started_at, source, finished_at, label, suite, command, commit_hash,"
      "  host, toolkit, cases_hash, build_hash, edits, dirty, shard_index, shard_count, pair_count)"
      " VALUES (coalesce(?, lower(hex(randomblob(16)))), coalesce(?, " NOW
      "), coalesce(?, 'run'), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, max(?, 1), max(?, 1), ?)"
      " ON CONFLICT (uid) DO UPDATE SET finished_at = coalesce(finished_at, excluded.finished_at)"
      " RETURNING id",
      error);
  if (!insert) return false;
  char here[HOST_NAME_MAX + 1] = "";
  gethostname(here, sizeof here - 1);
  const char *host = run->host ? run->host : here;
  const char *texts[] = {run->uid,   run->started_at, run->source,     run->finished_at,
                         run->label, run->suite,      run->command,    run->commit,
                         host,       run->toolkit,    run->cases_hash, run->build_hash,
                         run->edits};
  const int64_t numbers[] = {run->dirty, run->shard_index, run->shard_count, run->pair_count};
  bind_texts(insert, texts, COUNT_OF(texts));
  bind_integers(insert, COUNT_OF(texts) + 1, numbers, COUNT_OF(numbers));
  return store_step_all(db, insert, run_id, error);
}

bool store_find_run(store *db, const store_run *run, int64_t *run_id, diagnostic *error) {
  store_statement *query =
      store_prepare(db,
                    "SELECT id FROM runs WHERE cases_hash = ?1 AND (?2 IS NULL OR label = ?2)"
                    " AND (?3 IS NULL OR build_hash = ?3)"
                    " AND shard_index = max(?4, 1) AND shard_count = max(?5, 1)"
                    " ORDER BY started_at DESC, id DESC LIMIT 1",
                    error);
  if (!query) return false;
  bind_texts(query, (const char *[]){run->cases_hash, run->label, run->build_hash}, 3);
  bind_integers(query, 4, (int64_t[]){run->shard_index, run->shard_count}, 2);
  return store_step_all(db, query, run_id, error);
}

bool store_finish_run(store *db, int64_t run_id, diagnostic *error) {
  store_statement *update =
      store_prepare(db,
                    "UPDATE runs SET finished_at = coalesce(finished_at, " NOW
                    "), pair_count = max(pair_count, (SELECT count(DISTINCT position) FROM figures"
                    "  WHERE run_id = ?1)) WHERE id = ?1",
                    error);
  if (!update) return false;
  bind_integers(update, 1, &run_id, 1);
  return store_step_all(db, update, NULL, error);
}

bool store_set_cases_hash(store *db, int64_t run_id, const char *cases_hash, diagnostic *error) {
  store_statement *update =
      store_prepare(db, "UPDATE runs SET cases_hash = coalesce(cases_hash, ?) WHERE id = ?", error);
  if (!update) return false;
  bind_texts(update, &cases_hash, 1);
  bind_integers(update, 2, &run_id, 1);
  return store_step_all(db, update, NULL, error);
}

/* Runs `sql` with `ids` as its first parameters, and the row's fields as the named ones. */
static bool run_with(store *db, const char *sql, const int64_t *ids, int id_count,
                     const result *row, int64_t *value, diagnostic *error) {
  store_statement *statement = store_prepare(db, sql, error);
  if (!statement) return false;
  bind_integers(statement, 1, ids, id_count);
  fields_bind(statement, row);
  return store_step_all(db, statement, value, error);
}

/* A table whose rows many results share. */
typedef struct {
  const char *find;
  const char *add;
} shared_table;

static const shared_table devices = {
    "SELECT id FROM devices WHERE (uuid, model, device, driver, cc, simulated)"
    " = (:uuid, :model, :device, :driver, :cc, :simulated)",
    "INSERT INTO devices (uuid, model, device, driver, cc, simulated)"
    " VALUES (:uuid, :model, :device, :driver, :cc, :simulated)"};

static const shared_table cases = {
    "SELECT id FROM cases WHERE (key, op, name, axes) = (:key, :op, :name, :axes)",
    "INSERT INTO cases (key, op, name, axes) VALUES (:key, :op, :name, :axes)"};

static const shared_table series = {
    "SELECT id FROM series WHERE (key, op, kernel, model, cc, simulated)"
    " = (:key, :op, :kernel, :model, :cc, :simulated)",
    "INSERT INTO series (key, op, kernel, model, cc, simulated)"
    " VALUES (:key, :op, :kernel, :model, :cc, :simulated)"};

static bool find_or_add(store *db, const shared_table *table, const result *row, int64_t *id,
                        diagnostic *error) {
  if (!run_with(db, table->find, NULL, 0, row, id, error)) return false;
  if (*id) return true;
  if (!run_with(db, table->add, NULL, 0, row, NULL, error)) return false;
  *id = sqlite3_last_insert_rowid(db->sqlite);
  return true;
}

static char add_figures[4096], add_details[4096];

static void write_inserts(void) {
  fields_write_insert(add_figures, sizeof add_figures, TABLE_FIGURES,
                      "INSERT INTO figures (run_id, series_id, device_id, position",
                      "?1, ?2, ?3, :position", " ON CONFLICT DO NOTHING");
  fields_write_insert(add_details, sizeof add_details, TABLE_DETAILS,
                      "INSERT INTO details (run_id, series_id, case_id, position",
                      "?1, ?2, ?3, :position", "");
}

static bool add_result(store *db, int64_t run_id, const result *row, diagnostic *error) {
  int64_t series_id = 0;
  int64_t device_id = 0;
  int64_t case_id = 0;
  if (!find_or_add(db, &series, row, &series_id, error) ||
      !find_or_add(db, &devices, row, &device_id, error) ||
      !run_with(db, add_figures, (int64_t[]){run_id, series_id, device_id}, 3, row, NULL, error)) {
    return false;
  }
  if (sqlite3_changes(db->sqlite) == 0) return true;
  db->added_count++;
  return find_or_add(db, &cases, row, &case_id, error) &&
         run_with(db, add_details, (int64_t[]){run_id, series_id, case_id}, 3, row, NULL, error) &&
         run_with(db, "INSERT INTO run_devices VALUES (?1, ?2) ON CONFLICT DO NOTHING",
                  (int64_t[]){run_id, device_id}, 2, row, NULL, error);
}

bool store_add_results(store *db, int64_t run_id, const result *rows, int count,
                       diagnostic *error) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, write_inserts);
  const bool in_batch = !sqlite3_get_autocommit(db->sqlite);
  bool ok = in_batch || store_begin_batch(db, error);
  for (int i = 0; ok && i < count; i++) ok = add_result(db, run_id, &rows[i], error);
  return in_batch ? ok : store_end_batch(db, ok, error);
}

int64_t store_added_count(const store *db) { return db->added_count; }
