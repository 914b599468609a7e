/* Recognizes our databases, and applies results/migrations to them. */
#include "harness/base/text.h"
#include "harness/history/store/connection.h"

/* In file-name order, then NULL. A database's user_version is how many it has had. */
extern const char *const store_migrations[];

enum { APPLICATION_ID = 0x4864526D /* "HdRm" */, WAL_ATTEMPTS = 6000 };

static int latest_version(void) {
  int count = 0;
  while (store_migrations[count]) count++;
  return count;
}

/* An empty database is version 0. */
static bool read_version(store *db, int *version, diagnostic *error) {
  sqlite3_stmt *query = NULL;
  /* One statement, so that all three come from before or after another writer's set-up. */
  sqlite3_prepare_v2(db->sqlite,
                     "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
                     " FROM pragma_application_id, pragma_user_version",
                     -1, &query, NULL);
  const bool ok = (query && sqlite3_step(query) == SQLITE_ROW) || store_fail(db, error);
  const int application = sqlite3_column_int(query, 0);
  *version = sqlite3_column_int(query, 1);
  const bool empty = !application && !*version && !sqlite3_column_int(query, 2);
  sqlite3_finalize(query);
  if (!ok || empty) return ok;
  if (application != APPLICATION_ID || *version < 1) {
    return bad_input(error, "%s is another program's database, not Headroom's", db->path);
  }
  return *version <= latest_version() ||
         bad_input(error, "%s has schema version %d, newer than this Headroom's %d; upgrade it",
                   db->path, *version, latest_version());
}

/* This switch does not wait for other connections, as everything else does. */
static bool switch_to_wal(store *db, diagnostic *error) {
  for (int attempt = 0; attempt < WAL_ATTEMPTS; attempt++) {
    if (store_execute(db, "PRAGMA journal_mode = WAL", error)) {
      *error = (diagnostic){0};
      return true;
    }
    if (sqlite3_errcode(db->sqlite) != SQLITE_BUSY) break;
    sqlite3_sleep(10);
  }
  return false;
}

static bool migrate(store *db, diagnostic *error) {
  char stamp[96];
  TEXT_SET(stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d", APPLICATION_ID,
           latest_version());
  int version = 0; /* read again under the lock, since another writer may have done the work */
  bool ok = store_begin_batch(db, error) && read_version(db, &version, error);
  for (; ok && store_migrations[version]; version++) {
    ok = store_execute(db, store_migrations[version], error);
  }
  return store_end_batch(db, ok && store_execute(db, stamp, error), error);
}

/* A reader leaves an older file as it is, for the release that wrote it. */
static bool switch_to_private_copy(store *db, diagnostic *error) {
  sqlite3 *original = db->sqlite;
  sqlite3_open("", &db->sqlite);
  sqlite3_backup *backup = sqlite3_backup_init(db->sqlite, "main", original, "main");
  const bool copied = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;
  sqlite3_backup_finish(backup);
  sqlite3_close(original);
  return copied || store_fail(db, error);
}

bool store_check_schema(store *db, store_access access, diagnostic *error) {
  int version = 0;
  if (!read_version(db, &version, error)) return false;
  if (access == STORE_WRITE) {
    return switch_to_wal(db, error) && (version == latest_version() || migrate(db, error));
  }
  if (version == 0) return no_verdict(error, "%s holds no runs yet", db->path);
  return version == latest_version() || (switch_to_private_copy(db, error) && migrate(db, error));
}
