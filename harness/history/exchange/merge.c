#include "harness/history/exchange/merge.h"

#include "harness/base/array.h"
#include "harness/history/store/cards.h"
#include "harness/history/store/lines.h"
#include "harness/history/store/shrunk.h"

typedef struct {
  store *into;
  int64_t run_id;
  diagnostic *error;
  bool ok;
} copier;

static void copy_result(const result *row, void *data) {
  copier *copy = data;
  copy->ok = copy->ok && store_add_results(copy->into, copy->run_id, row, 1, copy->error);
}

static bool copy_card(json_object *record, void *data, diagnostic *error) {
  const copier *copy = data;
  return store_add_card(copy->into, copy->run_id, record, error);
}

static bool copy_shrunk(store_address failure, const result *smallest, void *data,
                        diagnostic *error) {
  const copier *copy = data;
  return store_add_shrunk(copy->into, copy->run_id, failure.position, smallest, error);
}

bool merge_run(store *into, store *from, const store_run *run, int64_t *copy_id,
               diagnostic *error) {
  store_run about = *run;
  if (!about.host) about.host = ""; /* unknown, and not this machine */
  if (!store_begin_run(into, &about, copy_id, error)) return false;
  copier copy = {into, *copy_id, error, true};
  return store_each_result(from, run->id, copy_result, &copy, error) && copy.ok &&
         store_each_shrunk(from, run->id, copy_shrunk, &copy, error) &&
         store_copy_lines(into, *copy_id, from, run->id, error) &&
         store_each_card(from, run->id, copy_card, &copy, error);
}

bool merge_file(store *into, const char *path, merged_runs *runs, diagnostic *error) {
  store *from = store_open(path, STORE_READ, error);
  store_catalog catalog = {0};
  bool ok = from && store_read_catalog(from, &catalog, error);
  if (!ok) error->code = EXIT_BAD_INPUT; /* it was named, so it should be there */
  for (int i = 0; ok && i < catalog.run_count; i++) {
    int64_t *copy_id = ARRAY_APPEND(runs->ids, runs->count, error);
    ok = copy_id && merge_run(into, from, &catalog.runs[i].about, copy_id, error);
  }
  store_free_catalog(&catalog);
  store_close(from);
  return ok;
}
