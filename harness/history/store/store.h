/* The results database: opening it, and recording runs. history.h reads them back. */
#ifndef HARNESS_HISTORY_STORE_STORE_H
#define HARNESS_HISTORY_STORE_STORE_H

#include "harness/base/diagnostic.h"
#include "harness/result/result.h"

typedef struct store store;

typedef enum { STORE_READ, STORE_WRITE } store_access;

/* STORE_WRITE creates the file and its folder if need be. STORE_READ changes nothing, and sees the
 * database as it was when opened. Returns NULL on failure. */
store *store_open(const char *path, store_access access, diagnostic *error);
/* An empty database that is gone once closed. */
store *store_open_scratch(diagnostic *error);
void store_close(store *db);

typedef struct {
  const char *label; /* may be NULL, as may `suite` */
  const char *suite;
  const char *command;
  const char *commit; /* of the caller's checkout; NULL outside one */
  bool dirty;
  const char *edits; /* what made it dirty, as checkout.h lists it; NULL if that is not known */
  const char *toolkit;
  const char *cases_hash; /* the same for runs of the same cases, devices and kernels, any shard */
  const char
      *build_hash; /* of all else that its results depend on; read back beside the run, not in it */
  int32_t shard_index; /* from 1; 1 of 1 when not sharded */
  int32_t shard_count;
  int64_t pair_count; /* the (case, device) pairs that this run is to do */

  /* For a run that was made elsewhere; store_begin_run fills in those that are NULL. */
  const char *uid;
  const char *started_at;
  const char *host;
  const char *source;
  const char *finished_at; /* NULL while it is incomplete */
  int64_t id;              /* only when read back */
} store_run;

/* The same commit, or none, and the same uncommitted changes, as far as they are known. */
bool store_same_checkout(const store_run *a, const store_run *b);

/* Adds the time, the host's name and an identity that is unique across databases. Given a uid that
 * the database already has, it returns that run. */
bool store_begin_run(store *db, const store_run *run, int64_t *run_id, diagnostic *error);

/* The latest run with this one's cases_hash and shard (and its label and build_hash, where it has
 * them), or 0. */
bool store_find_run(store *db, const store_run *run, int64_t *run_id, diagnostic *error);

/* Commits the rows of one (case, device) pair together. Rows that the run already has are kept. */
bool store_add_results(store *db, int64_t run_id, const result *rows, int count, diagnostic *error);

bool store_finish_run(store *db, int64_t run_id, diagnostic *error);

/* Visits a run's results by position, a pair's rows in the order given, with all fields as stored.
 */
typedef void store_visitor(const result *row, void *data);
bool store_each_result(store *db, int64_t run_id, store_visitor *visit, void *data,
                       diagnostic *error);

/* For a run whose cases were not known at its start. One that has a hash keeps it. */
bool store_set_cases_hash(store *db, int64_t run_id, const char *cases_hash, diagnostic *error);

/* Makes all writes until store_end_batch one transaction. That keeps them if `ok`, else undoes
 * them, and returns whether they were kept. */
bool store_begin_batch(store *db, diagnostic *error);
bool store_end_batch(store *db, bool ok, diagnostic *error);

/* How many results this connection has added, leaving out those that were there already. */
int64_t store_added_count(const store *db);

#endif
