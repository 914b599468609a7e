#include "harness/history/store/wholes.h"

#include <string.h>

bool store_same_text(const char *a, const char *b) { return a && b ? strcmp(a, b) == 0 : a == b; }

/* Someone's own rows may give a run's uid and start, and say nothing of its size or its end. */
bool store_is_finished(const store_run *run) {
  return run->finished_at || (!run->pair_count && strcmp(run->source, "run") != 0);
}

bool store_same_checkout(const store_run *a, const store_run *b) {
  return a->dirty == b->dirty && store_same_text(a->commit, b->commit) &&
         (!a->edits || !b->edits || strcmp(a->edits, b->edits) == 0);
}

static bool is_like_shard(const store_run *a, const store_run *b) {
  return a->shard_count == b->shard_count && store_same_text(a->cases_hash, b->cases_hash) &&
         store_same_checkout(a, b);
}

/* Whether a whole has finished that shard, among the runs before `end`. */
static bool has_shard(const store_catalog *catalog, int whole, int end, int shard) {
  for (const store_entry *run = catalog->runs + whole; run < catalog->runs + end; run++) {
    if (run->whole == whole && run->about.shard_index == shard && store_is_finished(&run->about)) {
      return true;
    }
  }
  return false;
}

/* A shard joins the latest like shard of its own label, else of any label. One that is there
 * already starts a new whole, so that yesterday's shards never fill in for today's. */
static int whole_of(const store_catalog *catalog, int index) {
  const store_run *shard = &catalog->runs[index].about;
  for (int any_label = 0; any_label <= 1; any_label++) {
    for (int i = index - 1; i >= 0; i--) {
      const store_entry *other = &catalog->runs[i];
      if (!is_like_shard(shard, &other->about)) continue;
      if (!any_label && !store_same_text(shard->label, other->about.label)) continue;
      if (!has_shard(catalog, other->whole, index, shard->shard_index)) return other->whole;
      break;
    }
  }
  return index;
}

static void mark_if_complete(store_catalog *catalog, int whole) {
  store_entry *const first = &catalog->runs[whole];
  const store_entry *end = first;
  int lacking = first->about.shard_count;
  for (; lacking > 0 && end < catalog->runs + catalog->run_count; end++) {
    lacking -= end->whole == whole && store_is_finished(&end->about);
  }
  for (store_entry *run = first; run < end; run++) {
    if (run->whole == whole) run->is_complete = lacking <= 0;
  }
}

void store_find_wholes(store_catalog *catalog) {
  for (int i = 0; i < catalog->run_count; i++) {
    store_entry *run = &catalog->runs[i];
    run->whole = run->about.shard_count > 1 ? whole_of(catalog, i) : i;
    run->is_complete = run->about.shard_count <= 1 && store_is_finished(&run->about);
  }
  for (int i = 0; i < catalog->run_count; i++) {
    const store_entry *run = &catalog->runs[i];
    if (run->whole == i && run->about.shard_count > 1) mark_if_complete(catalog, i);
  }
}
