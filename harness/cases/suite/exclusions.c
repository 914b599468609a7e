/* A row is filed under the values of its key axes: those that have one value, and the one with the
 * longest list, which gives it an entry for each value. A case is looked up once for each set of
 * key axes that occurs. */
#include "harness/cases/suite/exclusions.h"

#include <stdlib.h>

#include "harness/base/array.h"
#include "harness/base/random.h"

typedef uint32_t axis_set; /* a bit for each axis */

typedef struct {
  uint64_t hash;
  int row;
} entry;

struct exclusions {
  int row_count, entry_count, key_count;
  selection *rows;
  entry *entries; /* in order of their hashes */
  axis_set *keys;
};

static uint64_t hash_of(const op *of, axis_set key, const double *values) {
  uint64_t hash = key;
  for (int i = 0; of->axes[i]; i++) {
    if (key & 1U << i) hash = random_bits(hash, selection_value_bits(of->axes[i], values[i]));
  }
  return hash;
}

static bool file_row(exclusions *self, int index, diagnostic *error) {
  const selection *row = &self->rows[index];
  double values[CASE_MAX_AXES] = {0};
  axis_set key = 0;
  int longest = 0;
  for (int i = 0; row->op->axes[i]; i++) {
    if (row->axes[i].count > row->axes[longest].count) longest = i;
    if (row->axes[i].count != 1) continue;
    key |= 1U << i;
    values[i] = row->axes[i].values[0];
  }
  const value_list *list = &row->axes[longest]; /* empty if the row names only the op */
  if (list->count) key |= 1U << longest;
  for (int i = 0; i == 0 || i < list->count; i++) {
    entry *added = ARRAY_APPEND(self->entries, self->entry_count, error);
    if (!added) return false;
    if (list->count) values[longest] = list->values[i];
    *added = (entry){hash_of(row->op, key, values), index};
  }
  axis_set *added = ARRAY_APPEND(self->keys, self->key_count, error);
  if (added) *added = key;
  return added != NULL;
}

static bool add_row(exclusions *self, const op_table *table, const setting_group *settings,
                    const op *of, const char *origin, diagnostic *error) {
  selection *row = ARRAY_APPEND(self->rows, self->row_count, error);
  if (!row) return false;
  row->table = table;
  row->op = of;
  if (!selection_set_all(row, settings, origin, error)) return false;
  selection_sort(row);
  return row->foreign || file_row(self, self->row_count - 1, error);
}

static int by_hash(const void *left, const void *right) {
  const entry *a = left, *b = right;
  return a->hash != b->hash ? (a->hash > b->hash) - (a->hash < b->hash) : a->row - b->row;
}

static int by_axes(const void *left, const void *right) {
  return (int)*(const axis_set *)left - (int)*(const axis_set *)right;
}

exclusions *exclusions_make(const op_table *table, const group_list *rows, const op *of,
                            const char *origin, diagnostic *error) {
  exclusions *self = array_checked(calloc(1, sizeof *self), error);
  for (int i = 0; self && i < rows->count; i++) {
    if (add_row(self, table, &rows->items[i], of, origin, error)) continue;
    exclusions_free(self);
    return NULL;
  }
  if (!self || !self->key_count) return self;
  qsort(self->entries, self->entry_count, sizeof *self->entries, by_hash);
  qsort(self->keys, self->key_count, sizeof *self->keys, by_axes);
  int distinct = 1;
  for (int i = 1; i < self->key_count; i++) {
    if (self->keys[i] != self->keys[distinct - 1]) self->keys[distinct++] = self->keys[i];
  }
  self->key_count = distinct;
  return self;
}

void exclusions_free(exclusions *self) {
  if (!self) return;
  for (int i = 0; i < self->row_count; i++) selection_free(&self->rows[i]);
  free(self->rows);
  free(self->entries);
  free(self->keys);
  free(self);
}

/* The first entry whose hash is not below this one. */
static int find_entry(const exclusions *self, uint64_t hash) {
  int low = 0;
  for (int high = self->entry_count; low < high;) {
    const int middle = low + (high - low) / 2;
    if (self->entries[middle].hash < hash) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

bool exclusions_match(const exclusions *self, const test_case *spec, int64_t *steps) {
  for (int key = 0; key < self->key_count; key++, ++*steps) {
    const uint64_t hash = hash_of(spec->op, self->keys[key], spec->values);
    for (int i = find_entry(self, hash); i < self->entry_count && self->entries[i].hash == hash;
         i++, ++*steps) {
      if (selection_matches(&self->rows[self->entries[i].row], spec)) return true;
    }
  }
  return false;
}
