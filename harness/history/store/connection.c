#include "harness/history/store/connection.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "harness/base/file.h"
#include "harness/base/text.h"
#include "harness/history/store/fields.h"

/* Long enough to outlast another writer's import of millions of results. */
enum { BUSY_TIMEOUT_MS = 10 * 60 * 1000 };

bool store_fail(store *db, diagnostic *error) {
  const char *message = sqlite3_errmsg(db->sqlite);
  const int cause = sqlite3_system_errno(db->sqlite);
  switch (sqlite3_errcode(db->sqlite)) {
    case SQLITE_NOTADB: return bad_input(error, "%s is not a Headroom database", db->path);
    case SQLITE_CORRUPT: return bad_input(error, "%s is damaged: %s", db->path, message);
    case SQLITE_READONLY: return bad_input(error, "%s, or its folder, is read-only", db->path);
    case SQLITE_CANTOPEN:
      return bad_input(error, "cannot open %s: %s", db->path, cause ? strerror(cause) : message);
    case SQLITE_FULL:
    case SQLITE_IOERR:
      return no_verdict(error, "%s: %s; check the free disk space. What was stored before is kept",
                        db->path, message);
    default: return no_verdict(error, "%s: %s", db->path, message);
  }
}

bool store_execute(store *db, const char *sql, diagnostic *error) {
  return sqlite3_exec(db->sqlite, sql, NULL, NULL, NULL) == SQLITE_OK || store_fail(db, error);
}

store_statement *store_prepare(store *db, const char *sql, diagnostic *error) {
  for (int i = 0; i < db->statement_count; i++) {
    if (db->statements[i].sql != sql) continue;
    sqlite3_reset(db->statements[i].handle);
    return &db->statements[i];
  }
  if (db->statement_count == STORE_MAX_STATEMENTS) {
    diagnostic_set(error, EXIT_NO_VERDICT, "the store has too many statements");
    return NULL;
  }
  store_statement *statement = &db->statements[db->statement_count];
  if (sqlite3_prepare_v2(db->sqlite, sql, -1, &statement->handle, NULL) != SQLITE_OK) {
    store_fail(db, error);
    return NULL;
  }
  statement->sql = sql;
  fields_resolve(statement);
  db->statement_count++;
  return statement;
}

bool store_end_rows(store *db, store_statement *statement, int status, diagnostic *error) {
  const bool ok = status == SQLITE_DONE || store_fail(db, error);
  sqlite3_reset(statement->handle);
  return ok;
}

bool store_step_all(store *db, store_statement *statement, int64_t *value, diagnostic *error) {
  int status;
  if (value) *value = 0;
  while ((status = sqlite3_step(statement->handle)) == SQLITE_ROW) {
    if (value) *value = sqlite3_column_int64(statement->handle, 0);
  }
  return store_end_rows(db, statement, status, error);
}

bool store_begin_batch(store *db, diagnostic *error) {
  return store_execute(db, "BEGIN IMMEDIATE", error);
}

bool store_end_batch(store *db, bool ok, diagnostic *error) {
  if (ok && store_execute(db, "COMMIT", error)) return true;
  sqlite3_exec(db->sqlite, "ROLLBACK", NULL, NULL, NULL);
  return false;
}

static bool is_writable(const char *path) {
  struct stat status;
  /* The mode is read too, so that root respects a file that was marked read-only. */
  return stat(path, &status) == 0 && (status.st_mode & 0222) && access(path, W_OK) == 0;
}

static void folder_of(const char *path, char folder[static PATH_MAX]) {
  char copy[PATH_MAX];
  TEXT_SET(copy, "%s", path);
  snprintf(folder, PATH_MAX, "%s", dirname(copy));
}

static bool check_file(const char *path, store_access mode, diagnostic *error) {
  struct stat status;
  if (!*path) return bad_input(error, "the database's name is empty");
  if (stat(path, &status) == 0) {
    /* SQLite would take a file of one byte for an empty one. */
    if (!S_ISREG(status.st_mode) || status.st_size == 1) {
      return bad_input(error, "%s is not a Headroom database", path);
    }
    return mode == STORE_READ || is_writable(path) || bad_input(error, "%s is read-only", path);
  }
  if (errno != ENOENT) return bad_input(error, "cannot open %s: %s", path, strerror(errno));
  if (mode == STORE_READ) {
    return no_verdict(error, "there is no database at %s; `run` or `import` makes one", path);
  }
  char folder[PATH_MAX];
  folder_of(path, folder);
  return file_make_folder(folder, error);
}

/* SQLite reads a WAL database through side files, which an archive's folder cannot take. */
static bool is_archived(const char *path) {
  char folder[PATH_MAX];
  char log[PATH_MAX];
  folder_of(path, folder);
  TEXT_SET(log, "%s-wal", path);
  return !(is_writable(path) && is_writable(folder)) && access(log, F_OK) != 0;
}

static bool connect(store *db, const char *uri, store_access mode, diagnostic *error) {
  const int flags = SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX | SQLITE_OPEN_READWRITE |
                    (mode == STORE_WRITE ? SQLITE_OPEN_CREATE : 0);
  if (sqlite3_open_v2(uri, &db->sqlite, flags, NULL) != SQLITE_OK) return store_fail(db, error);
  sqlite3_busy_timeout(db->sqlite, BUSY_TIMEOUT_MS);
  return true;
}

static store *open_uri(const char *uri, const char *name, store_access mode, diagnostic *error) {
  store *db = calloc(1, sizeof *db);
  if (db) db->path = strdup(name);
  /* With WAL, NORMAL survives any crash of the process without a disk flush for each result. */
  const char *settings = mode == STORE_READ
                             ? "PRAGMA query_only = ON; BEGIN"
                             : "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -32768";
  if ((db && db->path ? connect(db, uri, mode, error) : out_of_memory(error)) &&
      store_check_schema(db, mode, error) && store_execute(db, settings, error)) {
    return db;
  }
  store_close(db);
  return NULL;
}

store *store_open(const char *path, store_access access, diagnostic *error) {
  if (!check_file(path, access, error)) return NULL;
  /* As a URI with every byte escaped, no file name is special to SQLite. */
  char uri[3 * PATH_MAX + 32];
  TEXT_SET(uri, "file:%s", *path == '/' ? "" : "./");
  for (const char *c = path; *c; c++) TEXT_APPEND(uri, "%%%02x", (unsigned char)*c);
  if (access == STORE_READ && is_archived(path)) TEXT_APPEND(uri, "?immutable=1");
  return open_uri(uri, path, access, error);
}

store *store_open_scratch(diagnostic *error) {
  return open_uri("", "the scratch database", STORE_WRITE, error);
}

void store_close(store *db) {
  if (!db) return;
  for (int i = 0; i < db->statement_count; i++) sqlite3_finalize(db->statements[i].handle);
  sqlite3_close(db->sqlite);
  free(db->path);
  free(db);
}
