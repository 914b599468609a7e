#include "harness/history/exchange/shards.h"

#include <stdlib.h>

#include "harness/base/text.h"
#include "harness/history/store/history.h"

enum { MAX_SHARDS = 10000 };

typedef enum { SHARD_MISSING, SHARD_UNFINISHED, SHARD_DONE } shard_state;

static bool same_whole(const store_entry *left, const store_entry *right) {
  const store_run *a = &left->about;
  const store_run *b = &right->about;
  return left->whole == right->whole ||
         (a->shard_count == b->shard_count && store_same_text(a->cases_hash, b->cases_hash) &&
          store_same_text(a->commit, b->commit) &&
          (store_same_text(a->label, b->label) || (a->commit && !a->dirty && !b->dirty)));
}

/* Appends such as "; missing: 2, 5-7", if any shard is in that state. */
static json_object *list_shards(const shard_state *states, int count, shard_state sought,
                                const char *name, char *text, size_t size) {
  json_object *list = json_object_new_array();
  for (int first = 1, last = 1; first <= count; first = ++last) {
    if (states[first] != sought) continue;
    while (last < count && states[last + 1] == sought) last++;
    if (json_object_array_length(list) == 0) text_append(text, size, "; %s:", name);
    text_append(text, size, "%s %d", json_object_array_length(list) ? "," : "", first);
    if (last > first) text_append(text, size, "-%d", last);
    for (int i = first; i <= last; i++) json_object_array_add(list, json_object_new_int(i));
  }
  return list;
}

static void check_whole(const store_catalog *catalog, const store_entry *entry, bool *seen,
                        FILE *out, json_object *gaps) {
  const store_run *part = &entry->about;
  shard_state states[MAX_SHARDS + 1] = {SHARD_MISSING};
  const int count = part->shard_count;
  for (int i = 0; i < catalog->run_count; i++) {
    const store_run *run = &catalog->runs[i].about;
    if (!same_whole(&catalog->runs[i], entry) || run->shard_index < 1 || run->shard_index > count)
      continue;
    seen[i] = true;
    states[run->shard_index] = run->finished_at ? SHARD_DONE : SHARD_UNFINISHED;
  }
  char lists[1024] = "";
  json_object *gap = json_object_new_object();
  json_set_text(gap, "label", part->label);
  json_set_text(gap, "suite", part->suite);
  json_set_integer(gap, "shards", count);
  json_object_object_add(gap, "missing",
                         list_shards(states, count, SHARD_MISSING, "missing", lists, sizeof lists));
  json_object_object_add(
      gap, "unfinished",
      list_shards(states, count, SHARD_UNFINISHED, "unfinished", lists, sizeof lists));
  if (!*lists) {
    json_object_put(gap);
    return;
  }
  json_object_array_add(gaps, gap);
  text_write_line(out, part->label ? part->label : part->suite ? part->suite : "A run");
  fprintf(out, " has %d shards%s\n", count, lists);
}

bool shards_find_gaps(store *db, const int64_t *run_ids, int count, FILE *out, json_object *gaps,
                      diagnostic *error) {
  store_catalog catalog = {0};
  bool ok = count == 0 || store_read_catalog(db, &catalog, error);
  bool *seen = calloc(catalog.run_count + 1, sizeof *seen);
  ok = ok && (seen || out_of_memory(error));
  for (int i = 0; ok && i < catalog.run_count; i++) {
    const store_run *run = &catalog.runs[i].about;
    if (run->shard_count < 2 || run->shard_count > MAX_SHARDS) continue;
    for (int j = 0; j < count && !seen[i]; j++) {
      if (run_ids[j] == run->id) check_whole(&catalog, &catalog.runs[i], seen, out, gaps);
    }
  }
  free(seen);
  store_free_catalog(&catalog);
  return ok;
}
